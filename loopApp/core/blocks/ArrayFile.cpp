#include "ArrayFile.h"

#include <rtloop/options/Names.h>

namespace rtloop {

ArrayFile::ArrayFile(Declaration& node, const std::string& option, const std::string& parameters) {
    const std::vector<std::string> names = split(parameters, ',');
    const Value path = node.option(option, Spec::text().length(1, 4096),
                                   "A [table file](table-files.md) that gives `" + joined(names, "` and `") + "`");
    node.options.describeLast("a path");
    if (!path.given)
        return;
    context_ = option + "=" + path.text;
    for (const std::string& name : names)
        if (node.options.find(name))
            throw Error(context_ + ": " + name + "= is given too: leave one of them out");
    table_ = withContext(context_, [&] { return readTable(path.text); });
}

std::vector<double> ArrayFile::column(std::size_t index) const {
    std::vector<double> values(table_.rows);
    for (std::size_t row = 0; row < table_.rows; ++row)
        values[row] = table_.values[row * table_.columns + index];
    return values;
}

void ArrayFile::refuseShape(const std::string& accepted) const {
    throw Error(context_ + ": it has " + std::to_string(table_.rows) + " rows of " + std::to_string(table_.columns) +
                " numbers. Accepted: " + accepted + ".");
}

void ArrayFile::requireColumns(std::size_t columns, const std::string& meaning) const {
    if (given() && table_.columns != columns)
        refuseShape("rows of " + std::to_string(columns) + " (" + meaning + ")");
}

void ArrayFile::requireShape(std::size_t rows, std::size_t columns, const std::string& meaning) const {
    if (given() && (table_.rows != rows || table_.columns != columns))
        refuseShape(std::to_string(rows) + " rows of " + std::to_string(columns) + " (" + meaning + ")");
}

void ArrayFile::requireVector() const {
    if (table_.rows > 1 && table_.columns > 1)
        refuseShape("one row or one column, with decimal points");
}

void fixLength(Setup& setup, const Parameter& parameter, std::size_t length) {
    ParameterSpec& spec = setup.specOf(parameter);
    spec.spec.length(length, length);
    if (spec.initial.array().empty())
        spec.initial = Value::of(std::vector<double>(length));
}

} // namespace rtloop
