#pragma once

#include <algorithm>

#include <rtloop/engine/Setup.h>

namespace rtloop {

/// The room that a block reserves for a length that can change live.
class Room {
public:
    static constexpr std::size_t longest = 65536;

    /// Declares the option `name`. `initial` is the length that the script gives.
    void declare(Declaration& node, const std::string& name, std::size_t initial) {
        constexpr std::size_t usual = 256;
        const Value room =
            node.option(name, Spec::integer(static_cast<double>(std::max(usual, initial))).range(1, longest),
                        "Largest length that can be set at run time; at least the initial one");
        option_ = name;
        depth_ = std::max<std::size_t>(room.integer(), initial);
    }

    /// Throws Error if they are too many.
    std::size_t samplesFor(std::size_t channels) const {
        constexpr std::size_t mostSamples = std::size_t{1} << 22;
        if (channels * depth_ > mostSamples)
            throw Error(std::to_string(channels) + " channels of " + std::to_string(depth_) +
                        " samples are too many. Accepted: " + std::to_string(mostSamples) + " samples in all.");
        return channels * depth_;
    }

    void requireRoomFor(std::size_t length) const {
        if (length > depth_)
            throw Error("there is room for " + std::to_string(depth_) + ", not " + std::to_string(length) +
                        ": give the block " + option_ + "= in the startup script");
    }

    std::size_t depth() const noexcept { return depth_; }

private:
    std::string option_;
    std::size_t depth_ = 1;
};

/// The latest vectors, each in one piece.
template <typename Sample>
class Ring {
public:
    void prepare(Setup& setup, const Room& room, std::size_t width, Sample initial = {}) {
        depth_ = room.depth();
        width_ = width;
        samples_.assign(room.samplesFor(width), initial);
        setup.keep(samples_);
        setup.keep(newest_);
    }

    /// Makes room for the next vector, in the place of the oldest.
    Sample* advance() noexcept {
        newest_ = (newest_ == 0 ? depth_ : newest_) - 1;
        return row(0);
    }

    /// 0 is the newest.
    Sample* row(std::size_t age) noexcept {
        const std::size_t index = newest_ + age;
        return &samples_[(index < depth_ ? index : index - depth_) * width_];
    }

    void fill(std::size_t channel, Sample value) noexcept {
        for (std::size_t index = channel; index < samples_.size(); index += width_)
            samples_[index] = value;
    }

private:
    std::size_t depth_ = 1;
    std::size_t width_ = 0;
    std::size_t newest_ = 0;
    std::vector<Sample> samples_;
};

} // namespace rtloop
