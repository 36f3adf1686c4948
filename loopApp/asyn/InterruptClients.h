#pragma once

#include <map>
#include <vector>

#include <asynDriver.h>

namespace rtloop {

/// The clients of one asyn interface that wait for any of the `wanted` parameters, found in one pass over all of
/// them. asyn puts off changes to its list for as long as this lives.
template <typename Interrupt>
class InterruptClients {
public:
    InterruptClients(void* source, const std::vector<bool>& wanted) : source_(source) {
        ELLLIST* list = nullptr;
        pasynManager->interruptStart(source_, &list);
        for (ELLNODE* node = ellFirst(list); node; node = ellNext(node)) {
            auto* const client = static_cast<Interrupt*>(reinterpret_cast<interruptNode*>(node)->drvPvt);
            const auto parameter = static_cast<std::size_t>(client->pasynUser->reason);
            if (parameter < wanted.size() && wanted[parameter])
                byParameter_.emplace(parameter, client);
        }
    }

    ~InterruptClients() { pasynManager->interruptEnd(source_); }
    InterruptClients(const InterruptClients&) = delete;
    InterruptClients& operator=(const InterruptClients&) = delete;

    /// `about` has the value's time and alarm.
    template <typename... Arguments>
    void call(std::size_t parameter, const asynUser& about, Arguments... arguments) const {
        for (auto [entry, end] = byParameter_.equal_range(parameter); entry != end; ++entry) {
            Interrupt& client = *entry->second;
            client.pasynUser->auxStatus = asynSuccess;
            client.pasynUser->alarmStatus = about.alarmStatus;
            client.pasynUser->alarmSeverity = about.alarmSeverity;
            client.pasynUser->timestamp = about.timestamp;
            client.callback(client.userPvt, client.pasynUser, arguments...);
        }
    }

private:
    void* source_;
    std::multimap<std::size_t, Interrupt*> byParameter_;
};

} // namespace rtloop
