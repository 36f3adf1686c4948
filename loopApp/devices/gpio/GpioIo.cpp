#include <rtloop/engine/Claim.h>
#include <rtloop/engine/Io.h>
#include <rtloop/io/probe/Probe.h>

#include "GpioLines.h"

namespace rtloop {

class GpioIo final : public Io {
    void declare(Declaration& node) override {
        const Spec lines = Spec::indexList().length(0, GpioLines::mostLines);
        chipName_ = node.option("chip", Spec::text().length(1, 200).required(),
                                "The chip's label, such as pinctrl-rp1, or its path")
                        .text;
        declareInputs(node, node.option("diLines", lines, "The chip's lines that become di0, di1 and so on").array());
        const Value outputs = node.option("doLines", lines, "The chip's lines that become do0, do1 and so on");
        outputLines_.assign(outputs.array().begin(), outputs.array().end());

        do_.declare(node, "do", outputLines_.size(), "", "Output line, active from 0.5 up");
        const auto activeLow = node.perChannel("do", do_.size(), "activeLow", Spec::flag(), "1 drives the line low");
        for (std::size_t channel = 0; channel < do_.size(); ++channel) {
            do_.restrict(channel, 0, 1);
            inverted_ |= std::uint64_t{activeLow[channel].flag()} << channel;
        }

        const Value marker = node.option("marker", Spec::integer().atLeast(0), "A line that is high during each cycle");
        if (marker.given) {
            markerBit_ = std::uint64_t{1} << (outputLines_.size() % 64);
            outputLines_.push_back(marker.integer());
        }
        node.hasMarker = marker.given;
        node.output(lost_, "lost", "Trigger edges lost before they were read. Missed counts them too");
        refuseSharedLines();
    }

    void declareInputs(Declaration& node, const std::vector<double>& lines) {
        di_.declare(node, "di", lines.size(), "", "Input line, 0 or 1");
        di_.restrict(0, 1);
        const auto each = [&](const char* field, const Spec& spec, const char* help) {
            return node.perChannel("di", lines.size(), field, spec, help);
        };
        const auto pulls =
            each("pull", Spec::choice({"asis", "none", "up", "down"}), "Internal pull-up or pull-down resistor");
        const auto activeLow = each("activeLow", Spec::flag(), "A low line reads as 1, and going low is a rising edge");
        const auto debounce = each("debounce", Spec::number(0).unit("s").range(0, 10),
                                   "How long a level must last. It delays the edge, and its timestamp, by as much");
        const Value edge = node.option("edge", Spec::choice({"both", "rising", "falling"}),
                                       "The edges of di0 that clock the loop, if this node is its trigger");
        for (std::size_t channel = 0; channel < lines.size(); ++channel)
            inputs_.push_back({static_cast<unsigned>(lines[channel]), pulls[channel].choice<GpioPull>(),
                               activeLow[channel].flag(), toNanos(debounce[channel].number)});
        if (edge.given && !node.isTrigger())
            throw Error("edge= has no effect unless loopCreate has trigger=" + node.name);
        if (node.isTrigger() && !inputs_.empty())
            inputs_[0].edge = edge.choice<GpioEdge>();
        node.canTrigger = node.preparesOffline = true;
        isTrigger_ = node.isTrigger();
    }

    void refuseSharedLines() const {
        for (const unsigned line : outputLines_)
            if (std::count(outputLines_.begin(), outputLines_.end(), line) > 1 ||
                std::any_of(inputs_.begin(), inputs_.end(), [&](const GpioInput& input) { return input.line == line; }))
                throw Error("line " + std::to_string(line) + " is in more than one of diLines=, doLines= and marker=");
    }

    GpioChip findChip() const {
        return withContext("chip=" + chipName_, [&] { return findGpioChip(chipName_); });
    }

    void probe() override {
        if (!chipName_.empty())
            findChip();
    }

