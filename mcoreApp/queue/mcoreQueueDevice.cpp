// Device support for db/mcoreQueue.template. A link is "@QUEUE FIGURE".
#include <cmath>

#include <aiRecord.h>
#include <alarm.h>
#include <boRecord.h>
#include <dbCommon.h>
#include <devSup.h>
#include <int64inRecord.h>
#include <recGbl.h>

#include "mcoreQueueNames.h"
#include "mcoreText.h"

#include <epicsExport.h>

namespace mcore {
namespace {

using Stats = const mcoreQueueStatistics&;

struct Figure {
    std::string_view name;
    double (*read)(Stats);
};

constexpr Figure figures[] = {
    {"Length", [](Stats stats) -> double { return stats.length; }},
    {"Depth", [](Stats stats) -> double { return stats.depth; }},
    {"HighWater", [](Stats stats) -> double { return stats.highWater; }},
    {"Started", [](Stats stats) -> double { return stats.started; }},
    {"Dropped", [](Stats stats) -> double { return stats.dropped; }},
    {"Latency:Mean", [](Stats stats) { return stats.meanLatency * 1e6; }},
    {"Latency:Max", [](Stats stats) { return stats.maxLatency * 1e6; }},
};

struct Link {
    mcoreQueueId queue;
    /// Null for Reset.
    const Figure* figure;
};

Link parseLink(const std::string& text, bool isReset) {
    const std::vector<std::string> words = fieldsOf(stripped(text), ' ', 2);
    const mcoreQueueId queue = requireQueue(words.front());
    const std::string name = words.size() == 2 ? words.back() : "";
    if (isReset && name == "Reset")
        return {queue, nullptr};
    std::vector<std::string> known;
    for (const Figure& figure : figures) {
        if (!isReset && figure.name == name)
            return {queue, &figure};
        known.emplace_back(figure.name);
    }
    throw Refusal("the link \"@" + text + "\" must be @QUEUE and a figure. " +
                  (isReset ? "Accepted: Reset." : suggestion(name, known)));
}

template <bool isReset>
long connect(dbCommon* record) {
    const char* const text = dbGetDevLink(record)->value.instio.string;
    if (reportingFailure(record->name, [&] { record->dpvt = new Link(parseLink(text, isReset)); }) == 0)
        return isReset ? 2 : 0;
    record->pact = 1;
    record->stat = LINK_ALARM;
    record->sevr = INVALID_ALARM;
    return S_dev_badInpType;
}

double fetch(dbCommon* record) {
    const Link& link = *static_cast<Link*>(record->dpvt);
    mcoreQueueStatistics stats{};
    mcoreQueueGetStatistics(link.queue, &stats);
    if (link.figure->name == "Dropped" && stats.dropped != 0)
        recGblSetSevr(record, STATE_ALARM, MAJOR_ALARM);
    const double value = link.figure->read(stats);
    record->udf = std::isnan(value);
    return value;
}

long readAi(aiRecord* record) {
    record->val = fetch(reinterpret_cast<dbCommon*>(record));
    return 2; // VAL is set
}

long readInt64in(int64inRecord* record) {
    const double value = fetch(reinterpret_cast<dbCommon*>(record));
    record->val = std::isnan(value) ? 0 : std::llround(value);
    return 0;
}

long writeReset(boRecord* record) {
    if (record->val != 0)
        mcoreQueueReset(static_cast<Link*>(record->dpvt)->queue);
    // Or a put to PROC, or to another field, would reset it again.
    record->val = 0;
    return 0;
}

aidset devMcoreQueueAi{{6, nullptr, nullptr, connect<false>, nullptr}, readAi, nullptr};
int64indset devMcoreQueueInt64in{{5, nullptr, nullptr, connect<false>, nullptr}, readInt64in};
bodset devMcoreQueueBo{{5, nullptr, nullptr, connect<true>, nullptr}, writeReset};

} // namespace

extern "C" {
epicsExportAddress(dset, devMcoreQueueAi);
epicsExportAddress(dset, devMcoreQueueInt64in);
epicsExportAddress(dset, devMcoreQueueBo);
}

} // namespace mcore
