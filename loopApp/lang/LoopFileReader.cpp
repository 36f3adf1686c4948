// From the text of a loop file to its nodes and their options.
#include <rtloop/options/Numbers.h>

#include "FileMacros.h"
#include "Json5.h"
#include "LoopFile.h"
#include "LoopFileText.h"
#include "MacroUses.h"
#include "OptionForms.h"
#include "OptionText.h"
#include "PvSettingsReader.h"
#include "StatesReader.h"

namespace rtloop {
namespace {

constexpr std::size_t mostBytes = LoopFile::mostMegabytes << 20;

/// Whether this has to do with the value to which an output is taken.
bool isAboutSafety(std::string_view text) {
    const std::string lower = lowerCase(text);
    const auto words = {".safe", ".ramp", ".scale", ".offset"};
    return std::any_of(words.begin(), words.end(), [&](const char* word) { return lower.find(word) != lower.npos; });
}

bool hasKeysAboutSafety(const Json& value) {
    return isAboutSafety(value.key) || std::any_of(value.items.begin(), value.items.end(), hasKeysAboutSafety);
}

class Reader final : ValueReader {
public:
    Reader(LoopFile& file, const std::string& macros, Undefined undefined)
        : file_(file), macros_(macros, mostBytes), undefined_(undefined) {}

    void read(const std::string& text, const std::set<std::string>& ofOtherFiles) {
        const JsonDocument document(text);
        const Json& root = document.root;
        if (!document.error.empty())
            file_.note({document.errorLine, "", "", document.error});
        else if (root.kind != Json::Kind::Object)
            throw Error("it is no loop file, which is JSON5 and begins with {");
        file_.loop.isWhole = document.error.empty();
        if (root.kind != Json::Kind::Object)
            return;
        file_.loop.line = root.line;
        restMayHoldSafety_ = !document.error.empty() && isAboutSafety(text.substr(document.understood));
        readLoop(root);
        // Another mistake may have kept a part from being read.
        const bool isAllRead = file_.mistakes.size() + file_.undefinedMacros.size() == undefinedNames_.size();
        uses_.judge(macros_.given(), ofOtherFiles, isAllRead);
        for (FileNode& node : file_.nodes)
            node.isWhole &= node.kind == NodeKind::Block || !hasStraySafety_;
        if (document.hasStrayBrace) {
            file_.mistakes = {{document.errorLine, "", "", document.error}};
            file_.hasStrayBrace = true;
        }
    }

private:
    struct Text {
        std::string text;
        bool isKnown;
    };

    void refuse(int line, const std::string& key, const std::string& text) override {
        file_.note({line, node_, key, key.empty() ? text : key + ": " + text});
    }

    Text expand(const std::string& text, int line, const std::string& key) {
        try {
            if (text.find('\0') != text.npos)
                throw Error("a string cannot hold a NUL character");
            const FileMacros::Expanded expanded = macros_.expand(text);
            uses_.note(expanded.names, line, node_);
            for (const std::string& name : expanded.undefined) {
                if (!undefinedNames_.insert(name).second)
                    continue;
                const FileMistake mistake{line, node_, key, "the macro " + name + " is undefined"};
                undefined_ == Undefined::CarryOn ? file_.undefinedMacros.push_back(mistake) : file_.note(mistake);
            }
            return {expanded.text, expanded.undefined.empty()};
        } catch (const Error& error) {
            refuse(line, key, error.what());
            return {text, false};
        }
    }

    /// Without those whose key has come before. `repeated` gets these keys, in lower case.
    std::vector<Member> membersOf(const Json& object, std::set<std::string>& repeated, bool isANode = false) {
        std::vector<Member> members;
        std::map<std::string, int> lines;
        for (const Json& value : object.items) {
            const Text key = expand(value.key, value.line, "");
            // A site's node may have an option of that name, which is then written in another case.
            const std::string same = !isANode ? lowerCase(key.text) : key.text == "type" ? " type" : plainKey(key.text);
            if (const auto [earlier, isNew] = lines.emplace(same, value.line); isNew) {
                members.push_back({key.text, key.isKnown, value});
            } else {
                refuse(value.line, key.text, "it is given in line " + std::to_string(earlier->second) + " too");
                repeated.insert(lowerCase(key.text));
            }
        }
        return members;
    }

