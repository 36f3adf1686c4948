#include "mcoreText.h"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cstdio>

#include <errlog.h>

namespace mcore {
namespace {

void log(const std::string& line, bool wait) {
    // errlog cuts a long message, and drops messages once its small buffer is full.
    constexpr int longest = 240;
    for (std::size_t done = 0; done <= line.size(); done += longest) {
        errlogPrintf("%.*s%s", longest, line.c_str() + done, done + longest > line.size() ? "\n" : "");
        if (wait)
            errlogFlush();
    }
}

/// Whether so many letters left out, added, changed or swapped turn one into the other. Case is no slip.
bool isWithin(int slips, std::string_view a, std::string_view b) {
    const auto same = [](unsigned char x, unsigned char y) { return std::tolower(x) == std::tolower(y); };
    const auto common = std::mismatch(a.begin(), a.end(), b.begin(), b.end(), same).first - a.begin();
    a.remove_prefix(common);
    b.remove_prefix(common);
    if (a.empty() || b.empty() || slips == 0)
        return a.size() + b.size() <= static_cast<std::size_t>(slips);
    const bool swapped = a.size() > 1 && b.size() > 1 && same(a[0], b[1]) && same(a[1], b[0]);
    return isWithin(slips - 1, a.substr(1), b) || isWithin(slips - 1, a, b.substr(1)) ||
           isWithin(slips - 1, a.substr(1), b.substr(1)) || (swapped && isWithin(slips - 1, a.substr(2), b.substr(2)));
}

} // namespace

std::string suggestion(const std::string& unknown, const std::vector<std::string>& known) {
    if (known.empty())
        return "There are none.";
    std::string text;
    for (int slips = 0; slips <= 2 && 2 * slips <= static_cast<int>(unknown.size()); ++slips)
        for (const std::string& name : known)
            if (text.empty() && isWithin(slips, unknown, name))
                text = "Did you mean \"" + name + "\"? ";
    constexpr std::size_t mostListed = 40;
    for (std::size_t index = 0; index < std::min(known.size(), mostListed); ++index)
        text += (index == 0 ? "Accepted: " : ", ") + known[index];
    return text + (known.size() > mostListed ? " and more." : ".");
}

std::string stripped(std::string_view text) {
    for (std::size_t before = 0; before != text.size();) {
        before = text.size();
        for (const std::string_view blank : {" ", "\t", "\r", "\n", "\f", "\v", "\xC2\xA0", "\xEF\xBB\xBF"}) {
            if (text.substr(0, blank.size()) == blank)
                text.remove_prefix(blank.size());
            if (text.size() >= blank.size() && text.substr(text.size() - blank.size()) == blank)
                text.remove_suffix(blank.size());
        }
    }
    return std::string(text);
}

std::vector<std::string> fieldsOf(std::string_view text, char separator, std::size_t most) {
    std::vector<std::string> fields;
    for (auto end = text.find(separator); end != text.npos && fields.size() + 1 < most; end = text.find(separator)) {
        fields.push_back(stripped(text.substr(0, end)));
        text.remove_prefix(end + 1);
    }
    fields.push_back(stripped(text));
    return fields;
}

std::optional<unsigned> wholeNumber(std::string_view text) {
    unsigned number = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
    if (error != std::errc() || end != text.data() + text.size())
        return std::nullopt;
    return number;
}

void report(const std::string& line) {
    std::fflush(stdout);
    log(line, true);
}

void reportWithoutWaiting(const std::string& line) {
    log(line, false);
}

} // namespace mcore
