#include "Thread.h"

#include <algorithm>

#include <mcorePlacement.h>

#include <rtloop/options/Error.h>

#include "Command.h"

namespace rtloop {
namespace {

void avoid(int cpu) {
    const auto placement = mcore::readPlacement(0);
    if (cpu < 0 || !placement)
        return;
    if (const mcore::CpuSet others = placement->cpus.without(mcore::CpuSet::of(cpu)); !others.empty())
        mcore::setAffinity(0, others);
}

} // namespace

Thread::Thread(const std::string& name, unsigned priority, std::function<void()> body) : body_(std::move(body)) {
    epicsThreadOpts options = EPICS_THREAD_OPTS_INIT;
    options.priority = priority;
    options.stackSize = epicsThreadStackSmall;
    options.joinable = 1;
    id_ = epicsThreadCreateOpt(name.c_str(), [](void* self) { static_cast<Thread*>(self)->body_(); }, this, &options);
    if (!id_)
        throw Error("the thread " + name + " could not be started: check the limits on memory and processes");
}

PeriodicThread::PeriodicThread(const std::string& name, unsigned priority, Nanos period, int avoidedCpu,
                               std::function<void()> action)
    : thread_(name, priority, [this, name, period, avoidedCpu, action = std::move(action)] {
          avoid(avoidedCpu);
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
