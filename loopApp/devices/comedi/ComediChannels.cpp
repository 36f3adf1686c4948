#include "ComediChannels.h"

#include <cstdlib>
#include <unistd.h>

#include <rtloop/options/Names.h>

namespace rtloop::comedi {
namespace {

unsigned chooseReference(const std::string& name, unsigned flags, std::optional<unsigned> wanted) {
    constexpr unsigned flagOf[] = {SDF_GROUND, SDF_COMMON, SDF_DIFF, SDF_OTHER};
    std::vector<std::string> offered;
    for (unsigned reference = AREF_GROUND; reference <= AREF_OTHER; ++reference) {
        if (!(flags & flagOf[reference]))
            continue;
        if (wanted.value_or(reference) == reference)
            return reference;
        offered.push_back(referenceNames[reference]);
    }
    // Some drivers name no reference at all.
    if (!wanted || (offered.empty() && wanted == AREF_GROUND))
        return AREF_GROUND;
    throw Error(name + ".reference=" + referenceNames[*wanted] +
                ": the board does not have it. Accepted: " + (offered.empty() ? "ground" : joined(offered)) + ".");
}

} // namespace

// A calibration file has no polynomial for this direction.
double AnalogChannel::voltsOfOutput(lsampl_t code, Span span) const noexcept {
    const bool rises = convert(span.high) > convert(span.low);
    for (int halving = 0; halving < 60; ++halving) {
        const double middle = (span.low + span.high) / 2;
        ((convert(middle) < code) == rises ? span.low : span.high) = middle;
    }
    return span.low;
}

AnalogChannel ChannelMaker::make(const std::string& name, unsigned subdevice, unsigned channel, Span span,
                                 std::optional<unsigned> reference, comedi_conversion_direction direction) {
    const unsigned flags = device_.flags(subdevice);
    const unsigned range = chooseRange(name, subdevice, channel, span);
    AnalogChannel made;
    made.spec = CR_PACK(channel, range, chooseReference(name, flags, reference));
    const comedi_range& volts = *api.get_range(device_, subdevice, channel, range);
    made.range = {volts.min, volts.max};
    made.highestCode = api.get_maxdata(device_, subdevice, channel);
    if (!(flags & SDF_SOFT_CALIBRATED) || sameName(path_, "none"))
        check(api.get_hardcal_converter(device_, subdevice, channel, range, direction, &made.conversion), name);
    else if (api.get_softcal_converter(subdevice, channel, range, direction, calibration(), &made.conversion) < 0)
        throw Error(name + ": " + path_ + " has no calibration for range " + std::to_string(range) + " of channel " +
                    std::to_string(channel) + " of subdevice " + std::to_string(subdevice));
    return made;
}

unsigned ChannelMaker::chooseRange(const std::string& name, unsigned subdevice, unsigned channel, Span span) const {
    std::vector<Span> ranges(check(api.get_n_ranges(device_, subdevice, channel), name));
    for (std::size_t index = 0; index < ranges.size(); ++index) {
        const comedi_range* const range = api.get_range(device_, subdevice, channel, index);
        // This also leaves out those that scale with an external reference.
        if (range && range->unit == UNIT_volt)
            ranges[index] = {range->min, range->max};
    }
    return narrowestRange(ranges, span, name);
}

const comedi_calibration_t* ChannelMaker::calibration() {
    if (calibration_)
        return calibration_.get();
    if (path_.empty()) {
        const std::unique_ptr<char, void (*)(void*)> usual(api.get_default_calibration_path(device_), std::free);
        path_ = usual ? usual.get() : "its usual file";
    }
    if (access(path_.c_str(), R_OK) == 0)
        calibration_.reset(api.parse_calibration_file(path_.c_str()));
    if (!calibration_)
        throw Error("the " + device_.boardName() + " is calibrated in software, and " + path_ +
                    " cannot be read as a calibration. Run comedi_soft_calibrate, or give calibration=FILE, or " +
                    "do without with calibration=none");
    const std::string madeFor = calibration_->board_name ? calibration_->board_name : "";
    if (madeFor != device_.boardName())
        throw Error(path_ + " is the calibration of a \"" + madeFor + "\", and this board is a " + device_.boardName());
    return calibration_.get();
}

void ChannelMaker::refuseUnusedCalibration() const {
    if (!calibration_ && !path_.empty() && !sameName(path_, "none"))
        throw Error("calibration=" + path_ + " has no effect: these channels are not calibrated in software");
}

} // namespace rtloop::comedi
