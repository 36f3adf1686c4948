#include "ComediStream.h"

#include <cstring>
#include <poll.h>
#include <unistd.h>

#include <rtloop/options/Names.h>
#include <rtloop/options/Numbers.h>

namespace rtloop::comedi {
namespace {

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
               const BoardOptions& options, unsigned bufferBytes)
    : device_(device), channels_(std::move(channels)), file_(api.fileno(device)), polls_(options.polls),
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

    check(api.set_read_subdevice(device, subdevice), "choosing the subdevice to read");
    if (bufferBytes != 0)
        check(api.set_buffer_size(device, subdevice, bufferBytes), "buffer=" + std::to_string(bufferBytes));
    // One read then empties the kernel's buffer.
    buffer_.resize(check(api.get_buffer_size(device, subdevice), "asking for the buffer's size") +
                   specs_.size() * sampleBytes_);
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

/// A test corrects one kind of argument at a time: 3 stands for limits, 4 for rounding.
void Stream::negotiate(const BoardOptions& options) {
    const unsigned asked = command_.scan_begin_arg;
    int objection = 3;
    for (int round = 0; round < 4 && (objection == 3 || objection == 4); ++round)
        objection = check(api.command_test(device_, &command_), "testing the command");
    if (objection != 0 || (!options.makesClock() && command_.scan_begin_arg != asked))
        throw Error("the " + device_.boardName() + " refuses " +
                    (objection == 5                     ? "these channels, in this order and with these ranges"
                     : objection == 1 || objection == 2 ? "this way of clocking its inputs"
                     : options.makesClock()             ? "this timing"
                                                        : "a clock from " + options.clockInput));
    if (options.makesClock())
        options.requireRate(1e9 / command_.scan_begin_arg);
    const double scanTime = toSeconds(command_.convert_arg) * specs_.size();
    if (scanTime * options.rate > 1.001)
        throw Error("a scan of these channels takes " + formatNumber(scanTime, "s") +
                    ", which is longer than the period of rate=" + formatNumber(options.rate, "Hz"));
}

void Stream::start() {
    check(api.command(device_, &command_), "starting the command");
    started_ = true;
}

Stream::Arrival Stream::await(Nanos timeout, std::vector<double>& volts) noexcept {
    Arrival arrival;
    const Nanos deadline = MonotonicClock::now() + timeout;
    for (Nanos left = timeout; left > 0; left = deadline - MonotonicClock::now()) {
        if (!polls_) {
            // Its answer does not matter: a command that has stopped is readable too, and only a read tells.
            pollfd file{file_, POLLIN, 0};
            const timespec wait = toTimespec(left);
            ppoll(&file, 1, &wait, nullptr);
        }
        drain(arrival, volts);
        if (arrival.outcome != Outcome::TimedOut)
            break;
    }
    return arrival;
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
