#include "GpioLines.h"

#include <cstring>
#include <fcntl.h>
#include <linux/gpio.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <unistd.h>
#include <utility>

#include <rtloop/options/Error.h>

namespace rtloop {

#ifdef GPIO_V2_GET_LINE_IOCTL

namespace {

constexpr unsigned queuedEdges = 64;

std::uint64_t bit(std::size_t index) {
    return std::uint64_t{1} << index;
}

std::uint64_t lowestBits(std::size_t count) {
    return count < 64 ? bit(count) - 1 : ~std::uint64_t{0};
}

class Request {
public:
    Request(const GpioChip& chip, const std::string& consumer)
        : chip_(chip), file_(open(chip.path.c_str(), O_RDWR | O_CLOEXEC)) {
        if (file_ < 0)
            throw Error(chip.path + ": " + std::strerror(errno));
        consumer.copy(request_.consumer, sizeof request_.consumer - 1);
        request_.event_buffer_size = queuedEdges;
    }
    ~Request() {
        if (lines_ >= 0)
            close(lines_);
        close(file_);
    }
    Request(const Request&) = delete;
    Request& operator=(const Request&) = delete;

    void addLine(unsigned line) {
        if (line >= chip_.lineCount)
            throw Error("there is no " + nameOf(line) + ". Accepted: 0 to " + std::to_string(chip_.lineCount - 1) +
                        ".");
        if (request_.num_lines == GPIO_V2_LINES_MAX)
            throw Error("a node can have " + std::to_string(GPIO_V2_LINES_MAX) + " outputs, the marker included");
        if (const gpio_v2_line_info info = infoOn(line); info.flags & GPIO_V2_LINE_FLAG_USED)
            throw Error(nameOf(line) + " is in use by \"" + (info.consumer[0] ? info.consumer : "the kernel") + "\"");
        request_.offsets[request_.num_lines++] = line;
    }

    /// Gives the last line a setting. Lines with the same one share an entry, since the kernel has only ten.
    void setOnLastLine(const gpio_v2_line_attribute& setting) {
        gpio_v2_line_config& config = request_.config;
        unsigned entry = 0;
        while (entry < config.num_attrs &&
               (config.attrs[entry].attr.id != setting.id || config.attrs[entry].attr.flags != setting.flags))
            ++entry;
        if (entry == GPIO_V2_LINE_NUM_ATTRS_MAX)
            throw Error("the inputs have more than ten different settings: share them out between two nodes");
        config.num_attrs += entry == config.num_attrs ? 1 : 0;
        config.attrs[entry].attr = setting;
        config.attrs[entry].mask |= bit(request_.num_lines - 1);
    }

    void submit() {
        if (ioctl(file_, GPIO_V2_GET_LINE_IOCTL, &request_) != 0)
            throw Error(chip_.label + " refused the lines: " + std::strerror(errno) +
                        (errno == ENXIO ? ". It may be unable to interrupt on an edge." : ""));
        lines_ = request_.fd;
        fcntl(lines_, F_SETFL, O_NONBLOCK);
    }

    /// Only after submit(), which has the kernel ask the hardware. Until then it reports what the last user set,
    /// though many controllers make a released line an input.
    bool isOutput(unsigned line) const { return (infoOn(line).flags & GPIO_V2_LINE_FLAG_OUTPUT) != 0; }

    /// The file that holds the lines, which the caller must close.
    int takeLines() noexcept { return std::exchange(lines_, -1); }

private:
    std::string nameOf(unsigned line) const { return "line " + std::to_string(line) + " of " + chip_.label; }

    gpio_v2_line_info infoOn(unsigned line) const {
        gpio_v2_line_info info{};
        info.offset = line;
        if (ioctl(file_, GPIO_V2_GET_LINEINFO_IOCTL, &info) != 0)
            throw Error(nameOf(line) + ": " + std::strerror(errno) + ". GPIO needs Linux 5.10 or later.");
        return info;
    }

