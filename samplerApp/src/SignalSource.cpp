#include <atomic>
#include <csignal>
#include <semaphore.h>

#include <rtloop/options/Error.h>

#include "BuiltInSources.h"
#include "SecondThread.h"

// glibc names this field only from 2.41 on.
#ifndef sigev_notify_thread_id
#define sigev_notify_thread_id _sigev_un._tid
#endif

namespace rtloop {
namespace {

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
                return trace.split({Journey::Route::Timer, due, noTime, handledAt, MonotonicClock::now()});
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

} // namespace

std::unique_ptr<Source> makeSignalSource(const std::string& threadName, const SamplerOptions& options) {
    return std::make_unique<SignalSource>(threadName, options.timeout);
}

} // namespace rtloop
