#include "StateSpaceModes.h"

#include <utility>

namespace rtloop {
namespace {

/// Products that an iteration may take, so that the largest system still starts in a second.
constexpr double mostOperations = 2e8;

std::size_t roundsFor(double workOfOne) {
    return static_cast<std::size_t>(std::clamp(mostOperations / workOfOne, 2.0, 200.0));
}

Dense stacked(const Dense& top, const Dense& bottom) {
    Dense result(top.rows + bottom.rows, top.columns, top.numbers);
    std::copy(bottom.numbers.begin(), bottom.numbers.end(), result[top.rows]);
    return result;
}

Dense rowsOf(const Dense& matrix, const std::vector<std::size_t>& chosen) {
    Dense result(chosen.size(), matrix.columns);
    for (std::size_t row = 0; row < chosen.size(); ++row)
        std::copy_n(matrix[chosen[row]], matrix.columns, result[row]);
    return result;
}

/// For each view, the change of state that moves it by 1 and the others by 0, and is likeliest under `spread`.
Dense likeliestChanges(const Dense& views, const Dense& spread) {
    const Dense across = views * spread;
    Dense square = across * views.transposed();
    for (std::size_t row = 0; row < square.rows; ++row)
        square[row][row] *= 1 + 1e-12;
    return solved(square, across);
}

} // namespace

StateSpaceModes::StateSpaceModes(const Dense& a, const Dense& b, const Dense& c, const Dense& d, double radius,
                                 const std::vector<std::size_t>& guided, double slowCycles)
    : isStable(!integrates(radius)), cycles(isStable ? 1 / (1 - radius) : INFINITY) {
    const Dense identity = Dense::identity(a.rows);
    const Dense all = stacked(c, identity);
    const Dense direct = stacked(d, Dense(a.rows, b.columns));
    // A state x moves by (a - 1) x in a cycle. The inverse of that square is large for the states that last.
    const Dense decay = identity.plus(a, -1);
    Dense square = decay.transposed() * decay;
    square = square.plus(identity, 1e-14 * square.largest() + 1e-30);
    rest = isStable ? solved(decay, b) : solved(square, decay.transposed() * b);
    findGains(a, b, all, direct);
    if (guided.empty())
        return;
    views = rowsOf(all, guided);
    feedthrough = rowsOf(direct, guided);
    findPlacements(a, solved(square, identity), slowCycles);
    findCorrections(a, b);
}

/// From the response to a step.
void StateSpaceModes::findGains(const Dense& a, const Dense& b, const Dense& all, const Dense& direct) {
    Dense state(a.rows, b.columns);
    Dense response = direct;
    Dense peak(direct.rows, direct.columns);
    Dense before;
    for (std::size_t round = roundsFor(2.0 * all.rows * a.rows * b.columns); round-- > 0 && state.largest() < 1e100;) {
        for (std::size_t index = 0; index < peak.numbers.size(); ++index)
            peak.numbers[index] = std::max(peak.numbers[index], std::fabs(response.numbers[index]));
        state = (a * state).plus(b);
        before = std::exchange(response, (all * state).plus(direct));
    }
    signs = gains = isStable ? (all * rest).plus(direct) : response.plus(before, -1);
    for (std::size_t index = 0; index < peak.numbers.size(); ++index)
        if (peak.numbers[index] > 0 && std::fabs(gains.numbers[index]) <= 1e-9 * peak.numbers[index])
            signs.numbers[index] = isStable ? NAN : response.numbers[index];
}

void StateSpaceModes::findPlacements(const Dense& a, const Dense& spread, double slowCycles) {
    placements = likeliestChanges(views, spread);
    const Dense now = placements * views.transposed();
    const Dense next = placements * (views * a).transposed();
    for (std::size_t row = 0; row < views.rows; ++row) {
        lasts.push_back(now[row][row] > 0 && std::fabs(next[row][row] / now[row][row] - 1) < 1 / slowCycles);
        areIndependent &= std::fabs(now[row][row] - 1) < 1e-10;
    }
}

/// Riccati's recursion, for noise at the input and next to none at the views.
void StateSpaceModes::findCorrections(const Dense& a, const Dense& b) {
    Dense noise = b * b.transposed();
    noise = noise.plus(Dense::identity(a.rows), 1e-15 * noise.largest() + 1e-200);
    const Dense turned = a.transposed();
    Dense spread = noise;
    for (std::size_t round = roundsFor(3.0 * a.rows * a.rows * (a.rows + views.rows)); round-- > 0;) {
        Dense known = spread;
        for (std::size_t row = 0; row < views.rows; ++row) {
            const Dense across = rowsOf(views, {row}) * known;
            const double square = (across * rowsOf(views, {row}).transposed())[0][0];
            // Not quite all of it, or a zero on the unit circle would ring for ever.
            if (std::isnormal(square))
                known = known.plus(across.transposed() * across, -0.9 / square);
        }
        const Dense next = (a * known * turned).plus(noise);
        if (!(next.largest() < 1e100))
            break;
        spread = next;
    }
    corrections = likeliestChanges(views, spread);
}

} // namespace rtloop
