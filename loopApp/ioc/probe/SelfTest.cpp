#include "SelfTest.h"

#include <utility>

#include <rtloop/options/Names.h>
#include <rtloop/options/Numbers.h>

#include "Loop.h"

namespace rtloop {
namespace {

using Print = std::function<void(const std::string&)>;

constexpr double rateTolerance = 0.1;
constexpr double mostCycles = 1e7;

struct Plan {
    explicit Plan(const std::string& text) {
        Options options(text);
        rate = options.read("rate", Spec::number(1000).unit("Hz").range(1, 1e6), "").number;
        levels = options.read("levels", Spec::array({1, -1, 0}).length(2, 16), "").array();
        tolerance = options.read("tolerance", Spec::number(0.05).positive(), "").number;
        dwell = options.read("dwell", Spec::number(0.2).unit("s").range(1e-3, 10), "").number;
        clocked = options.read("clocked", Spec::flag(true), "").flag();
        options.refuseUnknown();
        const auto [lowest, highest] = std::minmax_element(levels.begin(), levels.end());
        if (*highest - *lowest <= 2 * tolerance)
            throw Error("levels must lie more than twice the tolerance apart, or a stuck input would pass");
        if (const double cycles = 1.0 * cyclesPerLevel() * levels.size(); cycles > mostCycles)
            throw Error("rate, dwell and levels come to " + formatNumber(cycles) + " cycles. Accepted: up to " +
                        formatNumber(mostCycles) + ".");
    }

    std::string loopOptions() const {
        return "realtime=off timeout=60s rate=" + std::to_string(rate) + (clocked ? " trigger=board" : "");
    }
    int cyclesPerLevel() const { return std::max(static_cast<int>(std::lround(dwell * rate)), 10); }

    double rate, tolerance, dwell;
    std::vector<double> levels;
    bool clocked;
};

class SelfTest {
public:
    SelfTest(const std::string& type, const std::string& ioOptions, const Plan& plan, const Print& print)
        : plan_(plan), print_(print), loop_("selfTest", plan.loopOptions()),
          timer_(clock_, plan.rate, WaitMode::Sleep, 0) {
        loop_.add(NodeKind::Io, "board", type, ioOptions);
        loop_.add(NodeKind::Block, "level", "gain", "in=0");
        if (!hasChannels("ai") || !hasChannels("ao"))
            throw Error("the test drives ao0 and reads ai0, so the board needs both");
        loop_.set("board", "ao0=level.out");
        loop_.add(NodeKind::Block, "reading", "gain", "in=board.ai0");
        loop_.close();
        loop_.parameters().finishRestoring();
        const auto& driven = loop_.program().outputs().driven();
        const Actuator& output = **std::find_if(driven.begin(), driven.end(), [&](const Actuator* each) {
            return each->source == declaration(levelNode).outputs.front().output->data();
        });
        for (const double level : plan.levels)
            withContext("levels", [&] { Spec::number().range(output.min, output.max).check(Value::of(level)); });
    }

    /// Returns what is wrong with the board.
    std::vector<std::string> run() {
        try {
            loop_.startDevices();
            for (const double level : plan_.levels)
                checkLevel(level);
            if (plan_.clocked)
                checkRate();
        } catch (const std::exception& error) {
            findings_.emplace_back(error.what());
        }
        goSafe();
        return findings_;
    }

private:
    enum { boardNode, levelNode, readingNode };

    Declaration& declaration(std::size_t node) { return loop_.nodes()[node]->declaration; }

    bool hasChannels(const std::string& name) {
        const auto& signals = declaration(boardNode).outputs;
        return std::any_of(signals.begin(), signals.end(),
                           [&](const OutputSpec& each) { return each.name == name && each.output->size() > 0; });
    }

    /// Runs a cycle if there is a tick soon.
    bool step() {
        Runner& runner = loop_.runner();
        Tick tick;
        const bool ticked =
            runner.trigger() ? runner.trigger()->waitForTick(tick) == Io::Waited::Tick : timer_.wait(tick) != noTime;
        if (!ticked) {
            runner.idle(clock_.now());
            return false;
        }
        newest_ = {clock_.now(), newest_.ticks + 1 + tick.missed};
        missed_ += tick.missed;
        runner.execute(tick, newest_.time);
        runner.account(clock_.now(), 0);
        return true;
    }

