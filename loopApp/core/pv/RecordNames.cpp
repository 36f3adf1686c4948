#include "RecordNames.h"

#include <algorithm>

#include <rtloop/options/Error.h>
#include <rtloop/options/Names.h>

namespace rtloop {
namespace {

void requireCharactersOfARecord(const std::string& what, const std::string& text) {
    const std::string subject = what + " \"" + text + "\" ";
    if (const std::size_t bad = text.find_first_of(" \t\"'.$\\,"); bad != text.npos)
        throw Error(subject + "holds '" + text[bad] + "', which a record's name cannot");
    // Base only warns of these, and no client could be given such a name.
    if (std::any_of(text.begin(), text.end(), [](unsigned char c) { return c < ' ' || c > '~'; }))
        throw Error(subject + "holds a character that is not printable ASCII");
    if (text.find_first_of("-+[{") == 0)
        throw Error(subject + "begins with '" + text[0] + "', which a record's name cannot");
}

} // namespace

void requirePortName(const std::string& name) {
    constexpr std::size_t longest = 40;
    constexpr const char* allowed = "abcdefghijklmnopqrstuvwxyz0123456789_-";
    if (name.empty() || name.size() > longest || lowerCase(name).find_first_not_of(allowed) != name.npos)
        throw Error("\"" + name + "\" cannot be a name. Accepted: up to " + std::to_string(longest) +
                    " letters, digits, underscores and hyphens.");
}

void requirePrefix(const std::string& prefix) {
    requireCharactersOfARecord("the prefix", prefix);
}

void requireRecordName(const std::string& name) {
    if (!fitsARecord(name))
        throw Error("the record name " + name + " has " + std::to_string(name.size()) + " characters, and " +
                    std::to_string(longestRecordName) + " fit: shorten the prefix or the node's name");
}

void requireChannelName(const std::string& name) {
    if (name.empty() || !fitsARecord(name))
        throw Error("the name \"" + name.substr(0, 80) + "\" has " + std::to_string(name.size()) +
                    " characters. Accepted: 1 to " + std::to_string(longestRecordName) + ".");
    requireCharactersOfARecord("the name", name);
}

void requireUnit(const std::string& owner, const std::string& unit) {
    if (unit.find_first_of("\"'\\$") != std::string::npos)
        throw Error(owner + ".unit=" + unit + ": a unit cannot hold quotes, backslashes or dollar signs");
}

std::string commonUnit(const std::vector<std::string>& units) {
    const bool same =
        !units.empty() && std::count(units.begin(), units.end(), units[0]) == std::ptrdiff_t(units.size());
    return same && units[0] != "s" && units[0] != "%" ? units[0] : "";
}

void refuseTooManyRecords(std::size_t count) {
    if (count > mostRecords)
        throw Error("it would have at least " + std::to_string(count) + " records. Accepted: up to " +
                    std::to_string(mostRecords) + ". Give wide nodes publish=vector, or publish=none.");
}

void refuseReservedName(const std::string& nodeName, const std::vector<std::string>& loopPvs) {
    for (const std::string& pv : loopPvs)
        if (const std::string name = pv.substr(0, pv.find(':')); sameName(name, nodeName))
            throw Error("\"" + nodeName + "\" cannot name a node, since the loop has a PV " + name);
}

} // namespace rtloop
