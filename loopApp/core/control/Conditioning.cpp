#include "Conditioning.h"

#include <climits>

namespace rtloop {
namespace {

constexpr std::size_t mostWork = 50000;
constexpr int newtonRounds = 4;

std::pair<double, double> limitsOf(const End& end) noexcept {
    if (end.actuator)
        return {end.actuator->min, end.actuator->max};
    const Demand demand = end.isCascade() ? end.demand() : Demand{};
    return {demand.lowest, demand.highest};
}

bool isBeyond(double value, double lowest, double highest) noexcept {
    return (value > highest && !areClose(value, highest)) || (value < lowest && !areClose(value, lowest));
}

} // namespace

Conditioning::Conditioning(RestModel& model, LeastMove& solver, const Circuits& circuits)
    : model_(model), solver_(solver), pushed_(widestOf(circuits)), moves_(pushed_.size()), edges_(pushed_.size()),
      weights_(pushed_.size()), isVisible_(pushed_.size()) {}

template <typename Visit>
void Conditioning::forEachLimit(const Circuit& circuit, Visit visit) noexcept {
    for (std::size_t place = 0; place < model_.size(); ++place)
        for (const Relation::Term& term : model_[place].terms)
            if (term.count == 1 && !term.standsBy && model_.element(place).state->isLive)
                visit(model_.placeOf(term.offset), term.lowest, term.highest, isVisible_[place]);
    for (const End& end : circuit.ends) {
        const auto [lowest, highest] = limitsOf(end);
        visit(model_.placeOf(end.offset), lowest, highest, true);
    }
}

/// The limit that the element is still beyond, though it would not be at rest. Otherwise NaN.
double Conditioning::edgeBehind(std::uint32_t place, double lowest, double highest) const noexcept {
    const double value = model_.present(place);
    if ((pushed_[place] & (value > highest ? Mark::high : Mark::low)) || !isBeyond(value, lowest, highest))
        return NAN;
    const bool stays = value > highest ? isBeyond(model_.atRest(place), -INFINITY, highest)
                                       : isBeyond(model_.atRest(place), lowest, INFINITY);
    return stays ? NAN : value > highest ? highest : lowest;
}

void Conditioning::catchUp(const Circuit& circuit) noexcept {
    bool mayBeDue = false;
    for (std::size_t place = 0; place < model_.size(); ++place)
        mayBeDue |= (model_.element(place).state->pushedSides & ~pushed_[place]) != 0;
    if (!mayBeDue)
        return;
    model_.describe({});
    bool isDue = false;
    forEachLimit(circuit, [&](std::uint32_t place, double lowest, double highest, bool) {
        const Marks side = model_.present(place) > highest ? Mark::high : Mark::low;
        // Only once: a filter that is set in every cycle could never move.
        if (Marks& sides = model_.element(place).state->pushedSides;
            (sides & side) && !std::isnan(edgeBehind(place, lowest, highest))) {
            sides &= ~side;
            isDue = true;
        }
    });
    if (!isDue)
        return;

    for (std::size_t place = 0; place < model_.size(); ++place)
        moves_[place] = model_[place].move;
    findVisible(circuit);
    weigh();
    moveToEdges(circuit);
    for (std::size_t place = 0; place < model_.size(); ++place) {
        const Element& element = model_.element(place);
        if (model_[place].remembers && !isVisible_[place] && element.state->isLive)
            element.block().settle(element.out(), element.index, model_.rest());
        model_[place].move = moves_[place];
    }
}

/// It is the slow filters and slew limits that must end up at the edge, so the controllers before them do the work.
/// A block that says nothing stands in for the controllers before it.
void Conditioning::weigh() noexcept {
    model_.describe({true, false, UINT_MAX});
    for (std::size_t place = 0; place < model_.size(); ++place)
        model_[place].isReached = model_[place].isPinned && !isVisible_[place];
    model_.reachBack(RestModel::Way::Wired);
    for (std::size_t place = 0; place < model_.size(); ++place) {
        const RestModel::Point& point = model_[place];
        const bool isVariable = (point.isController || point.isOpaque) && model_.element(place).state->isLive;
        weights_[place] = !isVariable ? 0 : point.isReached ? 1 : 1e-6;
    }
}

void Conditioning::moveToEdges(const Circuit& circuit) noexcept {
    model_.describe({true, false, 0});
    std::fill_n(edges_.begin(), model_.size(), NAN);
    forEachLimit(circuit, [&](std::uint32_t place, double lowest, double highest, bool shows) {
        const double edge = shows ? edgeBehind(place, lowest, highest) : NAN;
        edges_[place] = model_.present(place) > edge ? std::fmax(edge, edges_[place]) : std::fmin(edge, edges_[place]);
    });
    for (int round = 0; round < newtonRounds && stepToEdges(); ++round)
        model_.describe({true, false, 0});
}

/// Of the limits on one root, the farthest out, so that none of them is left at once. Returns whether there was
/// any way to go.
bool Conditioning::stepToEdges() noexcept {
    for (std::size_t place = 0; place < model_.size(); ++place) {
        model_[place].weight = weights_[place];
        model_[place].step = NAN;
    }
    model_.findRoots();
    for (std::size_t place = 0; place < model_.size(); ++place) {
        const RestModel::Point& point = model_[place];
        if (point.root == RestModel::none || std::isnan(edges_[place]))
            continue;
        const double change = areClose(edges_[place], model_.atRest(place))
                                  ? 0
                                  : (edges_[place] - model_.atRest(place)) / point.rootSlope;
        const double outwards = (model_.present(place) - edges_[place]) * point.rootSlope;
        if (double& step = model_[point.root].step; std::isnan(step) || (change - step) * outwards > 0)
            step = change;
    }
    solver_.clear();
    bool isAny = false;
    for (std::uint32_t place = 0; place < model_.size(); ++place) {
        if (const double step = std::exchange(model_[place].step, 0); std::isfinite(step)) {
            solver_.want(place, step);
            isAny |= step != 0;
        }
    }
    if (!isAny)
        return false;
    solver_.solve(mostWork);
    for (std::size_t place = 0; place < model_.size(); ++place)
        model_[place].move += model_[place].step;
    return true;
}

/// What an end can see must not be touched. Behind a clamp that acts, it sees nothing.
void Conditioning::findVisible(const Circuit& circuit) noexcept {
    model_.clearReached();
    for (const End& end : circuit.ends) {
        const std::uint32_t place = model_.placeOf(end.offset);
        const auto [lowest, highest] = limitsOf(end);
        const bool isHidden = isBeyond(model_.present(place), lowest, highest);
        if (isHidden && end.isCascade())
            end.block->expectJump(*end.input, end.index);
        model_[place].isReached |= !isHidden && end.state->isLive;
    }
    for (std::size_t place = 0; place < model_.size(); ++place)
        for (Relation::Term& term : model_[place].terms)
            if (term.count == 1 && !term.slopes)
                term.slope = isBeyond(model_.present(model_.placeOf(term.offset)), term.lowest, term.highest) ? 0 : 1;
    model_.reachBack(RestModel::Way::Acting);
    for (std::size_t place = 0; place < model_.size(); ++place)
        isVisible_[place] = model_[place].isReached;
}

} // namespace rtloop
