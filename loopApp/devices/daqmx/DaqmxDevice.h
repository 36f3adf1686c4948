#pragma once

#include "Board.h"
#include "DaqmxApi.h"

namespace rtloop::daqmx {

/// What the driver says of a board. All of it is for set-up, and throws Error.
class DeviceInfo {
public:
    /// If there is no such board, the error lists those that there are.
    explicit DeviceInfo(const std::string& name);

    /// As the driver spells it.
    const std::string& name() const { return name_; }
    std::string product() const;
    /// The converter's highest, in Hz.
    double singleChannelRate() const;
    /// Whether each input has a converter of its own.
    bool samplesSimultaneously() const;

    /// Full names, such as Dev1/ai3, for `stem` "ai" and number 3. `list` is the attribute that has them all.
    std::vector<std::string> channels(int32 list, const std::string& stem, const std::vector<unsigned>& numbers,
                                      const char* option) const;
    /// Returns the board's range for each.
    std::vector<Span> requireRanges(int32 attribute, const std::vector<Span>& spans, const char* vector) const;
    void requireClockedInput(double rate, std::size_t channels) const;
    void requireClockedOutput(double rate) const;

    /// Measures an analog output through the board's own connection to it. NaN if it has none, or is busy.
    double measureOutput(unsigned channel) const;

    /// A line for loopProbe on each board.
    static std::vector<std::string> describeAll();

private:
    static std::vector<std::string> allNames();
    std::vector<std::string> names(int32 attribute) const;
    template <typename Element>
    std::vector<Element> array(int32 attribute) const;
    template <typename Scalar>
    Scalar scalar(int32 attribute) const;
    void requireSinglePoint(int32 modes, const char* what) const;

    std::string name_;
};

} // namespace rtloop::daqmx
