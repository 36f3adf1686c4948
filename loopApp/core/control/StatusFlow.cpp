#include "StatusFlow.h"

namespace rtloop {
namespace {

constexpr Marks carried = Marks(~Mark::limited);
constexpr Marks sides = Mark::high | Mark::low;

} // namespace

StatusFlow::StatusFlow(const NodeEntries& nodes, SignalStore& store, Relations& relations)
    : store_(store), relations_(relations) {
    std::size_t mostRead = 0;
    for (const auto& entry : nodes) {
        if (!entry->block())
            continue;
        Declaration& node = entry->declaration;
        Stage& stage = stages_.emplace_back(Stage{entry.get(), {}});
        for (const OutputSpec& output : node.outputs) {
            if (output.isSelfMarked || output.flow == OutputSpec::Flow::None)
                continue;
            Guess* guess = nullptr;
            if (const std::size_t width = output.output->size();
                output.flow == OutputSpec::Flow::Unknown && !output.isControl) {
                guess = &guesses_.emplace_back(Guess{std::vector<double>(width), std::vector<Marks>(width)});
                node.state.push_back({guess->sides.data(), width});
                node.state.push_back({&guess->cycle, sizeof guess->cycle});
            }
            stage.flows.push_back({&output, guess});
        }
        std::size_t read = 0;
        for (const InputSpec& input : node.inputs)
            read += input.input->size();
        mostRead = std::max(mostRead, stage.flows.empty() ? 0 : read);
    }
    marked_.resize(mostRead);
}

bool StatusFlow::findMarked(const NodeEntry& block) noexcept {
    marked_.clear();
    for (const InputSpec& input : block.declaration.inputs) {
        if (!input.input->wired())
            continue;
        const std::size_t first = input.input->offset();
        const Marks* const marks = store_.marks + first;
        Marks all = 0;
        for (std::size_t index = 0; index < input.input->size(); ++index)
            all |= marks[index];
        for (std::size_t index = 0; all != 0 && index < input.input->size(); ++index)
            if (marks[index] & carried)
                marked_.push_back(first + index);
    }
    return !marked_.empty();
}

void StatusFlow::before(std::size_t block) noexcept {
    const Stage& stage = stages_[block];
    isMarked_ = !stage.flows.empty() && findMarked(*stage.block);
    for (const Flow& flow : stage.flows)
        if (isMarked_ && flow.guess)
            std::copy_n(flow.output->output->data(), flow.guess->before.size(), flow.guess->before.begin());
}

void StatusFlow::after(std::size_t block, std::uint64_t cycle) noexcept {
    if (!isMarked_)
        return;
    const Stage& stage = stages_[block];
    for (const Flow& flow : stage.flows) {
        if (flow.guess) {
            markSilent(flow, cycle);
            continue;
        }
        Output& out = *flow.output->output;
        const bool isElementwise = flow.output->flow == OutputSpec::Flow::Elementwise;
        for (std::size_t index = 0; index < out.size(); ++index)
            if (!isElementwise || readsAMark(*stage.block, index))
                out.mark(index, marksOf(relations_.of(*stage.block, *flow.output, index)));
    }
}

bool StatusFlow::readsAMark(const NodeEntry& block, std::size_t index) const noexcept {
    for (const InputSpec& input : block.declaration.inputs)
        if (const Input& in = *input.input;
            in.wired() && ((index >= in.size() && in.size() > 1) || in.marks(index) != 0))
            return true;
    return false;
}

Marks StatusFlow::marksOf(const Relation& relation) const noexcept {
    Marks all = 0;
    for (const Relation::Term& term : relation) {
        if (term.standsBy || term.isIgnored)
            continue;
        if (term.count > 1 || term.slopes) {
            all |= marksOfAll(term);
            continue;
        }
        Marks marks = store_.marks[term.offset];
        // Further beyond a clamp, the true value would make no difference.
        const double value = store_.values[term.offset];
        const Marks hidden = (value >= term.highest ? Mark::high : 0) | (value <= term.lowest ? Mark::low : 0);
        if ((marks & Mark::rail & ~hidden) == 0)
            marks &= ~Mark::rail;
        all |= Mark::through(marks, term.slope);
    }
    return all & carried;
}

/// Where rails pull both ways, the stronger side is the likelier, so that a controller can still work its way out.
Marks StatusFlow::marksOfAll(const Relation::Term& term) const noexcept {
    Marks all = 0;
    double upwards = 0;
    for (const std::uint32_t offset : marked_) {
        if (offset < term.offset || offset >= term.offset + term.count)
            continue;
        const double slope = slopeOf(term, offset - term.offset);
        const Marks marks = slope == 0 ? 0 : Mark::through(store_.marks[offset], slope);
        upwards += ((marks & Mark::high ? 1 : 0) - (marks & Mark::low ? 1 : 0)) * std::fabs(slope);
        all |= marks;
    }
    if ((all & sides) == sides && std::fabs(upwards) > 0)
        all = (all & ~sides) | Mark::eitherWay | (upwards > 0 ? Mark::high : Mark::low);
    return all;
}

/// The likelier side of a rail is that to which the output moved as its input met the rail.
void StatusFlow::markSilent(const Flow& flow, std::uint64_t cycle) noexcept {
    Marks all = 0;
    for (const std::uint32_t offset : marked_)
        all |= store_.marks[offset] & carried;
    Guess& guess = *flow.guess;
    Output& out = *flow.output->output;
    const bool goesOn = guess.cycle != 0 && guess.cycle + 1 == cycle;
    for (std::size_t index = 0; index < out.size(); ++index) {
        const double moved = cycle > 1 ? out[index] - guess.before[index] : 0;
        if (!goesOn || (guess.sides[index] & Mark::eitherWay))
            guess.sides[index] = moved > 0 ? Mark::high : moved < 0 ? Mark::low : (all & sides) | Mark::eitherWay;
        out.mark(index, all & Mark::rail ? (all & ~sides) | Mark::eitherWay | guess.sides[index] : all);
    }
    guess.cycle = all & Mark::rail ? cycle : 0;
}

} // namespace rtloop
