// Every set of kernels against exact sums, and the vector set against the scalar one, bit for bit.
#include <cfloat>
#include <cstdlib>
#include <cstring>
#include <limits>
#include <stdexcept>
#include <sys/mman.h>
#include <vector>

#include "Checks.h"
#include "FloatMatrix.h"
#include "FlushSubnormals.h"
#include "Noise.h"

namespace rtloop::test {
namespace {

using Numbers = std::vector<double>;

std::vector<const Kernels*> allKernels() {
    std::vector<const Kernels*> all{&scalarKernels};
    if (vectorKernels())
        all.push_back(vectorKernels());
    return all;
}

bool sameBits(const Numbers& a, const Numbers& b) {
    return a.size() == b.size() && std::memcmp(a.data(), b.data(), a.size() * sizeof(double)) == 0;
}

/// Memory that ends in a page which cannot be touched.
class Fenced {
public:
    Fenced() : start_(mmap(nullptr, 2 * bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)) {
        if (mprotect(start_, bytes, PROT_READ | PROT_WRITE) != 0)
            throw std::runtime_error("no memory");
    }
    ~Fenced() { munmap(start_, 2 * bytes); }

    /// `count` NaNs, with `gap` more before the fence. The gap sets their alignment.
    template <typename Real>
    Real* last(std::size_t count, std::size_t gap) {
        Real* const first = reinterpret_cast<Real*>(static_cast<char*>(start_) + bytes) - count - gap;
        std::fill_n(first - 1, 1 + count + gap, NAN);
        return first;
    }

private:
    static constexpr std::size_t bytes = 1 << 17;
    void* start_;
};

/// A matrix and a vector with NaN all around them, and between the rows.
template <typename Real>
struct Product {
    template <typename Draw>
    Product(std::size_t rows, std::size_t columns, std::size_t gap, Draw draw) {
        static Fenced forMatrix, forVector;
        const std::size_t stride = columns + gap % 3;
        numbers = forMatrix.last<Real>((rows - 1) * stride + columns, gap);
        in = forVector.last<Real>(columns, gap / 2);
        matrix = {numbers, rows, columns, stride};
        for (std::size_t column = 0; column < columns; ++column) {
            in[column] = draw();
            for (std::size_t row = 0; row < rows; ++row)
                at(row, column) = draw();
        }
    }

    Real& at(std::size_t row, std::size_t column) { return numbers[row * matrix.stride + column]; }

    Numbers by(const Kernels& kernels, Sweep sweep = Sweep::Down) const {
        static Fenced forResult;
        double* const out = forResult.last<double>(matrix.rows, 0);
        std::fill_n(out, matrix.rows, -7777);
        if constexpr (std::is_same_v<Real, float>) {
            const FlushSubnormals flush;
            kernels.multiplyFloats(matrix, in, out, sweep);
        } else {
            kernels.multiply(matrix, in, out, sweep);
        }
        return {out, out + matrix.rows};
    }

