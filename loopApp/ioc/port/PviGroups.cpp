// A PVI group holds names of PVs. A member of one of QSRV's groups must be a field of a record, so here each is the
// NAME of LastError, behind a filter that shows another text. That takes no more records, and no lock of any other.
#include "PviGroups.h"

#include <cstdint>
#include <set>
#include <utility>

#include <chfPlugin.h>
#include <initHooks.h>

#include <rtloop/options/Error.h>
#include <rtloop/options/Names.h>

#include "Command.h"
#include "PviTree.h"
#include "StaticRecord.h"

namespace rtloop {
namespace {

/// QSRV cuts a longer text short.
constexpr std::size_t longestText = MAX_STRING_SIZE - 1;
/// QSRV's time to make a group grows with the cube of its size. With 2,000 members it holds up iocInit for 15 s.
constexpr std::size_t mostInAGroup = 500, mostMembers = 20000;

struct ShownText {
    char text[sizeof(dbCommon::name)];
};

/// No one can write NAME, and so no one can write the text.
long showTextForName(dbChannel* channel, void* shown) {
    if (dbChannelField(channel) != dbChannelRecord(channel)->name)
        return S_db_badField;
    channel->addr.pfield = static_cast<ShownText*>(shown)->text;
    return 0;
}

void registerTextFilter() {
    static const chfPluginArgDef options[] = {chfString(ShownText, text, "text", 1, 0), {}};
    static chfPluginIf filter{};
    filter.allocPvt = []() -> void* { return new ShownText{}; };
    filter.freePvt = [](void* shown) { delete static_cast<ShownText*>(shown); };
    filter.channel_open = showTextForName;
    chfPluginRegister("rtloopText", &filter, options);
}

/// The same at each start. It begins as the name does, for gateways that go by the prefix, and leaves room for .VAL$.
std::string shortNameFor(const std::string& name) {
    constexpr std::string_view digits = "0123456789abcdefghijklmnopqrstuvwxyz";
    std::uint64_t hash = 0xcbf29ce484222325; // FNV-1a
    for (const unsigned char c : name)
        hash = (hash ^ c) * 0x100000001b3;
    std::string text = name.substr(0, 23) + "~";
    for (int place = 0; place < 10; ++place, hash /= digits.size())
        text += digits[hash % digits.size()];
    return text;
}

std::string inQuotes(const std::string& text) {
    return '"' + text + '"';
}

/// `groups` is the inside of a JSON object. The record stays in those that it is in.
void addToGroups(StaticRecord& record, const std::string& groups) {
    const std::string tag = record.info("Q:group");
    const std::size_t opening = tag.find('{');
    const std::string rest = opening == tag.npos ? "}" : std::string(trimmed(tag.substr(opening + 1)));
    if (!record.setInfo("Q:group", "{" + groups + (rest == "}" ? "" : ",") + rest))
        throw Error("Base did not take its Q:group tag");
}

/// Throws Error if one group is too large.
std::size_t countMembers(const PviTree& tree) {
    if (tree.signals.size() + tree.devices.size() > mostInAGroup)
        throw Error(tree.prefix + " has more than " + std::to_string(mostInAGroup) + " nodes and PVs to list");
    std::size_t count = tree.signals.size();
    for (const auto& [key, device] : tree.devices)
        count += 1 + countMembers(device);
    return count;
}

class GroupWriter {
public:
    GroupWriter(PvTable& table, std::string prefix) : table_(table), prefix_(std::move(prefix)) {}

    std::string rootName() const { return prefix_ + "PVI"; }

