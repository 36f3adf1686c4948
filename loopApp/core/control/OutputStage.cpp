#include "OutputStage.h"

#include <set>

#include "ElementName.h"
#include "Guidance.h"

namespace rtloop {
namespace {

/// So that a slow loop's fade is more than one step.
constexpr double fewestFadeCycles = 10;

} // namespace

void OutputStage::connect(const NodeEntries& nodes, SignalStore& store, Guidance& guidance) {
    nodes_ = &nodes;
    store_ = &store;
    guidance_ = &guidance;
    // Gathered first, since a CycleVector that grows leaves gaps.
    std::vector<OutputRun> runs;
    std::set<const double*> logic;
    for (const auto& entry : nodes) {
        OutputRun::addTo(runs, entry->declaration);
        for (const OutputSpec& output : entry->declaration.outputs)
            if (output.isLogic)
                logic.insert(output.output->data());
    }
    runs_.assign(runs.begin(), runs.end());
    for (const auto& entry : nodes) {
        for (Actuators* group : entry->declaration.actuators) {
            for (std::size_t channel = 0; channel < group->size(); ++channel) {
                Actuator& actuator = group->channels()[channel];
                if (actuator.source)
                    driven_.push_back(&actuator);
                if (logic.count(actuator.source) != 0)
                    group->makeDigital(channel);
            }
        }
    }
}

void OutputStage::enable() noexcept {
    expectTransfers();
    for (Actuator* actuator : driven_) {
        *actuator->transfer = {};
        actuator->transfer->approaches = actuator->ramp > 0 && !actuator->isDigital;
        actuator->transfer->holds = actuator->canBeHeld() && guidance_->noteJump(actuator->source - store_->values);
    }
}

void OutputStage::refuseNonFinite() noexcept {
    for (const auto& entry : *nodes_) {
        for (const Actuators* group : entry->declaration.actuators) {
            for (std::size_t channel = 0; channel < group->size(); ++channel) {
                const double* const source = group->channels()[channel].source;
                if (!source || std::isfinite(*source))
                    continue;
                const FixedText origin = store_->originOfNan(source - store_->values, true);
                const bool isBracketed = endsInADigit(group->name());
                return entry->node->trip(
                    group->name(), isBracketed ? "[" : "", channel, isBracketed ? "]" : "",
                    store_->bracketedName(group->channels()[channel].written - store_->values).view(), " was given ",
                    *source, ", which is not finite", origin.view());
            }
        }
    }
}

/// Between the outputs that need it, the others are driven as usual.
void OutputStage::shape(const CycleVector<OutputRun>& runs, double seconds) noexcept {
    constexpr Marks heeded = Mark::events | Mark::unready;
    const bool hasTransfers = state_.hasTransfers;
    for (const OutputRun& run : runs) {
        const Marks* const marks = store_->marks + (run.source - store_->values);
        std::size_t next = 0;
        const auto driveUpTo = [&](std::size_t end) {
            if (next < end)
                OutputRun(*run.group, run.first[next], end - next).drive(seconds);
            next = end + 1;
        };
        const bool mayNeedShaping = hasTransfers || (allMarksOf(marks, run.count) & heeded);
        for (std::size_t i = 0; mayNeedShaping && i < run.count; ++i) {
            if ((marks[i] & heeded) || (hasTransfers && run.first[i].transfer->isUnderWay())) {
                driveUpTo(i);
                run.first[i].put(shape(run.first[i], seconds));
            }
        }
        driveUpTo(run.count);
    }
}

double OutputStage::shape(Actuator& actuator, double seconds) noexcept {
    Actuator::Transfer& transfer = *actuator.transfer;
    const std::size_t offset = actuator.source - store_->values;
    const Marks marks = store_->marks[offset];
    const double wanted = std::clamp(*actuator.source, actuator.min, actuator.max);
    const double present = *actuator.written;
    if (actuator.isDigital)
        return marks & Mark::unready ? present : wanted;
    if (marks & Mark::cut) {
        transfer.holds = false;
        transfer.share = 0;
    } else if ((marks & Mark::jump) && actuator.canBeHeld()) {
        transfer.holds |= guidance_->noteJump(offset);
    }
    if (transfer.holds || (marks & Mark::unready)) {
        state_.hasTransfers |= transfer.holds;
        return present;
    }
    if (std::isnan(present)) {
        transfer = {};
        return wanted;
    }

    transfer.share = std::max(transfer.share - std::min(seconds / actuator.fade, 1 / fewestFadeCycles), 0.0);
    const double faded = transfer.share > 0 ? wanted + transfer.share * (transfer.from - wanted) : wanted;
    double rate = actuator.slew > 0 ? actuator.slew : INFINITY;
    if (transfer.approaches) {
        // A value that has passed the output has met it, and its steps are the law's own.
        const signed char side = wanted > present ? 1 : -1;
        transfer.approaches = std::exchange(transfer.side, side) != -side;
        rate = transfer.approaches ? std::min(rate, actuator.ramp) : rate;
    }
    const double value = std::clamp(faded, present - rate * seconds, present + rate * seconds);
    transfer.approaches &= value != wanted;
    return value;
}

void OutputStage::findLimited() noexcept {
    if (RTLOOP_RARELY(state_.hasTransfers))
        state_.hasTransfers = std::any_of(driven_.begin(), driven_.end(),
                                          [](const Actuator* each) { return each->transfer->isUnderWay(); });
    state_.isShaping = state_.hasTransfers;
    for (const OutputRun& run : runs_) {
        const auto differs = [source = run.source, written = run.written](std::size_t i) {
            return source[i] != written[i];
        };
        forEachWhere(run.count, differs, [&](std::size_t i) {
            guidance_->noteLimit(run.source + i - store_->values);
            if (!run.first[i].isDigital && !run.first[i].transfer->holds)
                store_->mark(run.written + i - store_->values, Mark::limited);
        });
    }
}

} // namespace rtloop
