#include <algorithm>
#include <atomic>
#include <csignal>
#include <cstring>
#include <netinet/in.h>
#include <semaphore.h>
#include <sys/socket.h>

#include <rtloop/io/gpio/GpioLines.h>
#include <rtloop/options/Error.h>
#include <rtloop/options/Names.h>
#include <rtloop/options/Numbers.h>

#include "SecondThread.h"
#include "SiteSources.h"

// glibc names this field only from 2.41 on.
#ifndef sigev_notify_thread_id
#define sigev_notify_thread_id _sigev_un._tid
#endif

namespace rtloop {
namespace {

using Route = Journey::Route;

const std::vector<std::string> builtInNames{"timer", "signal", "packet", "gpio"};

[[noreturn]] void throwTimeout(const std::string& what, Nanos timeout) {
    throw Error(what + " within " + formatNumber(toSeconds(timeout), "s"));
}

/// A kernel timer wakes the thread, as in cyclictest.
class TimerSource final : public Source {
    rtloopSample take(Nanos due, StageTrace& trace) override {
        MonotonicClock::sleepUntil(due);
        return trace.split({Route::Timer, due, noTime, noTime, MonotonicClock::now()});
    }
};

/// A kernel timer signals a second thread, whose handler wakes the waiting one.
class SignalSource final : public Source {
public:
    SignalSource(std::string threadName, Nanos timeout) : threadName_(std::move(threadName)), timeout_(timeout) {
        sem_init(&handled_, 0, 0);
        signalNumber();
    }

    ~SignalSource() override {
        if (timer_)
            timer_delete(*timer_);
        handler_.reset(); // with it goes a signal that is still pending
        sem_destroy(&handled_);
    }

private:
    static void handle(int, siginfo_t* info, void*) {
        const Nanos now = MonotonicClock::now();
        if (info->si_code != SI_TIMER)
            return;
        auto* const self = static_cast<SignalSource*>(info->si_value.sival_ptr);
        self->handledAt_ = now;
        sem_post(&self->handled_);
    }

    /// The highest real-time signal that nothing else in the process handles. All samplers share it.
    static int signalNumber() {
        for (int number = SIGRTMAX; number >= SIGRTMIN; --number) {
            struct sigaction action{};
            if (sigaction(number, nullptr, &action) != 0)
                continue;
            if (action.sa_sigaction == handle)
                return number;
            const bool isFree = action.sa_handler == SIG_DFL;
            action.sa_sigaction = handle;
            action.sa_flags = SA_SIGINFO | SA_RESTART;
            if (isFree && sigaction(number, &action, nullptr) == 0)
                return number;
        }
        throw Error("every real-time signal has a handler already");
    }

    void start(const mcore::Placement& place, StageTrace& trace) override {
        handler_.emplace(threadName_, place, false);
        handler_->begin([&] {
            trace.markWokenThread();
            sigevent event{};
            event.sigev_notify = SIGEV_THREAD_ID;
            event.sigev_signo = signalNumber();
            event.sigev_value.sival_ptr = this;
            event.sigev_notify_thread_id = mcore::currentThread();
            sigset_t only;
            sigemptyset(&only);
            sigaddset(&only, event.sigev_signo);
            pthread_sigmask(SIG_UNBLOCK, &only, nullptr);
            timer_t timer{};
            if (timer_create(CLOCK_MONOTONIC, &event, &timer) != 0)
                throwSystemError("cannot create a timer");
            timer_ = timer;
        });
        handler_->finish();
    }

    rtloopSample take(Nanos due, StageTrace& trace) override {
        const itimerspec once{{}, toTimespec(due)};
        if (!timer_ || timer_settime(*timer_, TIMER_ABSTIME, &once, nullptr) != 0)
            throwSystemError("cannot set the timer");
        // The signal of a sample that timed out may still arrive, and the wall clock may step past the deadline.
        for (;;) {
            timespec wall{};
            clock_gettime(CLOCK_REALTIME, &wall);
            const timespec deadline =
                toTimespec(wall.tv_sec * second + wall.tv_nsec + (due - MonotonicClock::now()) + timeout_);
            const bool woken = sem_timedwait(&handled_, &deadline) == 0;
            const Nanos handledAt = handledAt_;
            if (woken && handledAt >= due)
                return trace.split({Route::Timer, due, noTime, handledAt, MonotonicClock::now()});
            if (!woken && MonotonicClock::now() >= due + timeout_)
                throwTimeout("no signal came", timeout_);
        }
    }

    std::string threadName_;
    Nanos timeout_;
    sem_t handled_{};
    std::atomic<Nanos> handledAt_{noTime};
    std::optional<timer_t> timer_;
    std::optional<SecondThread> handler_;
};

/// A second thread causes the event, so that the waiting thread is asleep when it comes.
class SentSource : public Source {
protected:
    explicit SentSource(std::string threadName) : threadName_(std::move(threadName)) {}

    void start(const mcore::Placement& place, StageTrace& trace) override {
        trace.markWokenThread();
        sender_ = std::make_unique<SecondThread>(threadName_, place, true);
    }

    /// Has cause() called at `due`, and runs `wait` meanwhile. Returns the time just before that call.
    template <typename Wait>
    Nanos causeDuring(Nanos due, Wait wait) {
        origin_ = due;
        sender_->begin([this] {
            MonotonicClock::sleepUntil(origin_);
            origin_ = MonotonicClock::now();
            cause();
        });
        wait();
        sender_->finish();
        return origin_;
    }

private:
    virtual void cause() = 0;

