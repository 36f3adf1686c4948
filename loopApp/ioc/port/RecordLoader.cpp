#include "RecordLoader.h"

#include <algorithm>
#include <cstdlib>
#include <unistd.h>

#include <dbAccess.h>
#include <initHooks.h>
#include <iocInit.h>
#include <waveformRecord.h>

#include <rtloop/options/Error.h>

#include "PviGroups.h"
#include "RecordNames.h"
#include "StaticRecord.h"

namespace rtloop {
namespace {

std::string templateFolder() {
    std::string tried;
    // RTLOOP is in the envPaths of an IOC that names the module so in its RELEASE file.
    for (const char* top : {static_cast<const char*>(std::getenv("RTLOOP")), RTLOOP_INSTALL_DIR}) {
        if (!top)
            continue;
        const std::string folder = std::string(top) + "/db/";
        if (access((folder + "loop.template").c_str(), R_OK) == 0)
            return folder;
        tried += " " + folder;
    }
    throw Error("the record templates are not in" + tried + ": set RTLOOP to where the module is installed");
}

void checkNames(PvTable& table, const std::string& prefix) {
    requirePrefix(prefix);
    refuseTooManyRecords(table.entries().size());
    std::set<const Pv*> optional;
    for (const PvTable::Template& each : table.templates())
        optional.insert(each.optional.begin(), each.optional.end());
    for (const Pv& pv : table.entries()) {
        if (optional.count(&pv) != 0)
            continue;
        const std::string name = prefix + pv.name();
        requireRecordName(name);
        if (StaticRecord(name).exists())
            throw Error("there is a record " + name + " already: use another prefix");
    }
}

/// Help texts are written for the manual, and may be too long or hold what a database file cannot.
std::string asDescription(const std::string& help) {
    constexpr std::size_t longest = 40;
    std::string text;
    for (const char c : help.substr(0, help.find(". ")))
        if (std::string_view("\"'`\\$").find(c) == std::string_view::npos)
            text += c;
    if (text.size() > longest)
        text.resize(std::min(longest, std::min(text.rfind(';', longest), text.rfind(' ', longest))));
    return text;
}

void loadTemplate(const Port& port, const PvTable::Template& each, const std::string& folder,
                  const std::string& prefix) {
    std::string macros = "P=\"" + prefix + "\",PORT=" + port.name() + ",DRV=" + Port::driver();
    for (const auto& [name, value] : each.macros)
        macros += "," + name + "=\"" + (name == "DESC" ? asDescription(value) : value) + "\"";
    const std::string file = each.file.front() == '/' ? each.file : folder + each.file;
    if (dbLoadRecords(file.c_str(), macros.c_str()) != 0)
        throw Error("could not load " + file + " with " + macros);
}

struct ArraySetpoint {
    std::string record;
    const Pv* pv;
};

std::vector<ArraySetpoint> arraySetpoints;

/// asyn's array support never asks the driver for a setpoint, so one that autosave left empty is filled here.
void fillArraySetpoints(initHookState state) {
    if (state != initHookAfterFinishDevSup)
        return;
    for (const ArraySetpoint& setpoint : arraySetpoints) {
        DBADDR address;
        const Value value = setpoint.pv->read().value;
        if (dbNameToAddr(setpoint.record.c_str(), &address) == 0 &&
            reinterpret_cast<waveformRecord*>(address.precord)->nord == 0 && !value.array().empty())
            dbPut(&address, DBR_DOUBLE, value.array().data(), static_cast<long>(value.array().size()));
    }
}

} // namespace

void loadRecords(Port& port, const std::string& prefix) {
    if (getIocState() != iocVoid)
        throw Error("iocInit has run: move this line before it");
    const std::string folder = templateFolder();
    checkNames(port.table(), prefix);
    port.seal();

    for (const PvTable::Template& each : port.table().templates())
        if (each.optional.empty())
            loadTemplate(port, each, folder, prefix);
    servePvi(port.table(), prefix);

    for (const Pv& pv : port.table().entries()) {
        if (pv.type() != Pv::Type::Array || !pv.writable())
            continue;
        if (arraySetpoints.empty())
            initHookRegister(fillArraySetpoints);
        arraySetpoints.push_back({prefix + pv.name(), &pv});
    }
}

std::set<std::string> loadOptionalRecords(Port& port, const std::string& prefix) {
    const std::string folder = templateFolder();
    const auto isFree = [&](const Pv* pv) {
        return fitsARecord(prefix + pv->name()) && !StaticRecord(prefix + pv->name()).exists();
    };
    std::set<std::string> leftOut;
    for (const PvTable::Template& each : port.table().templates()) {
        if (!std::all_of(each.optional.begin(), each.optional.end(), isFree)) {
            for (const Pv* pv : each.optional)
                leftOut.insert(pv->name());
        } else if (!each.optional.empty()) {
            loadTemplate(port, each, folder, prefix);
        }
    }
    return leftOut;
}

} // namespace rtloop
