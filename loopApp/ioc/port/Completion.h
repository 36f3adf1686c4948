#pragma once

struct dbCommon;

namespace rtloop {

/// Keeps a client's put with callback from completing. It joins Base's list of what the put waits for, as a linked
/// asynchronous record would. The record itself is not left active, so later writes neither wait nor change order.
/// All of it needs the record's lock.
class Completion {
public:
    Completion() = default;
    /// While the record processes. It holds nothing unless a client waits.
    explicit Completion(dbCommon& record);

    bool isAwaited() const { return standIn_ != nullptr; }
    /// Once only, even among copies. A client whose put was to this record hears that it has failed, if so.
    void release(const dbCommon& record, bool hasFailed);

private:
    dbCommon* standIn_ = nullptr;
};

} // namespace rtloop
