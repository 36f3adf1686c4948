#pragma once

#include "ComediChannels.h"

namespace rtloop::comedi {

/// A streamed command on the analog inputs, of which only the newest whole scan matters.
class Stream {
public:
    enum class Outcome { Scan, TimedOut, Overflow, Stopped, Error };

    struct Arrival {
        Outcome outcome = Outcome::TimedOut;
        /// Whole scans that a newer one replaced.
        std::uint64_t dropped = 0;
        /// Reads that ended within a scan.
        unsigned partialReads = 0;
        /// The errno of an Error.
        int error = 0;
    };

    /// Has the driver test the command, and throws Error if it cannot be run. A `bufferBytes` of 0 leaves the size.
    Stream(const DeviceFile& device, unsigned subdevice, std::vector<AnalogChannel> channels,
           const BoardOptions& options, unsigned bufferBytes, BoardReport& report);
    ~Stream();
    Stream(const Stream&) = delete;
    Stream& operator=(const Stream&) = delete;

    void start(BoardReport& report);

    /// Loop thread. It changes `volts` only if there is a scan, or the command has ended.
    Arrival await(Nanos timeout, std::vector<double>& volts) noexcept;

private:
    void chooseClock(const BoardOptions& options);
    int test(comedi_cmd& command) const;
    void negotiate(const BoardOptions& options);
    void letInputsSettle(const BoardOptions& options, BoardReport& report);
    void sleepUntilReadable(Nanos timeout) const noexcept;
    void letInterruptRun(Nanos now) noexcept;
    void drain(Arrival& arrival, std::vector<double>& volts) noexcept;
    void decode(const unsigned char* scan, std::vector<double>& volts) const noexcept;

    const DeviceFile& device_;
    std::vector<AnalogChannel> channels_;
    std::vector<unsigned> specs_;
    comedi_cmd command_{};
    int file_;
    bool polls_;
    /// How long a loop that polls makes way for the board's interrupt, and when it next does.
    Nanos rest_;
    Nanos nextRest_ = 0;
    unsigned kernelBufferBytes_;
    bool started_ = false;
    std::size_t sampleBytes_;
    /// It begins with the `held_` bytes of a scan that is not yet whole.
    std::vector<unsigned char> buffer_;
    std::size_t held_ = 0;
};

} // namespace rtloop::comedi