    Text scalar(const Json& value, const std::string& key) {
        if (value.kind == Json::Kind::Null)
            throw Error("null is no value: give one, or leave the key out");
        if (!value.isScalar())
            throw Error(value.kind == Json::Kind::List ? "a list cannot stand here"
                                                       : "an object cannot stand here. A channel's option is one key, "
                                                         "as in \"ao0.max\": 5");
        return value.kind == Json::Kind::Text ? expand(value.text, value.line, key) : Text{value.text, true};
    }

    /// Such as a name. It is not known if it has a mistake.
    Text word(const Member& member) {
        try {
            Text text = scalar(member.value, member.key);
            if (member.value.kind != Json::Kind::Text || text.text.empty())
                throw Error("it must be a string that is not empty");
            return text;
        } catch (const Error& error) {
            refuse(member.value.line, member.key, error.what());
            return {"", false};
        }
    }

    void readList(const Json& list, const OptionForms& forms, FileOption& option) {
        const bool hasRows = !list.items.empty() && list.items.front().kind == Json::Kind::List;
        option.rowLength = hasRows ? list.items.front().items.size() : 0;
        std::vector<std::string> items;
        const auto add = [&](const Json& item) {
            const Text text = scalar(item, option.key);
            option.isKnown &= text.isKnown;
            items.emplace_back(trimmed(text.text));
            if (text.isKnown && (items.back().empty() || text.text.find_first_of(",;") != text.text.npos))
                throw Error("\"" + text.text + "\" is not one item of a list");
            if (item.kind == Json::Kind::Number)
                withContext(item.text, [&] { parseNumber(item.text); });
        };
        for (const Json& item : list.items) {
            if (hasRows && (item.kind != Json::Kind::List || item.items.size() != option.rowLength))
                throw Error("row " + std::to_string(&item - list.items.data() + 1) + ", in line " +
                            std::to_string(item.line) + ", is not a list of " + std::to_string(option.rowLength) +
                            " numbers, as the first is");
            hasRows ? static_cast<void>(std::for_each(item.items.begin(), item.items.end(), add)) : add(item);
        }
        // A sequence's waveform may have such a name.
        if (!forms.find(option.key) && isAKeyOfOneText(option.key) &&
            !std::all_of(items.begin(), items.end(), looksNumeric))
            throw Error("it takes one text, and no list. Give each element a key of its own");
        if (list.items.empty() && forms.isAList(option.key))
            throw Error("the list is empty: leave the key out");
        if (hasRows && forms.isAList(option.key))
            throw Error("it takes one list, and no rows");
        const bool isAnArray = hasRows || items.empty() || std::any_of(items.begin(), items.end(), looksNumeric);
        if (!isAnArray || forms.isAList(option.key)) {
            option.value = joined(items, ",");
            return;
        }
        for (std::size_t index = 0; index < items.size(); ++index)
            option.value += (index == 0 ? "" : hasRows && index % option.rowLength == 0 ? "; " : ", ") + items[index];
        option.value = "[" + option.value + "]";
    }

    FileOption readOption(const Member& member, const OptionForms& forms) {
        FileOption option{member.key, "", member.value.line, 0, member.isKeyKnown && member.value.isClosed};
        try {
            constexpr const char* inAKey = "abcdefghijklmnopqrstuvwxyz0123456789_.[]:-";
            if (member.isKeyKnown &&
                (member.key.empty() || lowerCase(member.key).find_first_not_of(inAKey) != std::string::npos))
                throw Error("no such option. A key has letters, digits, dots and brackets, and no spaces");
            if (member.value.kind == Json::Kind::List && member.value.isClosed) {
                readList(member.value, forms, option);
            } else if (member.value.isClosed) {
                const Text text = scalar(member.value, member.key);
                // As a script has it, since a replay compares the options' texts.
                const bool isAFlag = member.value.kind == Json::Kind::Flag && forms.isAFlag(option.key);
                option.value = !isAFlag ? text.text : text.text == "true" ? "1" : "0";
                option.isKnown &= text.isKnown;
            }
            if (option.isKnown && forms.isAPath(option.key, option.value)) {
                option.value = std::filesystem::path(file_.folder) / option.value;
                if (std::error_code error; member.value.hasBackslash && !std::filesystem::exists(option.value, error))
                    throw Error("write / in a path: a backslash begins an escape, and parts no folders");
            }
        } catch (const Error& error) {
            refuse(option.line, option.key, error.what());
            option.isKnown = false;
        }
        return option;
    }

