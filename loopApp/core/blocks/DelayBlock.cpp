#include "Extent.h"
#include "Inputs.h"
#include "LateStarter.h"
#include "Ring.h"

namespace rtloop {

class DelayBlock final : public Block, public FixedSlopes, public Linearizable, public Bounded, public LateStarter {
    void declare(Declaration& node) override {
        const Value width = node.option("width", Spec::integer(1).range(1, mostChannels),
                                        "Width of `in`, if it comes from a later block");
        node.input(in_, "in", "Signal to delay; it may come from a later block")
            .mayComeLater(width.integer())
            .width(width.given ? width.integer() : 0);
        initial_ = node.option(
            "initial", Spec::number(0),
            "The output until the first sample arrives. If an interlock reads it, the default is that first sample");
        node.parameter(cycles_, "cycles", Spec::integer(1).range(1, Room::longest), "Delay, in cycles");
        room_.declare(node, "maxCycles", cycles_.value().integer());
        node.check([this](const Values& values) { room_.requireRoomFor(values[cycles_].integer()); });
        node.output(out_, "out", "Delayed signal").widthOf(in_).flows(Flow::Elementwise).marksItself();
        node.shareUnit({in_, out_});
        node.wantsAfterCycle = true;
    }

    void prepare(Setup& setup) override {
        past_.prepare(setup, room_, in_.size(), initial_.number);
        marks_.prepare(setup, room_, in_.size());
        keepArrays(setup, in_.size(), owed_);
        setup.keep(markedFor_);
        setup.keep(hasSampled_);
    }

    void fitIn(const Surroundings& graph, Setup&) override {
        isInARing_ = graph.closesRing(in_);
        startsFull_ = graph.isWatched(out_) && !initial_.given && !isInARing_;
        // A ring may be an integrator, which nothing else would stop.
        restsWhileDisabled_ = isInARing_ && graph.commands(out_);
        readsLater_ = graph.comesLater(in_);
    }

    void step(const Cycle& cycle) override {
        if (RTLOOP_RARELY(!hasSampled_) && chooseStart())
            return startFull();
        const std::size_t age = static_cast<std::size_t>(cycles_) - 1;
        if (RTLOOP_RARELY(restsWhileDisabled_ && !cycle.enabled))
            std::fill_n(out_.data(), out_.size(), initial_.number);
        else
            std::copy_n(past_.row(age), out_.size(), out_.data());
        for (std::size_t i = 0; RTLOOP_RARELY(markedFor_ != 0) && i < out_.size(); ++i)
            out_.mark(i, marks_.row(age)[i]);
    }

    /// Returns whether it starts full.
    bool chooseStart() noexcept {
        return fills_ = startsFull_ || (isStartingLate && !initial_.given && !readsLater_ && !isInARing_);
    }

    /// An interlock must not be shown a made-up value. A later block has given none yet.
    void startFull() noexcept {
        for (std::size_t i = 0; i < out_.size(); ++i) {
            out_[i] = readsLater_ ? initial_.number : in_[i];
            out_.mark(i, readsLater_ ? Mark::unready : in_.marks(i));
        }
    }

    void afterCycle(const Cycle& cycle) noexcept override {
        const bool isFirst = !std::exchange(hasSampled_, true);
        for (std::size_t i = 0; isFirst && fills_ && i < out_.size(); ++i) {
            past_.fill(i, in_[i]);
            marks_.fill(i, in_.marks(i) & ~Mark::events);
        }
        if (restsWhileDisabled_ && !cycle.enabled)
            for (std::size_t age = 0; age < static_cast<std::size_t>(cycles_); ++age)
                std::fill_n(past_.row(age), out_.size(), initial_.number);
        else
            std::copy_n(in_.data(), out_.size(), past_.advance());
        // In a ring, a mark would go round for ever.
        if (RTLOOP_RARELY(!isInARing_ && (markedFor_ != 0 || in_.mayBeMarked())))
            keepMarks();
    }

    void keepMarks() noexcept {
        Marks* const newest = marks_.advance();
        Marks all = 0;
        for (std::size_t i = 0; i < out_.size(); ++i)
            all |= newest[i] = (in_.marks(i) & ~Mark::limited) | std::exchange(owed_[i], 0);
        markedFor_ = all != 0 ? room_.depth() : markedFor_ - (markedFor_ != 0 ? 1 : 0);
    }

    void relate(const Output&, std::size_t index, Relation& relation) const noexcept override {
        relation.add(in_, index, 1);
        relation.settlesIn(0);
    }

    void linearize(const Output& out, std::size_t index, LinearForm& form) const override {
        form.add(form.of(out, index), 1, form.delayed(form.after(in_, index), static_cast<std::size_t>(cycles_)));
    }

    Extent boundsOf(std::size_t index, const KnownBounds& known) const override {
        const Extent in = known.of(in_, index);
        return startsFull_ && !readsLater_ ? in : in.with(Extent::just(initial_.number));
    }

    void settle(const Output&, std::size_t index, const Rest& rest) noexcept override {
        past_.fill(index, rest.of(out_, index));
        if (markedFor_ == 0)
            return;
        // A jump that was on its way may still come, with the next sample.
        for (std::size_t age = 0; age < static_cast<std::size_t>(cycles_); ++age)
            owed_[index] |= marks_.row(age)[index] & Mark::events;
        marks_.fill(index, in_.marks(index) & ~(Mark::events | Mark::limited));
    }

    Input in_;
    Output out_;
    Parameter cycles_;
    Value initial_;
    Room room_;
    Ring<double> past_;
    /// It moves on only while it holds a mark, which is for this many more cycles.
    Ring<Marks> marks_;
    std::size_t markedFor_ = 0;
    std::vector<Marks> owed_;
    bool hasSampled_ = false;
    /// In its first cycle.
    bool fills_ = false;
    bool isInARing_ = false, startsFull_ = false, restsWhileDisabled_ = false, readsLater_ = false;
};

RTLOOP_NODE_TYPE(DelayBlock, "delay", "Delays a signal by whole cycles. It is the one way to read a later block.");

} // namespace rtloop
