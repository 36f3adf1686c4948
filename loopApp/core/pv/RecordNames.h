// What an IOC asks of names. Each throws Error, and none needs an IOC.
#pragma once

#include <string>
#include <vector>

namespace rtloop {

constexpr std::size_t longestRecordName = 60, longestUnit = 15, mostRecords = 100000;

/// For a loop, or any other port.
void requirePortName(const std::string& name);
void requirePrefix(const std::string& prefix);
inline bool fitsARecord(const std::string& name) {
    return name.size() <= longestRecordName;
}
void requireRecordName(const std::string& name);
/// A whole name that a user gives a channel.
void requireChannelName(const std::string& name);
/// `owner` is the signal or the parameter that has it.
void requireUnit(const std::string& owner, const std::string& unit);
/// A unit given with a limit, as in ao0.max=5V, can be checked only where all channels have the same one.
std::string commonUnit(const std::vector<std::string>& units);
void refuseTooManyRecords(std::size_t count);
/// `loopPvs` are those that a loop has whatever its nodes.
void refuseReservedName(const std::string& nodeName, const std::vector<std::string>& loopPvs);

} // namespace rtloop