    /// `taken` has the names of the IOC's other PVI groups, and gets these.
    void write(std::set<std::string>& taken) {
        if (StaticRecord(rootName()).exists())
            throw Error("a record has that name");
        const PviTree tree = pviTreeOf(table_, prefix_);
        if (countMembers(tree) > mostMembers)
            throw Error("the loop has more than " + std::to_string(mostMembers) + " PVs to list");
        addGroup({rootName()}, tree, taken);
        StaticRecord anchor(prefix_ + "LastError");
        addToGroups(anchor, joined(groups_, ","));
    }

private:
    void addGroup(const std::vector<std::string>& names, const PviTree& tree, std::set<std::string>& taken) {
        std::vector<std::string> members;
        const auto add = [&](const std::string& field, const std::string& text) {
            // A monitor needs one trigger for its first update, and each more would cost a subscription.
            members.push_back(inQuotes("value." + field) + R"(:{"+type":"plain",)" +
                              (members.empty() ? R"("+trigger":"*",)" : "") +
                              R"("+channel":"NAME{\"rtloopText\":{\"text\":\")" + text + R"(\"}}"})");
        };
        for (const auto& [key, signal] : tree.signals)
            for (const auto& [access, address] : signal)
                add(key + "." + access, fitted(address));
        for (const auto& [key, device] : tree.devices) {
            const std::string usual = device.prefix + "PVI";
            std::vector<std::string> its;
            if (!StaticRecord(usual).exists() && taken.insert(usual).second)
                its.push_back(usual);
            if (its.empty() || usual.size() > longestText)
                its.push_back(shortNameFor(usual + "/" + prefix_));
            add(key + ".d", its.back());
            addGroup(its, device, taken);
        }
        for (const std::string& name : names)
            groups_.push_back(inQuotes(name) + R"(:{"+id":"epics:nt/NTPVI:1.0",)" + joined(members, ",") + "}");
    }

    /// Gives what has too long a name a second one.
    std::string fitted(const PviTree::Address& address) {
        if (address.name.size() + address.suffix.size() <= longestText)
            return address.name + address.suffix;
        const std::string name = shortNameFor(address.name);
        if (address.isGroup)
            copyGroup(address.name, name);
        else if (!StaticRecord(address.name).addAlias(name))
            throw Error(address.name + " cannot have the alias " + name);
        return name + address.suffix;
    }

    /// For a group of the templates, whose records are in no other.
    void copyGroup(const std::string& name, const std::string& copy) {
        const std::string key = inQuotes(name);
        for (const Pv& pv : table_.entries()) {
            StaticRecord record(prefix_ + pv.name());
            const std::string tag = record.exists() ? record.info("Q:group") : "";
            if (const std::size_t found = tag.find(key); found != tag.npos) {
                const std::size_t first = found + key.size();
                addToGroups(record, inQuotes(copy) + tag.substr(first, tag.rfind('}') - first));
            }
        }
    }

    PvTable& table_;
    std::string prefix_;
    std::vector<std::string> groups_;
};

/// Base's, or that of PVXS.
bool hasQsrv() {
    for (const ELLNODE* node = ellFirst(&pdbbase->registrarList); node; node = ellNext(node)) {
        const std::string_view registrar = reinterpret_cast<const dbText*>(node)->text;
        if (registrar == "QSRVRegistrar" || registrar == "pvxsBaseRegistrar")
            return true;
    }
    return false;
}

std::vector<GroupWriter> writers;

/// Only now is it known which names the script's other records have.
void writeGroups(initHookState state) {
    if (state != initHookAtBeginning || !hasQsrv())
        return;
    registerTextFilter();
    std::set<std::string> taken;
    for (const GroupWriter& writer : writers)
        taken.insert(writer.rootName());
    for (GroupWriter& writer : std::exchange(writers, {})) {
        try {
            writer.write(taken);
        } catch (const std::exception& error) {
            printMessage("WARNING: ophyd-async will not find the PVA group " + writer.rootName() + ": " + error.what());
        }
    }
}

} // namespace

void servePvi(PvTable& table, const std::string& prefix) {
    if (writers.empty())
        initHookRegister(writeGroups);
    writers.emplace_back(table, prefix);
}

} // namespace rtloop
