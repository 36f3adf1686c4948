#pragma once

#include "Event.h"
#include "GuardianLedger.h"

namespace rtloop {

/// The IOC as its guardian sees it. Any thread may ask. It lives as long as the process.
class WatchedIoc {
public:
    enum class Motion { Moving, Stopped, DumpingCore };

    explicit WatchedIoc(GuardianLedger& ledger);

    /// For a thread of its own. `first` runs as soon as the IOC ends, before anyone else is told.
    void watchForTheEnd(const std::function<void()>& first);
    /// The kernel closes a dead process's devices only after one of its threads, of any priority, has freed its memory.
    void helpToFreeMemory() const;
    /// For one thread. Returns whether the IOC has ended.
    bool awaitEnd(Nanos timeout);
    bool hasEnded() const { return hasEnded_; }
    /// It has ended or been killed, and the kernel has not yet closed its files.
    bool isLettingGo() const;

    Motion motion() const;
    static void tell(char message, const std::string& text = "");
    void kill();
    pid_t id() const { return id_; }

private:
    GuardianLedger& ledger_;
    const pid_t id_;
    std::atomic<bool> hasEnded_{false};
    std::atomic<bool> wasKilled_{false};
    Event ended_;
};

} // namespace rtloop
