#include "Layouts.h"

#include <algorithm>

#include <rtloop/options/Names.h>

#include "NamedChannels.h"
#include "NodeEntry.h"

namespace rtloop {
namespace {

bool hasName(const std::vector<std::string>& names, const std::string& name) {
    return std::any_of(names.begin(), names.end(), [&](const std::string& each) { return sameName(each, name); });
}

} // namespace

Layouts::Layouts(Declaration& node, std::size_t mostBytes, const std::vector<std::string>& otherNames) {
    constexpr std::size_t longestText = 1 << 18;
    const auto textOf = [&](const char* option, const char* help) {
        Value value = node.option(option, Spec::text().length(1, longestText), help);
        node.options.describeLast(accepted);
        return value;
    };
    const Value received = textOf("rx", "The fields that are read. Each is a signal");
    const Value sent = textOf("tx", "The fields that are written. Each is an output");
    const auto order =
        node.option("byteOrder", Spec::choice({"little", "big"}), "Byte order of fields that do not give their own")
            .choice<ByteOrder>();

    std::vector<std::string> signals = otherNames, options{"maxAge", "fallback"};
    // A loop file gives these keys a meaning in any node.
    options.insert(options.end(), {"type", "file", "columns"});
    signals.insert(signals.end(), {"stale", "age"});
    for (const OutputSpec& output : node.outputs)
        signals.push_back(output.name);
    for (const ParameterSpec& parameter : node.parameters)
        signals.push_back(parameter.name);
    for (const Options::Declared& option : node.options.declared())
        options.push_back(option.name);
    for (const std::string& name : signals)
        names_.push_back(lowerCase(name));

    const auto read = [&](const std::string& option, const Value& text, Layout::Direction direction) {
        if (!text.given)
            return Layout();
        Layout layout = withContext(option, [&] { return Layout::parse(text.text, order, direction, mostBytes); });
        for (LayoutField& field : layout.fields) {
            field.place = option + ": " + field.place;
            const std::string& name = field.name;
            if (name.empty())
                continue;
            const auto refuse = [&](const std::string& what) {
                throw Error(field.place + ": " + name + " is " + what + ". Give the field another name");
            };
            if (hasName(signals, name))
                refuse("one of the device's own signals or PVs");
            if (direction == Layout::Direction::Sent && (hasName(options, name) || isOptionOfEveryNode(name)))
                refuse("the name of an option");
            if (hasName(names_, name))
                refuse("also received");
            names_.push_back(lowerCase(name));
        }
        return layout;
    };
    rx = read("rx", received, Layout::Direction::Received);
    tx = read("tx", sent, Layout::Direction::Sent);
    if (const LayoutField* const echo = tx.find(LayoutField::Role::Echo); echo && !rx.find(LayoutField::Role::Counter))
        node.check([place = echo->place](const Values&) {
            throw Error(place + ": it sends back the counter of rx, where no field has =counter");
        });
}

void Layouts::declareField(Declaration& node, const LayoutField& field, std::size_t width,
                           const std::function<void()>& declare) const {
    for (const std::string& name : names_)
        if (width > 1 && isNumbered(name, field.name) &&
            std::strtod(name.c_str() + field.name.size(), nullptr) < static_cast<double>(width))
            throw Error(field.place + ": one of its elements would be " + name + ", which is another signal's name");
    declareAmong(node, field.name, names_, declare);
    node.outputs.back().isVector = width > 1;
}

bool Layouts::gives(Declaration& node, const std::string& option) {
    const std::vector<Options::Given>& given = node.options.given();
    return std::any_of(given.begin(), given.end(), [&](const Options::Given& each) {
        const std::vector<std::string> parts = split(each.name, '.');
        return parts.size() > 1 && sameName(parts[1], option);
    });
}

} // namespace rtloop
