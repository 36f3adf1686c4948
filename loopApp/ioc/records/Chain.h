#pragma once

#include <atomic>
#include <pthread.h>
#include <string>
#include <vector>

#include <dbScan.h>

#include <rtloop/options/Names.h>

struct dbCommon;

namespace rtloop {

/// The records behind one `records` block, and the values that pass to and from them. The values belong to the
/// thread that is in run(), and between runs to the block: a record that any other thread processes sees none.
class Chain {
public:
    /// Places in `inputs`. The block's signals follow these.
    enum { enabledInput, dtInput, cappedDtInput, firstSignal };

    struct Verdict {
        enum Kind { Good, Unwritten, Invalid, Asynchronous } kind = Good;
        /// The record to blame. Null for an output that has none.
        const char* record = nullptr;
        std::size_t output = 0;
    };

    Chain(const std::string& loop, const std::string& node, std::size_t signals, std::size_t outputs);
    ~Chain();
    Chain(const Chain&) = delete;
    Chain& operator=(const Chain&) = delete;

    /// Processes the I/O Intr records, and all that follows them, in the calling thread. One thread at a time.
    Verdict run() noexcept;

    std::vector<double> inputs;
    /// Of use only after a run that was Good.
    std::vector<double> results;

    // The rest is for device support.

    /// These throw Error.
    static Chain& find(const std::string& loop, const std::string& node);
    Slice addReader(dbCommon* record, const std::string& signal);
    Slice addWriter(dbCommon* record, const std::string& signal);

    /// Base asks for it again whenever a record's SCAN or PRIO changes.
    IOSCANPVT scanAt(unsigned priority) {
        priorities_.fetch_or(1U << priority);
        return scan_;
    }
    bool isRunningHere() const noexcept { return runner_.load(std::memory_order_relaxed) == pthread_self(); }
    void deliver(std::size_t output, double value, bool valid) noexcept;

private:
    struct Outlet {
        dbCommon* record = nullptr;
        Verdict::Kind state = Verdict::Unwritten;
    };

    static void surveyAll();
    void survey();

    std::string key_;
    IOSCANPVT scan_ = nullptr;
    /// A bit for each priority that has had a record. Scanning an empty one would still take its lock.
    std::atomic<unsigned> priorities_{0};
    std::atomic<pthread_t> runner_{};
    std::vector<dbCommon*> readers_;
    std::vector<Outlet> outlets_;
    /// Every record that a run can process, as the links were at iocInit.
    std::vector<dbCommon*> members_;
};

} // namespace rtloop
