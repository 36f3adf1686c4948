#include "BoardReport.h"

#include <algorithm>
#include <cstdio>
#include <utility>

#include <rtloop/options/Names.h>
#include <rtloop/options/Numbers.h>

namespace rtloop {

void BoardReport::clear() {
    warnings_.clear();
    scanMicroseconds_ = NAN;
    updatePvs();
}

void BoardReport::warn(const std::string& text) {
    if (std::find(warnings_.begin(), warnings_.end(), text) == warnings_.end())
        warnings_.push_back(text);
    updatePvs();
}

void BoardReport::warnOfUnsettledInputs(Nanos conversion, Nanos needed) {
    if (conversion < needed)
        warn("this rate leaves each input " + formatNumber(toSeconds(conversion), "s") + " to settle, and it needs " +
             formatNumber(toSeconds(needed), "s") +
             ", so one may show in the next. Lower the rate, scan fewer inputs, or accept it with convert=");
}

void BoardReport::setScanTime(Nanos time) {
    scanMicroseconds_ = static_cast<double>(time) / microsecond;
    updatePvs();
}

void BoardReport::addPvs(PvTable& table, const std::string& node, bool hasScanTime) {
    warningPv_ = &table.add(node + ":warning", Pv::Type::Text);
    table.addTemplate("text.template", {{"NAME", warningPv_->name()}, {"DESC", "Warnings from the board's set-up"}});
    if (hasScanTime) {
        scanTimePv_ = &table.add(node + ":scanTime", Pv::Type::Float64);
        table.addTemplate(
            "signal.template",
            {{"NAME", scanTimePv_->name()}, {"DESC", "Time to convert all the inputs"}, {"EGU", "us"}, {"PREC", "2"}});
    }
    updatePvs();
}

void BoardReport::printWarnings(const std::string& owner) {
    if (std::exchange(hasPrinted_, true))
        return;
    for (const std::string& warning : warnings_)
        std::fprintf(stderr, "%s: WARNING: %s\n", owner.c_str(), warning.c_str());
}

void BoardReport::updatePvs() {
    if (warningPv_)
        warningPv_->setText(joined(warnings_, "; "), warnings_.empty() ? Severity::None : Severity::Minor);
    if (scanTimePv_)
        scanTimePv_->set(scanMicroseconds_);
}

} // namespace rtloop
