#include "Recorder.h"

#include <set>
#include <utility>

#include <rtloop/options/Names.h>

#include "Director.h"

namespace rtloop {
namespace {

constexpr std::size_t mostColumns = 1024;

std::vector<const double*> signalsAt(const Words& places, const LoopShape& shape) {
    std::vector<const double*> signals;
    signals.reserve(places.size());
    for (const Word place : places)
        signals.push_back(shape.elements()[place].data);
    return signals;
}

Word* gather(const std::vector<const double*>& signals, Word* row) noexcept {
    for (const double* signal : signals)
        *row++ = toWord(*signal);
    return row;
}

/// The shot number of the first device that has one. A replay's device has the signals of the one it stands for.
std::optional<Word> placeOfShot(const LoopShape& shape) {
    for (const LoopShape::Element& element : shape.elements())
        if (element.node->io() && element.signal->name == "shot" && !element.signal->isVector)
            return shape.placeOf(element.data);
    return std::nullopt;
}

} // namespace

CapturePlan::CapturePlan(Loop& loop, const std::string& signals, std::size_t sampleCount, std::size_t backlogSamples,
                         bool replayable, Gating shotGating)
    : shape(loop), samples(sampleCount), backlog(backlogSamples), gating(std::move(shotGating)) {
    for (const std::string& text : split(signals, ',')) {
        const std::string name(trimmed(text));
        const Wiring::Source source =
            withContext("signals=" + name, [&] { return loop.program().wiring().find(name); });
        if (columns.size() + source.width > mostColumns)
            throw Error("signals: a capture can have " + std::to_string(mostColumns) + " elements: add another");
        for (std::size_t index = 0; index < source.width; ++index) {
            const Word place = shape.placeOf(loop.program().signals().values + source.offset + index).value_or(0);
            const std::string element = shape.elements()[place].name();
            if (std::count(columnPlaces.begin(), columnPlaces.end(), place))
                throw Error("signals: " + element + " is named twice");
            columns.push_back({element, loop.program().labels().unitAt(source.offset + index)});
            columnPlaces.push_back(place);
        }
    }
    if (isGated())
        planShots(loop);
    if (const auto shot = placeOfShot(shape))
        include(*shot);
    for (const auto& entry : loop.nodes())
        whyNoReplay = whyNoReplay.empty() ? entry->declaration.whyNoReplay : whyNoReplay;
    if (!replayable)
        whyNoReplay = "its capture block has replayable=0";
    if (whyNoReplay.empty())
        planReplay(loop);
    planSeries();
    // The rows that lead from a checkpoint take memory, so a long capture has more than eight, if they are cheap.
    checkpointEvery = std::min(std::max(samples, backlog) / 8 + 1, std::max<std::size_t>(1000, 4 * checkpointWords));
    // Each shot carries such rows, however short it is.
    if (isGated())
        checkpointEvery = std::min(checkpointEvery, std::max<std::size_t>(64, checkpointWords / 4));
}

/// As a further column, unless it is one already.
const LoopShape::Element& CapturePlan::include(Word place) {
    if (!std::count(columnPlaces.begin(), columnPlaces.end(), place)) {
        columns.push_back({shape.elements()[place].name(), ""});
        columnPlaces.push_back(place);
    }
    return shape.elements()[place];
}

void CapturePlan::planShots(Loop& loop) {
    const auto includeOne = [&](const std::string& option, const std::string& name) {
        const Wiring::Source source =
            withContext(option + "=" + name, [&] { return loop.program().wiring().find(name); });
        if (source.width != 1)
            throw Error(option + "=" + name + " has " + std::to_string(source.width) + " elements. Accepted: one.");
        return include(shape.placeOf(loop.program().signals().values + source.offset).value_or(0));
    };
    const LoopShape::Element gateElement = includeOne("gate", gating.gate);
    gate = gateElement.data;
    blankShot.gate = gateElement.name();
    if (!gating.number.empty()) {
        const LoopShape::Element numberElement = includeOne("shot", gating.number);
        shotNumber = numberElement.data;
        blankShot.numberedBy = numberElement.name();
    }
    for (const auto& entry : loop.nodes())
        if (const auto* const director = dynamic_cast<const Director*>(entry->node.get()))
            if (const Orders& orders = director->orders(); orders.state)
                blankShot.states.push_back(
                    {include(shape.placeOf(loop.program().signals().values + orders.state->offset()).value_or(0))
                         .name(),
                     orders.states});
}

void CapturePlan::planSeries() {
    std::map<Word, Word> seriesAtEnd;
    // A device's other signals may change between the blocks and the end of the cycle.
    for (std::size_t input = 0; input < inputPlaces.size(); ++input)
        if (shape.elements()[inputPlaces[input]].signal->measured)
            seriesAtEnd[inputPlaces[input]] = Sample::keptWords + input;
    const auto addAtEnd = [&](const Words& places) {
        for (const Word place : places) {
            if (seriesAtEnd.emplace(place, Sample::keptWords + inputPlaces.size() + endPlaces.size()).second)
                endPlaces.push_back(place);
            seriesOfWord.push_back(seriesAtEnd[place]);
        }
    };
    const auto addOwn = [&](std::size_t first, std::size_t count) {
        for (std::size_t series = first; series < first + count; ++series)
            seriesOfWord.push_back(series);
    };
    addOwn(0, Sample::keptWords);
    seriesOfWord.push_back(Recording::notKept);
    addAtEnd(columnPlaces);
    addOwn(Sample::keptWords, inputPlaces.size());
    addAtEnd(outputPlaces);
    const std::size_t firstMarks = Sample::keptWords + inputPlaces.size() + endPlaces.size();
    addOwn(firstMarks, wordsFor(inputPlaces.size()));
    seriesCount = firstMarks + wordsFor(inputPlaces.size());
}

void CapturePlan::planReplay(Loop& loop) {
    std::set<Word> inputs;
    for (const Word place : columnPlaces)
        if (shape.elements()[place].node->io())
            inputs.insert(place);
    for (const auto& entry : loop.nodes()) {
        for (const Word place : shape.deviceInputsOf(*entry))
            inputs.insert(place);
        for (const LoopShape::Region& region : Program::stateOf(*entry))
            regions.push_back(region);
    }
    for (const LoopShape::Region& region : loop.program().ownState())
        regions.push_back(region);
    for (const LoopShape::Region& region : regions)
        checkpointWords += wordsFor(region.bytes);
    // What was written is an input too, since the controllers go on from it.
    for (const auto& entry : loop.nodes())
        for (Actuators* group : entry->declaration.actuators)
            for (const Actuator& actuator : group->channels())
                if (const Word place = shape.placeOf(actuator.written).value_or(0);
                    actuator.source || inputs.count(place))
                    outputPlaces.push_back(place);
    inputs.insert(outputPlaces.begin(), outputPlaces.end());
    inputPlaces.assign(inputs.begin(), inputs.end());
}

Recorder::Recorder(Loop& loop, const CapturePlan& plan)
    : rows(plan.backlog, plan.slotWords()), checkpoints(plan.queuedCheckpoints(), plan.checkpointWords),
      adoptions(plan.backlog, 2), loop_(loop), plan_(plan), inputs_(signalsAt(plan.inputPlaces, plan.shape)),
      atEnd_(signalsAt(plan.endPlaces, plan.shape)), signals_(loop.program().signals()), inputsSeen_(inputs_.size()),
      marksSeen_(wordsFor(inputs_.size()) * sizeof(Word)), generation_(loop.feed().generationFromRt()) {
    takeCheckpoint(noTime);
    loop.program().addObserver(*this);
}

void Recorder::idled() noexcept {
    const Word generation = loop_.feed().generationFromRt();
    if (generation == generation_ || !plan_.logsParameters())
        return;
    Word* const adoption = adoptions.draftFromRt();
    if (!adoption) {
        lostAdoption_ = true;
        return;
    }
    adoption[0] = nextSample();
    adoption[1] = generation_ = generation;
    adoptions.pushFromRt();
}

Sample Recorder::describe(const Cycle& cycle) noexcept {
    const Gate& gate = loop_.gate();
    const Word flags = (cycle.enabled ? Sample::enabled : 0) | (cycle.driven ? Sample::driven : 0) |
                       (cycle.afresh ? Sample::afresh : 0) | cycle.ticksBefore << Sample::ticksBeforeBit;
    // In this order, so that a ClearFault in between cannot count its fault twice.
    const unsigned timesCleared = gate.timesCleared();
    const Word faults = timesCleared + (gate.faulted() ? 1 : 0);
    return {nextSample(), cycle.tick, cycle.missed, cycle.dt, cycle.due, cycle.start, cycle.end, flags, faults};
}

void Recorder::cycleEnded(const Cycle& cycle) noexcept {
    idled();
    const Sample sample = describe(cycle);
    if (plan_.gate)
        gate_.follow(*plan_.gate, plan_.shotNumber ? *plan_.shotNumber : NAN, sample);
    // A row whose parameters are unknown is lost too, so that no replay runs across it.
    Word* row = std::exchange(lostAdoption_, false) ? nullptr : rows.draftFromRt();
    if (row) {
        std::memcpy(row, &sample, sizeof sample);
        row = gather(atEnd_, std::copy(inputsSeen_.begin(), inputsSeen_.end(), row + Sample::words));
        Marks* const end = std::copy(marksSeen_.begin(), marksSeen_.end(), reinterpret_cast<Marks*>(row));
        if (plan_.gate)
            std::memcpy(end, &gate_, sizeof gate_);
        rows.pushFromRt();
    }
    next_.store(sample.number + 1, std::memory_order_release);
    if (!row)
        untilCheckpoint_ = 1;
    else if (untilCheckpoint_ > 1)
        --untilCheckpoint_;
    else
        takeCheckpoint(cycle.end);
}

void Recorder::takeCheckpoint(Nanos previousEnd) noexcept {
    Word* word = plan_.whyNoReplay.empty() ? checkpoints.draftFromRt() : nullptr;
    if (!word)
        return;
    word[nextSampleWord] = nextSample();
    word[generationWord] = generation_;
    word[previousEndWord] = previousEnd;
    word += checkpointHeaderWords;
    for (const LoopShape::Region& region : plan_.regions) {
        std::copy_n(static_cast<const char*>(region.data), region.bytes, reinterpret_cast<char*>(word));
        word += wordsFor(region.bytes);
    }
    checkpoints.pushFromRt();
    untilCheckpoint_ = plan_.checkpointEvery;
}

} // namespace rtloop
