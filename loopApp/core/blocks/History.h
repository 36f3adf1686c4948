#pragma once

#include <algorithm>

#include <rtloop/engine/Setup.h>

namespace rtloop {

/// The latest samples of each channel. Each is stored twice, so that any window of them is contiguous.
class History {
public:
    static constexpr std::size_t longest = 65536;

    /// Declares the option `name`, which reserves room for a length that can change live. `initial` is that length.
    void declare(Declaration& node, const std::string& name, std::size_t initial) {
        constexpr std::size_t usual = 256;
        const Value room = node.option(name, Spec::integer(usual).range(1, longest),
                                       "Room for live changes; never less than the script's own value needs");
        option_ = name;
        depth_ = std::max<std::size_t>(room.integer(), initial);
    }

    void prepare(Setup& setup, std::size_t channels, double initial = 0) {
        constexpr std::size_t mostSamples = std::size_t{1} << 22;
        if (channels * depth_ > mostSamples)
            throw Error(std::to_string(channels) + " channels of " + std::to_string(depth_) +
                        " samples are too many. Accepted: " + std::to_string(mostSamples) + " samples in all.");
        samples_.assign(2 * depth_ * channels, initial);
        setup.keep(samples_);
        setup.keep(newest_);
    }

    void requireRoomFor(std::size_t length) const {
        if (length > depth_)
            throw Error("there is room for " + std::to_string(depth_) + ", not " + std::to_string(length) +
                        ": give the block " + option_ + "= in the startup script");
    }

    std::size_t depth() const noexcept { return depth_; }

    void push(const Input& in) noexcept {
        newest_ = (newest_ == 0 ? depth_ : newest_) - 1;
        for (std::size_t channel = 0; channel < in.size(); ++channel) {
            double* const place = &samples_[2 * depth_ * channel + newest_];
            place[0] = place[depth_] = in[channel];
        }
    }

    /// depth() samples, the newest first.
    const double* of(std::size_t channel) const noexcept { return &samples_[2 * depth_ * channel + newest_]; }

    /// From one channel's samples to the next one's.
    std::size_t stride() const noexcept { return 2 * depth_; }

    void fill(std::size_t channel, double value) noexcept {
        std::fill_n(&samples_[2 * depth_ * channel], 2 * depth_, value);
    }

private:
    std::string option_;
    std::size_t depth_ = 1;
    std::size_t newest_ = 0;
    std::vector<double> samples_;
};

} // namespace rtloop
