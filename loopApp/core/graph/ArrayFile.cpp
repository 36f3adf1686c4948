#include "ArrayFile.h"

#include <set>

#include <rtloop/options/Names.h>
#include <rtloop/options/Numbers.h>

#include "OptionText.h"

namespace rtloop {
namespace {

Spec textOfAnOption() {
    return Spec::text().length(1, 4096);
}

Spec firstRowChoice() {
    return Spec::choice({"auto", "names", "numbers"});
}

/// Null unless it is given, and no other reader has taken it.
Options::Given* takeForAFile(Options& options, const std::string& name) {
    for (Options::Given& option : options.given()) {
        if (sameName(option.name, name) && !option.isOfAFile) {
            option.used = option.isOfAFile = true;
            return &option;
        }
    }
    return nullptr;
}

std::string arrayText(const Value& value, const std::string& unit = "") {
    std::vector<std::string> elements;
    for (const double number : value.array())
        elements.push_back(exactly(number) + unit);
    return "[" + joined(elements) + "]";
}

} // namespace

ArrayFile::ArrayFile(Declaration& node, const std::string& name) {
    read(node, name + ".file", name + ".", {name});
}

ArrayFile::ArrayFile(Declaration& node, const std::string& option, const std::string& parameters) {
    const std::vector<std::string> names = split(parameters, ',');
    const std::string prefix = option == "file" ? "" : parameters + ".";
    Options& options = node.options;
    options.declare(
        {option, "a path", "", "A [table file](table-files.md) that gives `" + joined(names, "` and `") + "`"});
    if (prefix.empty()) {
        options.declare({"columns", "names, or numbers from 1", "all", "Which columns of the file to read, in order"});
        options.declare({"firstRow", firstRowChoice().accepted(), "auto", "Whether the first row is a heading or data",
                         firstRowChoice()});
    }
    // Under the parameter's own name too, so that the shape is checked either way.
    const std::string general = parameters + ".file";
    if (!options.find(general)) {
        read(node, option, prefix, names);
    } else if (options.find(option)) {
        throw Error(general + "=: " + option + "= is given too: leave one of them out");
    } else {
        read(node, general, parameters + ".", names);
    }
}

void ArrayFile::read(Declaration& node, const std::string& option, const std::string& prefix,
                     const std::vector<std::string>& parameters) {
    Options& options = node.options;
    const Options::Given* const path = takeForAFile(options, option);
    const Options::Given* const columns = takeForAFile(options, prefix + "columns");
    const Options::Given* const firstRow = takeForAFile(options, prefix + "firstRow");
    TableOptions choice{columns ? Options::parse(*columns, textOfAnOption()).text : "", {}, prefix};
    if (firstRow)
        choice.firstRow = Options::parse(*firstRow, firstRowChoice()).choice<TableOptions::FirstRow>();
    if (!path) {
        if (const Options::Given* const stray = columns ? columns : firstRow)
            throw Error(stray->name + "=" + stray->text + " needs " + option + "=");
        return;
    }
    const std::string file = Options::parse(*path, textOfAnOption()).text;
    context_ = option + "=" + file;
    prefix_ = prefix;

    // Numbers and a file replace each other as two values of one option do.
    const std::size_t command = path->command;
    for (const std::string& name : parameters) {
        const Options::Given* const typed = options.find(name);
        if (!typed && (parameters.size() == 1 || !options.find(name + ".file")))
            continue;
        const bool isAWire = typed && !looksNumeric(typed->text) && name.find('.') == name.npos;
        if (parameters.size() > 1 || typed->command == command || isAWire)
            throw Error(context_ + ": " + name + (typed ? "=" : ".file=") + " is given too: leave one of them out");
        if (typed->command > command)
            return;
        options.given().erase(options.given().begin() + (typed - options.given().data()));
    }
    table_ = withContext(context_, [&] { return readTable(file, choice); });
    node.tables.push_back({option, prefix, parameters});
}

Value ArrayFile::vector(const Spec& spec) const {
    requireVector();
    refuseIfInDoubt();
    return numbers(spec);
}

Value ArrayFile::matrix(const Spec& spec, std::size_t rowLength) const {
    requireColumns(rowLength, "as the block has them");
    return numbers(spec);
}

Value ArrayFile::numbers(const Spec& spec) const {
    Value value = Value::of(table_.values);
    value.given = true;
    withContext(context_, [&] { spec.check(value); });
    return value;
}

std::vector<double> ArrayFile::column(std::size_t index) const {
    std::vector<double> values(table_.rows);
    for (std::size_t row = 0; row < table_.rows; ++row)
        values[row] = table_.values[row * table_.columns + index];
    return values;
}

void ArrayFile::refuseShape(const std::string& accepted) const {
    std::string message = context_ + ": it has " + std::to_string(table_.rows) + " rows of " +
                          std::to_string(table_.columns) + " numbers. Accepted: " + accepted + ".";
    if (!table_.doubt.empty())
        message += " " + table_.doubt;
    else if (table_.columns > 1)
        message += " " + prefix_ + "columns= chooses among a file's columns.";
    throw Error(table_.leftOut.empty() ? message : message + " " + table_.leftOut);
}

void ArrayFile::refuseIfInDoubt() const {
    if (!table_.doubt.empty())
        throw Error(context_ + ": " + table_.doubt);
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

void giveFileAsArray(Declaration& node, const std::string& key, const std::string& unit) {
    const ArrayFile file(node, key);
    std::vector<Options::Given>& all = node.options.given();
    // Numbers that have replaced the file are still to be read.
    for (Options::Given& option : all)
        option.used &= !sameName(option.name, key);
    if (!file.given())
        return;
    // A table has bare numbers, which a time or a share cannot be in an option.
    Options::Given array{key, arrayText(file.vector(Spec::array()), unit == "s" || unit == "%" ? unit : ""), ""};
    array.isOfAFile = true;
    const Options::Given* const path = node.options.find(key + ".file");
    all.insert(all.begin() + (path - all.data()), array);
}

std::string valuesInPlaceOfFiles(const Declaration& node) {
    std::string options;
    for (const ParameterSpec& parameter : node.parameters)
        if (parameter.isFromAFile)
            options += parameter.name + "=" + arrayText(parameter.initial) + " ";
    // With the other slices of the same field, since the later of two that are equally wide wins.
    const auto fieldOf = [](const std::string& key) {
        return lowerCase(key.substr(std::min(key.find('.'), key.size())));
    };
    std::set<std::string> fields;
    for (const Declaration::TableSource& table : node.tables)
        fields.insert(fieldOf(table.parameters.front()));
    fields.erase("");
    Options read = node.options;
    for (const Options::Given& option : read.given())
        if (fields.count(fieldOf(option.name)) != 0)
            options += optionText(option.name, option.text) + " ";
    return options;
}

void requireRows(const ParameterSpec& parameter, std::size_t rows, std::size_t length) {
    const std::size_t wanted = parameter.rowLength;
    if (rows > 1 && length != wanted && (length != 1 || (wanted != 0 && rows != wanted)))
        throw Error("it has rows of " + std::to_string(length) +
                    " numbers. Accepted: " + (wanted ? "rows of " + std::to_string(wanted) : "a vector") + ".");
}

void requireRows(const ParameterSpec& parameter, std::string_view text) {
    text = trimmed(text);
    if (!isBracketed(text) || text.find(';') == text.npos)
        return;
    std::vector<std::size_t> lengths;
    for (const std::string& row : split(text.substr(1, text.size() - 2), ';'))
        if (!row.empty())
            lengths.push_back(row.find(',') != row.npos ? split(row, ',').size() : elementsOf("[" + row + "]").size());
    for (const std::size_t length : lengths) {
        if (length != lengths.front())
            throw Error("its rows differ in length");
    }
    if (!lengths.empty())
        requireRows(parameter, lengths.size(), lengths.front());
}

void fixLength(Setup& setup, const Parameter& parameter, std::size_t length, std::size_t rowLength) {
    ParameterSpec& spec = setup.specOf(parameter);
    spec.rowLength = rowLength;
    spec.spec.length(length, length);
    if (spec.initial.array().empty())
        spec.initial = Value::of(std::vector<double>(length));
}

} // namespace rtloop