    std::vector<Member> membersIn(const Json& object) override {
        std::set<std::string> repeated;
        return membersOf(object, repeated);
    }
    FileOption optionOf(const Member& member) override { return readOption(member, {}); }

    void readNode(FileNode& node, const Json& object) {
        if (object.items.size() > LoopFile::mostKeys) {
            node.isWhole = false;
            return refuse(node.line, "", "it has more than " + std::to_string(LoopFile::mostKeys) + " keys");
        }
        std::set<std::string> repeated;
        const std::vector<Member> members = membersOf(object, repeated, true);
        auto type = std::find_if(members.begin(), members.end(), [](const Member& each) { return each.key == "type"; });
        if (type == members.end())
            type = std::find_if(members.begin(), members.end(),
                                [](const Member& each) { return sameName(each.key, "type"); });
        const auto isNamed = [](const Member& each) { return each.isKeyKnown; };
        if (type != members.end()) {
            const Text text = word(*type);
            node.type = text.isKnown ? text.text : "";
        } else if (object.isClosed && std::all_of(members.begin(), members.end(), isNamed)) {
            refuse(node.line, "",
                   "the key type is missing, as in type: \"" + std::string(node.kind == NodeKind::Io ? "sim" : "pid") +
                       "\"");
        }
        node.isWhole &= object.isClosed && repeated.empty() && !node.type.empty();
        const Member* states = nullptr;
        for (auto member = members.begin(); member != members.end(); ++member) {
            if (sameName(member->key, "states") && member->value.kind == Json::Kind::Object &&
                (node.type.empty() || sameName(node.type, "sequence")))
                states = &*member;
            else if (member != type)
                node.options.push_back(readOption(*member, forms_.of(node.kind, node.type)));
        }
        if (states)
            readStates(*this, *states, node);
    }

    void readNodes(NodeKind kind, const Member& group, bool isLast) {
        if (group.value.kind != Json::Kind::Object)
            return refuse(group.value.line, group.key, "it must be an object with a key for each node's name");
        if (file_.nodes.size() + group.value.items.size() > Compiler::mostNodes)
            throw Error("a loop can have " + std::to_string(Compiler::mostNodes) + " nodes");
        std::set<std::string> repeated;
        for (const Member& member : membersOf(group.value, repeated)) {
            node_ = member.key;
            FileNode node{kind, member.key, "", member.value.line, {}, repeated.count(lowerCase(member.key)) == 0};
            node.isNameKnown = member.isKeyKnown;
            // A brace may have ended it too soon.
            node.isWhole &= !(restMayHoldSafety_ && isLast && &member.value == &group.value.items.back());
            const bool isAnObject = member.value.kind == Json::Kind::Object;
            if (isAnObject)
                readNode(node, member.value);
            else
                refuse(node.line, "", "a node is an object, as in {type: \"pid\", ...}. Does a } come too soon?");
            // It may be an option of the one before.
            if (node.type.empty() && !file_.nodes.empty() && member.value.isClosed &&
                (!isAnObject || forms_.of(file_.nodes.back().kind, file_.nodes.back().type).wiresOutputs(node.name)))
                file_.nodes.back().isWhole = false;
            const bool isADevice = isAnObject && (kind == NodeKind::Io || forms_.of(NodeKind::Io, node.type).exist());
            hasStraySafety_ |= !isADevice && hasKeysAboutSafety(member.value);
            if (isAnObject)
                file_.nodes.push_back(std::move(node));
        }
        node_.clear();
    }

    bool isOfThisVersion(const Member& member) {
        const Text given = member.value.kind == Json::Kind::Text ? word(member) : Text{member.value.text, true};
        if (!given.isKnown || given.text == std::to_string(LoopFile::version) || given.text == "1.0")
            return true;
        refuse(member.value.line, member.key,
               "this rtloop cannot read version " + given.text + ". Accepted: " + std::to_string(LoopFile::version) +
                   ".");
        return false;
    }

