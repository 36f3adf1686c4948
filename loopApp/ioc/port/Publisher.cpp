#include "Publisher.h"

#include <algorithm>
#include <utility>

#include "Command.h"

namespace rtloop {
namespace {

constexpr Nanos period = 100 * millisecond;
/// Time for the loop to take a write.
constexpr Nanos firstTry = millisecond;
constexpr Nanos never = INT64_MAX;

} // namespace

Publisher::Publisher(const std::string& name, int avoidedCpu, Update update)
    : name_(name), update_(std::move(update)), thread_(name, epicsThreadPriorityMedium, [this, avoidedCpu] {
          keepOffCpu(avoidedCpu);
          run();
      }) {}

Publisher::~Publisher() {
    stops_ = true;
    wake_.signal();
}

bool Publisher::tryUpdate(bool isExtra) {
    try {
        return update_(isExtra);
    } catch (const std::exception& error) {
        if (std::exchange(lastError_, error.what()) != error.what())
            printMessage(name_ + ": ERROR: " + error.what());
        return false;
    }
}

// This may be a real-time thread. So it rests after an update that overran, and extra ones get a fifth of the time.
void Publisher::run() {
    Nanos regular = MonotonicClock::now() + period;
    Nanos extra = never;
    Nanos rested = 0;
    Nanos hurriedAt = 0;
    while (!stops_) {
        const Nanos began = MonotonicClock::now();
        if (const Nanos due = std::min(regular, std::max(extra, rested)); began < due) {
            if (wake_.wait(due - began)) {
                hurriedAt = MonotonicClock::now();
                extra = std::min(extra, hurriedAt + firstTry);
            }
            continue;
        }
        const bool isExtra = began < regular;
        const bool clientWaits = tryUpdate(isExtra);
        const Nanos ended = MonotonicClock::now();
        if (!isExtra)
            regular = std::max(began + period, ended + period / 2);
        rested = ended + 4 * (ended - began);
        // The longer that the loop has taken, the less often it is asked.
        extra = clientWaits ? ended + std::max(firstTry, (ended - hurriedAt) / 2) : never;
    }
}

} // namespace rtloop
