#include "ShellTap.h"

#include <deque>
#include <string_view>
#include <utility>

#include <epicsStdio.h>

#include <rtloop/options/Error.h>
#include <rtloop/pv/Mutex.h>

namespace rtloop {
namespace {

/// Never closed: iocsh may have it as the stream to go back to.
struct Tee {
    ShellTap::Listener listener;
    /// Null stands for the process's own stream.
    FILE* replaced;
    FILE* target;
    FILE* file = nullptr;
    std::string line = {};
};

Mutex& mutex = *new Mutex;
std::deque<Tee>& tees = *new std::deque<Tee>;

const Tee* teeOf(const FILE* file) {
    const Lock lock(mutex);
    for (const Tee& tee : tees)
        if (file && tee.file == file)
            return &tee;
    return nullptr;
}

ssize_t passOn(void* cookie, const char* text, std::size_t size) {
    Tee& tee = *static_cast<Tee*>(cookie);
    std::fwrite(text, 1, size, tee.target);
    std::fflush(tee.target);
    for (const char each : std::string_view(text, size)) {
        if (each == '\n')
            tee.listener(std::exchange(tee.line, {}));
        else
            tee.line += each;
    }
    return static_cast<ssize_t>(size);
}

} // namespace

FILE* ShellTap::threadStream() const {
    return stream_ == Stream::Out ? epicsGetThreadStdout() : epicsGetThreadStderr();
}

void ShellTap::setThreadStream(FILE* file) const {
    (stream_ == Stream::Out ? epicsSetThreadStdout : epicsSetThreadStderr)(file);
}

void ShellTap::insert() const {
    if (teeOf(threadStream()))
        return;
    const Lock lock(mutex);
    Tee& tee =
        tees.emplace_back(Tee{listener_, threadStream(), stream_ == Stream::Out ? epicsGetStdout() : epicsGetStderr()});
    tee.file = fopencookie(&tee, "w", {nullptr, passOn, nullptr, nullptr});
    if (!tee.file)
        throw Error("there is no memory to follow the shell's messages");
    std::setvbuf(tee.file, nullptr, _IONBF, 0);
    setThreadStream(tee.file);
}

void ShellTap::remove() const {
    if (const Tee* tee = teeOf(threadStream()))
        setThreadStream(tee->replaced);
}

} // namespace rtloop