    void prepare(Setup& setup) override {
        if (inputs_.empty() && (isTrigger_ || outputLines_.empty()))
            throw Error(isTrigger_ ? "a trigger needs a line: give diLines=" : "give diLines=, doLines= or marker=");
        owner_ = setup.owner();
        polls_ = setup.loop().wait == WaitMode::Spin;
    }

    void open() override {
        const GpioChip chip = findChip();
        // Outputs first, and kept through a recovery that fails: a line that is let go may float.
        if (!outputLines_.empty() && !out_)
            openOutputs(chip);
        if (!inputs_.empty())
            in_ = std::make_unique<GpioLines>(chip, inputs_, "rtloop " + owner_);
    }

    void openOutputs(const GpioChip& chip) {
        claims_.clear();
        for (const unsigned line : outputLines_)
            claims_.emplace_back("line " + std::to_string(line) + " of " + chip.name, owner_);
        out_ = std::make_unique<GpioLines>(chip, outputLines_, "rtloop " + owner_);
        std::uint64_t levels = 0;
        const bool known = out_->get(levels) == 0;
        for (std::size_t channel = 0; known && channel < do_.size(); ++channel)
            if ((out_->foundAsOutputs() >> channel) & 1)
                do_.assume(channel, static_cast<double>(((levels ^ inverted_) >> channel) & 1));
    }

    void start() override {
        GpioEdges beforeTheStart;
        if (isTrigger_)
            in_->takeEdges(0, beforeTheStart);
    }

    void close() noexcept override {
        in_.reset();
        out_.reset();
        claims_.clear();
    }

    void recover() override {
        std::uint64_t levels = 0;
        if (out_ && out_->get(levels) != 0)
            out_.reset();
        in_.reset();
        open();
        start();
    }

    Waited waitForTick(Nanos timeout, Tick& tick) override {
        GpioEdges edges;
        const Nanos deadline = polls_ ? MonotonicClock::now() + timeout : 0;
        do {
            if (!succeeded(in_->takeEdges(polls_ ? 0 : timeout, edges), "waiting for an edge"))
                return Waited::Failed;
        } while (edges.count == 0 && polls_ && MonotonicClock::now() < deadline);
        if (edges.count == 0)
            return Waited::TimedOut;
        tick = {edges.first, edges.count - 1};
        lost_[0] += static_cast<double>(edges.lost);
        return Waited::Tick;
    }

    bool read(const Cycle&) override {
        std::uint64_t levels = 0;
        if (in_ && !succeeded(in_->get(levels), "reading the lines"))
            return false;
        for (std::size_t channel = 0; channel < di_.size(); ++channel)
            di_.set(channel, static_cast<double>((levels >> channel) & 1));
        return true;
    }

    bool write() override {
        if (!out_)
            return true;
        std::uint64_t active = 0;
        std::uint64_t mask = markerBit_ & ~out_->driven();
        for (std::size_t channel = 0; channel < do_.size(); ++channel) {
            active |= std::uint64_t{do_[channel] >= 0.5} << channel;
            mask |= std::uint64_t{!std::isnan(do_[channel])} << channel;
        }
        return succeeded(out_->set(active ^ inverted_, mask), "writing the lines");
    }

    bool mark(bool high) override {
        return succeeded(out_->set(high ? markerBit_ : 0, markerBit_), "writing the marker");
    }

    bool succeeded(int error, const char* action) noexcept {
        return error == 0 || fail(action, " of ", chipName_, ": ", SystemError{error});
    }

    std::unique_ptr<GpioLines> in_, out_;
    Sensors di_;
    Actuators do_;
    Output lost_;
    std::uint64_t inverted_ = 0;
    std::uint64_t markerBit_ = 0;
    bool isTrigger_ = false;
    bool polls_ = false;
    std::string chipName_, owner_;
    std::vector<GpioInput> inputs_;
    std::vector<unsigned> outputLines_;
    std::deque<Claim> claims_;
};

RTLOOP_NODE_TYPE(GpioIo, "gpio", "Lines of a Linux GPIO chip. An edge on the first input can clock the loop.");
RTLOOP_PROBE("gpio", describeGpioChips);

} // namespace rtloop
