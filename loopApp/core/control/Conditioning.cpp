#include "Conditioning.h"

namespace rtloop {
namespace {

constexpr std::size_t mostWork = 50000;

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
    : model_(model), solver_(solver), pushed_(widestOf(circuits)), moves_(pushed_.size()) {}

template <typename Visit>
void Conditioning::forEachLimit(const Circuit& circuit, Visit visit) noexcept {
    for (std::size_t place = 0; place < model_.size(); ++place)
        for (const Relation::Term& term : model_[place].terms)
            if (term.count == 1 && !term.standsBy && model_.element(place).state->isLive)
                visit(model_.placeOf(term.offset), term.lowest, term.highest);
    for (const End& end : circuit.ends) {
        const auto [lowest, highest] = limitsOf(end);
        visit(model_.placeOf(end.offset), lowest, highest);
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
    forEachLimit(circuit, [&](std::uint32_t place, double lowest, double highest) {
        const Marks side = model_.present(place) > highest ? Mark::high : Mark::low;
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
    moveToEdges(circuit);
    findVisible(circuit);
    for (std::size_t place = 0; place < model_.size(); ++place) {
        const Element& element = model_.element(place);
        if (model_[place].remembers && !model_[place].isReached && element.state->isLive)
            element.block().settle(element.out(), element.index, model_.rest());
        model_[place].move = moves_[place];
    }
}

/// Of the limits on one root, the farthest out, so that none of them is left at once. A block that says nothing
/// stands in for the controllers before it.
void Conditioning::moveToEdges(const Circuit& circuit) noexcept {
    model_.describe({true, false, 0});
    for (std::size_t place = 0; place < model_.size(); ++place) {
        model_[place].weight =
            (model_[place].isController || model_[place].isOpaque) && model_.element(place).state->isLive ? 1 : 0;
        model_[place].step = 0;
    }
    model_.findRoots();
    forEachLimit(circuit, [&](std::uint32_t place, double lowest, double highest) {
        const RestModel::Point& point = model_[place];
        const double change = (edgeBehind(place, lowest, highest) - model_.atRest(place)) / point.rootSlope;
        if (point.root != RestModel::none && std::fabs(change) > std::fabs(model_[point.root].step))
            model_[point.root].step = change;
    });
    solver_.clear();
    for (std::uint32_t place = 0; place < model_.size(); ++place)
        if (model_[place].step != 0)
            solver_.want(place, model_[place].step);
    solver_.solve(mostWork);
    for (std::size_t place = 0; place < model_.size(); ++place)
        model_[place].move += model_[place].step;
    model_.describe({true, false, 0});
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
}

} // namespace rtloop