    Real *numbers, *in;
    MatrixView<Real> matrix{};
};

/// Every length of tail after up to four whole rounds, with every number of rows left over, at every alignment.
template <typename Action>
void forEveryShape(Action action) {
    for (std::size_t columns = 1; columns <= 80; ++columns)
        for (std::size_t rows = 1; rows <= 9; ++rows)
            action(rows, columns, (rows - 1 + columns / 16) % 9 * (columns % 2 + 1));
    for (const std::size_t columns : {255, 256, 257, 511, 512})
        action(13, columns, 0);
    action(512, 3, 0);
    action(1, 10007, 0);
}

template <typename Real>
constexpr const char* precision = std::is_same_v<Real, float> ? "float" : "double";

template <typename Real>
void wholeNumbersGiveExactSums() {
    Noise noise;
    for (const Kernels* kernels : allKernels()) {
        int wrong = 0;
        forEveryShape([&](std::size_t rows, std::size_t columns, std::size_t gap) {
            Product<Real> product(rows, columns, gap, [&] { return std::ceil(30 * noise.uniform()) - 15; });
            Numbers expected;
            for (std::size_t row = 0; row < rows; ++row) {
                int sum = 0;
                for (std::size_t column = 0; column < columns; ++column)
                    sum += static_cast<int>(product.at(row, column)) * static_cast<int>(product.in[column]);
                expected.push_back(sum);
            }
            wrong += product.by(*kernels, Sweep::Down) != expected || product.by(*kernels, Sweep::Up) != expected;
        });
        testOk(wrong == 0, "%s, %s: %d shapes have a wrong sum", kernels->name, precision<Real>, wrong);
    }
}

template <typename Real, typename Draw>
void compareWithScalar(const char* what, Draw draw) {
    int different = 0;
    forEveryShape([&](std::size_t rows, std::size_t columns, std::size_t gap) {
        const Product<Real> product(rows, columns, gap, draw);
        different += !sameBits(product.by(*vectorKernels(), sweepOf(rows + columns)), product.by(scalarKernels));
    });
    testOk(different == 0, "%s, %s, %s: %d shapes differ from scalar", vectorKernels()->name, precision<Real>, what,
           different);
}

template <typename Real>
void vectorSumsHaveTheScalarBits() {
    if (!vectorKernels())
        return testSkip(4, "this processor has no vector kernels");
    using Limits = std::numeric_limits<Real>;
    Noise noise;
    const auto any = [&] { return 2 * noise.uniform() - 1; };
    const double tiny = std::sqrt(Limits::min()), huge = std::sqrt(Limits::max());
    const Real odd[] = {NAN, -NAN, INFINITY, -INFINITY, 0, -0.0, Limits::denorm_min(), -Limits::min() / 2};
    compareWithScalar<Real>("ordinary numbers", any);
    compareWithScalar<Real>("subnormal products", [&] { return 3 * tiny * any(); });
    compareWithScalar<Real>("sums that overflow", [&] { return huge * any(); });
    compareWithScalar<Real>("NaN, infinities, zeros and subnormals", [&] {
        const auto which = static_cast<std::size_t>(200 * noise.uniform());
        return which < std::size(odd) ? odd[which] : any();
    });
}

template <typename Real>
void oneBadNumberReachesItsRowsAndNoOthers() {
    const auto one = [] { return 1; };
    for (const Kernels* kernels : allKernels()) {
        int wrong = 0;
        for (const std::size_t columns : {1, 3, 4, 8, 15, 16, 31, 47}) {
            const auto good = static_cast<double>(columns);
            for (std::size_t column = 0; column < columns; ++column) {
                Product<Real> product(5, columns, 1, one);
                product.at(1, column) = -NAN;
                product.at(2, column) = -INFINITY;
                product.at(4, column) = 0;
                wrong += !sameBits(product.by(*kernels), {good, NAN, -INFINITY, good, good - 1});
                product.in[column] = INFINITY;
                wrong += !sameBits(product.by(*kernels), {INFINITY, NAN, -INFINITY, INFINITY, NAN});
                product.in[column] = NAN;
                wrong += !sameBits(product.by(*kernels), Numbers(5, NAN));
            }
        }
        testOk(wrong == 0, "%s, %s: %d results misplace a NaN or an infinity", kernels->name, precision<Real>, wrong);
    }
}

Numbers inFloat(const Kernels& kernels, const Numbers& matrix, const Numbers& in, Sweep sweep = Sweep::Down) {
    Numbers out(matrix.size() / in.size());
    FloatMatrix(matrix, in.size()).multiply(kernels, in.data(), out.data(), sweep);
    return out;
}

/// With no panel, with panels alone, and with both panels and further rows.
template <typename Action>
void forEveryFloatMatrix(Action action) {
    for (const std::size_t rows : {63, 64, 65, 133, 192})
        for (const std::size_t columns : {1, 2, 7, 8, 29})
            action(rows, columns);
    action(64, 512);
}

void floatMatricesGiveExactSums() {
    Noise noise;
    const auto wholeNumbers = [&](std::size_t count) {
        Numbers numbers(count);
        for (double& number : numbers)
            number = std::ceil(30 * noise.uniform()) - 15;
        return numbers;
    };
    for (const Kernels* kernels : allKernels()) {
        int wrong = 0;
        forEveryFloatMatrix([&](std::size_t rows, std::size_t columns) {
            const Numbers matrix = wholeNumbers(rows * columns);
            Numbers in = wholeNumbers(columns);
            for (const double last : Numbers{3, INFINITY, -NAN}) {
                in.back() = last;
                Numbers expected(rows);
                for (std::size_t index = 0; index < matrix.size(); ++index)
                    expected[index / columns] += matrix[index] * in[index % columns];
                for (double& sum : expected)
                    sum = std::isnan(sum) ? NAN : sum;
                for (const Sweep sweep : {Sweep::Down, Sweep::Up})
                    wrong += !sameBits(inFloat(*kernels, matrix, in, sweep), expected);
            }
        });
        testOk(wrong == 0, "%s: %d float matrices have a wrong sum, infinity or NaN", kernels->name, wrong);
    }
}

void vectorPanelsHaveTheScalarBits() {
    if (!vectorKernels())
        return testSkip(1, "this processor has no vector kernels");
    Noise noise;
    int different = 0;
    // Ordinary numbers, subnormal products, and sums that overflow
    for (const double scale : {1.0, 3e-19, 2e19}) {
        forEveryFloatMatrix([&](std::size_t rows, std::size_t columns) {
            Numbers matrix(rows * columns), in(columns);
            for (Numbers* numbers : {&matrix, &in})
                for (double& number : *numbers)
                    number = scale * (2 * noise.uniform() - 1);
            different += !sameBits(inFloat(*vectorKernels(), matrix, in), inFloat(scalarKernels, matrix, in));
        });
    }
    testOk(different == 0, "%s: %d float matrices differ from scalar", vectorKernels()->name, different);
}

void paddingMakesNoNan() {
    for (const Kernels* kernels : allKernels()) {
        int wrong = 0;
        for (const std::size_t columns : {1, 2, 3, 4, 5, 7, 8, 9, 15, 16, 17, 505, 511, 512}) {
            // This leaves NaN on the stack, where the next input's padding will be.
            inFloat(*kernels, Numbers(512, 1), Numbers(512, NAN));
            Numbers in(columns, 3);
            wrong += inFloat(*kernels, Numbers(5 * columns, 2), in) != Numbers(5, 6.0 * columns);
            in.back() = 1e39;
            wrong += inFloat(*kernels, Numbers(5 * columns, 2), in) != Numbers(5, INFINITY);
        }
        testOk(wrong == 0, "%s: %d padded matrices are wrong", kernels->name, wrong);
    }
}

void subnormalsCountAsZeroInFloatOnly() {
    for (const Kernels* kernels : allKernels()) {
        for (const std::size_t columns : {1, 16}) {
            const auto times = [&](double coefficient, double input) {
                return inFloat(*kernels, Numbers(columns, coefficient), Numbers(columns, input))[0] / columns;
            };
            testOk(times(0x1p-127, 0x1p100) == 0 && times(0x1p100, 0x1p-127) == 0 && times(0x1p-63, 0x1p-64) == 0 &&
                       times(0x1p-63, 0x1p-63) == FLT_MIN,
                   "%s: a subnormal coefficient, input or product is 0, and the smallest float is not", kernels->name);
        }
        const Product<double> product(1, 16, 0, [] { return 0x1p-530; });
        const double sum = product.by(*kernels)[0];
        testOk(sum > 0 && sum == 0x1p-1056, "%s: afterwards, the thread has subnormal doubles again", kernels->name);
    }
}

/// The outputs of 40 samples, and then the state. NaN has one form, as it has behind a filter block.
template <typename Draw>
Numbers filtered(const Kernels& kernels, const Section& section, std::size_t channels, bool inPlace, Draw draw) {
    static Fenced forPast, forIn, forOut;
    double* const past = forPast.last<double>(4 * channels, inPlace ? 1 : 0);
    double* const in = forIn.last<double>(channels, 0);
    double* const out = inPlace ? in : forOut.last<double>(channels, 0);
    std::fill_n(past, 4 * channels, 0);
    Numbers all;
    for (int sample = 0; sample < 40; ++sample) {
        for (std::size_t channel = 0; channel < channels; ++channel)
            in[channel] = draw(sample, channel);
        kernels.filterSection(section, past, in, out, channels);
        all.insert(all.end(), out, out + channels);
    }
    all.insert(all.end(), past, past + 4 * channels);
    for (double& number : all)
        number = std::isnan(number) ? NAN : number;
    return all;
}

void sectionsHaveTheirImpulseResponse() {
    constexpr std::size_t channels = 7;
    // (1 + 2/z + 3/z^2) / (1 - 1/z + 0.5/z^2), worked on paper
    const double response[] = {1, 3, 5.5, 4, 1.25, -0.75};
    const auto impulse = [](int sample, std::size_t channel) { return sample == 0 ? channel + 1.0 : 0; };
    for (const Kernels* kernels : allKernels()) {
        const Numbers out = filtered(*kernels, {1, 2, 3, -1, 0.5}, channels, false, impulse);
        int wrong = 0;
        for (std::size_t index = 0; index < std::size(response) * channels; ++index)
            wrong += out[index] != response[index / channels] * (index % channels + 1.0);
        testOk(wrong == 0, "%s: %d samples of the impulse response are wrong", kernels->name, wrong);
        const Numbers decay = filtered(*kernels, {1, 0, 0, 1e-90, 0}, channels, false, impulse);
        testOk(decay[2 * channels] != 0 && sameBits({&decay[3 * channels], &decay[4 * channels]}, Numbers(channels)),
               "%s: a state that dies away ends in 0", kernels->name);
    }
}

void vectorSectionsHaveTheScalarBits() {
    if (!vectorKernels())
        return testSkip(1, "this processor has no vector kernels");
    const double odd[] = {NAN, INFINITY, -INFINITY, DBL_MAX, DBL_TRUE_MIN, -0.0};
    int different = 0;
    for (const double scale : {1.0, smallestState, DBL_MIN}) {
        for (std::size_t channels = 1; channels <= 19; ++channels) {
            const auto run = [&](const Kernels& kernels, bool inPlace) {
                Noise noise(channels);
                return filtered(kernels, {0.3, -0.7, 0.11, -1.3, 0.6}, channels, inPlace, [&](int, std::size_t) {
                    const auto which = static_cast<std::size_t>(300 * noise.uniform());
                    return which < std::size(odd) ? odd[which] : scale * (8 * noise.uniform() - 4);
                });
            };
            const Numbers expected = run(scalarKernels, false);
            different += !sameBits(run(*vectorKernels(), false), expected);
            different += !sameBits(run(*vectorKernels(), true), expected);
        }
    }
    testOk(different == 0, "%s: %d filters differ from scalar", vectorKernels()->name, different);
}

void theFastestSetIsChosenUnlessAnotherIsNamed() {
    // tests/cross says what each emulated processor must get, so that no skip can hide a set that was never run.
    const char* const expected = std::getenv("RTLOOP_EXPECT_KERNELS");
    setenv("RTLOOP_KERNELS", "avx9", 1);
    testRefused("RTLOOP_KERNELS=avx9 names no kernels that this processor has. Accepted: ", chooseKernels);
    testOk1(chosenKernels() == nullptr);
    unsetenv("RTLOOP_KERNELS");
    const std::string name = chooseKernels().name;
    testOk(name == (expected ? expected : allKernels().back()->name), "%s is chosen", name.c_str());
    setenv("RTLOOP_KERNELS", "scalar", 1);
    testOk(&chooseKernels() == allKernels().back() && chosenKernels() == allKernels().back(), "and stays so");
}

} // namespace
} // namespace rtloop::test

MAIN(kernelsTest) {
    using namespace rtloop::test;
    return runAll({wholeNumbersGiveExactSums<double>, wholeNumbersGiveExactSums<float>,
                   vectorSumsHaveTheScalarBits<double>, vectorSumsHaveTheScalarBits<float>,
                   oneBadNumberReachesItsRowsAndNoOthers<double>, oneBadNumberReachesItsRowsAndNoOthers<float>,
                   floatMatricesGiveExactSums, vectorPanelsHaveTheScalarBits, paddingMakesNoNan,
                   subnormalsCountAsZeroInFloatOnly, sectionsHaveTheirImpulseResponse, vectorSectionsHaveTheScalarBits,
                   theFastestSetIsChosenUnlessAnotherIsNamed});
}
