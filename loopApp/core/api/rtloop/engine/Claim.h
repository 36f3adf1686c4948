#pragma once

#include <string>

namespace rtloop {

/// Makes a node the one owner of a hardware output on the whole host, for as long as the claim lives.
class Claim {
public:
    /// `output` must not depend on how the user named it, as in "line 17 of gpiochip0". Throws if it is taken.
    /// It waits while the guardian of an IOC that has ended is still taking that output safe.
    Claim(std::string output, const std::string& owner);
    ~Claim();
    Claim(const Claim&) = delete;
    Claim& operator=(const Claim&) = delete;

private:
    std::string output_;
};

} // namespace rtloop
