// Shot numbers that no restart repeats. See "Shot numbers" in docs/reference/nrm.md.
#pragma once

#include <algorithm>
#include <atomic>
#include <string>

#include "NrmMemory.h"

namespace rtloop::nrm {

/// No master counts faster. So a clock that ticks this fast, from any shot on, stays ahead of every later one.
constexpr std::uint64_t mostShotsPerSecond = 100000;

constexpr std::uint64_t mostShotsIn(Nanos time) {
    return static_cast<std::uint64_t>(std::max<Nanos>(time, 0)) / (second / mostShotsPerSecond);
}

/// Remembers the shots that other masters have given out.
class ShotWitness {
public:
    void saw(std::uint64_t shot, Nanos now) noexcept {
        if (shot >= highest_ && shot != 0) {
            highest_ = shot;
            seenAt_ = now;
        }
    }
    std::uint64_t highest() const noexcept { return highest_; }
    /// More than that master can have reached, however many of its last frames were lost.
    std::uint64_t bound(Nanos now) const noexcept {
        return highest_ == 0 ? 0 : std::min(highest_ + mostShotsIn(now - seenAt_) + 1, shotLimit - 1);
    }

private:
    std::uint64_t highest_ = 0;
    Nanos seenAt_ = 0;
};

/// The master's count, for its own thread.
class ShotCounter {
public:
    ShotCounter(double shotsPerCycle, std::uint64_t first) noexcept
        : wanted(first), shotsPerCycle_(shotsPerCycle), first_(std::max<std::uint64_t>(first, 1)) {}

    /// Takes a witness's word. Once counting has begun it jumps only if it is really among used numbers.
    void avoid(std::uint64_t highest, std::uint64_t bound) noexcept;
    /// The shot of this cycle, or 0 if it would pass `reserved`. The first call begins the count.
    std::uint64_t at(std::uint64_t cycle) noexcept;

    /// With a ShotFile: what the count has come to, and how far the file lets it go.
    std::atomic<std::uint64_t> wanted;
    std::atomic<std::uint64_t> reserved{shotLimit};

private:
    double shotsPerCycle_;
    std::uint64_t first_;
    std::uint64_t firstCycle_ = 0;
    bool counts_ = false;
};

/// Holds a number above every shot that has been used. It is written ahead of need, and seldom.
class ShotFile {
public:
    /// A missing file is a first start. Throws Error if it cannot be read, or holds something else.
    explicit ShotFile(std::string path);

    std::uint64_t firstFree() const { return firstFree_; }
    /// Returns the first number that may not be used, once the disk has it. Throws Error if it cannot be written.
    std::uint64_t reserveBeyond(std::uint64_t shot);

private:
    std::string path_;
    std::uint64_t firstFree_ = 0;
};

} // namespace rtloop::nrm
