#include "OptionForms.h"

#include <algorithm>

#include "Mistakes.h"
#include "NodeEntry.h"
#include "OptionMistakes.h"

namespace rtloop {
namespace {

std::string lastPart(const std::string& key) {
    return lowerCase(key.substr(key.rfind('.') + 1));
}

} // namespace

std::string plainKey(const std::string& key) {
    std::string plain = lowerCase(key);
    const std::size_t start = plain.find_first_of("[0123456789"), end = std::min(plain.find('.'), plain.size());
    if (start < end)
        Mistakes().attempt("", [&] {
            if (const auto slice = sliceOf(plain.substr(start, end - start), "", SIZE_MAX))
                plain.replace(start, end - start,
                              " " + std::to_string(slice->first) + "+" + std::to_string(slice->count));
        });
    return plain;
}

const Options::Declared* OptionForms::find(const std::string& key) const {
    const auto found = std::find_if(declared_.begin(), declared_.end(),
                                    [&](const Options::Declared& each) { return sameName(each.name, key); });
    return found == declared_.end() ? nullptr : &*found;
}

bool OptionForms::isAPath(const std::string& key, const std::string& value) const {
    const Options::Declared* const option = find(key);
    if (value.empty() || (option && option->spec && sameName(option->spec->word(), value)))
        return false;
    if (!option && isAKeyOfNames(key))
        return isAFileOfNames(value);
    if (!option)
        return lastPart(key) == "file" && !mentions(key, ".info.");
    const std::string& name = option->name;
    const bool isText =
        option->spec ? option->spec->type() == Spec::Type::Text : option->form == Options::Declared::Form::Value;
    const bool endsInFile = name.size() > 4 && name.compare(name.size() - 4, 4, "File") == 0;
    return option->accepted.rfind("a path", 0) == 0 || (isText && (endsInFile || lastPart(name) == "file"));
}

bool OptionForms::isAFlag(const std::string& key) const {
    const Options::Declared* const option = find(key);
    return option && option->spec && option->spec->type() == Spec::Type::Flag;
}

bool OptionForms::isAList(const std::string& key) const {
    const Options::Declared* const option = find(key);
    if (!option || !option->spec)
        return lastPart(key) == "columns" || isAKeyOfNames(key);
    return option->spec->type() == Spec::Type::IndexList || option->spec->type() == Spec::Type::Text;
}

bool OptionForms::wiresOutputs(const std::string& key) const {
    const Options::Declared* const whole = find(key.substr(0, key.find_first_of("[0123456789$")));
    return whole && whole->form == Options::Declared::Form::Channels;
}

bool OptionForms::maySetASize(const std::string& key) const {
    using Form = Options::Declared::Form;
    if (!find(key) && looksLikeAPvSetting(key))
        return false;
    if (key.find('.') != key.npos)
        return lastPart(key) == "file" || lastPart(key) == "columns" || lastPart(key) == "firstrow";
    const Options::Declared* const option = find(key);
    if (!option || !option->spec)
        return !wiresOutputs(key);
    const Spec::Type type = option->spec->type();
    return option->form != Form::Signal && type != Spec::Type::Number && type != Spec::Type::Flag &&
           type != Spec::Type::Choice;
}

const OptionForms& FormsOfTypes::of(NodeKind kind, const std::string& type) {
    const auto [entry, isNew] = known_.try_emplace({kind, lowerCase(type)});
    LoopOptions anyLoop;
    anyLoop.rate = 1000;
    if (isNew)
        Mistakes().attempt("", [&, &forms = entry->second] {
            forms =
                OptionForms(NodeEntry(findNodeType(kind, type), "node", {}, anyLoop).declaration.options.declared());
        });
    return entry->second;
}

} // namespace rtloop
