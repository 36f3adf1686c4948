#pragma once

#include "SecondThread.h"
#include "Source.h"

namespace rtloop {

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

} // namespace rtloop
