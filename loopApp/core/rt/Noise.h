#pragma once

#include <cmath>
#include <cstdint>

namespace rtloop {

/// Seeded random numbers in bounded time, which <random>'s rejection sampling does not promise.
class Noise {
public:
    explicit Noise(std::uint64_t seed = 1) noexcept : state_(seed) {}

    /// Above 0, and at most 1. This is the SplitMix64 generator.
    double uniform() noexcept {
        std::uint64_t bits = state_ += 0x9e3779b97f4a7c15;
        bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
        bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
        return static_cast<double>(((bits ^ (bits >> 31)) >> 11) + 1) * 0x1p-53;
    }

    /// Mean 0 and standard deviation 1.
    double gaussian() noexcept {
        const double radius = std::sqrt(-2 * std::log(uniform()));
        return radius * std::cos(2 * M_PI * uniform());
    }

private:
    std::uint64_t state_;
};

} // namespace rtloop