    std::string threadName_;
    Nanos origin_ = noTime;
    std::unique_ptr<SecondThread> sender_;
};

/// A UDP socket on the loopback device, connected to itself so that it hears nobody else.
class PacketSource final : public SentSource {
public:
    PacketSource(std::string threadName, const SamplerOptions& options)
        : SentSource(std::move(threadName)), timeout_(options.timeout),
          socket_(socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0)) {
        sockaddr_in address{};
        address.sin_family = AF_INET;
        address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
        auto* const generic = reinterpret_cast<sockaddr*>(&address);
        socklen_t length = sizeof address;
        const timespec wait = toTimespec(2 * options.interval + options.timeout);
        const timeval limit{wait.tv_sec, static_cast<suseconds_t>(wait.tv_nsec / microsecond)};
        if (socket_.get() < 0 || bind(socket_.get(), generic, length) != 0 ||
            getsockname(socket_.get(), generic, &length) != 0 || connect(socket_.get(), generic, length) != 0 ||
            setsockopt(socket_.get(), SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof limit) != 0)
            throwSystemError("cannot open a UDP socket on 127.0.0.1 (is the device lo up?)");
    }

private:
    void cause() override {
        if (send(socket_.get(), &number_, sizeof number_, 0) < 0)
            throwSystemError("cannot send a packet to 127.0.0.1");
    }

    rtloopSample take(Nanos due, StageTrace& trace) override {
        ++number_;
        Journey journey{Route::Packet};
        journey.origin = causeDuring(due, [&] {
            // The packet of a sample that timed out may still arrive.
            for (std::uint64_t received = 0; received != number_;)
                if (recv(socket_.get(), &received, sizeof received, 0) < 0 && errno != EINTR)
                    return;
            journey.arrival = MonotonicClock::now();
        });
        if (journey.arrival == noTime)
            throwTimeout("no packet came back from 127.0.0.1", timeout_);
        return trace.split(journey);
    }

    Nanos timeout_;
    KernelFile socket_;
    std::uint64_t number_ = 0;
};

/// An output that is wired to an input changes level for each sample.
class GpioSource final : public SentSource {
public:
    GpioSource(const std::string& threadName, Nanos timeout, Options& given)
        : SentSource(threadName), timeout_(timeout) {
        const Spec line = Spec::integer().range(0, 65535).required();
        const Value chipName = given.read("chip", Spec::text().required(), "The chip's label, name or path");
        out_ = given.read("doLine", line, "The line to drive").integer();
        in_ = given.read("diLine", line, "The line that it is wired to").integer();
        given.refuseUnknown();
        given.refuseMissing();
        if (in_ == out_)
            throw Error("diLine= and doLine= name the same line: wire one line to another");
        const GpioChip chip = withContext("chip=" + chipName.text, [&] { return findGpioChip(chipName.text); });
        GpioInput watched;
        watched.line = in_;
        watched.edge = GpioEdge::Both;
        input_ = std::make_unique<GpioLines>(chip, std::vector{watched}, threadName);
        output_ = std::make_unique<GpioLines>(chip, std::vector{out_}, threadName);
    }

    ~GpioSource() override {
        if (output_->driven())
            output_->set(0, 1);
    }

private:
    bool interruptsElsewhere() const override { return true; }

    void start(const mcore::Placement& place, StageTrace& trace) override {
        SentSource::start(place, trace);
        cause();
    }

    void cause() override {
        if (const int error = output_->set(level_, 1))
            throw Error("cannot drive line " + std::to_string(out_) + ": " + std::strerror(error));
    }

    rtloopSample take(Nanos due, StageTrace& trace) override {
        GpioEdges edges;
        int error = input_->takeEdges(0, edges); // what has bounced since the last sample
        level_ ^= 1;
        Journey journey{Route::Edge};
        journey.origin = causeDuring(due, [&] {
            edges = {};
            for (Nanos left = 0; !error && !edges.count && (left = due + timeout_ - MonotonicClock::now()) > 0;)
                error = input_->takeEdges(left, edges);
            journey.arrival = MonotonicClock::now();
        });
        const std::string input = "line " + std::to_string(in_);
        if (error)
            throw Error("cannot read " + input + ": " + std::strerror(error));
        if (edges.count == 0)
            throwTimeout(input + " did not follow line " + std::to_string(out_), timeout_);
        if (edges.first < journey.origin)
            throw Error(input + " changed before line " + std::to_string(out_) + " did: it floats or bounces");
        journey.stamped = edges.first;
        return trace.split(journey);
    }

    Nanos timeout_;
    unsigned out_ = 0;
    unsigned in_ = 0;
    std::uint64_t level_ = 0;
    std::unique_ptr<GpioLines> input_;
    std::unique_ptr<GpioLines> output_;
};

} // namespace

bool isBuiltInSource(const std::string& name) {
    return std::count(builtInNames.begin(), builtInNames.end(), lowerCase(name)) != 0;
}

std::unique_ptr<Source> makeSource(const std::string& samplerName, const SamplerOptions& options, Options& given) {
    const std::string threadName = "source-" + samplerName;
    const std::string name = lowerCase(options.source);
    if (name == "gpio")
        return std::make_unique<GpioSource>(threadName, options.timeout, given);
    std::unique_ptr<Source> source = findSiteSource(name);
    if (!source && !isBuiltInSource(name)) {
        std::vector<std::string> known = siteSourceNames();
        known.insert(known.begin(), builtInNames.begin(), builtInNames.end());
        throw Error("source=" + options.source + ": no such source. " + suggestion(name, known));
    }
    given.refuseUnknown();
    if (name == "timer")
        return std::make_unique<TimerSource>();
    if (name == "signal")
        return std::make_unique<SignalSource>(threadName, options.timeout);
    if (name == "packet")
        return std::make_unique<PacketSource>(threadName, options);
    return source;
}

} // namespace rtloop
