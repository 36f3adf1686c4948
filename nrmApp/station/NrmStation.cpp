#include "NrmStation.h"

#include <climits>
#include <linux/futex.h>
#include <sys/prctl.h>
#include <sys/random.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <rtloop/options/Error.h>

#include "NrmSlave.h"

namespace rtloop::nrm {
namespace {

std::uint32_t newSession() {
    std::uint32_t session = 0;
    while (session == 0)
        if (getrandom(&session, sizeof session, 0) < 0 && errno != EINTR)
            throw Error(std::string("no random number for the session: ") + std::strerror(errno));
    return session;
}

std::uint64_t shotOfWallClock() {
    timespec time;
    clock_gettime(CLOCK_REALTIME, &time);
    return mostShotsIn(time.tv_sec * second + time.tv_nsec);
}

} // namespace

Station::Station(Settings settings) : link_(settings.interface), outgoing_(mostFrameBytes) {
    if constexpr (__BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__)
        throw Error("reflective memory needs a little-endian host");
    if (settings.name.empty())
        settings.name = link_.addressText();
    const std::size_t longest = std::min(link_.mtu(), mostFrameBytes) + ethernetHeaderBytes;
    if (settings.frameBytes == 0)
        settings.frameBytes = std::max(longest, Settings::smallestFrame);
    if (settings.frameBytes > longest)
        throw Error("maxFrame=" + std::to_string(settings.frameBytes) + " is more than the " + std::to_string(longest) +
                    " bytes that the MTU of " + settings.interface + " allows");
    if (settings.role == Role::Slave) {
        protocol_ = std::make_unique<Slave>(settings, newSession());
        return;
    }
    if (!settings.shotFile.empty())
        shotFile_.emplace(settings.shotFile);
    const std::uint64_t firstShot = std::max(shotOfWallClock(), shotFile_ ? shotFile_->firstFree() : 0);
    auto master = std::make_unique<Master>(settings, newSession(), firstShot);
    if (shotFile_)
        master->shots.reserved = shotFile_->reserveBeyond(firstShot);
    master_ = master.get();
    protocol_ = std::move(master);
}

void Station::run() noexcept {
    prctl(PR_SET_TIMERSLACK, 1);
    link_.attach();
    if (master_)
        runMaster();
    else
        runSlave();
}

void Station::runSlave() noexcept {
    while (!stopping_ || !isFinished(MonotonicClock::now())) {
        const bool hasFrame = link_.receive();
        const Nanos now = MonotonicClock::now();
        if (hasFrame) {
            send(protocol_->receive(link_.data(0), link_.size(0), now, outgoing_.data()), link_.sender());
            announceTick();
        } else {
            protocol_->tick(now, 0, outgoing_.data());
        }
        pace(now);
    }
}

/// Between a broadcast and its last answer it only waits and receives. All else is done when the answers are in.
void Station::runMaster() noexcept {
    const double period = 1e9 / protocol_->settings().rate;
    const Nanos origin = MonotonicClock::now();
    const auto timeOf = [&](std::uint64_t tick) { return origin + static_cast<Nanos>(tick * period); };
    std::uint64_t next = 0;
    unsigned awaited = 0;
    bool mayHaveFrames = true;
    for (Nanos now = origin; !stopping_ || !isFinished(now); now = MonotonicClock::now()) {
        if (awaited == 0 || now >= timeOf(next))
            pace(now);
        if (now < timeOf(next)) {
            link_.setAlarm(next, timeOf(next));
            if (awaited == 0)
                link_.setAlarm(next + 1, timeOf(next + 1));
            mayHaveFrames = link_.awaitFrame();
            if (mayHaveFrames)
                awaited -= std::min(awaited, takeAnswers(awaited));
            continue;
        }
        // Answers that are here already belong in this broadcast.
        for (unsigned count = 0; mayHaveFrames && count < 2 * mostSlaves; count += Link::mostAtOnce)
            mayHaveFrames = takeAnswers(Link::mostAtOnce) == Link::mostAtOnce;
        now = MonotonicClock::now();
        const auto missed = static_cast<std::uint64_t>((now - timeOf(next)) / period);
        next += 1 + missed;
        link_.setAlarm(next, timeOf(next));
        send(protocol_->tick(MonotonicClock::now(), missed, outgoing_.data()), Link::everyone);
        announceTick();
        awaited = protocol_->liveSlaves();
        mayHaveFrames = true;
    }
}

unsigned Station::takeAnswers(unsigned most) noexcept {
    const unsigned count = link_.receiveWaiting(most);
    for (unsigned index = 0; index < count; ++index)
        protocol_->receive(link_.data(index), link_.size(index), MonotonicClock::now(), outgoing_.data());
    return count;
}

void Station::pace(Nanos now) noexcept {
    if (!pacer_.isDue(now))
        return;
    pacer_.pace();
    if (pacer_.isOverloaded())
        protocol_->noticeOverload(now);
}

/// The last news goes out three times, if the network is there to take it.
bool Station::isFinished(Nanos now) noexcept {
    if (stopBy_ == noTime || protocol_->hasNews())
        lastCycle_ = protocol_->counters.cycles + 3;
    if (stopBy_ == noTime)
        stopBy_ = now + std::max(4 * protocol_->period(), second);
    return now > stopBy_ || !protocol_->isCycling(now) || protocol_->counters.cycles >= lastCycle_;
}

void Station::send(std::size_t size, const Link::Address& to) noexcept {
    if (size == 0)
        return;
    const int error = link_.send(outgoing_.data(), size, to);
    sendError_.store(error, std::memory_order_relaxed);
    if (error == 0)
        protocol_->counters.bytesSent += size + ethernetHeaderBytes;
    else
        protocol_->counters.unsent += 1;
}

void Station::announceTick() noexcept {
    const auto ticks = static_cast<std::uint32_t>(protocol_->counters.ticks);
    if (announced_.exchange(ticks) != ticks && sleepers_ != 0)
        syscall(SYS_futex, &announced_, FUTEX_WAKE_PRIVATE, INT_MAX);
}

void Station::awaitTick(std::uint64_t seen, Nanos timeout) noexcept {
    timeout = std::max<Nanos>(timeout, 0);
    // Not a timespec, which a 32-bit C library may make wider than this system call's.
    const long time[] = {static_cast<long>(timeout / second), static_cast<long>(timeout % second)};
    ++sleepers_;
    // The count runs ahead of its announcement, so the futex is not asked about `seen` itself.
    const std::uint32_t announced = announced_;
    if (protocol_->counters.ticks == seen)
        syscall(SYS_futex, &announced_, FUTEX_WAIT_PRIVATE, announced, time);
    --sleepers_;
}

void Station::maintain() {
    link_.attach();
    if (!shotFile_)
        return;
    std::string cause;
    try {
        master_->shots.reserved = shotFile_->reserveBeyond(master_->shots.wanted);
    } catch (const Error& error) {
        cause = error.what();
    }
    const std::lock_guard lock(errorMutex_);
    shotFileError_.swap(cause);
}

std::string Station::problems() {
    const std::string& interface = protocol_->settings().interface;
    const int error = sendError_;
    const std::string link = !link_.isUp() ? interface + " is down"
                             : error != 0  ? interface + " does not send: " + std::strerror(error)
                                           : "";
    const std::lock_guard lock(errorMutex_);
    std::string text;
    for (const std::string& part : {link, protocol_->problems(MonotonicClock::now()), shotFileError_})
        text += (text.empty() || part.empty() ? "" : "; ") + part;
    return text;
}

Histogram& Station::roundTrips() {
    if (Histogram* const latest = protocol_->roundTrips.collectFromNonRt()) {
        roundTrips_.add(*latest);
        latest->clear();
    }
    return roundTrips_;
}

} // namespace rtloop::nrm
