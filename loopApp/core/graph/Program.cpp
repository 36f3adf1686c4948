#include "Program.h"

#include "Conductor.h"
#include "Guidance.h"
#include "KnowsItsNans.h"
#include "NanTrace.h"
#include "StatusFlow.h"

namespace rtloop {

void Program::beginAnew(const Cycle& cycle) noexcept {
    if (anyMarked)
        std::fill(marks_.begin(), marks_.end(), 0);
    anyMarked = anyEvent = false;
    if (cycle.afresh)
        reset();
    for (std::size_t node = 0; hasNews_ && node < nodes_.size(); ++node)
        if (news_[node] != News::None && nodes_[node]->block())
            announce(node, news_[node] == News::Jumped);
}

/// Before the step of a block that has changed.
void Program::announce(std::size_t node, bool hasJumped) noexcept {
    if (nodes_[node]->isStopped)
        return;
    const Declaration& block = nodes_[node]->declaration;
    guidance_->noteChange(block);
    for (const OutputSpec& output : block.outputs)
        for (std::size_t index = 0; hasJumped && index < output.output->size(); ++index)
            output.output->mark(index, output.flow == OutputSpec::Flow::None ? 0 : Mark::jump);
}

void Program::reset() noexcept {
    for (const Initial& state : initial_)
        std::copy(state.bytes.begin(), state.bytes.end(), static_cast<char*>(state.place));
    wasDriven_ = false;
    guidance_->noteReset();
    dropPlans();
}

void Program::resume() noexcept {
    if (conductor_)
        conductor_->resume();
}

void Program::dropPlans() noexcept {
    for (FusedBlocks& row : fused_)
        row.dropPlan();
}

[[gnu::hot, gnu::noinline]] void Program::stepFusedOrDirected(const Cycle& cycle) noexcept {
    if (RTLOOP_RARELY(isDirected_))
        return stepDirected(cycle, nullptr, nullptr);
    const auto nothing = [](std::size_t) {};
    if (RTLOOP_RARELY(hasRails_))
        markRails();
    std::size_t next = 0;
    for (FusedBlocks& row : fused_) {
        if (RTLOOP_RARELY(row.first() == row.end()))
            continue;
        stepBlocks(std::exchange(next, row.first()), row.first(), cycle, nothing);
        if (RTLOOP_USUALLY(cycle.enabled && !anyMarked)) {
            row.step(cycle);
            next = row.end();
        }
    }
    stepBlocks(next, blocks_.size(), cycle, nothing);
    alertOutputsIfNeeded(cycle);
}

[[gnu::hot, gnu::noinline]] void Program::stepDirected(const Cycle& cycle, AfterBlock each, void* context) noexcept {
    if (RTLOOP_RARELY(hasRails_))
        markRails();
    conductor_->step(cycle, each, context);
    alertOutputsIfNeeded(cycle);
}

void Program::markRails() noexcept {
    for (Sensors* sensors : railed_)
        sensors->markRails();
}

void Program::stepMarked(std::size_t block, const Cycle& cycle) noexcept {
    statusFlow_->before(block);
    stepBlock(*blocks_[block], cycle);
    statusFlow_->after(block, usualStep_.cycleNumber());
}

void Program::noteLimit(std::size_t offset) noexcept {
    guidance_->noteLimit(offset);
}

void Program::alertOutputs() noexcept {
    outputs_.expectMarks();
    if (wasDriven_)
        return;
    guidance_->noteEnable();
    outputs_.enable();
}

void Program::finish(const Cycle& cycle) noexcept {
    wasDriven_ = cycle.driven;
    for (FusedBlocks& row : fused_)
        row.complete(cycle);
    if (cycle.driven)
        outputs_.findLimited();
    for (Node* node : afterCycle_)
        node->afterCycle(cycle);
    if (RTLOOP_RARELY(guidance_->finishCycle(cycle.driven)))
        outputs_.expectTransfers();
    for (FusedBlocks& row : fused_)
        row.plan();
    usualStep_.endCycle(cycle.dt);
    times_.longestStep = 2 * usualStep_.seconds();
    if (RTLOOP_RARELY(hasNews_))
        forgetWrites();
    for (Observer* observer : observers_)
        observer->cycleEnded(cycle);
}

void Program::idle() noexcept {
    for (Observer* observer : observers_)
        observer->idled();
}

void Program::complete(Cycle& cycle) noexcept {
    cycle.enabled &= !gate_.faulted();
    step(cycle);
    cycle.driven = cycle.enabled && !gate_.faulted() && outputs_.check();
    if (cycle.driven)
        outputs_.drive(outputs_.runs(), cycle);
    for (const auto& entry : nodes_)
        for (Actuators* group : entry->declaration.actuators)
            for (Actuator& actuator : group->channels())
                if (!cycle.driven || !actuator.source)
                    actuator.retreat(cycle.cappedDt);
    finish(cycle);
}

void Program::adopt(std::size_t node, const NodeValues& given, bool isFirst) noexcept {
    dropPlans();
    give(node, conductor_ ? conductor_->take(node, given) : given, isFirst);
}

/// Within a cycle, from one state's values to another's. Their counts of writes have nothing to do with each other.
void Program::exchange(std::size_t node, const NodeValues& from, const NodeValues& to) noexcept {
    const auto sets = [](const NodeValues& values, std::size_t index) {
        return !values.areSet.empty() && values.areSet[index];
    };
    bool isAnyWritten = false;
    for (const ParameterSpec& spec : nodes_[node]->declaration.parameters) {
        Parameter& parameter = *spec.parameter;
        const std::size_t index = parameter.index();
        const Value &was = from.values[index], &is = to.values[index];
        const bool differs = was.elements != is.elements || !(was == is);
        const bool isWritten = differs || (sets(to, index) && !sets(from, index));
        parameter.assign(is);
        parameter.writes_ -= isWritten ? 1 : 0;
        parameter.changes_ -= differs ? 1 : 0;
        isAnyWritten |= isWritten;
    }
    if (!isAnyWritten)
        return;
    give(node, to, false);
    announce(node, news_[node] == News::Jumped);
}

void Program::give(std::size_t node, const NodeValues& given, bool isFirst) noexcept {
    Declaration& declaration = nodes_[node]->declaration;
    News news = News::Written;
    for (const ParameterSpec& spec : declaration.parameters) {
        Parameter& parameter = *spec.parameter;
        const Value& value = given.values[parameter.index()];
        // The values that it had may have been freed by now.
        parameter.written_ = !isFirst && (parameter.written_ || parameter.writes_ != value.writes);
        if (spec.isBumpless && varies_[node] && parameter.changes_ != value.changes)
            news = News::Jumped;
        parameter.assign(value);
        if (value.elements)
            std::copy_n(value.elements->data(), spec.signalWidth, spec.signal);
        else
            std::fill_n(spec.signal, spec.signalWidth, value.number);
    }
    for (std::size_t derivation = 0; derivation < declaration.derivations.size(); ++derivation)
        if (const void** result = declaration.derivations[derivation].result)
            *result = given.derived[derivation].get();
    relations_->noteParameters(*nodes_[node]);
    news_[node] = isFirst ? News::None : std::max(news_[node], news);
    if (isFirst)
        return;
    hasNews_ = true;
    nodes_[node]->node->parametersChanged();
}

void Program::forgetWrites() noexcept {
    hasNews_ = false;
    for (std::size_t node = 0; node < nodes_.size(); ++node)
        if (std::exchange(news_[node], News::None) != News::None)
            for (const ParameterSpec& spec : nodes_[node]->declaration.parameters)
                spec.parameter->written_ = false;
}

FixedText Program::bracketedName(std::size_t offset) const noexcept {
    FixedText text;
    if (const std::string& name = labels_.nameAt(offset); !name.empty())
        text.assign(" (", name, ")");
    return text;
}

FixedText Program::originOfNan(std::size_t offset, bool evenHere) const noexcept {
    const Place origin = traceNan(nodes_, *relations_, *this, offset);
    FixedText text;
    if (!origin.output)
        return text;
    const auto* const device = dynamic_cast<const KnowsItsNans*>(origin.node->node.get());
    FixedText why = device ? device->whyNan(*origin.output->output, origin.index) : FixedText();
    if (origin.node->isStopped)
        why.assign(origin.node->name(), " does not run in the state ", conductor_->stateThatStops(*origin.node));
    const char* const since = why.view().empty() ? "" : ", since ";
    if (origin.offset() == offset && !evenHere) {
        text.assign(since, why.view());
        return text;
    }
    const FixedText name = bracketedName(origin.offset());
    if (origin.output->isVector || origin.output->output->size() > 1)
        text.assign(": it arose at ", origin.node->name(), ".", origin.output->name, origin.index, name.view(), since,
                    why.view());
    else
        text.assign(": it arose at ", origin.node->name(), ".", origin.output->name, name.view(), since, why.view());
    return text;
}

} // namespace rtloop
