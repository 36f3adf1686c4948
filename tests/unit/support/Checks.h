#pragma once

#include <cmath>
#include <exception>
#include <string>

#include <epicsUnitTest.h>
#include <testMain.h>

namespace rtloop::test {

/// For a test that only repeats itself. An emulator is some fifty times slower.
constexpr unsigned fewerIfEmulated(unsigned rounds) {
#ifdef RTLOOP_EMULATED
    return rounds / 10;
#else
    return rounds;
#endif
}

inline void testNear(double actual, double expected, const char* what, double tolerance = 1e-12) {
    testOk(std::fabs(actual - expected) <= tolerance, "%s: %.15g, expected %.15g", what, actual, expected);
}

inline void testContains(const std::string& text, const std::string& part) {
    testOk(text.find(part) != std::string::npos, "\"%s\" is in \"%s\"", part.c_str(), text.c_str());
}

/// `action` must throw, with `part` in its message.
template <typename Action>
void testRefused(const std::string& part, Action action) {
    try {
        action();
        testFail("accepted, but expected \"%s\"", part.c_str());
    } catch (const std::exception& error) {
        testContains(error.what(), part);
    }
}

/// The body of a test's MAIN.
inline int runAll(std::initializer_list<void (*)()> tests) {
    testPlan(0);
    for (const auto test : tests) {
        try {
            test();
        } catch (const std::exception& error) {
            testFail("unexpected exception: %s", error.what());
        }
    }
    return testDone();
}

} // namespace rtloop::test
