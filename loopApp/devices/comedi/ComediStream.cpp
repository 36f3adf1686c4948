#include "ComediStream.h"

#include <cstring>
#include <poll.h>
#include <unistd.h>

#include <rtloop/options/Names.h>

#include "Settling.h"

namespace rtloop::comedi {
namespace {

constexpr Nanos restInterval = 10 * millisecond;

/// It must be over before the next scan. A follower has no time to spare, since it waits within the cycle.
Nanos restFor(const BoardOptions& options) {
    constexpr Nanos longestRest = 20 * microsecond;
    if (options.role == BoardOptions::Role::Follower)
        return 0;
    return options.rate > 0 ? std::min(toNanos(1 / options.rate) / 4, longestRest) : longestRest;
}

/// The argument of TRIG_EXT. It is up to the driver, but all of NI's boards number their PFI terminals alike.
unsigned externalInput(const BoardOptions& options) {
    const std::string& name = options.clockInput;
    const bool isPfi = sameName(name.substr(0, 3), "PFI");
    const std::string digits = name.substr(isPfi ? 3 : 0);
    if (digits.empty() || digits.size() > 5 || digits.find_first_not_of("0123456789") != std::string::npos ||
        std::stoi(digits) > (isPfi ? 15 : 65535))
        throw Error("\"" + name + "\" is no clock input. Accepted: PFI0 to PFI15, or the driver's number for one.");
    const unsigned number = std::stoi(digits);
    return (isPfi ? NI_EXT_PFI(number) | CR_EDGE : number) | (options.fallingEdge ? CR_INVERT : 0);
}

} // namespace

Stream::Stream(const DeviceFile& device, unsigned subdevice, std::vector<AnalogChannel> channels,
               const BoardOptions& options, unsigned bufferBytes, BoardReport& report)
    : device_(device), channels_(std::move(channels)), file_(api.fileno(device)), polls_(options.polls),
      rest_(restFor(options)), kernelBufferBytes_(bufferBytes),
      sampleBytes_(device.flags(subdevice) & SDF_LSAMPL ? sizeof(lsampl_t) : sizeof(sampl_t)) {
    if (!(device.flags(subdevice) & SDF_CMD_READ))
        throw Error("the inputs of the " + device.boardName() + " cannot stream, and work only on demand");
    for (const AnalogChannel& channel : channels_)
        specs_.push_back(channel.spec);
    command_.subdev = subdevice;
    // Without it, scans arrive in bursts of many milliseconds.
    command_.flags = TRIG_WAKE_EOS;
    command_.start_src = TRIG_NOW;
    command_.scan_end_src = TRIG_COUNT;
    command_.scan_end_arg = command_.chanlist_len = specs_.size();
    command_.chanlist = specs_.data();
    command_.stop_src = TRIG_NONE;
    chooseClock(options);
    negotiate(options);
    // A board that needs no time between its inputs has a converter for each.
    if (options.convert == 0 && command_.convert_arg != 0)
        letInputsSettle(options, report);
    report.setScanTime(Nanos{command_.convert_arg} * command_.chanlist_len);

    check(api.set_read_subdevice(device, subdevice), "choosing the subdevice to read");
    if (fcntl(file_, F_SETFL, O_NONBLOCK) != 0)
        throw Error(std::string("making reads return at once: ") + std::strerror(errno));
}

Stream::~Stream() {
    if (started_)
        api.cancel(device_, command_.subdev);
}

void Stream::chooseClock(const BoardOptions& options) {
    comedi_cmd offered{};
    check(api.get_cmd_src_mask(device_, command_.subdev, &offered), "asking for the board's clocks");
    command_.scan_begin_src = options.makesClock() ? TRIG_TIMER : TRIG_EXT;
    command_.scan_begin_arg =
        options.makesClock() ? std::min<Nanos>(toNanos(1 / options.rate), UINT32_MAX) : externalInput(options);
    if (!(offered.scan_begin_src & command_.scan_begin_src))
        throw Error("the " + device_.boardName() + " cannot begin a scan on " +
                    (options.makesClock() ? "a timer" : "an external clock"));
    // The driver raises a time of 0 to its shortest.
    command_.convert_src = options.convert == 0 && (offered.convert_src & TRIG_NOW) ? TRIG_NOW : TRIG_TIMER;
    command_.convert_arg = toNanos(options.convert);
}

/// Returns the driver's objection, or 0. A test corrects one kind of argument at a time: 3 stands for limits, 4 for
/// rounding.
int Stream::test(comedi_cmd& command) const {
    int objection = 3;
    for (int round = 0; round < 4 && (objection == 3 || objection == 4); ++round)
        objection = check(api.command_test(device_, &command), "testing the command");
    return objection;
}

void Stream::negotiate(const BoardOptions& options) {
    const unsigned asked = command_.scan_begin_arg;
    const int objection = test(command_);
    if (objection != 0 || (!options.makesClock() && command_.scan_begin_arg != asked))
        throw Error("the " + device_.boardName() + " refuses " +
                    (objection == 5                     ? "these channels, in this order and with these ranges"
                     : objection == 1 || objection == 2 ? "this way of clocking its inputs"
                     : options.makesClock()             ? "this timing"
                                                        : "a clock from " + options.clockInput));
    if (options.makesClock())
        options.requireRate(1e9 / command_.scan_begin_arg);
    options.requireScanWithinPeriod(command_.convert_arg);
}

/// The command has the driver's shortest conversion, which is the converter's rating for a single channel.
void Stream::letInputsSettle(const BoardOptions& options, BoardReport& report) {
    std::vector<Span> ranges;
    ranges.reserve(channels_.size());
    for (const AnalogChannel& channel : channels_)
        ranges.push_back(channel.range);
    const Nanos needed = settlingTime(command_.convert_arg, ranges);
    // A follower stays in step only if its scan ends within a quarter of a period of the trigger's.
    const Nanos longest = options.longestConversion() / (options.role == BoardOptions::Role::Follower ? 4 : 1);
    // A driver that rounds the time up may stretch the period to fit, so it is then asked for less.
    for (Nanos time = std::min(needed, longest); time > command_.convert_arg; time = time * 9 / 10) {
        comedi_cmd slower = command_;
        slower.convert_arg = time;
        if (test(slower) == 0 && slower.scan_begin_arg == command_.scan_begin_arg &&
            toSeconds(slower.convert_arg) * ranges.size() * options.rate <= 1) {
            command_ = slower;
            if (time == needed)
                return;
            break;
        }
    }
    report.warnOfUnsettledInputs(command_.convert_arg, needed);
}

void Stream::start(BoardReport& report) {
    // Not before, since the kernel refuses while a command runs, and the outputs must open beside a stopped IOC's.
    if (kernelBufferBytes_ != 0)
        check(api.set_buffer_size(device_, command_.subdev, kernelBufferBytes_),
              "buffer=" + std::to_string(kernelBufferBytes_));
    // One read then empties the kernel's buffer.
    buffer_.resize(check(api.get_buffer_size(device_, command_.subdev), "asking for the buffer's size") +
                   specs_.size() * sampleBytes_);
    check(api.command(device_, &command_), "starting the command");
    started_ = true;
    // The kernel tells only while a command runs. To spin on reads alone could keep the interrupt from filling them.
    if (polls_ && api.poll(device_, command_.subdev) < 0) {
        polls_ = false;
        report.warn("wait=spin: the driver of the " + device_.boardName() +
                    " cannot be polled, so the loop sleeps until its interrupt");
    }
}

Stream::Arrival Stream::await(Nanos timeout, std::vector<double>& volts) noexcept {
    Arrival arrival;
    const Nanos now = MonotonicClock::now();
    const Nanos deadline = now + timeout;
    if (polls_)
        letInterruptRun(now);
    for (Nanos left = timeout; left > 0; left = deadline - MonotonicClock::now()) {
        // Neither answer matters: only a read tells whether the command has stopped or the board has gone.
        if (polls_)
            api.poll(device_, command_.subdev);
        else
            sleepUntilReadable(left);
        drain(arrival, volts);
        if (arrival.outcome != Outcome::TimedOut)
            break;
    }
    return arrival;
}

void Stream::sleepUntilReadable(Nanos timeout) const noexcept {
    pollfd file{file_, POLLIN, 0};
    const timespec wait = toTimespec(timeout);
    ppoll(&file, 1, &wait, nullptr);
}

/// Polling brings the samples, but only the interrupt finds the board's errors, and its thread may be below the loop
/// on this CPU. The start of a wait is as far from the next scan as the loop gets.
void Stream::letInterruptRun(Nanos now) noexcept {
    if (rest_ == 0 || now < nextRest_)
        return;
    nextRest_ = now + restInterval;
    sleepUntilReadable(rest_);
}

/// After an overflow the buffer is full of old scans, and only the read after them gives the error. So a backlog
/// is followed by another read, before its last scan is taken for new.
void Stream::drain(Arrival& arrival, std::vector<double>& volts) noexcept {
    constexpr int mostReads = 8;
    const std::size_t scanBytes = specs_.size() * sampleBytes_;
    for (int reads = 0; reads < mostReads; ++reads) {
        const ssize_t count = ::read(file_, buffer_.data() + held_, buffer_.size() - held_);
        if (count < 0 && (errno == EAGAIN || errno == EINTR))
            return;
        if (count <= 0) {
            arrival.error = errno;
            // A command that was cancelled gives EINVAL.
            arrival.outcome = count == 0 || errno == EINVAL ? Outcome::Stopped
                              : errno == EPIPE              ? Outcome::Overflow
                                                            : Outcome::Error;
            return;
        }
        const std::size_t scans = (held_ + count) / scanBytes;
        held_ = (held_ + count) % scanBytes;
        arrival.partialReads += held_ != 0;
        if (scans == 0)
            return;
        arrival.dropped += arrival.outcome == Outcome::Scan ? scans : scans - 1;
        arrival.outcome = Outcome::Scan;
        decode(buffer_.data() + (scans - 1) * scanBytes, volts);
        std::memmove(buffer_.data(), buffer_.data() + scans * scanBytes, held_);
        if (scans == 1)
            return;
    }
}

void Stream::decode(const unsigned char* scan, std::vector<double>& volts) const noexcept {
    for (std::size_t channel = 0; channel < channels_.size(); ++channel) {
        sampl_t narrow = 0;
        lsampl_t wide = 0;
        if (sampleBytes_ == sizeof narrow)
            std::memcpy(&narrow, scan + channel * sizeof narrow, sizeof narrow);
        else
            std::memcpy(&wide, scan + channel * sizeof wide, sizeof wide);
        volts[channel] = channels_[channel].voltsOfInput(wide | narrow);
    }
}

} // namespace rtloop::comedi
