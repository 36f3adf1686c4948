#pragma once

#include <exception>
#include <sys/prctl.h>
#include <utility>

#include <mcorePlacement.h>

#include "Thread.h"

namespace rtloop {

/// A thread beside the sampler's, on the same CPUs, which causes an event while that one sleeps.
class SecondThread {
public:
    /// With `yields` it is one priority lower, so that the waiting thread preempts it as it would any other.
    SecondThread(const std::string& name, mcore::Placement place, bool yields)
        : thread_(name, epicsThreadPriorityHigh, [this] { serve(); }) {
        if (yields && place.osPriority > 1)
            --place.osPriority;
        begin([place] {
            mcore::setAffinity(0, place.cpus);
            mcore::setScheduling(0, place.policy, place.osPriority);
            prctl(PR_SET_TIMERSLACK, 1);
        });
        finish();
    }
    ~SecondThread() { begin(nullptr); }

    /// Each begin() needs its finish(), which waits for the job and throws what that threw.
    void begin(std::function<void()> job) {
        job_ = std::move(job);
        begun_.signal();
    }
    void finish() {
        finished_.wait();
        if (failure_)
            std::rethrow_exception(std::exchange(failure_, nullptr));
    }

private:
    void serve() {
        for (begun_.wait(); job_; begun_.wait()) {
            try {
                job_();
            } catch (...) {
                failure_ = std::current_exception();
            }
            finished_.signal();
        }
    }

    std::function<void()> job_;
    std::exception_ptr failure_;
    epicsEvent begun_;
    epicsEvent finished_;
    Thread thread_;
};

} // namespace rtloop
