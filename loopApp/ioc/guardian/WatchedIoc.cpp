#include "WatchedIoc.h"

#include <csignal>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "Descriptor.h"

namespace rtloop {
namespace {

pid_t makerOfTheSocket() {
    ucred maker{};
    socklen_t size = sizeof maker;
    if (getsockopt(GuardianDescriptor::socket, SOL_SOCKET, SO_PEERCRED, &maker, &size) != 0)
        throw Error("only an IOC can start a guardian");
    return maker.pid;
}

} // namespace

WatchedIoc::WatchedIoc(GuardianLedger& ledger) : ledger_(ledger), id_(makerOfTheSocket()) {}

void WatchedIoc::watchForTheEnd(const std::function<void()>& first) {
    pthread_mutex_lock(&ledger_.life);
    first();
    hasEnded_ = true;
    ended_.signal();
}

void WatchedIoc::helpToFreeMemory() const {
    // Linux 5.15 has both calls, and older headers lack their numbers. A seccomp filter may kill for one.
    constexpr long pidfdOpen = 434, processMrelease = 448;
    if (prctl(PR_GET_SECCOMP) > 0)
        return;
    // The kernel refuses this for a process that is not dying.
    if (const int process = static_cast<int>(syscall(pidfdOpen, id_, 0)); process >= 0) {
        syscall(processMrelease, process, 0);
        close(process);
    }
}

bool WatchedIoc::awaitEnd(Nanos timeout) {
    if (!hasEnded_)
        ended_.wait(timeout);
    return hasEnded_;
}

bool WatchedIoc::isLettingGo() const {
    pollfd socket{GuardianDescriptor::socket, 0, 0};
    return (hasEnded_ || wasKilled_) && poll(&socket, 1, 0) == 0;
}

WatchedIoc::Motion WatchedIoc::motion() const {
    constexpr int proc = GuardianDescriptor::iocInProc;
    if (contentsOf(proc, "status").find("\nCoreDumping:\t1") != std::string::npos)
        return Motion::DumpingCore;
    // As long as one thread can run, the IOC's own watchdog is in charge. One that is deep in a driver cannot stop yet.
    bool isAnyStopped = false;
    for (const std::string& thread : entriesOf(proc, "task")) {
        const std::string stat = contentsOf(proc, "task/" + thread + "/stat");
        const std::size_t endOfName = stat.rfind(") ");
        const char state = endOfName == stat.npos ? 'X' : stat[endOfName + 2];
        if (state == 'R' || state == 'S')
            return Motion::Moving;
        isAnyStopped |= state == 'T' || state == 't';
    }
    return isAnyStopped ? Motion::Stopped : Motion::Moving;
}

void WatchedIoc::tell(char message, const std::string& text) {
    const std::string whole = message + text;
    send(GuardianDescriptor::socket, whole.data(), whole.size(), MSG_NOSIGNAL | MSG_DONTWAIT);
}

void WatchedIoc::kill() {
    wasKilled_ = true;
    // While it is still the parent, its id cannot have gone to another process.
    if (getppid() == id_)
        ::kill(id_, SIGKILL);
}

} // namespace rtloop
