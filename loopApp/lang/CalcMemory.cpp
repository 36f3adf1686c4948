#include "CalcMemory.h"

#include <algorithm>
#include <cmath>

namespace rtloop {
namespace {

constexpr std::size_t most = CALCPERFORM_NARGS + 1;
using Vector = std::array<double, most>;
using Square = std::array<Vector, most>;

/// An expression as a map from its memory to the next cycle's.
class Map {
public:
    Map(const Expression& expression, const CalcState& state) noexcept : expression_(expression), state_(state) {
        for (std::size_t letter = 0; letter < most; ++letter)
            if (letter == CALCPERFORM_NARGS ? expression.readsVal : Expression::has(expression.remembered, letter))
                letters_[size++] = letter;
    }

    Vector memoryOf(CalcState state) const noexcept {
        Vector memory{};
        for (std::size_t index = 0; index < size; ++index)
            memory[index] = cell(state, index);
        return memory;
    }
    CalcState with(const Vector& memory) const noexcept {
        CalcState state = state_;
        for (std::size_t index = 0; index < size; ++index)
            cell(state, index) = memory[index];
        return state;
    }
    Vector operator()(const Vector& memory) const noexcept {
        CalcState state = with(memory);
        expression_.evaluate(state);
        return memoryOf(state);
    }

    /// The nudge is large, so that rounding cannot pass an integrator off as a slow filter.
    Square slopes(const Vector& memory, double side) const noexcept {
        const Vector here = (*this)(memory);
        double scale = 1e-6;
        for (std::size_t index = 0; index < size; ++index)
            scale = std::max({scale, std::fabs(memory[index]), std::fabs(here[index])});
        Square result{};
        for (std::size_t column = 0; column < size; ++column) {
            Vector nudged = memory;
            nudged[column] += side * 1e-5 * scale;
            const Vector there = (*this)(nudged);
            for (std::size_t row = 0; row < size; ++row)
                result[row][column] = (there[row] - here[row]) / (nudged[column] - memory[column]);
        }
        return result;
    }

    /// Whether a nudge has halved after 2^26 cycles, or sooner.
    bool contracts(Square slopes) const noexcept {
        for (int squaring = 0; squaring <= 26; ++squaring) {
            double sum = 0;
            Square squared{};
            for (std::size_t row = 0; row < size; ++row) {
                for (std::size_t inner = 0; inner < size; ++inner) {
                    sum += std::fabs(slopes[row][inner]);
                    for (std::size_t column = 0; column < size; ++column)
                        squared[row][column] += slopes[row][inner] * slopes[inner][column];
                }
            }
            if (size == 1 || !(sum >= 0.5 && sum < 1e12))
                return sum < (size == 1 ? 1 - 1e-8 : 0.5);
            slopes = squared;
        }
        return false;
    }
    bool contractsAt(const Vector& memory) const noexcept {
        return contracts(slopes(memory, 1)) && contracts(slopes(memory, -1));
    }

    /// One step of Newton's method towards a memory that stays as it is. Returns whether it was there already.
    bool approachRest(Vector& memory) const noexcept {
        Vector miss = (*this)(memory);
        bool isThere = true;
        Square left = slopes(memory, 1);
        for (std::size_t row = 0; row < size; ++row) {
            miss[row] -= memory[row];
            isThere &= std::fabs(miss[row]) <= 1e-14 * std::fabs(memory[row]);
            left[row][row] -= 1;
        }
        for (std::size_t column = 0; column < size && !isThere; ++column) {
            std::size_t pivot = column;
            for (std::size_t row = column; row < size; ++row)
                pivot = std::fabs(left[row][column]) > std::fabs(left[pivot][column]) ? row : pivot;
            std::swap(left[column], left[pivot]);
            std::swap(miss[column], miss[pivot]);
            for (std::size_t row = 0; row < size; ++row) {
                const double factor = row == column ? 0 : left[row][column] / left[column][column];
                for (std::size_t index = 0; index < size; ++index)
                    left[row][index] -= factor * left[column][index];
                miss[row] -= factor * miss[column];
            }
        }
        for (std::size_t row = 0; row < size && !isThere; ++row)
            memory[row] -= miss[row] / left[row][row];
        return isThere;
    }

    std::size_t size = 0;

private:
    double& cell(CalcState& state, std::size_t index) const noexcept {
        return letters_[index] == CALCPERFORM_NARGS ? state.result : state.variables[letters_[index]];
    }

    const Expression& expression_;
    const CalcState state_;
    std::array<std::size_t, most> letters_{};
};

} // namespace

bool forgets(const Expression& expression, const CalcState& state) noexcept {
    const Map map(expression, state);
    return map.contractsAt(map.memoryOf(state));
}

/// A slew limit has no slope to go by until it has arrived, so each input's value is tried as a start too.
bool findSteadyState(const Expression& expression, CalcState& state) noexcept {
    constexpr int rounds = 8;
    const Map map(expression, state);
    for (std::size_t start = 0; start <= Expression::letters; ++start) {
        Vector memory = map.memoryOf(state);
        if (start != 0 && !Expression::has(expression.inputs, start - 1))
            continue;
        if (start != 0)
            memory.fill(state.variables[start - 1]);
        bool isThere = false;
        for (int round = 0; round < rounds && !isThere && std::isfinite(memory[0]); ++round)
            isThere = map.approachRest(memory);
        if (isThere && map.contractsAt(memory)) {
            state = map.with(memory);
            return true;
        }
    }
    return false;
}

} // namespace rtloop
