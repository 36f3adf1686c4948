#include "mcoreText.h"

#include <algorithm>
#include <charconv>
#include <cstdio>

#include <epicsString.h>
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

} // namespace

std::string suggestion(const std::string& unknown, const std::vector<std::string>& known) {
    if (known.empty())
        return "There are none.";
    std::string text;
    // Four letters with two of them swapped are half alike.
    double best = 0.49;
    for (const std::string& name : known) {
        if (const double similarity = epicsStrSimilarity(unknown.c_str(), name.c_str()); similarity > best) {
            best = similarity;
            text = "Did you mean \"" + name + "\"? ";
        }
    }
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
