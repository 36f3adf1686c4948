#include "HostCounters.h"

#include <algorithm>
#include <map>

#include <rtloop/options/Names.h>

#include "KernelFile.h"
#include "Verdict.h"

namespace rtloop {
namespace {

std::vector<std::string> wordsOf(const std::string& line) {
    std::vector<std::string> words = split(line, ' ');
    words.erase(std::remove(words.begin(), words.end(), ""), words.end());
    return words;
}

std::map<std::string, long long> interruptsOn(int cpu, const std::string& text) {
    const std::vector<std::string> lines = split(text, '\n');
    std::map<std::string, long long> counts;
    // Offline CPUs have no column.
    const std::vector<std::string> heads = wordsOf(text.substr(0, text.find('\n')));
    const std::size_t column = std::find(heads.begin(), heads.end(), "CPU" + std::to_string(cpu)) - heads.begin();
    for (std::size_t line = 1; column < heads.size() && line < lines.size(); ++line) {
        const std::vector<std::string> words = wordsOf(lines[line]);
        if (words.size() <= heads.size() + 1)
            continue;
        const std::string label = words[0].substr(0, words[0].size() - 1);
        const bool isDevice = label.find_first_not_of("0123456789") == label.npos;
        counts[isDevice ? label + " (" + words.back() + ")" : label] =
            std::strtoll(words[column + 1].c_str(), nullptr, 10);
    }
    return counts;
}

Nanos stolenFrom(int cpu, const std::string& text) {
    constexpr std::size_t stealColumn = 8;
    for (const std::string& line : split(text, '\n'))
        if (const auto words = wordsOf(line); words.size() > stealColumn && words[0] == "cpu" + std::to_string(cpu))
            return std::strtoll(words[stealColumn].c_str(), nullptr, 10) * (second / sysconf(_SC_CLK_TCK));
    return 0;
}

} // namespace

HostCounters HostCounters::read() {
    return {MonotonicClock::now(), readKernelFile("/proc/interrupts"), readKernelFile("/proc/stat")};
}

std::string HostCounters::describeSince(const HostCounters& earlier, int cpu) const {
    std::map<std::string, long long> before = interruptsOn(cpu, earlier.interrupts);
    long long total = 0;
    std::pair<long long, std::string> busiest;
    for (const auto& [name, count] : interruptsOn(cpu, interrupts)) {
        const long long taken = static_cast<std::uint32_t>(count - before[name]); // they wrap at 32 bits
        total += taken;
        busiest = std::max(busiest, {taken, name});
    }
    if (before.empty())
        return "";
    std::string text = "In the " + formatDuration(time - earlier.time) + " around it CPU " + std::to_string(cpu) +
                       " took " + std::to_string(total) + " interrupts";
    if (total > 0)
        text += ", " + std::to_string(busiest.first) + " of them " + busiest.second;
    if (const Nanos stolen = stolenFrom(cpu, times) - stolenFrom(cpu, earlier.times); stolen > 0)
        text += ", and the hypervisor took about " + formatDuration(stolen);
    return text;
}

} // namespace rtloop
