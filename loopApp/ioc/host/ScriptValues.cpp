#include "ScriptValues.h"

#include "Hash.h"
#include <rtloop/options/Numbers.h>

namespace rtloop {
namespace {

/// A hash of the name and the digits that autosave keeps. Its top 46 bits fit in those 14 digits too.
double checksum(const NodeEntry& node, const ParameterSpec& parameter, const Value& value) {
    std::string text = node.name() + ":" + parameter.name;
    for (const double number : value.elements ? value.array() : std::vector{value.number})
        text += " " + formatAsSaved(number);
    // The blanks carry the last digit into the top bits.
    return static_cast<double>(stableHash(text + "    ") >> 18);
}

/// A text's own supplement says whether it is the script's.
bool isNumeric(const ParameterSpec& parameter) {
    return !parameter.isButton && parameter.spec.type() != Spec::Type::Text;
}

} // namespace

ScriptValues::ScriptValues(PvTable& table, const Loop& loop) : loop_(loop) {
    std::vector<double> checksums;
    for (const auto& node : loop.nodes())
        for (const ParameterSpec& parameter : node->declaration.parameters)
            if (isNumeric(parameter))
                checksums.push_back(checksum(*node, parameter, parameter.initial));
    if (checksums.empty())
        return;
    table.addTemplate("parameterSupplement.template",
                      {{"NAME", "Script"}, {"NELM", std::to_string(checksums.size() + 1)}});
    Pv& pv = table.add("Script_SAV", Pv::Type::Array);
    pv.setArray(std::move(checksums));
    pv.restore = [this](const Value& value) { savedChecksums_ = {value.array().begin(), value.array().end()}; };
}

void ScriptValues::follow(std::size_t node, std::size_t parameter, Restoration::Saved& saved) const {
    const NodeEntry& entry = *loop_.nodes()[node];
    const ParameterSpec& spec = entry.declaration.parameters[parameter];
    // An output that was driven with a manual value must not come back at another.
    if (!isNumeric(spec) || !saved.used || saved.wasDriven.value_or(false) ||
        savedChecksums_.count(checksum(entry, spec, *saved.used)) == 0)
        return;
    // Then the remainders, if any, still count.
    if (checksum(entry, spec, spec.initial) == checksum(entry, spec, *saved.used))
        return;
    saved.used = spec.initial;
    saved.remainders.clear();
}

} // namespace rtloop
