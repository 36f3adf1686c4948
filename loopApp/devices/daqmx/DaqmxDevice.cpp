#include "DaqmxDevice.h"

#include <rtloop/options/Names.h>
#include <rtloop/options/Numbers.h>

namespace rtloop::daqmx {
namespace {

/// Asked with no buffer, the driver returns the size that it needs.
template <typename Element, typename Ask>
std::vector<Element> askForArray(Ask ask, const std::string& doing) {
    const int32 size = ask(nullptr, 0);
    check(std::min(size, 0), doing);
    std::vector<Element> elements(size);
    if (!elements.empty())
        check(ask(elements.data(), static_cast<uInt32>(elements.size())), doing);
    return elements;
}

std::string textOf(const std::vector<char>& characters) {
    return {characters.begin(), std::find(characters.begin(), characters.end(), '\0')};
}

std::vector<std::string> wordsOf(const std::vector<char>& list) {
    std::vector<std::string> words;
    for (const std::string& word : split(textOf(list), ','))
        if (!trimmed(word).empty())
            words.emplace_back(trimmed(word));
    return words;
}

} // namespace

template <typename Element>
std::vector<Element> DeviceInfo::array(int32 attribute) const {
    return askForArray<Element>(
        [&](void* data, uInt32 size) { return api.GetDeviceAttribute(name_.c_str(), attribute, data, size); },
        "asking about " + name_);
}

template <typename Scalar>
Scalar DeviceInfo::scalar(int32 attribute) const {
    Scalar value{};
    check(api.GetDeviceAttribute(name_.c_str(), attribute, &value), "asking about " + name_);
    return value;
}

std::vector<std::string> DeviceInfo::allNames() {
    return wordsOf(
        askForArray<char>([](void* data, uInt32 size) { return api.GetSystemInfoAttribute(Sys_DevNames, data, size); },
                          "listing the devices"));
}

DeviceInfo::DeviceInfo(const std::string& name) {
    const std::vector<std::string> known = allNames();
    for (const std::string& each : known)
        if (sameName(each, name))
            name_ = each;
    if (name_.empty())
        throw Error("device=" + name + ": NI-DAQmx has no such device. " +
                    (known.empty() ? "It has none at all." : suggestion(name, known)));
}

std::string DeviceInfo::product() const {
    return textOf(array<char>(Dev_ProductType));
}

std::vector<std::string> DeviceInfo::names(int32 attribute) const {
    return wordsOf(array<char>(attribute));
}

std::vector<std::string> DeviceInfo::channels(int32 list, const std::string& stem, const std::vector<unsigned>& numbers,
                                              const char* option) const {
    if (numbers.empty())
        return {};
    const std::string prefix = name_ + "/" + stem;
    std::vector<std::string> offered;
    for (const std::string& each : names(list))
        if (sameName(each.substr(0, prefix.size()), prefix))
            offered.push_back(each.substr(prefix.size()));
    std::vector<std::string> chosen;
    for (const unsigned number : numbers) {
        chosen.push_back(prefix + std::to_string(number));
        if (std::find(offered.begin(), offered.end(), std::to_string(number)) == offered.end())
            throw Error(std::string(option) + ": the " + product() + " has no " + chosen.back() + ". " +
                        (offered.empty() ? "It has no such channels at all."
                                         : "Accepted: " + offered.front() + " to " + offered.back() + "."));
    }
    return chosen;
}

std::vector<Span> DeviceInfo::requireRanges(int32 attribute, const std::vector<Span>& spans, const char* vector) const {
    if (spans.empty())
        return {};
    const std::vector<double> limits = array<double>(attribute);
    std::vector<Span> ranges;
    for (std::size_t index = 0; index + 1 < limits.size(); index += 2)
        ranges.push_back({limits[index], limits[index + 1]});
    std::vector<Span> chosen(spans.size());
    for (std::size_t channel = 0; channel < spans.size(); ++channel)
        chosen[channel] = ranges[narrowestRange(ranges, spans[channel], vector + std::to_string(channel))];
    return chosen;
}

void DeviceInfo::requireSinglePoint(int32 modes, const char* what) const {
    const std::vector<int32> offered = array<int32>(modes);
    if (std::find(offered.begin(), offered.end(), Val_HWTimedSinglePoint) == offered.end())
        throw Error("the " + product() + " has no hardware-timed single-point " + what + ", and works only on demand");
}

double DeviceInfo::singleChannelRate() const {
    return scalar<double>(Dev_AI_MaxSingleChanRate);
}

bool DeviceInfo::samplesSimultaneously() const {
    return scalar<bool32>(Dev_AI_SimultaneousSamplingSupported) != 0;
}

void DeviceInfo::requireClockedInput(double rate, std::size_t channels) const {
    requireSinglePoint(Dev_AI_SampModes, "input");
    double highest = singleChannelRate();
    if (channels > 1 && !samplesSimultaneously())
        highest = std::min(highest, scalar<double>(Dev_AI_MaxMultiChanRate) / channels);
    if (rate > highest)
        throw Error("rate=" + formatNumber(rate, "Hz") + ": the " + product() + " scans " + std::to_string(channels) +
                    " channels at up to " + formatNumber(highest, "Hz"));
}

void DeviceInfo::requireClockedOutput(double rate) const {
    requireSinglePoint(Dev_AO_SampModes, "output");
    if (const double highest = scalar<double>(Dev_AO_MaxRate); rate > highest)
        throw Error("rate=" + formatNumber(rate, "Hz") + ": the " + product() + " clocks its outputs at up to " +
                    formatNumber(highest, "Hz"));
}

double DeviceInfo::measureOutput(unsigned channel) const {
    const std::string internal = name_ + "/_ao" + std::to_string(channel) + "_vs_aognd";
    Task task;
    task.create();
    double volts = NAN;
    int32 count = 0;
    const bool measured =
        api.CreateAIVoltageChan(task, internal.c_str(), "", Val_Cfg_Default, -10, 10, Val_Volts, nullptr) >= 0 &&
        api.StartTask(task) >= 0 &&
        api.ReadAnalogF64(task, 1, onDemandTimeout, Val_GroupByChannel, &volts, 1, &count, nullptr) >= 0;
    return measured && count == 1 ? volts : NAN;
}

std::vector<std::string> DeviceInfo::describeAll() {
    loadLibrary();
    std::vector<std::string> lines;
    for (const std::string& name : allNames()) {
        try {
            const DeviceInfo device(name);
            const auto count = [&](int32 list) { return std::to_string(device.names(list).size()); };
            lines.push_back("device=" + name + ": " + device.product() +
                            (device.scalar<bool32>(Dev_IsSimulated) ? " (simulated), " : ", ") +
                            count(Dev_AI_PhysicalChans) + " ai, " + count(Dev_AO_PhysicalChans) + " ao, " +
                            count(Dev_DI_Lines) + " di, " + count(Dev_DO_Lines) + " do");
        } catch (const Error& error) {
            lines.push_back("device=" + name + ": " + error.what());
        }
    }
    return lines;
}

} // namespace rtloop::daqmx
