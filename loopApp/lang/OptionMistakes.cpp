#include "OptionMistakes.h"

#include "ForeignCode.h"
#include "Layouts.h"
#include "OptionText.h"

namespace rtloop {
namespace {

/// As in "kp=fast: not a number". Other messages judge an option together with others.
bool isAboutItsValue(const FileOption& option, const std::string& text) {
    constexpr std::size_t longestShown = 80;
    const std::string start = option.key + "=" + option.value.substr(0, longestShown);
    return text.rfind(start + (option.value.size() > longestShown ? "" : ": "), 0) == 0;
}

/// Without their file, a node may not know these keys at all.
void hideWithItsColumns(FileNode& node, const FileOption& option) {
    const std::size_t dot = option.key.rfind('.');
    if (dot != std::string::npos && sameName(option.key.substr(dot), ".file"))
        for (const char* ending : {".columns", ".firstRow"})
            if (const FileOption* const other = node.find(option.key.substr(0, dot) + ending))
                node.hide(*other);
    node.hide(option);
}

struct Refusal {
    const FileOption* option;
    std::string text;

    bool isOfAnUnknownKey() const { return option && mentions(text, ": no such option"); }
};

bool followsFrom(const Refusal& refusal, const FileOption& hidden, bool maySetASize) {
    const FileOption* const option = refusal.option;
    if (refusal.isOfAnUnknownKey())
        return false;
    if (mentions(refusal.text, " " + hidden.key + "="))
        return true;
    // How long an array must be may depend on the others.
    if (option && isAboutItsValue(*option, refusal.text) && !mentions(refusal.text, ": the length is "))
        return (mentions(hidden.key, ".unit") && mentions(option->key, ".")) || mentions(hidden.key, "columns") ||
               mentions(hidden.key, "firstRow");
    return maySetASize;
}

} // namespace

bool mentions(const std::string& text, const std::string& words) {
    return lowerCase(text).find(lowerCase(words)) != std::string::npos;
}

void report(LoopFile& file, const FileNode& node, const FileOption* option, std::string text) {
    if (const char* const lookalike = option ? lookalikeIn(option->value) : nullptr)
        text += std::string(" It holds ") + lookalike + ", as text pasted from a document does: type it again.";
    file.note(
        {option ? option->line : node.line, &node == &file.loop ? "" : node.name, option ? option->key : "", text});
}

bool declareWhatIsSound(LoopFile& file, FileNode& node, const OptionForms& forms,
                        const std::function<void()>& attempt) {
    std::vector<const FileOption*> causes;
    for (const FileOption& option : node.options)
        if (!option.isKnown)
            causes.push_back(&option);
    std::vector<Refusal> refusals;
    bool isDeclared = false;
    while (!isDeclared && refusals.size() <= Mistakes::most && (refusals.empty() || refusals.back().option)) {
        try {
            attempt();
            isDeclared = true;
        } catch (const std::exception& error) {
            const std::string text = mistakeIn(&node == &file.loop ? "" : node.name, error).text;
            const Refusal& refusal = refusals.emplace_back(Refusal{node.optionMeantBy(text), text});
            if (refusal.option)
                hideWithItsColumns(node, *refusal.option);
            // It is found last, and may be why the others were refused.
            if (refusal.isOfAnUnknownKey())
                causes.push_back(refusal.option);
        }
    }
    const auto namesOptions = [&](const FileOption* option) {
        const Options::Declared* const declared = option ? forms.find(option->key) : nullptr;
        return declared && (declared->accepted == Layouts::accepted || declared->accepted == ForeignCode::acceptedFile);
    };
    const bool mayLackTrigger = !file.loop.isWhole || (file.loop.isInDoubt() && !file.loop.knows("trigger"));
    for (const Refusal& refusal : refusals) {
        const auto isCause = [&](const FileOption* cause) {
            // A layout's fields, and an FMU's variables, give their names to other options.
            if (namesOptions(cause) && refusal.isOfAnUnknownKey())
                return true;
            return followsFrom(refusal, *cause, &node == &file.loop || forms.maySetASize(cause->key));
        };
        const bool isCertain = refusal.option ? isAboutItsValue(*refusal.option, refusal.text) : false;
        if (namesOptions(refusal.option) ||
            (std::none_of(causes.begin(), causes.end(), isCause) && (node.isWhole || isCertain) &&
             !(mayLackTrigger && !isCertain && &node != &file.loop && mentions(refusal.text, "trigger"))))
            report(file, node, refusal.option, refusal.text);
        if (refusal.option)
            causes.push_back(refusal.option);
    }
    node.isWhole &= isDeclared;
    return isDeclared;
}

} // namespace rtloop
