#include <rtloop/engine/CycleMemory.h>

#include <algorithm>
#include <utility>

#include <rtloop/pv/Mutex.h>
#include <rtloop/rt/Clock.h>

#include "CycleMemoryLoan.h"

namespace rtloop {
namespace {

constexpr std::size_t chunkBytes = std::size_t{32} * 1024;
#ifdef __SANITIZE_ADDRESS__
// The sanitizer can only guard pieces that have an allocation of their own.
constexpr std::size_t largestPacked = 0;
#else
constexpr std::size_t largestPacked = 2048;
#endif

/// The first line of a chunk, which is aligned to its size. Space is not reused until the whole chunk is free.
struct Chunk {
    std::size_t used = cacheLine;
    std::size_t pieces = 0;
};

Chunk* filling = nullptr;

/// Its pieces are never reused.
struct LentRegion {
    char* first;
    std::size_t bytes;
    std::size_t used;
};

bool isLending = false;

std::vector<LentRegion>& lentRegions() {
    static auto* const regions = new std::vector<LentRegion>;
    return *regions;
}

bool isLent(const void* piece) {
    return std::any_of(lentRegions().begin(), lentRegions().end(), [&](const LentRegion& region) {
        return reinterpret_cast<std::uintptr_t>(piece) - reinterpret_cast<std::uintptr_t>(region.first) < region.bytes;
    });
}

Mutex& chunkMutex() {
    static auto* const mutex = new Mutex; // loops may outlive static destruction
    return *mutex;
}

std::size_t wholeLines(std::size_t bytes) {
    return bytes == 0 ? cacheLine : (bytes + cacheLine - 1) / cacheLine * cacheLine;
}

void freeIfEmpty(Chunk* chunk) {
    if (chunk && chunk != filling && chunk->pieces == 0)
        ::operator delete(chunk, std::align_val_t{chunkBytes});
}

} // namespace

CycleMemoryLoan::CycleMemoryLoan(void* region, std::size_t bytes) {
    const Lock lock(chunkMutex());
    lentRegions().push_back({static_cast<char*>(region), bytes, 0});
    isLending = true;
}

CycleMemoryLoan::~CycleMemoryLoan() {
    const Lock lock(chunkMutex());
    isLending = false;
}

void* allocateForCycles(std::size_t bytes) {
    const Lock lock(chunkMutex());
    if (isLending && wholeLines(bytes) <= lentRegions().back().bytes - lentRegions().back().used) {
        LentRegion& region = lentRegions().back();
        return region.first + std::exchange(region.used, region.used + wholeLines(bytes));
    }
    if (bytes >= largestPacked)
        return ::operator new(bytes, std::align_val_t{cacheLine});
    bytes = wholeLines(bytes);
    if (!filling || filling->used + bytes > chunkBytes) {
        Chunk* const full = filling;
        filling = new (::operator new(chunkBytes, std::align_val_t{chunkBytes})) Chunk;
        freeIfEmpty(full);
    }
    ++filling->pieces;
    filling->used += bytes;
    return reinterpret_cast<char*>(filling) + filling->used - bytes;
}

void releaseFromCycles(void* piece, std::size_t bytes) noexcept {
    const Lock lock(chunkMutex());
    if (isLent(piece))
        return;
    if (bytes >= largestPacked)
        return ::operator delete(piece, std::align_val_t{cacheLine});
    const std::size_t offset = reinterpret_cast<std::uintptr_t>(piece) % chunkBytes;
    auto* const chunk = reinterpret_cast<Chunk*>(static_cast<char*>(piece) - offset);
    --chunk->pieces;
    freeIfEmpty(chunk);
}

} // namespace rtloop
