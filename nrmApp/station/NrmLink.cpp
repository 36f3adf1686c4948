#include "NrmLink.h"

#include <algorithm>
#include <arpa/inet.h>
#include <climits>
#include <cstdio>
#include <cstring>
#include <net/if.h>
#include <net/if_arp.h>
#include <netpacket/packet.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/timerfd.h>
#include <unistd.h>
#include <utility>

#include <rtloop/options/Error.h>
#include <rtloop/options/Names.h>

namespace rtloop::nrm {
namespace {

bool ask(int socket, const std::string& interface, unsigned long question, ifreq& answer) noexcept {
    answer = {};
    interface.copy(answer.ifr_name, IFNAMSIZ - 1);
    return ioctl(socket, question, &answer) == 0;
}

sockaddr_ll endpoint(int index, const Link::Address& address) noexcept {
    sockaddr_ll result{};
    result.sll_family = AF_PACKET;
    result.sll_protocol = htons(etherType);
    result.sll_ifindex = index;
    result.sll_halen = address.size();
    std::copy(address.begin(), address.end(), result.sll_addr);
    return result;
}

std::vector<std::string> interfaceNames() {
    std::vector<std::string> names;
    if (struct if_nameindex* const all = if_nameindex()) {
        for (const struct if_nameindex* each = all; each->if_index != 0; ++each)
            names.emplace_back(each->if_name);
        if_freenameindex(all);
    }
    return names;
}

std::string whyNoSocket(int cause) {
    if (cause != EPERM && cause != EACCES)
        return std::string("no packet socket, which needs a kernel with CONFIG_PACKET: ") + std::strerror(cause);
    char path[PATH_MAX];
    const ssize_t length = readlink("/proc/self/exe", path, sizeof path);
    return "raw Ethernet needs CAP_NET_RAW. Grant it with \"sudo setcap cap_net_raw+ep " +
           (length > 0 ? std::string(path, length) : "PROGRAM") +
           "\", with AmbientCapabilities=CAP_NET_RAW in a systemd unit, or with --cap-add=NET_RAW for a container.";
}

/// With protocol 0 it receives nothing until it is bound.
int openSocket() {
    const int number = socket(AF_PACKET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    if (number < 0)
        throw Error(whyNoSocket(errno));
    return number;
}

int openAlarm() noexcept {
    return timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC);
}

} // namespace

Link::Descriptor::Descriptor(int number) : number_(number) {
    if (number < 0)
        throw Error(std::string("no file descriptor: ") + std::strerror(errno));
}

Link::Descriptor::~Descriptor() {
    close(number_);
}

Link::Link(std::string interface)
    : interface_(std::move(interface)), socket_(openSocket()),
      alarms_{Descriptor(openAlarm()), Descriptor(openAlarm())}, any_(epoll_create1(EPOLL_CLOEXEC)),
      incoming_(mostAtOnce * mostFrameBytes) {
    inspect();
    for (unsigned index = 0; index < mostAtOnce; ++index) {
        buffers_[index] = {&incoming_[index * mostFrameBytes], mostFrameBytes};
        messages_[index].msg_hdr.msg_iov = &buffers_[index];
        messages_[index].msg_hdr.msg_iovlen = 1;
    }
    const timeval timeout{0, patience / microsecond};
    setsockopt(socket_, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof timeout);
    // Room for every slave's answer at once. The kernel cuts it to net.core.rmem_max.
    const int bytes = 1 << 20;
    setsockopt(socket_, SOL_SOCKET, SO_RCVBUF, &bytes, sizeof bytes);
    for (const int each : {int{socket_}, int{alarms_[0]}, int{alarms_[1]}}) {
        // An alarm is reported once, and so need not be read.
        epoll_event event{each == socket_ ? EPOLLIN : EPOLLIN | EPOLLET, {}};
        event.data.fd = each;
        if (epoll_ctl(any_, EPOLL_CTL_ADD, each, &event) != 0)
            throw Error(std::string("cannot wait for frames: ") + std::strerror(errno));
    }
}

void Link::inspect() {
    ifreq answer;
    if (!ask(socket_, interface_, SIOCGIFMTU, answer))
        throw Error("interface=" + interface_ + ": there is no such interface. " +
                    suggestion(interface_, interfaceNames()));
    mtu_ = answer.ifr_mtu;
    if (!ask(socket_, interface_, SIOCGIFHWADDR, answer) || answer.ifr_hwaddr.sa_family != ARPHRD_ETHER)
        throw Error("interface=" + interface_ + " is not an Ethernet interface");
    std::memcpy(address_.data(), answer.ifr_hwaddr.sa_data, address_.size());
}

std::string Link::addressText() const {
    char text[18];
    const Address& a = address_;
    std::snprintf(text, sizeof text, "%02x:%02x:%02x:%02x:%02x:%02x", a[0], a[1], a[2], a[3], a[4], a[5]);
    return text;
}

void Link::attach() noexcept {
    ifreq answer;
    if (!ask(socket_, interface_, SIOCGIFINDEX, answer) || answer.ifr_ifindex == index_)
        return;
    const sockaddr_ll local = endpoint(answer.ifr_ifindex, address_);
    if (bind(socket_, reinterpret_cast<const sockaddr*>(&local), sizeof local) == 0)
        index_ = answer.ifr_ifindex;
}

bool Link::isUp() const noexcept {
    ifreq answer;
    return ask(socket_, interface_, SIOCGIFFLAGS, answer) && (answer.ifr_flags & IFF_RUNNING) != 0;
}

int Link::send(const std::uint8_t* frame, std::size_t size, const Address& to) noexcept {
    const sockaddr_ll remote = endpoint(index_, to);
    const ssize_t sent =
        sendto(socket_, frame, size, MSG_DONTWAIT, reinterpret_cast<const sockaddr*>(&remote), sizeof remote);
    return sent < 0 ? errno : 0;
}

bool Link::receive() noexcept {
    sockaddr_ll remote{};
    socklen_t length = sizeof remote;
    const ssize_t size =
        recvfrom(socket_, incoming_.data(), mostFrameBytes, 0, reinterpret_cast<sockaddr*>(&remote), &length);
    std::copy_n(remote.sll_addr, sender_.size(), sender_.begin());
    messages_[0].msg_len = std::max<ssize_t>(size, 0);
    return size >= 0;
}

unsigned Link::receiveWaiting(unsigned most) noexcept {
    if (most > 1)
        return std::max(recvmmsg(socket_, messages_.data(), std::min(most, mostAtOnce), MSG_DONTWAIT, nullptr), 0);
    // For one frame this is quicker.
    const ssize_t size = recv(socket_, incoming_.data(), mostFrameBytes, MSG_DONTWAIT);
    messages_[0].msg_len = std::max<ssize_t>(size, 0);
    return size >= 0 ? 1 : 0;
}

void Link::setAlarm(std::uint64_t tick, Nanos time) noexcept {
    const itimerspec once{{}, toTimespec(time)};
    if (std::exchange(alarmTimes_[tick % 2], time) != time)
        timerfd_settime(alarms_[tick % 2], TFD_TIMER_ABSTIME, &once, nullptr);
}

bool Link::awaitFrame() noexcept {
    epoll_event events[3];
    const int count = epoll_wait(any_, events, std::size(events), -1);
    return count < 0 ||
           std::any_of(events, events + count, [&](const epoll_event& each) { return each.data.fd == socket_; });
}

} // namespace rtloop::nrm
