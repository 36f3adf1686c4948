#include "Thread.h"

#include <algorithm>
#include <memory>
#include <pthread.h>
#include <tuple>

#include <mcorePlacement.h>

#include <rtloop/options/Error.h>

#include "Command.h"

namespace rtloop {
namespace {

epicsThreadId start(const std::string& name, const epicsThreadOpts& options, EPICSTHREADFUNC run, void* argument) {
    epicsThreadId id = epicsThreadCreateOpt(name.c_str(), run, argument, &options);
    if (!id)
        throw Error("the thread " + name + " could not be started: check the limits on memory and processes");
    return id;
}

} // namespace

Thread::Thread(const std::string& name, unsigned priority, std::function<void()> body, unsigned stack)
    : body_(std::move(body)),
      id_(start(name, {priority, stack, 1}, [](void* self) { static_cast<Thread*>(self)->run(); }, this)) {}

void Thread::run() {
    pthread_getcpuclockid(pthread_self(), &cpuClock_);
    kernelId_ = mcore::currentThread();
    body_();
}

Nanos Thread::cpuTime() const {
    timespec time{};
    clock_gettime(cpuClock_, &time);
    return time.tv_sec * second + time.tv_nsec;
}

void runDetached(const std::string& name, unsigned priority, std::function<void()> body) {
    using Body = std::function<void()>;
    auto owned = std::make_unique<Body>(std::move(body));
    const auto run = [](void* given) { (*std::unique_ptr<Body>(static_cast<Body*>(given)))(); };
    start(name, {priority, epicsThreadStackBig, 0}, run, owned.get());
    std::ignore = owned.release();
}

void keepOffCpu(int cpu) {
    const auto placement = mcore::readPlacement(0);
    if (cpu < 0 || !placement)
        return;
    if (const mcore::CpuSet others = placement->cpus.without(mcore::CpuSet::of(cpu)); !others.empty())
        mcore::setAffinity(0, others);
}

PeriodicThread::PeriodicThread(const std::string& name, unsigned priority, Nanos period, int avoidedCpu,
                               std::function<void()> action)
    : thread_(name, priority, [this, name, period, avoidedCpu, action = std::move(action)] {
          keepOffCpu(avoidedCpu);
          std::string lastError;
          // An action that overruns still rests in between: this may be a real-time thread.
          for (Nanos took = 0; !stop_.wait(std::max(period - took, period / 2));) {
              const Nanos began = MonotonicClock::now();
              try {
                  action();
              } catch (const std::exception& error) {
                  if (lastError != error.what())
                      printMessage(name + ": ERROR: " + error.what());
                  lastError = error.what();
              }
              took = MonotonicClock::now() - began;
          }
      }) {}

} // namespace rtloop
