#pragma once

#include <cstddef>

namespace rtloop {

/// While one exists, allocateForCycles() takes each piece that still fits from this region, such as one that another
/// process shares. The region starts a cache line, and must last as long as the process.
class CycleMemoryLoan {
public:
    CycleMemoryLoan(void* region, std::size_t bytes);
    ~CycleMemoryLoan();
    CycleMemoryLoan(const CycleMemoryLoan&) = delete;
    CycleMemoryLoan& operator=(const CycleMemoryLoan&) = delete;
};

} // namespace rtloop
