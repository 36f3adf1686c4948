// The guardian's own life: it makes the devices, watches the IOC, and decides when they are rescued.
#include <deque>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <thread>
#include <unistd.h>

#include <mcorePlacement.h>

#include <rtloop/options/Numbers.h>

#include "GuardianLaunch.h"
#include "HostClaims.h"
#include "Libraries.h"
#include "Ward.h"

namespace rtloop {
namespace {

/// A device that opens for this long beside a stopped IOC is waiting for that to let go.
constexpr Nanos longestSharedOpen = 5 * second;
/// A driver's call that takes this long is given up, so that the next IOC is not kept waiting for ever.
constexpr Nanos longestCall = 30 * second;

class GuardianProcess {
public:
    GuardianProcess(char* memory, GuardianBrief brief)
        : memory_(memory), ledger_(*reinterpret_cast<GuardianLedger*>(memory)), brief_(std::move(brief)),
          devices_(brief_.loopName, brief_.loopOptions, brief_.devices), ioc_(ledger_), log_(brief_.loopName),
          setting_{devices_, ioc_, log_, [this] { return isHandedBack(); }} {
        Options options(brief_.loopOptions);
        timeout_ = LoopOptions::read(options).timeout;
    }

    void run() {
        const std::string uncovered = takeWards();
        if (charges_.empty())
            return WatchedIoc::tell(GuardianMessage::useless, uncovered);
        placeForWork(0);
        std::thread([this] { watchForTheEnd(); }).detach();
        placeForWatching();
        WatchedIoc::tell(GuardianMessage::ready, uncovered);

        watch();
        placeForWork(0);
        rescueAfterTheEnd();
        close(GuardianDescriptor::claims);
        log_.flush();
    }

private:
    struct Charge {
        Ward& ward;
        const std::atomic<bool>& hasFailedInIoc;
    };

    /// Returns those that cannot be had, with the reasons.
    std::string takeWards() {
        std::vector<std::string> uncovered;
        for (std::size_t index = 0; index < brief_.wards.size(); ++index) {
            const GuardianBrief::Ward& ward = brief_.wards[index];
            try {
                if (!devices_.find(ward.name))
                    throw Error(devices_.whyLeftOut(ward.name));
                charges_.push_back({wards_.emplace_back(ward, memory_, setting_), ledger_.hasFailed[index]});
            } catch (const std::exception& error) {
                uncovered.push_back(ward.name + ", which does not work outside the IOC: " + error.what());
            }
        }
        return joined(uncovered, "; ");
    }

    /// On any CPU, since a dying IOC keeps one busy while its memory is freed. New threads inherit this.
    void placeForWork(pid_t thread) const {
        mcore::setAffinity(thread, mcore::usableCpus());
        if (brief_.priority > 0)
            mcore::setScheduling(thread, SCHED_FIFO, brief_.priority);
    }

    void watchForTheEnd() {
        ioc_.watchForTheEnd([this] { placeForWork(mainThread_); });
        // Ahead of the host's ordinary load, and behind every rescue and every other loop.
        if (brief_.priority > 0)
            mcore::setScheduling(0, SCHED_FIFO, 1);
        ioc_.helpToFreeMemory();
    }

    /// Looking at the IOC must never delay a loop.
    void placeForWatching() const {
        mcore::setScheduling(0, SCHED_OTHER, 0);
        const mcore::CpuSet others = brief_.loopCpu < 0 ? cpus_ : cpus_.without(mcore::CpuSet::of(brief_.loopCpu));
        mcore::setAffinity(0, others.empty() ? cpus_ : others);
    }

    /// Returns when the IOC has ended.
    void watch() {
        const Nanos period = std::clamp(timeout_ / 4, 5 * millisecond, 100 * millisecond);
        unsigned passes = ledger_.passes;
        Nanos passedAt = MonotonicClock::now();
        bool hasActed = false;
        while (!ioc_.awaitEnd(period)) {
            if (ledger_.isAtWork)
                noteWhetherAtWork();
            const Nanos now = MonotonicClock::now();
            if (const unsigned seen = ledger_.passes; std::exchange(passes, seen) != seen) {
                passedAt = now;
                hasActed = false;
                continue;
            }
            const WatchedIoc::Motion motion = ioc_.motion();
            hasActed &= !ledger_.hasResumed;
            // Before the first pass, the script may have been running all this time.
            if (motion == WatchedIoc::Motion::Moving && passes == 0)
                passedAt = now;
            if (hasActed || motion == WatchedIoc::Motion::Moving)
                continue;
            if (motion == WatchedIoc::Motion::DumpingCore)
                takeOver(passes, "has crashed, and is dumping core");
            else if (now - passedAt > timeout_)
                takeOver(passes,
                         "has been stopped for longer than the timeout of " + formatNumber(toSeconds(timeout_), "s"));
            else
                continue;
            hasActed = true;
        }
    }

    /// A driver that was given up may still return, and be closed, much later.
    void noteWhetherAtWork() {
        ledger_.isAtWork = std::any_of(wards_.begin(), wards_.end(), [](const Ward& ward) { return !ward.isClosed(); });
    }

    bool isHandedBack() const { return !ioc_.hasEnded() && (ledger_.hasResumed || ledger_.passes != passesAtStop_); }

    void takeOver(unsigned passes, const std::string& what) {
        placeForWork(0);
        passesAtStop_ = passes;
        ledger_.hasResumed = false;
        ledger_.isAtWork = true;
        // A loop that has not started has no cycle to abandon, and so needs no fault.
        if (passes != 0)
            reinterpret_cast<Gate*>(memory_ + brief_.gateOffset)->tripFromOutside();
        WatchedIoc::tell(GuardianMessage::takingOver);
        const std::vector<const Charge*> driven = drivenCharges();
        announce(what, driven);
        rescue(driven);
        noteWhetherAtWork();
        placeForWatching();
    }

