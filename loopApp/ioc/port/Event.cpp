#include "Event.h"

#include <algorithm>
#include <cstring>
#include <poll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include <rtloop/options/Error.h>

namespace rtloop {

Event::Event() : file_(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) {
    if (file_ < 0)
        throw Error(std::string("eventfd: ") + std::strerror(errno) + ": check the limit on open files");
}

Event::~Event() {
    close(file_);
}

void Event::signal() const noexcept {
    eventfd_write(file_, 1);
}

bool Event::wait(Nanos timeout) const noexcept {
    const Nanos deadline = MonotonicClock::now() + timeout;
    for (pollfd signalled{file_, POLLIN, 0};;) {
        const timespec left = toTimespec(std::max<Nanos>(deadline - MonotonicClock::now(), 0));
        if (ppoll(&signalled, 1, &left, nullptr) >= 0 || errno != EINTR)
            break;
    }
    eventfd_t count = 0;
    return eventfd_read(file_, &count) == 0;
}

} // namespace rtloop
