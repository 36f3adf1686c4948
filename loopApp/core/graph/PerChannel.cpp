// Options that have a value for each channel: one for all of a slice, an array, or a table file.
#include <rtloop/engine/Declaration.h>

#include <rtloop/options/Names.h>

#include "ArrayFile.h"
#include "ElementName.h"
#include "OptionText.h"

namespace rtloop {
namespace {

/// As an array. A loop file passes on a list that has only words, such as hold, without brackets. Empty if it is none.
std::string channelArrayIn(const std::string& text, const Spec& spec) {
    const std::vector<std::string> parts = split(text, ',');
    const auto isTheWord = [&](const std::string& part) { return !part.empty() && sameName(part, spec.word()); };
    if (parts.size() > 1 && std::all_of(parts.begin(), parts.end(), isTheWord))
        return "[" + text + "]";
    return isBracketed(text) ? text : "";
}

std::vector<Value> parseForEach(const std::string& array, const Spec& spec, const std::string& vector, Slice slice) {
    const std::vector<std::string> elements = elementsOf(array);
    const auto channel = [&](std::size_t index) { return elementName(vector, slice.first + index); };
    if (elements.size() != slice.count)
        throw Error("the length is " + std::to_string(elements.size()) + ". Accepted: " + std::to_string(slice.count) +
                    (slice.count == 0   ? ", since there are no channels."
                     : slice.count == 1 ? ", for " + channel(0) + "."
                                        : ", one for each of " + channel(0) + " to " + channel(slice.count - 1) + "."));
    if (const std::size_t rows = split(array, ';').size(); rows > 1 && rows != slice.count)
        throw Error("it takes one row or one column");
    std::vector<Value> values;
    values.reserve(elements.size());
    for (const std::string& element : elements)
        values.push_back(withContext(channel(values.size()), [&] { return spec.parse(element); }));
    return values;
}

} // namespace

std::vector<Value> Declaration::perChannel(const std::string& vector, std::size_t count, const std::string& field,
                                           const Spec& spec, const std::string& help) {
    const auto sliceFor = [&](const Options::Given& given, const std::string& ending) {
        const std::size_t dot = given.name.find('.', vector.size());
        const bool isOfIt = !given.used && dot != std::string::npos && sameName(given.name.substr(dot + 1), ending);
        return isOfIt ? sliceOf(given.name.substr(0, dot), vector, count) : std::nullopt;
    };
    const bool isNumeric = spec.type() == Spec::Type::Number || spec.type() == Spec::Type::Integer;
    std::vector<std::string> withFiles;
    for (const std::string& ending : {field + ".file", field + ".columns", field + ".firstRow"})
        for (const Options::Given& given : options.given())
            if (isNumeric && sliceFor(given, ending))
                withFiles.push_back(given.name.substr(0, given.name.rfind('.')));
    for (const std::string& key : withFiles)
        giveFileAsArray(*this, key, spec.unitName());

    const std::string whole = vector + "." + field;
    const auto isAnArrayForAll = [&](const Options::Given& given) {
        return isNumeric && sameName(given.name, whole) && !channelArrayIn(given.text, spec).empty();
    };
    std::vector<Value> values(count);
    if (std::any_of(options.given().begin(), options.given().end(), isAnArrayForAll))
        options.declare({whole, "", spec.format(spec.initial()), help, spec});
    else
        values.assign(count, option(whole, spec, help));
    if (isNumeric)
        options.describeLast(Spec(spec).orWord("").accepted() + ", or an array" +
                             (spec.word().empty() ? "" : ", or " + spec.word()));
    options.shapeLast(Options::Declared::Form::PerChannel);

    std::vector<std::size_t> setBy(count, count + 1); // the width of the narrowest option so far
    for (Options::Given& given : options.given()) {
        const auto slice = sliceFor(given, field);
        if (!slice)
            continue;
        given.used = true;
        const std::string array = isNumeric ? channelArrayIn(given.text, spec) : "";
        const std::string context =
            given.isOfAFile ? given.name + ".file=" + options.find(given.name + ".file")->text
                            : given.name + "=" + given.text.substr(0, 80) + (given.text.size() > 80 ? "..." : "");
        const std::vector<Value> each =
            array.empty() ? std::vector(slice->count, Options::parse(given, spec))
                          : withContext(context, [&] { return parseForEach(array, spec, vector, *slice); });
        // The whole vector yields to a slice that is as wide, as ao0 is on a device with one output.
        const std::size_t width = slice->count + (sameName(given.name, whole) ? 1 : 0);
        for (std::size_t channel = slice->first; channel < slice->first + slice->count; ++channel) {
            if (width <= setBy[channel]) {
                setBy[channel] = width;
                values[channel] = each[channel - slice->first];
            }
        }
    }
    return values;
}

} // namespace rtloop