    void readLoop(const Json& root) {
        if (root.items.size() > LoopFile::mostKeys)
            throw Error("it has more than " + std::to_string(LoopFile::mostKeys) + " keys");
        std::set<std::string> repeated;
        const std::vector<Member> members = membersOf(root, repeated);
        hasStraySafety_ = repeated.count("devices") != 0;
        std::vector<std::string> known{"version", "name", "prefix", "devices", "blocks"};
        const auto find = [&](const std::string& key) {
            const auto found = std::find_if(members.begin(), members.end(),
                                            [&](const Member& each) { return sameName(each.key, key); });
            return found == members.end() ? nullptr : &*found;
        };
        const auto require = [&](const char* key, const char* example) {
            if (!find(key) && file_.loop.isWhole)
                refuse(root.line, "", std::string("the key ") + key + " is missing, as in " + key + ": " + example);
            return find(key);
        };
        if (const Member* const name = require("name", "\"fb\"")) {
            const Text text = word(*name);
            file_.loop.name = text.isKnown ? text.text : "";
            file_.nameLine = name->value.line;
        }
        if (const Member* const prefix = find("prefix")) {
            const Text text = word(*prefix);
            file_.prefix = text.isKnown ? text.text : "";
            file_.prefixLine = prefix->value.line;
        }
        // Another version's keys may mean anything.
        if (const Member* const version = require("version", "1"); version && !isOfThisVersion(*version)) {
            file_.loop.isWhole = false;
            return;
        }

        Options options;
        LoopOptions::read(options);
        const std::ptrdiff_t ownKeys = std::ptrdiff_t(known.size());
        for (const Options::Declared& option : options.declared())
            known.push_back(option.name);
        for (const Member& member : members) {
            const auto key = std::find_if(known.begin(), known.end(),
                                          [&](const std::string& each) { return sameName(each, member.key); });
            if (member.key == "$schema") {
                file_.schema = member.value.text;
            } else if (key == known.end()) {
                if (member.isKeyKnown)
                    refuse(member.value.line, member.key, "no such key. " + suggestion(member.key, known));
                file_.loop.options.push_back({member.key, "", member.value.line, 0, false});
                file_.mayLackNodes |= !member.value.isScalar();
                hasStraySafety_ |= hasKeysAboutSafety(member.value);
            } else if (key - known.begin() >= ownKeys) {
                file_.loop.options.push_back(readOption(member, {}));
            }
        }
        for (const auto& [kind, key] : {std::pair(NodeKind::Io, "devices"), std::pair(NodeKind::Block, "blocks")}) {
            if (const Member* const group = find(key)) {
                readNodes(kind, *group, &group->value == &root.items.back());
                file_.mayLackNodes |= repeated.count(key) != 0 || group->value.kind != Json::Kind::Object;
            }
        }
        file_.mayLackNodes |= !file_.loop.isWhole;
    }

    LoopFile& file_;
    FileMacros macros_;
    Undefined undefined_;
    std::set<std::string> undefinedNames_;
    MacroUses uses_{file_};
    FormsOfTypes forms_;
    /// The one being read.
    std::string node_;
    /// Outside any device, there is a key that could change the value to which one is taken.
    bool hasStraySafety_ = false;
    /// So there is in the text behind a syntax error.
    bool restMayHoldSafety_ = false;
};

LoopFile readWith(const std::function<std::string()>& text, const std::string& path, const std::string& macros,
                  Undefined undefined, const std::set<std::string>& ofOtherFiles = {}) {
    LoopFile file;
    file.path = path;
    try {
        file.folder = placeOfLoopFile(path).parent_path();
        file.text = text();
        Reader(file, macros, undefined).read(file.text, ofOtherFiles);
    } catch (const std::exception& error) {
        file.note({0, "", "", error.what()});
        file.nodes.clear();
        file.loop.isWhole = false;
    }
    return file;
}

} // namespace

LoopFile readLoopFile(const std::string& path, const std::string& macros, Undefined undefined,
                      const std::set<std::string>& ofOtherFiles) {
    return readWith([&] { return textOfLoopFile(path); }, path, macros, undefined, ofOtherFiles);
}

LoopFile parseLoopFile(std::string text, const std::string& path, const std::string& macros, Undefined undefined) {
    return readWith([&] { return plainText(std::move(text)); }, path, macros, undefined);
}

} // namespace rtloop
