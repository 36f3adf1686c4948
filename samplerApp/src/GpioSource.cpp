#include <cstring>

#include <rtloop/options/Error.h>

#include "BuiltInSources.h"
#include "GpioLines.h"
#include "SentSource.h"

namespace rtloop {
namespace {

/// An output that is wired to an input changes level for each sample.
class GpioSource final : public SentSource {
public:
    GpioSource(const std::string& threadName, Nanos timeout, Options& given)
        : SentSource(threadName), timeout_(timeout) {
        const Spec line = Spec::integer().range(0, 65535).required();
        const Value chipName = given.read("chip", Spec::text().required(), "The chip's label, name or path");
        out_ = given.read("doLine", line, "The line to drive").integer();
        in_ = given.read("diLine", line, "The line that it is wired to").integer();
        given.refuseUnknown();
        given.refuseMissing();
        if (in_ == out_)
            throw Error("diLine= and doLine= name the same line: wire one line to another");
        const GpioChip chip = withContext("chip=" + chipName.text, [&] { return findGpioChip(chipName.text); });
        GpioInput watched;
        watched.line = in_;
        watched.edge = GpioEdge::Both;
        input_ = std::make_unique<GpioLines>(chip, std::vector{watched}, threadName);
        output_ = std::make_unique<GpioLines>(chip, std::vector{out_}, threadName);
    }

    ~GpioSource() override {
        if (output_->driven())
            output_->set(0, 1);
    }

private:
    bool interruptsElsewhere() const override { return true; }

    void start(const mcore::Placement& place, StageTrace& trace) override {
        SentSource::start(place, trace);
        cause();
    }

    void cause() override {
        if (const int error = output_->set(level_, 1))
            throw Error("cannot drive line " + std::to_string(out_) + ": " + std::strerror(error));
    }

    rtloopSample take(Nanos due, StageTrace& trace) override {
        GpioEdges edges;
        int error = input_->takeEdges(0, edges); // what has bounced since the last sample
        level_ ^= 1;
        Journey journey{Journey::Route::Edge};
        journey.origin = causeDuring(due, [&] {
            edges = {};
            for (Nanos left = 0; !error && !edges.count && (left = due + timeout_ - MonotonicClock::now()) > 0;)
                error = input_->takeEdges(left, edges);
            journey.arrival = MonotonicClock::now();
        });
        const std::string input = "line " + std::to_string(in_);
        if (error)
            throw Error("cannot read " + input + ": " + std::strerror(error));
        if (edges.count == 0)
            throwTimeout(input + " did not follow line " + std::to_string(out_), timeout_);
        if (edges.first < journey.origin)
            throw Error(input + " changed before line " + std::to_string(out_) + " did: it floats or bounces");
        journey.stamped = edges.first;
        return trace.split(journey);
    }

    Nanos timeout_;
    unsigned out_ = 0;
    unsigned in_ = 0;
    std::uint64_t level_ = 0;
    std::unique_ptr<GpioLines> input_;
    std::unique_ptr<GpioLines> output_;
};

} // namespace

std::unique_ptr<Source> makeGpioSource(const std::string& threadName, const SamplerOptions& options, Options& given) {
    return std::make_unique<GpioSource>(threadName, options.timeout, given);
}

} // namespace rtloop
