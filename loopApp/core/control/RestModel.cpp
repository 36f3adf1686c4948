#include "RestModel.h"

namespace rtloop {
namespace {

using Term = Relation::Term;

bool isWide(const Term& term) noexcept {
    return term.count > 1 || term.slopes;
}

double dot(const double* a, const double* b, std::size_t count) noexcept {
    constexpr std::size_t lanes = 8;
    double partial[lanes] = {};
    std::size_t done = 0;
    for (; done + lanes <= count; done += lanes)
        for (std::size_t lane = 0; lane < lanes; ++lane)
            partial[lane] += a[done + lane] * b[done + lane];
    double sum = 0;
    for (; done < count; ++done)
        sum += a[done] * b[done];
    for (const double part : partial)
        sum += part;
    return sum;
}

/// Unlike std::clamp, it takes limits in any order, and NaN.
double limited(double value, double lowest, double highest) noexcept {
    return value > highest ? highest : value < lowest ? lowest : value;
}

} // namespace

RestModel::RestModel(const Circuits& circuits, const SignalStore& store, std::size_t signalCount, Relations& relations,
                     Footprint& footprint)
    : circuits_(circuits), store_(store), relations_(relations) {
    std::size_t mostPoints = 0;
    std::size_t mostTerms = 0;
    for (const Circuit& circuit : circuits.all) {
        std::size_t terms = 0;
        for (const Element& element : circuit.elements)
            terms += element.node->declaration.inputs.size() + Relations::spareTerms;
        mostPoints = std::max(mostPoints, circuit.elements.size());
        mostTerms = std::max(mostTerms, terms);
    }
    footprint.addBytes(mostTerms * sizeof(Term));
    points_.resize(mostPoints);
    terms_.resize(mostTerms);
    for (auto* array : {&deviations_, &changes_, &pulls_})
        array->resize(circuits.all.empty() ? 0 : signalCount);
}

void RestModel::begin(const Circuit& circuit) noexcept {
    for (std::size_t place = 0; circuit_ && place < size(); ++place)
        deviations_[element(place).offset] = changes_[element(place).offset] = 0;
    circuit_ = &circuit;
    std::fill_n(points_.begin(), size(), Point{});
}

void RestModel::describe(const Trial& trial) noexcept {
    nextTerm_ = terms_.data();
    work_ = size();
    quiet_ = inheriting_ = {};
    isOnTheMove_ = remembers_ = false;
    for (std::size_t place = 0; place < size(); ++place)
        describe(place, trial);
}

void RestModel::describe(std::size_t place, const Trial& trial) noexcept {
    const Element& own = element(place);
    const Relation relation = relations_.of(*own.node, *own.output, own.index, rest(), own.isTrusted);
    Point& point = points_[place];
    const double value = present(place);
    double deviation = takeTerms(place, relation, trial);

    point.control = relation.control;
    point.isController = relation.isController;
    point.remembers = relation.lag >= 0 && !relation.isController;
    point.isOpaque = !relation.isKnown && point.terms.size() != 0;
    const bool followsAConstant = circuit_->state->isStarting && point.rank == 0 && (point.inherited & constant) != 0;
    const bool eases =
        point.remembers && relation.isExact && (relation.slews || relation.lag > slowSeconds || followsAConstant);
    point.rank += eases || point.isController ? 1 : 0;
    point.isPinned = trial.pinsAll ? point.remembers : eases && point.rank <= trial.pinnedRank;
    point.isClamped = false;
    if (point.isPinned) {
        deviation = point.move;
        point.inherited &= ~(blind | curved | unsure);
    } else if (point.isOpaque && !point.isController) {
        deviation = point.move;
    } else if (point.isController) {
        const double wanted = value + deviation + point.move;
        const double allowed = trial.isRelaxed ? wanted : limited(wanted, point.control.lowest, point.control.highest);
        point.isClamped = allowed != wanted;
        deviation = point.isClamped ? allowed - value : deviation + point.move;
    }
    for (Term& term : point.terms) {
        if (point.isPinned || point.isClamped || point.isOpaque) {
            term.slope = 0;
            term.slopes = nullptr;
        }
    }
    deviation = std::isfinite(deviation) ? deviation : 0;
    deviations_[own.offset] = deviation;

    const bool moves = !areClose(value + deviation, value);
    isOnTheMove_ |= moves;
    remembers_ |= point.remembers;
    point.inherited |= (point.isOpaque ? blind : 0) | (std::isnan(relation.result) ? 0 : curved) |
                       ((point.isOpaque && isOnTheMove_) || (!relation.isExact && moves) ? unsure : 0) |
                       (relation.isConstant ? constant : 0) |
                       (point.isController || relation.slews ? guided | guidable : 0);
}

/// Keeps the terms that read the circuit, with a slope of 0 where a limit acts. Returns the deviation at rest.
double RestModel::takeTerms(std::size_t place, const Relation& relation, const Trial& trial) noexcept {
    Point& point = points_[place];
    point.terms = {nextTerm_, nextTerm_};
    point.inherited = 0;
    point.rank = point.depth = 0;
    const bool isAbsolute = relation.lag >= 0;
    double sum = isAbsolute ? -present(place) : 0;
    double beyond = 0;
    for (Term term : relation) {
        const Heritage heritage = heritageOf(term, place);
        if (term.standsBy || term.isIgnored || (!term.slopes && std::isnan(term.slope))) {
            term.slope = 0;
        } else if (isWide(term)) {
            for (std::size_t index = 0; isAbsolute && index < term.count; ++index)
                if (const double slope = slopeOf(term, index); slope != 0)
                    sum += slope * store_.values[term.offset + index];
            sum += sumOver(term, deviations_.data());
        } else if (term.slope != 0) {
            const double value = store_.values[term.offset];
            const double wanted = value + deviations_[term.offset];
            const auto [lowest, highest] =
                trial.countsSlews ? limitsWithSlew(term, value) : std::pair(term.lowest, term.highest);
            const double allowed = limited(wanted, lowest, highest);
            sum += term.slope * (isAbsolute ? allowed : allowed - limited(value, lowest, highest));
            beyond += trial.isRelaxed ? term.slope * (wanted - allowed) : 0;
            term.slope = trial.isRelaxed || allowed == wanted ? term.slope : 0;
        }
        if (!heritage.isAny)
            continue;
        *nextTerm_++ = term;
        work_ += term.slopes ? term.count : 1;
        point.inherited |= heritage.inherited & guidable;
        if (term.standsBy)
            continue;
        point.inherited |= heritage.inherited;
        point.rank = std::max(point.rank, heritage.rank);
        point.depth = std::max(point.depth, heritage.depth + 1);
    }
    point.terms.last = nextTerm_;
    if (!relation.isKnown)
        return 0;
    return beyond + (std::isnan(relation.result) ? sum : relation.result - present(place));
}

RestModel::Heritage RestModel::heritageOf(const Term& term, std::size_t place) noexcept {
    if (term.count > 1 && inheriting_.isOf(term))
        return heritage_;
    Heritage all;
    for (std::size_t offset = term.offset; offset < term.offset + term.count; ++offset) {
        if (const std::uint32_t source = placeOf(offset); source < place) {
            const Point& point = points_[source];
            all = {static_cast<std::uint8_t>(all.inherited | point.inherited), std::max(all.rank, point.rank),
                   std::max(all.depth, point.depth), true};
        }
    }
    if (term.count > 1) {
        inheriting_ = {term.offset, term.count};
        heritage_ = all;
    }
    return all;
}

double RestModel::sumOver(const Term& term, const double* values) noexcept {
    if (!term.slopes)
        return 0;
    const double* const first = values + term.offset;
    if (!quiet_.isOf(term)) {
        quiet_ = {term.offset, term.count};
        isQuiet_ = std::all_of(first, first + term.count, [](double value) { return value == 0; });
    }
    return isQuiet_ ? 0 : dot(term.slopes, first, term.count);
}

double RestModel::follow(const Point& point, const double* changes) noexcept {
    double sum = 0;
    for (const Term& term : point.terms)
        sum += isWide(term) ? sumOver(term, changes) : term.slope * changes[term.offset];
    return std::isfinite(sum) ? sum : 0;
}

void RestModel::findRoots() noexcept {
    for (std::uint32_t place = 0; place < size(); ++place) {
        Point& point = points_[place];
        std::uint32_t root = none;
        double rootSlope = 0;
        bool areSeveral = false;
        for (const Term& term : point.terms) {
            const std::size_t count = isWide(term) && !term.slopes ? 0 : term.count;
            for (std::size_t index = 0; index < count && !areSeveral; ++index) {
                const double slope = slopeOf(term, index);
                const std::uint32_t source = slope == 0 ? none : placeOf(term.offset + index);
                if (source >= place || points_[source].root == none)
                    continue;
                areSeveral = root != none && root != points_[source].root;
                root = points_[source].root;
                rootSlope += slope * points_[source].rootSlope;
            }
        }
        const bool isVariable = point.weight > 0;
        point.isLeaf = isVariable && root == none;
        point.root = isVariable || areSeveral ? place : std::isnormal(rootSlope) ? root : none;
        point.rootSlope = point.root == place ? 1 : rootSlope;
    }
}

void RestModel::clearPulls() noexcept {
    for (std::size_t place = 0; place < size(); ++place)
        pull(place) = 0;
}

void RestModel::passBack() noexcept {
    for (std::size_t place = size(); place-- > 0;) {
        const double own = pull(place);
        if (own == 0)
            continue;
        for (const Term& term : points_[place].terms) {
            double* const pulls = &pulls_[term.offset];
            if (!isWide(term))
                *pulls += term.slope * own;
            for (std::size_t index = 0; term.slopes && index < term.count; ++index)
                pulls[index] += term.slopes[index] * own;
        }
    }
}

void RestModel::clearReached() noexcept {
    for (std::size_t place = 0; place < size(); ++place)
        points_[place].isReached = false;
}

void RestModel::reachBack(Way way) noexcept {
    Span whollyReached;
    for (std::size_t place = size(); place-- > 0;) {
        const Point& point = points_[place];
        if (!point.isReached)
            continue;
        for (const Term& term : point.terms) {
            const bool isMute = !term.slopes && term.slope == 0 && !point.isOpaque;
            if (term.standsBy || (way == Way::Acting && isMute) || whollyReached.isOf(term))
                continue;
            bool isWhole = true;
            for (std::size_t index = 0; index < term.count; ++index) {
                const std::uint32_t source = placeOf(term.offset + index);
                const bool isUsed = !term.slopes || term.slopes[index] != 0;
                isWhole &= isUsed;
                if (isUsed && source < place)
                    points_[source].isReached = true;
            }
            if (isWhole && term.count > 1)
                whollyReached = {term.offset, term.count};
        }
    }
}

} // namespace rtloop
