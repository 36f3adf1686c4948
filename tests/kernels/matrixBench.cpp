// Times the whole step of a float `matrix` block beside OpenBLAS's sgemv, each once a tick at 10 kHz.
// Usage: matrixBench LIBOPENBLAS SIDE SECONDS sleep|spin. It prints the figures of each contender as JSON.
#include <algorithm>
#include <cstdio>
#include <dlfcn.h>

#include "Noise.h"
#include "Rig.h"

namespace rtloop::test {
namespace {

constexpr Nanos period = 100 * microsecond;
/// Contenders take turns this often, so that the machine's moods fall on all alike.
constexpr int ticksInATurn = 250;

Nanos timeOn(clockid_t clock = CLOCK_MONOTONIC) {
    timespec time{};
    clock_gettime(clock, &time);
    return time.tv_sec * second + time.tv_nsec;
}

struct Contender {
    const char* name;
    std::function<void()> multiply;
    std::function<double(std::size_t)> result;
    std::vector<Nanos> times = {};
    Nanos cpuTime = 0;
    Nanos wallTime = 0;

    void takeTurn(bool sleeps) {
        const Nanos began = timeOn(), used = timeOn(CLOCK_PROCESS_CPUTIME_ID);
        for (int tick = 0; tick < ticksInATurn; ++tick) {
            const Nanos due = (timeOn() / period + 1) * period;
            if (const timespec time = toTimespec(due); sleeps)
                clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &time, nullptr);
            Nanos start = timeOn();
            while (start < due)
                start = timeOn();
            multiply();
            times.push_back(timeOn() - start);
        }
        cpuTime += timeOn(CLOCK_PROCESS_CPUTIME_ID) - used;
        wallTime += timeOn() - began;
    }

    void print() {
        std::sort(times.begin(), times.end());
        std::printf(R"("%s": {"p50": %g, "p99": %g, "CPU %%": %g})", name, toMicroseconds(times[times.size() / 2]),
                    toMicroseconds(times[times.size() * 99 / 100]), 100.0 * cpuTime / wallTime);
    }
};

/// OpenBLAS gets aligned floats in the layout that it asks for, and converts nothing.
class Blas {
public:
    enum Layout { byRows = 101, byColumns = 102 };

    Blas(void* library, Layout layout, const std::vector<double>& matrix, const std::vector<double>& in)
        : sgemv_(reinterpret_cast<Sgemv*>(dlsym(library, "cblas_sgemv"))), layout_(layout), side_(in.size()),
          matrix_(static_cast<float*>(std::aligned_alloc(64, (side_ + 2) * side_ * sizeof(float)))),
          in_(matrix_ + side_ * side_), out_(in_ + side_) {
        if (!sgemv_)
            throw Error("the library has no cblas_sgemv");
        std::copy(in.begin(), in.end(), in_);
        for (std::size_t row = 0; row < side_; ++row)
            for (std::size_t column = 0; column < side_; ++column)
                matrix_[layout == byRows ? row * side_ + column : column * side_ + row] = matrix[row * side_ + column];
    }
    ~Blas() { std::free(matrix_); }
    Blas(const Blas&) = delete;
    Blas& operator=(const Blas&) = delete;

    Contender contender(const char* name) {
        constexpr int notTransposed = 111;
        return {name, [this] { sgemv_(layout_, notTransposed, side_, side_, 1, matrix_, side_, in_, 1, 0, out_, 1); },
                [this](std::size_t row) { return out_[row]; }};
    }

private:
    using Sgemv = void(int, int, int, int, float, const float*, int, const float*, int, float, float*, int);

    Sgemv* sgemv_;
    Layout layout_;
    std::size_t side_;
    float *matrix_, *in_, *out_;
};

std::vector<double> randomNumbers(std::size_t count) {
    Noise noise(count);
    std::vector<double> numbers(count);
    std::generate(numbers.begin(), numbers.end(), [&] { return noise.gaussian(); });
    return numbers;
}

void requireRightResults(const Contender& contender, const std::vector<double>& matrix, const std::vector<double>& in) {
    for (std::size_t row = 0; row < in.size(); ++row) {
        double sum = 0;
        for (std::size_t column = 0; column < in.size(); ++column)
            sum += matrix[row * in.size() + column] * in[column];
        if (!(std::fabs(contender.result(row) - sum) < 1e-3))
            throw Error(std::string(contender.name) + " has a wrong result in row " + std::to_string(row));
    }
}

void run(const char* libraryPath, std::size_t side, double seconds, bool sleeps) {
    if (side == 0 || side % 16 != 0)
        throw Error("SIDE must be a multiple of 16");
    setenv("OPENBLAS_NUM_THREADS", "1", 1);
    void* const library = dlopen(libraryPath, RTLD_NOW);
    if (!library)
        throw Error(dlerror());
    const std::vector<double> matrix = randomNumbers(side * side), in = randomNumbers(side);

    Rig rig;
    rig.io("daq", "inputs=" + std::to_string(side));
    rig.block("m", "matrix", "in=daq.ai precision=float rows=" + std::to_string(side)).start();
    rig.device().inputs = in;
    rig.write("m.matrix", Value::of(matrix));
    rig.cycle();
    Block& block = *rig.loop.nodes()[1]->block();
    Cycle cycle;
    const auto step = [&] {
        ++cycle.tick;
        block.step(cycle);
    };

    Blas rows(library, Blas::byRows, matrix, in), columns(library, Blas::byColumns, matrix, in);
    Contender contenders[] = {{"matrix block", step, [&](std::size_t row) { return rig.signal("m.out", row); }},
                              rows.contender("sgemv, by rows"),
                              columns.contender("sgemv, by columns")};
    const auto turns = std::max<Nanos>(toNanos(seconds) / period / ticksInATurn, 1);
    for (Contender& contender : contenders)
        contender.times.reserve(turns * ticksInATurn);
    for (Nanos turn = 0; turn < turns; ++turn)
        for (Contender& contender : contenders)
            contender.takeTurn(sleeps);

    for (Contender& contender : contenders) {
        requireRightResults(contender, matrix, in);
        std::printf(&contender == contenders ? "{" : ", ");
        contender.print();
    }
    std::puts("}");
}

} // namespace
} // namespace rtloop::test

int main(int argc, char** argv) {
    try {
        if (argc != 5)
            throw rtloop::Error("usage: matrixBench LIBOPENBLAS SIDE SECONDS sleep|spin");
        rtloop::test::run(argv[1], std::stoul(argv[2]), std::stod(argv[3]), std::string(argv[4]) == "sleep");
        return 0;
    } catch (const std::exception& error) {
        std::fprintf(stderr, "matrixBench: %s\n", error.what());
        return 1;
    }
}
