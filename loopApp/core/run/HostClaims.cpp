#include "HostClaims.h"

#include <cerrno>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <fcntl.h>
#include <unistd.h>

#include <rtloop/options/Error.h>
#include <rtloop/pv/Mutex.h>

#include "Hash.h"

namespace rtloop::hostClaims {
namespace {

static_assert(sizeof(off_t) == 8, "compile with -D_FILE_OFFSET_BITS=64");

// F_OFD_GETLK, F_OFD_SETLK and F_OFD_SETLKW of Linux 3.15, which older C libraries do not name. Such a lock belongs to
// the open file, so a guardian can share it, and closing another descriptor of the file does not drop it.
constexpr int askLock = 36, tryLock = 37, awaitLock = 38;

// Version 1 of the file's layout: a key's hash chooses a pair of slots, and a lock's length is its owner's process id.
constexpr int slotBits = 23, hashBits = 39;
constexpr off_t slotBytes = off_t{1} << slotBits;

/// The same file, opened twice, so that guardians inherit only the locks on the second.
int ownersFile = -1, guardiansFile = -1;
bool isLeftToTheIoc = false;
void (*waitNotice)(const std::string&) = nullptr;

/// Every user can open /dev/null, every network namespace has the same, and nothing tidies it away.
std::string path() {
    const char* const given = std::getenv("RTLOOP_CLAIMS");
    return given && *given ? given : "/dev/null";
}

[[noreturn]] void refuseFile() {
    const std::string cause = std::strerror(errno);
    throw Error("outputs cannot be claimed in " + path() + ": " + cause + ". RTLOOP_CLAIMS can name another file");
}

int openFile() {
    // With O_CREAT, the kernel may refuse another user's file in a folder such as /run/lock.
    int file = open(path().c_str(), O_RDWR | O_CLOEXEC);
    if (file < 0 && errno == ENOENT)
        file = open(path().c_str(), O_RDWR | O_CLOEXEC | O_CREAT, 0666);
    if (file < 0)
        refuseFile();
    return file;
}

void openFilesOnce() {
    static Mutex& mutex = *new Mutex;
    const Lock lock(mutex);
    for (int* file : {&ownersFile, &guardiansFile})
        if (*file < 0)
            *file = openFile();
}

off_t ownersSlot(const std::string& key) noexcept {
    const std::uint64_t hash = stableHash(key);
    const std::uint64_t folded = (hash ^ hash >> hashBits) & ((std::uint64_t{1} << hashBits) - 1);
    return static_cast<off_t>(folded << (slotBits + 1));
}

off_t guardiansSlot(const std::string& key) noexcept {
    return ownersSlot(key) + slotBytes;
}

struct flock lockOn(off_t slot, short type) noexcept {
    struct flock lock{};
    lock.l_type = type;
    lock.l_whence = SEEK_SET;
    lock.l_start = slot;
    lock.l_len = type == F_UNLCK ? slotBytes : getpid();
    return lock;
}

/// Returns 0, or who has it.
pid_t lockSlot(int file, off_t slot) {
    for (;;) {
        struct flock lock = lockOn(slot, F_WRLCK);
        if (fcntl(file, tryLock, &lock) == 0)
            return 0;
        if ((errno != EAGAIN && errno != EACCES) || fcntl(file, askLock, &lock) != 0)
            refuseFile();
        if (lock.l_type == F_UNLCK)
            continue;
        if (lock.l_start != slot)
            throw Error("another program has locked all of " + path() + ". RTLOOP_CLAIMS can name another file");
        return static_cast<pid_t>(lock.l_len);
    }
}

} // namespace

int descriptorForGuardians() {
    openFilesOnce();
    return guardiansFile;
}

pid_t take(const std::string& key, const std::string& shown) {
    if (isLeftToTheIoc)
        return 0;
    openFilesOnce();
    if (const pid_t owner = lockSlot(ownersFile, ownersSlot(key)))
        return owner;
    if (const pid_t ended = lockSlot(guardiansFile, guardiansSlot(key))) {
        if (waitNotice)
            waitNotice("waiting for the guardian of process " + std::to_string(ended) + " to finish with " + shown);
        struct flock lock = lockOn(guardiansSlot(key), F_WRLCK);
        while (fcntl(guardiansFile, awaitLock, &lock) != 0)
            if (errno != EINTR)
                refuseFile();
    }
    return 0;
}

void release(const std::string& key) noexcept {
    if (isLeftToTheIoc)
        return;
    struct flock lock = lockOn(guardiansSlot(key), F_UNLCK);
    fcntl(guardiansFile, tryLock, &lock);
    lock = lockOn(ownersSlot(key), F_UNLCK);
    fcntl(ownersFile, tryLock, &lock);
}

std::string belongsTo(pid_t owner) {
    return " belongs to another IOC, with the process id " + std::to_string(owner);
}

void setWaitNotice(void (*notice)(const std::string&)) {
    waitNotice = notice;
}

void leaveToTheIoc() {
    isLeftToTheIoc = true;
}

} // namespace rtloop::hostClaims
