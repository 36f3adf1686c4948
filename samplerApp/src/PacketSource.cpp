#include <netinet/in.h>
#include <sys/socket.h>

#include <rtloop/options/Error.h>

#include "BuiltInSources.h"
#include "SentSource.h"

namespace rtloop {
namespace {

/// A UDP socket on the loopback device, connected to itself so that it hears nobody else.
class PacketSource final : public SentSource {
public:
    PacketSource(std::string threadName, const SamplerOptions& options)
        : SentSource(std::move(threadName)), timeout_(options.timeout),
          socket_(socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0)) {
        sockaddr_in address{};
        address.sin_family = AF_INET;
        address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
        auto* const generic = reinterpret_cast<sockaddr*>(&address);
        socklen_t length = sizeof address;
        const timespec wait = toTimespec(2 * options.interval + options.timeout);
        const timeval limit{wait.tv_sec, static_cast<suseconds_t>(wait.tv_nsec / microsecond)};
        if (socket_.get() < 0 || bind(socket_.get(), generic, length) != 0 ||
            getsockname(socket_.get(), generic, &length) != 0 || connect(socket_.get(), generic, length) != 0 ||
            setsockopt(socket_.get(), SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof limit) != 0)
            throwSystemError("cannot open a UDP socket on 127.0.0.1 (is the device lo up?)");
    }

private:
    void cause() override {
        if (send(socket_.get(), &number_, sizeof number_, 0) < 0)
            throwSystemError("cannot send a packet to 127.0.0.1");
    }

    rtloopSample take(Nanos due, StageTrace& trace) override {
        ++number_;
        Journey journey{Journey::Route::Packet};
        journey.origin = causeDuring(due, [&] {
            // The packet of a sample that timed out may still arrive.
            for (std::uint64_t received = 0; received != number_;)
                if (recv(socket_.get(), &received, sizeof received, 0) < 0 && errno != EINTR)
                    return;
            journey.arrival = MonotonicClock::now();
        });
        if (journey.arrival == noTime)
            throwTimeout("no packet came back from 127.0.0.1", timeout_);
        return trace.split(journey);
    }

    Nanos timeout_;
    KernelFile socket_;
    std::uint64_t number_ = 0;
};

} // namespace

std::unique_ptr<Source> makePacketSource(const std::string& threadName, const SamplerOptions& options) {
    return std::make_unique<PacketSource>(threadName, options);
}

} // namespace rtloop
