#pragma once

#include <rtloop/engine/Signal.h>
#include <rtloop/pv/PvTable.h>

namespace rtloop {

/// What operators have changed, on its way to the IOC's log. A writer never waits for the console, and one that writes
/// all the time cannot crowd out the other messages.
class ChangeLog {
public:
    /// Any ordinary thread. Logs nothing if the value is the same. An array's elements are those of `channels`, if
    /// given.
    void noteSetting(const std::string& name, const Spec& spec, const Value& before, const Value& after,
                     const Input* channels);
    /// A command writes such a block's parameters for each tone, so a whole measurement has one line.
    void noteExcitation(const std::string& block);
    void noteEnabled(bool isEnabled);

    /// At each update of the PVs, and a last time when the loop stops.
    void print(const std::string& loopName, bool isLastTime = false);

private:
    /// The changes of one name, since the first of its present window.
    struct Burst {
        Nanos start = 0;
        std::size_t logged = 0, leftOut = 0;
        std::string lastLine;
    };

    void note(const std::string& name, std::string line);
    std::vector<std::string> takeLines(const std::string& lead, bool isLastTime);

    Mutex mutex_;
    std::deque<std::string> lines_;
    std::map<std::string, Burst> bursts_;
};

} // namespace rtloop
