#include "ChangeLog.h"

#include <epicsString.h>

#include <rtloop/options/Numbers.h>

#include "Command.h"

namespace rtloop {
namespace {

constexpr std::size_t mostInAWindow = 20, mostWaiting = 1000;
constexpr Nanos burstWindow = 10 * second;
/// In one update. More would overflow errlog's buffer, and push out other messages.
constexpr std::size_t mostBytes = 400;

/// On one line, whatever it holds.
std::string quotedForLog(const std::string& text) {
    constexpr std::size_t longest = 80;
    char escaped[4 * longest + 1];
    epicsStrnEscapedFromRaw(escaped, sizeof escaped, text.data(), std::min(text.size(), longest));
    return '"' + std::string(escaped) + (text.size() > longest ? "\"..." : "\"");
}

std::string changeOfArray(const std::string& name, const std::vector<double>& before, const std::vector<double>& after,
                          const Input* channels) {
    if (before.size() != after.size())
        return name + " has " + std::to_string(after.size()) + " elements, and had " + std::to_string(before.size());
    std::size_t count = 0, last = 0;
    for (std::size_t index = 0; index < after.size(); ++index) {
        count += before[index] != after[index] ? 1 : 0;
        last = before[index] != after[index] ? index : last;
    }
    if (count != 1 && std::equal(after.begin() + 1, after.end(), after.begin()))
        return name + " is " + formatNumber(after.front()) + " in all its elements, of which " + std::to_string(count) +
               " have changed";
    if (count != 1)
        return name + " has changed in " + std::to_string(count) + " of its " + std::to_string(after.size()) +
               " elements";
    const std::string channel(channels && last < channels->size() ? channels->bracketedName(last).view() : "");
    return "element " + std::to_string(last) + " of " + name + channel + " is " + formatNumber(after[last]) +
           ", and was " + formatNumber(before[last]);
}

} // namespace

void ChangeLog::noteSetting(const std::string& name, const Spec& spec, const Value& before, const Value& after,
                            const Input* channels) {
    if (before == after)
        return;
    const auto shown = [&](const Value& value) {
        return spec.type() == Spec::Type::Text ? quotedForLog(value.text) : spec.format(value);
    };
    note(name, after.elements ? changeOfArray(name, before.array(), after.array(), channels)
                              : name + " is " + shown(after) + ", and was " + shown(before));
}

void ChangeLog::noteExcitation(const std::string& block) {
    const Lock lock(mutex_);
    const auto [burst, isNew] = bursts_.try_emplace(block + ":");
    burst->second.start = MonotonicClock::now();
    if (isNew)
        lines_.push_back(block + " is being set up for a measurement");
}

void ChangeLog::noteEnabled(bool isEnabled) {
    note("Enable", isEnabled ? "enabled" : "disabled");
}

void ChangeLog::note(const std::string& name, std::string line) {
    const Lock lock(mutex_);
    Burst& burst = bursts_.try_emplace(name, Burst{MonotonicClock::now(), 0, 0, ""}).first->second;
    if (burst.leftOut == 0 && burst.logged < mostInAWindow && lines_.size() < mostWaiting) {
        ++burst.logged;
        lines_.push_back(std::move(line));
    } else {
        ++burst.leftOut;
        burst.lastLine = std::move(line);
    }
}

void ChangeLog::print(const std::string& loopName, bool isLastTime) {
    for (const std::string& line : takeLines("loop " + loopName + ": ", isLastTime))
        printMessage(line);
}

std::vector<std::string> ChangeLog::takeLines(const std::string& lead, bool isLastTime) {
    const Nanos now = MonotonicClock::now();
    const Lock lock(mutex_);
    for (auto each = bursts_.begin(); each != bursts_.end();) {
        const Burst& burst = each->second;
        const bool hasEnded = isLastTime || (now - burst.start >= burstWindow && lines_.size() < mostWaiting);
        if (hasEnded && burst.leftOut != 0)
            lines_.push_back(burst.lastLine + " (the last of " + std::to_string(burst.leftOut) + " more changes of " +
                             each->first + ")");
        each = hasEnded ? bursts_.erase(each) : std::next(each);
    }
    std::vector<std::string> taken;
    for (std::size_t bytes = 0; (isLastTime || bytes < mostBytes) && !lines_.empty(); lines_.pop_front())
        bytes += taken.emplace_back(lead + lines_.front()).size();
    return taken;
}

} // namespace rtloop
