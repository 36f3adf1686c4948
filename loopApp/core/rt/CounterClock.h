#pragma once

#include <rtloop/rt/Clock.h>

namespace rtloop {

/// The processor's own counter, read after all earlier instructions have finished.
struct ProcessorCounter {
#if defined(__x86_64__)
    static constexpr const char* kernelName = "tsc";
    static std::uint64_t count() noexcept {
        __builtin_ia32_lfence();
        return __builtin_ia32_rdtsc();
    }
#elif defined(__aarch64__)
    static constexpr const char* kernelName = "arch_sys_counter";
    static std::uint64_t count() noexcept {
        std::uint64_t value = 0;
        asm volatile("isb\n\tmrs %0, cntvct_el0" : "=r"(value) : : "memory");
        return value;
    }
#else
    static constexpr const char* kernelName = "none";
    static std::uint64_t count() noexcept { return 0; }
#endif
    static Nanos now() noexcept { return MonotonicClock::now(); }
    static void sleepUntil(Nanos deadline) noexcept { MonotonicClock::sleepUntil(deadline); }
};

/// CLOCK_MONOTONIC for one thread, without the call into the kernel's code, which is cold after a sleep.
/// The counter only ever bridges the last two milliseconds since the kernel was asked, and only while its
/// forecasts of the kernel's time come true. Otherwise now() asks the kernel.
template <typename Source = ProcessorCounter>
class CounterClock {
public:
    /// `trusted` says that the kernel keeps its own time by this counter.
    explicit CounterClock(bool trusted, Source source = {}) noexcept : source_(source), trusted_(trusted) {}

    Nanos now() noexcept {
        if (RTLOOP_USUALLY(reach_ != 0))
            if (const std::uint64_t counts = source_.count() - anchor_.count; RTLOOP_USUALLY(counts < reach_))
                return anchor_.time + static_cast<Nanos>((counts * nanosPerCount_) >> fractionBits);
        return source_.now();
    }

    void sleepUntil(Nanos deadline) noexcept { source_.sleepUntil(deadline); }

    /// Between cycles: compares the counter with the kernel's time, if that is due.
    void keepInStep(Nanos time) noexcept {
        if (trusted_ && time - anchor_.time >= anchorEvery)
            synchronise();
    }

    bool usesCounter() const noexcept { return reach_ != 0; }

private:
    struct Reading {
        std::uint64_t count = 0;
        Nanos time = 0;
    };

    static constexpr int fractionBits = 32;
    static constexpr Nanos anchorEvery = 500 * microsecond;
    static constexpr Nanos longestBridge = 2 * millisecond;
    static constexpr Nanos calibration = 20 * millisecond;
    static constexpr Nanos tolerance = 250;

    [[gnu::noinline]] void synchronise() noexcept {
        // The first call warms the kernel's code. With the last, it shows whether an interrupt came in between.
        source_.now();
        const Nanos before = source_.now();
        const std::uint64_t count = source_.count();
        const Nanos after = source_.now();
        if (after - before > tolerance)
            return;
        const Reading reading{count, before + (after - before) / 2};

        if (reach_ != 0 && reading.time - anchor_.time < longestBridge && !foretells(reading)) {
            reach_ = 0;
            baseline_ = reading;
        } else if (reading.time - baseline_.time >= calibration) {
            calibrate(reading);
        }
        anchor_ = reading;
    }

    bool foretells(const Reading& reading) const noexcept {
        const double forecast = static_cast<double>(reading.count - anchor_.count) * rate_;
        const double error = forecast - static_cast<double>(reading.time - anchor_.time);
        return error < tolerance && error > -tolerance;
    }

    /// Two spans in a row must agree, so that a counter that jumped in one of them is never used.
    void calibrate(const Reading& reading) noexcept {
        const double rate =
            static_cast<double>(reading.time - baseline_.time) / static_cast<double>(reading.count - baseline_.count);
        const double drift = (rate / rate_ - 1) * longestBridge;
        const bool agrees = drift < tolerance && drift > -tolerance;
        rate_ = rate;
        baseline_ = reading;
        reach_ = agrees ? static_cast<std::uint64_t>(longestBridge / rate) : 0;
        nanosPerCount_ = agrees ? static_cast<std::uint64_t>(rate * (1ULL << fractionBits)) : 0;
    }

    Reading anchor_;
    /// In counts from the anchor. 0 while the counter is not used.
    std::uint64_t reach_ = 0;
    std::uint64_t nanosPerCount_ = 0;
    Source source_;
    bool trusted_;
    Reading baseline_;
    /// Nanoseconds per count.
    double rate_ = 0;
};

} // namespace rtloop
