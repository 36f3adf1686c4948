#include "PviTree.h"

#include <algorithm>
#include <cctype>

#include <rtloop/options/Names.h>

#include "StaticRecord.h"

namespace rtloop {
namespace {

using Address = PviTree::Address;
using Signal = PviTree::Signal;
/// By the name after the prefix.
using Signals = std::map<std::string, Signal>;

constexpr int mostElements = 16;

bool isDigit(char c) {
    return c >= '0' && c <= '9';
}

std::string withoutEnding(const std::string& name, std::string_view ending) {
    const bool hasIt = name.size() > ending.size() && name.substr(name.size() - ending.size()) == ending;
    return hasIt ? name.substr(0, name.size() - ending.size()) : name;
}

bool isElementOfWideVector(PvTable& table, const std::string& name) {
    const Pv* const element = table.find(name);
    for (std::string stem = name; element && !stem.empty() && isDigit(stem.back());) {
        stem.pop_back();
        const Pv* const vector = table.find(stem);
        // An output that is given a number has a setting, for which its vector cannot stand in.
        if (vector && vector->type() == Pv::Type::Array && table.find(stem + std::to_string(mostElements)))
            return vector->writable() || !element->writable();
    }
    return false;
}

/// Such as daq:ai20, daq:ai20:Max and ctl:kp20_RBV.
bool belongsToWideVector(PvTable& table, std::string name) {
    for (name = withoutEnding(name, "_RBV"); name.find(':') != name.npos; name.resize(name.rfind(':')))
        if (isElementOfWideVector(table, name))
            return true;
    return false;
}

std::vector<std::string> choicesOf(StaticRecord& record) {
    static const std::vector<std::string> fields =
        split("ZNAM ONAM ZRST ONST TWST THST FRST FVST SXST SVST EIST NIST TEST ELST TVST TTST FTST FFST", ' ');
    std::vector<std::string> choices;
    for (const std::string& field : fields)
        if (std::string choice = record.field(field); !choice.empty())
            choices.push_back(std::move(choice));
    return choices;
}

/// QSRV cuts a string to 39 characters without a word, in both directions, unless it is asked for as bytes.
Address addressOf(const std::string& name) {
    const std::string type = StaticRecord(name).type();
    return {name, type == "lsi" || type == "lso" ? ".VAL$" : ""};
}

/// ophyd-async refuses a pair that differs in its type or its choices, as Enable and Enable_RBV do.
bool isPair(PvTable& table, const std::string& prefix, const std::string& name) {
    const Pv *const setpoint = table.find(name), *const readback = table.find(name + "_RBV");
    StaticRecord written(prefix + name), read(prefix + name + "_RBV");
    return setpoint && readback && written.exists() && read.exists() && setpoint->writable() && !readback->writable() &&
           setpoint->type() == readback->type() && choicesOf(written) == choicesOf(read);
}

Signal pairOf(const std::string& setpoint) {
    const std::string readback = setpoint + "_RBV";
    Signal signal{{"r", addressOf(readback)}, {"w", addressOf(setpoint)}};
    // QSRV serves an array with room for one element as a scalar, and a setpoint has room for one more.
    if (StaticRecord(readback).field("NELM") == "1")
        signal["w"].suffix = ".[0]";
    return signal;
}

Signals signalsOf(PvTable& table, const std::string& prefix) {
    Signals signals;
    for (const Pv& pv : table.entries()) {
        const std::string &name = pv.name(), whole = prefix + name;
        StaticRecord record(whole);
        if (!record.exists() || belongsToWideVector(table, name))
            continue;
        // The tag says NO, or names the group that stands in for the record.
        if (const std::string tag = record.info("rtloop:pvi"); !tag.empty()) {
            if (tag != "NO")
                signals[tag] = {{"r", {prefix + tag, "", true}}};
        } else if (!pv.writable()) {
            if (!isPair(table, prefix, withoutEnding(name, "_RBV")))
                signals[name] = {{"r", addressOf(whole)}};
        } else if (isPair(table, prefix, name)) {
            signals[name] = pairOf(whole);
        } else {
            signals[name] = {{record.field("ONAM") == "Do" ? "x" : "rw", addressOf(whole)}};
        }
    }
    return signals;
}

/// Python's keywords, and what ophyd-async and bluesky use on a device.
bool isReserved(const std::string& name) {
    static const std::vector<std::string> words =
        split("False None True and as assert async await break class continue def del elif else except finally for "
              "from global if import in is lambda nonlocal not or pass raise return try while with yield "
              "add_children_as_readables add_readables check_value children clear_sub collect collect_asset_docs "
              "collect_pages complete connect describe describe_collect describe_configuration get_index hints kickoff "
              "locate log name parent pause prepare read read_configuration resume set set_name stage stop subscribe "
              "trigger unstage",
              ' ');
    return std::find(words.begin(), words.end(), name) != words.end();
}

std::string freeKey(const PviTree& tree, std::string key) {
    std::replace_if(key.begin(), key.end(), [](unsigned char c) { return !std::isalnum(c); }, '_');
    if (key.empty() || isDigit(key[0]) || key[0] == '_')
        key.insert(0, "n");
    while (isReserved(key) || tree.signals.count(key) || tree.devices.count(key))
        key += '_';
    return key;
}

/// What follows a signal's name, as in ai0:Max, becomes its neighbour ai0_Max, since a signal has no children.
PviTree arrange(const std::string& prefix, const Signals& signals) {
    Signals own, neighbours;
    std::map<std::string, Signals> below;
    for (const auto& [name, signal] : signals) {
        const std::size_t colon = name.find(':');
        if (colon == name.npos)
            own[name] = signal;
        else if (signals.count(name.substr(0, colon)))
            neighbours[name] = signal;
        else
            below[name.substr(0, colon)][name.substr(colon + 1)] = signal;
    }
    PviTree tree{prefix, {}, {}};
    for (const auto& [name, signal] : own)
        tree.signals.emplace(freeKey(tree, name), signal);
    for (const auto& [name, inner] : below)
        tree.devices.emplace(freeKey(tree, name), arrange(prefix + name + ":", inner));
    for (const auto& [name, signal] : neighbours)
        tree.signals.emplace(freeKey(tree, name), signal);
    return tree;
}

} // namespace

PviTree pviTreeOf(PvTable& table, const std::string& prefix) {
    return arrange(prefix, signalsOf(table, prefix));
}

} // namespace rtloop
