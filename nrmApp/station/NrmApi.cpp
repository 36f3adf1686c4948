#include <rtloop/nrm/nrm.h>

#include <mutex>
#include <thread>

#include "NrmStation.h"

using namespace rtloop;

static_assert(NRM_F64 == int(nrm::Type::F64) && NRM_BUSY == int(nrm::Status::Busy) &&
              NRM_STANDBY == int(nrm::State::Standby));

struct NrmWriter {
    nrm::Protocol& protocol;
    nrm::Writer& writer;
};

struct NrmStation {
    explicit NrmStation(const nrm::Settings& settings) : station(settings) {}

    void maintain() {
        // The disk is no business of a real-time thread.
        const sched_param ordinary{};
        pthread_setschedparam(pthread_self(), SCHED_OTHER, &ordinary);
        // A condition variable's timeout may follow the wall clock.
        while (!isClosing) {
            MonotonicClock::sleepUntil(MonotonicClock::now() + 50 * millisecond);
            station.maintain();
        }
    }

    nrm::Station station;
    std::deque<NrmWriter> writers;
    std::mutex mutex;
    std::atomic<bool> isClosing{false};
    std::thread maintainer, runner;
};

namespace {

thread_local FixedText lastError;

template <typename Result, typename Action>
Result orElse(Result failure, Action action) noexcept {
    try {
        return action();
    } catch (const std::exception& error) {
        lastError.assign(error.what());
        return failure;
    }
}

/// Returns `condition`. If that is false, it leaves the reason for nrmError(), and allocates nothing.
template <typename... Parts>
bool holds(bool condition, const Parts&... reason) noexcept {
    if (!condition)
        lastError.assign(reason...);
    return condition;
}

bool isStation(const NrmStation* station) noexcept {
    return holds(station != nullptr, "the station is NULL");
}

bool isType(int type) noexcept {
    return holds(type >= NRM_U8 && type <= NRM_F64, "the type ", type, " is none of NRM_U8 to NRM_F64");
}

bool isUnstarted(const NrmStation* station) noexcept {
    return isStation(station) && holds(!station->runner.joinable(), "nrmStart has been called already");
}

} // namespace

NrmStation* nrmOpen(const char* options) {
    return orElse<NrmStation*>(nullptr, [&] {
        Options given(options ? options : "");
        return new NrmStation(nrm::Settings::read(given));
    });
}

NrmWriter* nrmAddWriter(NrmStation* station, uint32_t offset, NrmType type, size_t count) {
    if (!isUnstarted(station) || !isType(type))
        return nullptr;
    return orElse<NrmWriter*>(nullptr, [&] {
        nrm::Protocol& protocol = station->station.protocol();
        nrm::Writer& writer =
            protocol.addWriter(offset, static_cast<nrm::Type>(type), count, "a writer of this program");
        return &station->writers.emplace_back(NrmWriter{protocol, writer});
    });
}

int nrmStart(NrmStation* station) {
    if (!isUnstarted(station))
        return -1;
    return orElse(-1, [&] {
        if (!station->maintainer.joinable())
            station->maintainer = std::thread([station] { station->maintain(); });
        station->runner = std::thread([station] { station->station.run(); });
        return 0;
    });
}

void nrmClose(NrmStation* station) {
    if (!station)
        return;
    station->station.stop();
    station->isClosing = true;
    for (std::thread* thread : {&station->runner, &station->maintainer})
        if (thread->joinable())
            thread->join();
    delete station;
}

const char* nrmError() {
    thread_local std::string text;
    text = lastError.view();
    return text.c_str();
}

int nrmWrite(NrmWriter* writer, const void* elements, size_t count) {
    if (!holds(writer != nullptr, "the writer is NULL") || !holds(elements || count == 0, "the elements are NULL"))
        return -1;
    const Nanos now = MonotonicClock::now();
    nrm::Writer& value = writer->writer;
    if (value.write(elements, count, writer->protocol.shot(now), now))
        return 0;
    if (count > value.capacity())
        lastError.assign(count, " elements are more than the ", value.capacity(), " given to nrmAddWriter");
    else if (!value.isOwned())
        lastError.assign(nrm::RangeText(value.range()), " is outside what the station owns: give nrmOpen an owns=");
    else
        lastError.assign("the master has refused this station: nrmGetStatistics says why");
    return -1;
}

int nrmSetMaxAge(NrmWriter* writer, double seconds) {
    const bool isEndless = seconds == INFINITY;
    if (!holds(writer != nullptr, "the writer is NULL") ||
        !holds(isEndless || (seconds >= 1e-6 && seconds <= 3600),
               "the age is neither from 1 µs to 3600 s nor INFINITY"))
        return -1;
    writer->writer.setMaxAge(isEndless ? nrm::anyAge : toNanos(seconds));
    return 0;
}

NrmStatus nrmRead(NrmStation* station, uint32_t offset, NrmType type, void* elements, size_t count, NrmSample* sample) {
    const Nanos now = MonotonicClock::now();
    const bool isWellAsked = isStation(station) && isType(type) &&
                             holds(offset < nrm::spaceBytes, "the offset ", offset, " is beyond the 1 MB space");
    nrm::Sample result;
    if (isWellAsked)
        result = station->station.protocol().read(offset, static_cast<nrm::Type>(type),
                                                  std::min<size_t>(count, nrm::spaceBytes), elements, now);
    const auto since = [&](Nanos time) {
        return time == nrm::longAgo ? INFINITY : toSeconds(std::max<Nanos>(now - time, 0));
    };
    if (sample)
        *sample = {result.count, result.serial, result.shot, since(result.writtenAt), since(result.confirmedAt)};
    return isWellAsked ? static_cast<NrmStatus>(result.status) : NRM_BAD_ARGUMENT;
}

uint64_t nrmShot(NrmStation* station) {
    return isStation(station) ? station->station.protocol().shot(MonotonicClock::now()) : 0;
}

uint64_t nrmWaitForCycle(NrmStation* station, uint64_t seen, double seconds) {
    if (!isStation(station))
        return 0;
    const nrm::Counter& ticks = station->station.protocol().counters.ticks;
    Nanos now = MonotonicClock::now();
    const Nanos deadline = now + (seconds > 0 ? toNanos(std::min(seconds, 1e9)) : 0);
    for (; ticks == seen && now < deadline; now = MonotonicClock::now())
        station->station.awaitTick(seen, deadline - now);
    return ticks;
}

int nrmGetStatistics(NrmStation* station, NrmStatistics* statistics) {
    if (!isStation(station) || !holds(statistics != nullptr, "the statistics are NULL"))
        return -1;
    const std::lock_guard lock(station->mutex);
    const nrm::Protocol& protocol = station->station.protocol();
    const nrm::Counters& counters = protocol.counters;
    const Histogram& roundTrips = station->station.roundTrips();
    const Nanos now = MonotonicClock::now();
    *statistics = {static_cast<NrmState>(protocol.state(now)),
                   protocol.hearsSecondMaster(now),
                   protocol.liveSlaves(),
                   counters.cycles,
                   counters.missed,
                   counters.lost,
                   counters.late,
                   counters.duplicate,
                   counters.corrupt,
                   counters.foreign,
                   counters.unsent,
                   counters.dropped,
                   counters.bytesSent,
                   counters.bytesReceived,
                   roundTrips.count(),
                   roundTrips.quantile(0.5) / second,
                   roundTrips.quantile(0.99) / second,
                   roundTrips.max() / second,
                   {}};
    return orElse(-1, [&] {
        station->station.problems().copy(statistics->problem, sizeof statistics->problem - 1);
        return 0;
    });
}