    void cycle() {
        const Nanos patience = std::max(second, 3 * loop_.options().period());
        const Nanos deadline = clock_.now() + patience;
        bool isOverdue = false;
        while (!step() && !loop_.gate().faulted())
            // One more wait after the deadline, in case it was this thread that stood still.
            if (std::exchange(isOverdue, clock_.now() > deadline))
                throw Error("the clock gave no tick in " + formatNumber(toSeconds(patience), "s"));
        if (loop_.gate().faulted())
            throw Error(std::string(loop_.gate().cause()));
        progress_.push_back(newest_);
    }

    void checkLevel(double level) {
        loop_.parameters().write(levelNode, declaration(levelNode).inputs.front().parameter->index(), Value::of(level));
        loop_.supervisor().setEnabled(true);
        const int settling = plan_.cyclesPerLevel() / 2;
        const int measured = plan_.cyclesPerLevel() - settling;
        for (int done = 0; done < settling; ++done)
            cycle();
        double sum = 0;
        double worst = 0;
        for (int done = 0; done < measured; ++done) {
            cycle();
            const double reading = (*declaration(readingNode).outputs.front().output)[0];
            sum += reading;
            if (!(std::fabs(reading - level) <= worst))
                worst = std::fabs(reading - level);
        }
        const std::string result = "ao0 = " + formatNumber(level) + ": ai0 = " + formatNumber(sum / measured) +
                                   ", off by up to " + formatNumber(worst);
        print_("  " + result);
        if (!(worst <= plan_.tolerance && std::isfinite(sum)) && findings_.empty())
            findings_.push_back(result + ", and the tolerance is " + formatNumber(plan_.tolerance) +
                                ". Is ao0 wired to ai0, and is the input's reference right?");
    }

    /// The median over spans of half the run, since a late cycle at either end of one span skews it.
    void checkRate() {
        const std::size_t half = progress_.size() / 2;
        std::vector<double> rates(half);
        for (std::size_t from = 0; from < half; ++from)
            rates[from] = (progress_[from + half].ticks - progress_[from].ticks) /
                          toSeconds(progress_[from + half].time - progress_[from].time);
        std::sort(rates.begin(), rates.end());
        const std::string rate = formatNumber(rates[half / 2], "Hz");
        print_("  clock: " + rate + ", " + std::to_string(progress_.size()) + " cycles, " + std::to_string(missed_) +
               " missed at the shell's priority");
        if (std::fabs(rates[half / 2] / plan_.rate - 1) > rateTolerance)
            findings_.push_back("the clock runs at " + rate + ", and rate= is " + formatNumber(plan_.rate, "Hz"));
    }

    void goSafe() {
        Runner& runner = loop_.runner();
        loop_.supervisor().setEnabled(false);
        do {
            clock_.sleepUntil(clock_.now() + millisecond);
            runner.idle(clock_.now());
        } while (!runner.settled());
        if (!runner.devices().front().tookLastWrite())
            findings_.emplace_back("the outputs could not be made safe");
    }

    struct Progress {
        Nanos time = 0;
        std::uint64_t ticks = 0;
    };

    const Plan& plan_;
    const Print& print_;
    Loop loop_;
    MonotonicClock clock_;
    TimerWait<MonotonicClock> timer_;
    Progress newest_;
    std::vector<Progress> progress_;
    std::uint64_t missed_ = 0;
    std::vector<std::string> findings_;
};

} // namespace

void runSelfTest(const std::string& type, const std::string& ioOptions, const std::string& testOptions,
                 const Print& print) {
    const Plan plan(testOptions);
    SelfTest test(type, ioOptions, plan, print);
    print("Self-test of " + type + " " + ioOptions);
    if (const std::vector<std::string> findings = test.run(); !findings.empty())
        throw Error("FAIL: " + joined(findings, "; "));
    print(plan.clocked ? "PASS" : "PASS on demand. The board's clock was not tested.");
}

} // namespace rtloop