    const GpioChip& chip_;
    int file_;
    int lines_ = -1;
    gpio_v2_line_request request_{};
};

std::uint64_t flagsFor(const GpioInput& input) {
    constexpr std::uint64_t pulls[] = {0, GPIO_V2_LINE_FLAG_BIAS_DISABLED, GPIO_V2_LINE_FLAG_BIAS_PULL_UP,
                                       GPIO_V2_LINE_FLAG_BIAS_PULL_DOWN};
    constexpr std::uint64_t edges[] = {GPIO_V2_LINE_FLAG_EDGE_RISING | GPIO_V2_LINE_FLAG_EDGE_FALLING,
                                       GPIO_V2_LINE_FLAG_EDGE_RISING, GPIO_V2_LINE_FLAG_EDGE_FALLING, 0};
    return GPIO_V2_LINE_FLAG_INPUT | pulls[static_cast<int>(input.pull)] | edges[static_cast<int>(input.edge)] |
           (input.activeLow ? std::uint64_t{GPIO_V2_LINE_FLAG_ACTIVE_LOW} : 0);
}

} // namespace

GpioLines::GpioLines(const GpioChip& chip, const std::vector<GpioInput>& inputs, const std::string& consumer)
    : all_(lowestBits(inputs.size())) {
    Request request(chip, consumer);
    for (const GpioInput& input : inputs) {
        request.addLine(input.line);
        request.setOnLastLine({GPIO_V2_LINE_ATTR_ID_FLAGS, 0, {flagsFor(input)}});
        if (input.debounce > 0) {
            gpio_v2_line_attribute debounce{GPIO_V2_LINE_ATTR_ID_DEBOUNCE, 0, {0}};
            debounce.debounce_period_us = (input.debounce + microsecond - 1) / microsecond;
            request.setOnLastLine(debounce);
        }
        watchesBothEdges_ |= input.edge == GpioEdge::Both;
    }
    request.submit();
    file_ = request.takeLines();
}

GpioLines::GpioLines(const GpioChip& chip, const std::vector<unsigned>& outputs, const std::string& consumer)
    : all_(lowestBits(outputs.size())) {
    Request request(chip, consumer);
    for (const unsigned line : outputs)
        request.addLine(line);
    request.submit();
    for (std::size_t index = 0; index < outputs.size(); ++index)
        if (request.isOutput(outputs[index]))
            foundAsOutputs_ |= bit(index);
    file_ = request.takeLines();
}

int GpioLines::get(std::uint64_t& values) const noexcept {
    gpio_v2_line_values lines{0, all_};
    if (ioctl(file_, GPIO_V2_LINE_GET_VALUES_IOCTL, &lines) != 0)
        return errno;
    values = lines.bits;
    return 0;
}

int GpioLines::set(std::uint64_t values, std::uint64_t mask) noexcept {
    if ((mask & ~driven_) == 0) {
        gpio_v2_line_values lines{values, mask};
        return mask == 0 || ioctl(file_, GPIO_V2_LINE_SET_VALUES_IOCTL, &lines) == 0 ? 0 : errno;
    }
    // Also for a line that was found as an output, since not every driver can tell. The kernel leaves alone the lines
    // that get no direction here.
    gpio_v2_line_config config{};
    config.num_attrs = 2;
    config.attrs[0] = {{GPIO_V2_LINE_ATTR_ID_FLAGS, 0, {GPIO_V2_LINE_FLAG_OUTPUT}}, mask};
    config.attrs[1] = {{GPIO_V2_LINE_ATTR_ID_OUTPUT_VALUES, 0, {values}}, mask};
    if (ioctl(file_, GPIO_V2_LINE_SET_CONFIG_IOCTL, &config) != 0)
        return errno;
    driven_ |= mask;
    return 0;
}

int GpioLines::takeEdges(Nanos timeout, GpioEdges& edges) noexcept {
    edges = {};
    pollfd readable{file_, POLLIN, 0};
    const timespec limit = toTimespec(timeout);
    if (timeout > 0 && ppoll(&readable, 1, &limit, nullptr) == 0)
        return 0;
    gpio_v2_line_event events[queuedEdges];
    const ssize_t bytes = read(file_, events, sizeof events);
    if (bytes <= 0)
        return bytes == 0 || errno == EAGAIN || errno == EINTR ? 0 : errno;

    const std::size_t received = bytes / sizeof events[0];
    const gpio_v2_line_event& last = events[received - 1];
    edges.first = static_cast<Nanos>(events[0].timestamp_ns);
    edges.count = static_cast<std::uint32_t>(last.line_seqno - lastNumber_);
    // Some controllers lose a close edge with no gap in the numbers. Directions must alternate, which shows it.
    if (watchesBothEdges_ && lastDirection_ != 0 && (edges.count % 2 == 0) != (last.id == lastDirection_))
        ++edges.count;
    edges.lost = edges.count - received;
    lastNumber_ = last.line_seqno;
    lastDirection_ = last.id;
    return 0;
}

#else // RHEL 8 and others of its age can still build everything else.

constexpr const char* tooOld = "this build has no GPIO: it needs the headers of Linux 5.10 or later";

GpioLines::GpioLines(const GpioChip&, const std::vector<GpioInput>&, const std::string&) {
    throw Error(tooOld);
}
GpioLines::GpioLines(const GpioChip&, const std::vector<unsigned>&, const std::string&) {
    throw Error(tooOld);
}
int GpioLines::get(std::uint64_t&) const noexcept {
    return ENOSYS;
}
int GpioLines::set(std::uint64_t, std::uint64_t) noexcept {
    return ENOSYS;
}
int GpioLines::takeEdges(Nanos, GpioEdges&) noexcept {
    return ENOSYS;
}

#endif

GpioLines::~GpioLines() {
    close(file_);
}

} // namespace rtloop
