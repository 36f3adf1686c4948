#include "Completion.h"

#include <cstring>
#include <utility>
#include <vector>

#include <dbChannel.h>
#include <dbCommon.h>
#include <dbNotify.h>

#include <rtloop/pv/Mutex.h>

namespace rtloop {
namespace {

// Stand-ins are used again, since Base gives each some memory that it never frees.
Mutex& mutex = *new Mutex;
auto& spare = *new std::vector<dbCommon*>;

dbCommon* borrow() {
    const Lock lock(mutex);
    if (spare.empty())
        return new dbCommon{};
    dbCommon* const standIn = spare.back();
    spare.pop_back();
    return standIn;
}

} // namespace

Completion::Completion(dbCommon& record) {
    if (!record.ppn)
        return;
    standIn_ = borrow();
    std::memcpy(standIn_->name, record.name, sizeof record.name); // for dbNotifyDump
    dbNotifyAdd(&record, standIn_);
}

void Completion::release(const dbCommon& record, bool hasFailed) {
    dbCommon* const standIn = std::exchange(standIn_, nullptr);
    if (!standIn)
        return;
    // Null if the client has gone.
    if (processNotify* const put = standIn->ppn) {
        if (hasFailed && dbChannelRecord(put->chan) == &record)
            put->status = notifyError;
        dbNotifyCompletion(standIn);
    }
    const Lock lock(mutex);
    spare.push_back(standIn);
}

} // namespace rtloop
