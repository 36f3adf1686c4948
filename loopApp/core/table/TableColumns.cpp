// Which numbers of a file make up the table, whatever its format.
#include <algorithm>
#include <numeric>
#include <set>

#include <rtloop/options/Numbers.h>

#include "TableCells.h"
#include "TableFormats.h"

namespace rtloop {
namespace {

/// Case counts only between names that differ in nothing else.
std::set<std::size_t> columnsNamed(const std::string& wanted, const std::vector<ColumnName>& names) {
    std::set<std::size_t> exact, alike;
    for (const auto& [name, column] : names)
        if (sameName(name, wanted))
            (name == wanted ? exact : alike).insert(column);
    return exact.empty() ? alike : exact;
}

/// From 1, for one item of the list.
std::vector<double> placesOf(const std::string& item, const std::vector<ColumnName>& names, std::size_t width) {
    const bool isMarked = startsWith(item, "#");
    const std::string numbers = item.substr(isMarked ? 1 : 0);
    const bool isPlace = !numbers.empty() && numbers.find_first_not_of("0123456789-") == numbers.npos;
    const std::set<std::size_t> named = isPlace && isMarked ? std::set<std::size_t>() : columnsNamed(item, names);
    if (named.size() > 1)
        throw Error("columns " + std::to_string(*named.begin() + 1) + " and " + std::to_string(*named.rbegin() + 1) +
                    " are both named " + quoted(item) + ": give a number");
    if (!named.empty()) {
        const std::size_t place = *named.begin() + 1;
        const double other = isWhole(item) ? parseNumber(item) : 0;
        if (other >= 1 && other <= double(width) && other != double(place))
            throw Error(quoted(item) + " is a column's number, and the name of column " + std::to_string(place) +
                        ": write #" + item + " or #" + std::to_string(place));
        return {double(place)};
    }
    if (isPlace)
        return parseIndexList(numbers);
    const auto isBeyondAscii = [](unsigned char c) { return c > 127; };
    const bool isEncoded = std::any_of(item.begin(), item.end(), isBeyondAscii);
    bool mayBeEncoding = false;
    std::vector<std::string> known;
    known.reserve(names.size());
    for (const ColumnName& each : names) {
        std::string& name = known.emplace_back(each.name);
        // Or the name that is offered could look the same as the one that is refused.
        if (isEncoded)
            std::replace_if(name.begin(), name.end(), isBeyondAscii, '?');
        mayBeEncoding |= name != each.name;
    }
    throw Error("no column is named " + quoted(item) + ". " +
                (mayBeEncoding ? "The file may have another encoding than the script, such as Windows-1252: save both "
                                 "as UTF-8, or give the column's number. "
                               : "") +
                (known.empty() ? "The file has no heading with a name for each column: give numbers, from 1."
                               : suggestion(item, known)));
}

} // namespace

std::vector<std::size_t> chooseColumns(const TableOptions& options, const std::vector<ColumnName>& names,
                                       std::size_t first, std::size_t width) {
    std::vector<std::size_t> columns(options.columns.empty() ? width - first : 0);
    std::iota(columns.begin(), columns.end(), first);
    if (options.columns.empty())
        return columns;
    withContext(options.prefix + "columns=" + options.columns, [&] {
        const std::string accepted = ". Accepted: " + std::to_string(first + 1) + " to " + std::to_string(width) + ".";
        std::size_t setAside = 0;
        bool countsToTheEnd = false;
        for (const std::string& item : split(options.columns, ',')) {
            for (const double number : placesOf(item, names, width)) {
                const auto place = static_cast<std::size_t>(number);
                if (place == 0 || place > width)
                    throw Error((place ? "there is no column " + std::to_string(place) : "columns count from 1") +
                                accepted);
                setAside = place <= first && !startsWith(item, "#") ? place : setAside;
                countsToTheEnd |= place == width && columnsNamed(item, names).empty();
                columns.push_back(place - 1);
            }
            refuseIfTooLarge(columns.size());
        }
        // Who forgets to count the rows' names never gets as far as the last column.
        if (setAside && !countsToTheEnd)
            throw Error("column " + std::to_string(setAside) + " is empty, or names the rows: write #" +
                        std::to_string(setAside) + " to read it" + accepted);
    });
    return columns;
}

void refuseIfTooLarge(std::uint64_t numbers) {
    constexpr std::uint64_t mostMegabytes = 256, most = (mostMegabytes << 20) / sizeof(double);
    if (numbers > most)
        throw Error("it is too large. Accepted: up to " + std::to_string(most) + " numbers, which take " +
                    std::to_string(mostMegabytes) + " MB.");
}

} // namespace rtloop
