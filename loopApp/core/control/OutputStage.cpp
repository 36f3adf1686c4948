#include "OutputStage.h"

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
    std::vector<Actuator*> driven;
    for (const auto& entry : nodes)
        for (Actuators* group : entry->declaration.actuators)
            for (Actuator& actuator : group->channels())
                if (actuator.source)
                    driven.push_back(&actuator);
    driven_.assign(driven.begin(), driven.end());
    for (const auto& entry : nodes)
        for (const OutputSpec& output : entry->declaration.outputs)
            for (std::size_t index = 0; output.isLogic && index < driven.size(); ++index)
                driven[index]->isDigital |= driven[index]->source == output.output->data();
}

void OutputStage::enable() noexcept {
    isShaping_ = true;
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
                return entry->node->trip(group->name(), channel, " was given ", *source, ", which is not finite",
                                         origin.view());
            }
        }
    }
}

void OutputStage::shape(const CycleVector<Actuator*>& actuators, const Cycle& cycle) noexcept {
    for (Actuator* actuator : actuators)
        actuator->put(shape(*actuator, cycle.cappedDt));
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
        isShaping_ = true;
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
    if (isShaping_)
        isShaping_ = std::any_of(driven_.begin(), driven_.end(), [](const Actuator* actuator) {
            const Actuator::Transfer& transfer = *actuator->transfer;
            return (actuator->slew > 0 && !actuator->isDigital) || transfer.holds || transfer.approaches ||
                   transfer.share > 0;
        });
    for (const Actuator* actuator : driven_) {
        if (RTLOOP_USUALLY(*actuator->source == *actuator->written))
            continue;
        guidance_->noteLimit(actuator->source - store_->values);
        if (!actuator->isDigital && !actuator->transfer->holds)
            store_->mark(actuator->written - store_->values, Mark::limited);
    }
}

} // namespace rtloop
