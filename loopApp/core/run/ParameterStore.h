#pragma once

#include <rtloop/pv/Mutex.h>

#include "ParameterFeed.h"

namespace rtloop {

/// Takes writes from any ordinary thread, checks them, and gives the loop whole sets. Refusals throw Error.
class ParameterStore {
public:
    ParameterStore(const Program& program, ParameterFeed& feed);

    /// It acts even if the value is the one in use.
    void write(std::size_t node, std::size_t parameter, const Value& value);
    void press(std::size_t node, std::size_t button);

    /// While held, writes collect. Ending the hold applies them, and is refused if they are.
    void setHold(bool hold);
    /// Gives the loop all collected writes, or none: they then stay collected, to be corrected.
    void apply();
    std::size_t pendingCount();

    /// Writes also collect until this call, since autosave restores in no useful order. If the set is refused,
    /// it is dropped.
    void finishRestoring();

    /// The set that the loop has reported. Earlier ones are forgotten.
    ParameterSet inUse(std::uint64_t generation);

    /// Set-up: `listener` is given the present set and every later one, under the lock and before the loop is.
    void listen(std::function<void(const ParameterSet&)> listener);

    /// Set-up, for a node whose parameters come from elsewhere: writes to it are refused for `reason`.
    void detach(std::size_t node, const std::string& reason);
    /// Sets the readbacks of a detached node.
    void show(std::size_t node, const NodeValues& values);

private:
    using Changes = std::map<std::size_t, std::map<std::size_t, Value>>; // by node, then parameter

    void commit(const Changes& changes);
    void offer(ParameterSet set);
    void refuseIfDetached(std::size_t node) const;

    const NodeEntries& nodes_;
    ParameterFeed& feed_;
    Mutex mutex_;
    /// From the oldest that the loop may still use to the newest.
    std::deque<ParameterSet> history_;
    Changes pending_;
    std::vector<std::function<void(const ParameterSet&)>> listeners_;
    std::map<std::size_t, std::string> detached_;
    bool held_ = false;
    bool restoring_ = true;
};

} // namespace rtloop
