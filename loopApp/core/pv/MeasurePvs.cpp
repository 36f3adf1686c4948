#include "MeasurePvs.h"

#include <utility>

namespace rtloop {
namespace {

constexpr int linearBins = 200;
constexpr double longestSetting = 1e9;

const Value& fullEdges() {
    static const Value edges = [] {
        std::vector<double> microseconds(Histogram::binCount);
        for (int bin = 0; bin < Histogram::binCount; ++bin)
            microseconds[bin] = toMicroseconds(Histogram::lowerEdge(bin));
        return Value::of(microseconds);
    }();
    return edges;
}

} // namespace

MeasurePvs::MeasurePvs(PvTable& table, const std::string& name)
    : min_(table.add(name + ":Min", Pv::Type::Float64)), mean_(table.add(name + ":Mean", Pv::Type::Float64)),
      std_(table.add(name + ":Std", Pv::Type::Float64)), p50_(table.add(name + ":P50", Pv::Type::Float64)),
      p99_(table.add(name + ":P99", Pv::Type::Float64)), p999_(table.add(name + ":P999", Pv::Type::Float64)),
      p9999_(table.add(name + ":P9999", Pv::Type::Float64)), max_(table.add(name + ":Max", Pv::Type::Float64)),
      over_(table.add(name + ":Over", Pv::Type::Float64)),
      threshold_(table.addSetting(name + ":Threshold", Spec::number(100).unit("us").range(0, longestSetting))),
      histMax_(table.addSetting(name + ":HistMax", Spec::number(200).unit("us").range(0.2, longestSetting))),
      hist_(table.add(name + ":Hist", Pv::Type::Array)), histX_(table.add(name + ":HistX", Pv::Type::Array)),
      histFull_(table.add(name + ":HistFull", Pv::Type::Array)),
      histFullX_(table.add(name + ":HistFullX", Pv::Type::Array)), count_(table.add(name + ":Count", Pv::Type::Int64)) {
    table.addTemplate("measure.template", {{"NAME", name}});
    histFullX_.set(fullEdges());
}

void MeasurePvs::setDefaults(double threshold, double histMax) {
    threshold_.set(threshold);
    histMax_.set(histMax);
}

Nanos MeasurePvs::threshold() const {
    return std::llround(threshold_.read().value.number * microsecond);
}

void MeasurePvs::publish(const Histogram& histogram, bool valid) {
    const Severity severity = valid && histogram.count() > 0 ? Severity::None : Severity::Invalid;
    const double top = histMax_.read().value.number;
    const Fingerprint present{histogram.count(), histogram.count() ? histogram.mean() : 0, severity, threshold(), top};
    if (std::exchange(shown_, present) != present) {
        publishSummary(histogram, severity, top);
        fullIsBehind_ = true;
    }
    if (fullIsBehind_)
        publishFull(histogram, severity);
}

void MeasurePvs::publishSummary(const Histogram& histogram, Severity severity, double top) {
    const auto setTime = [&](Pv& pv, double nanoseconds) { pv.set(toMicroseconds(nanoseconds), severity); };
    setTime(min_, histogram.min());
    setTime(mean_, histogram.mean());
    setTime(std_, histogram.standardDeviation());
    setTime(p50_, histogram.quantile(0.5));
    setTime(p99_, histogram.quantile(0.99));
    setTime(p999_, histogram.quantile(0.999));
    setTime(p9999_, histogram.quantile(0.9999));
    setTime(max_, histogram.max());
    over_.set(histogram.count() ? 100.0 * histogram.countAbove(threshold()) / histogram.count() : NAN, severity);
    count_.setCount(histogram.count(), severity);

    std::vector<double> counts(linearBins);
    histogram.toLinear(top * microsecond, counts.data(), linearBins);
    hist_.setArray(std::move(counts), severity);
    if (std::exchange(topShown_, top) == top)
        return;
    std::vector<double> edges(linearBins);
    for (int bin = 0; bin < linearBins; ++bin)
        edges[bin] = top * bin / linearBins;
    histX_.setArray(std::move(edges));
}

void MeasurePvs::publishFull(const Histogram& histogram, Severity severity) {
    const Nanos now = MonotonicClock::now();
    const bool wasReset = histogram.count() < countInFull_;
    // A little under a second, or it would wait for the eleventh update.
    if (now - fullSentAt_ < 950 * millisecond && !wasReset && severity == histFull_.read().severity)
        return;
    fullSentAt_ = now;
    fullIsBehind_ = false;
    countInFull_ = histogram.count();
    std::vector<double> counts(Histogram::binCount);
    for (int bin = 0; bin < Histogram::binCount; ++bin)
        counts[bin] = static_cast<double>(histogram.countInBin(bin));
    histFull_.setArray(std::move(counts), severity);
}

} // namespace rtloop
