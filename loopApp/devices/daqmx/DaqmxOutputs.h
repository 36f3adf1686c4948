// The tasks that drive a board's outputs. A function that returns a status may run in the loop thread.
#pragma once

#include "Board.h"
#include "DaqmxApi.h"

namespace rtloop::daqmx {

/// Outputs that change as soon as they are written. They are digital if they have no spans.
class OnDemandOutputs {
public:
    void open(std::vector<std::string> channels, std::vector<Span> spans = {});
    void close() noexcept { tasks_.clear(); }
    /// Adds all the channels to a task of the caller's.
    void addTo(const Task& task) const;

    /// Between stop() and start(), another task can have the channels.
    int32 start() noexcept;
    void stop() noexcept;

    /// NaN leaves a channel alone. Only the first write, which set-up makes, can bring in a NaN.
    int32 write(const double* values);
    /// The levels that digital outputs are at, or nothing if the driver does not tell.
    std::vector<uInt8> readBack() const;

private:
    void add(const Task& task, std::size_t channel) const;
    void createTasks();
    int32 write(const Task& task, const double* values, std::size_t count) noexcept;

    std::vector<std::string> channels_;
    std::vector<Span> spans_;
    std::vector<uInt8> levels_;
    std::vector<Task> tasks_;
    /// A task writes all its channels or none, so each has its own if one must be left alone.
    bool apart_ = false;
};

/// Analog outputs, which may be clocked. A clocked value waits for an edge that may never come, so whatever is
/// written outside a cycle goes out on demand.
class AnalogOutputs {
public:
    void open(std::vector<std::string> channels, std::vector<Span> spans);
    /// After open(). `source` is the terminal with the clock.
    void clockFrom(const std::string& source, double rate);
    void start();
    void close() noexcept;

    /// What was last written to a channel, or found there. NaN if neither.
    double& last(std::size_t channel) noexcept { return values_[channel]; }

    /// The next write belongs to a cycle.
    void beginCycle(bool sawEdge) noexcept;
    int32 write(const Actuators& wanted);

private:
    int32 writeClocked() noexcept;
    int32 writeOnDemand();
    bool isWaitingForEdge() const noexcept { return edgesNeeded_ > 0; }

    OnDemandOutputs onDemand_;
    Task clocked_;
    std::vector<double> values_;
    bool isOnClock_ = false;
    bool inCycle_ = false;
    int edgesNeeded_ = 0;
};

} // namespace rtloop::daqmx