    void rescueAfterTheEnd() {
        const std::vector<const Charge*> driven = drivenCharges();
        if (!driven.empty() || (!ledger_.hasShutDown && !hasKilled_))
            announce("has ended", driven);
        rescue(driven);
    }

    std::vector<const Charge*> drivenCharges() const {
        std::vector<const Charge*> driven;
        for (const Charge& charge : charges_) {
            const Ward& ward = charge.ward;
            const bool isStillSafe = ward.wasMadeSafe() && ledger_.passes == passesAtRescue_;
            const bool mayBeDriven = ward.isAwayFromSafe() || (!ledger_.isQuiet && ward.isWired() && !isStillSafe);
            if (mayBeDriven && ward.isClosed())
                driven.push_back(&charge);
        }
        return driven;
    }

    void announce(const std::string& what, const std::vector<const Charge*>& driven) {
        std::vector<std::string> names;
        names.reserve(driven.size());
        for (const Charge* charge : driven)
            names.push_back(charge->ward.name());
        log_.say("the IOC, process " + std::to_string(ioc_.id()) + ", " + what + ". " +
                 (names.empty() ? "No output is left to take safe" : "Taking " + joined(names) + " safe"));
    }

    void rescue(const std::vector<const Charge*>& driven) {
        passesAtRescue_ = ledger_.passes;
        for (const Charge* charge : driven)
            charge->ward.beginRescue();
        const auto isBusy = [](const Charge* charge) {
            return !charge->ward.isFinished() && MonotonicClock::now() - charge->ward.answeredAt() < longestCall;
        };
        while (std::any_of(driven.begin(), driven.end(), isBusy)) {
            for (const Charge* charge : driven)
                killIfItHolds(*charge);
            MonotonicClock::sleepUntil(MonotonicClock::now() + millisecond);
        }
        for (const Charge* charge : driven) {
            if (!charge->ward.isFinished())
                log_.say(charge->ward.name() + " could not be made safe: its driver does not respond");
            charge->ward.letGo();
        }
        const auto isClosing = [](const Charge* charge) {
            return charge->ward.isFinished() && !charge->ward.isClosed();
        };
        const Nanos deadline = MonotonicClock::now() + longestCall;
        while (std::any_of(driven.begin(), driven.end(), isClosing) && MonotonicClock::now() < deadline)
            MonotonicClock::sleepUntil(MonotonicClock::now() + millisecond);
    }

    /// No driver need say that it is exclusive: a device that works in the IOC, and not beside it, has shown so.
    void killIfItHolds(const Charge& charge) {
        const Ward& ward = charge.ward;
        const bool isKeptOut = !ward.isFinished() && ward.isUntouched() &&
                               (ward.hasRefused() || MonotonicClock::now() - ward.progressAt() > longestSharedOpen);
        if (!isKeptOut || charge.hasFailedInIoc || hasKilled_ || ioc_.hasEnded() || isHandedBack() ||
            ioc_.motion() == WatchedIoc::Motion::Moving)
            return;
        log_.say("killing the IOC, since " + ward.name() + " cannot be opened while the IOC has it");
        ioc_.kill();
        hasKilled_ = true;
    }

    char* const memory_;
    GuardianLedger& ledger_;
    const GuardianBrief brief_;
    const LoneDevices devices_;
    WatchedIoc ioc_;
    GuardianLog log_;
    const Ward::Setting setting_;
    std::deque<Ward> wards_;
    std::vector<Charge> charges_;

    const pid_t mainThread_ = mcore::currentThread();
    const mcore::CpuSet cpus_ = mcore::startingCpus();
    Nanos timeout_ = 0;
    std::atomic<unsigned> passesAtStop_{0};
    unsigned passesAtRescue_ = 0;
    bool hasKilled_ = false;
};

void guard() {
    struct stat file{};
    const std::size_t bytes = fstat(GuardianDescriptor::memory, &file) == 0 ? file.st_size : 0;
    void* const mapped = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, GuardianDescriptor::memory, 0);
    const auto* const ledger = static_cast<const GuardianLedger*>(mapped);
    if (mapped == MAP_FAILED || ledger->layout != GuardianLedger::ownLayout)
        throw Error("rtloop's libraries have been replaced since the IOC started");
    char* const memory = static_cast<char*>(mapped);
    GuardianBrief brief = GuardianBrief::decode({memory + ledger->briefOffset, bytes - ledger->briefOffset});
    hostClaims::leaveToTheIoc();
    loadTypes(brief.devices, brief.libraries);
    // Never destroyed, since a thread may be left in a driver.
    static auto* const process = new GuardianProcess(memory, std::move(brief));
    process->run();
}

} // namespace

void runGuardian() {
    // Out of the reach of signals to the IOC's process group, of its terminal's hang-up, and of killall.
    setsid();
    prctl(PR_SET_NAME, "rtloop-guardian");
    // A program that a driver starts must not keep the next IOC waiting.
    for (int descriptor = GuardianDescriptor::memory; descriptor <= GuardianDescriptor::iocInProc; ++descriptor)
        fcntl(descriptor, F_SETFD, FD_CLOEXEC);
    try {
        guard();
    } catch (const std::exception& error) {
        WatchedIoc::tell(GuardianMessage::useless, error.what());
        _exit(1);
    }
    _exit(0);
}

} // namespace rtloop
