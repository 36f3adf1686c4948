#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <vector>

namespace mcore {

/// A bounded queue for any number of writers and readers, none of which waits for another. Each slot's turn says
/// which position it is at, and whether that is still to be written (even) or to be read (odd).
template <typename Item>
class Ring {
public:
    explicit Ring(std::size_t length) : slots_(length) {
        for (std::size_t position = 0; position < length; ++position)
            slots_[position].turn = 2 * position;
    }

    /// Returns how many items then wait, this one included, or 0 if it is full.
    std::size_t push(const Item& item) noexcept {
        std::uint64_t position = 0;
        Slot* const slot = claim(written_, 0, position);
        if (!slot)
            return 0;
        const std::size_t waiting = std::min<std::uint64_t>(position + 1 - read_.load(), slots_.size());
        slot->item = item;
        slot->turn.store(2 * position + 1, std::memory_order_release);
        return waiting;
    }

    /// False also while the oldest item is still being written.
    bool pop(Item& item) noexcept {
        std::uint64_t position = 0;
        Slot* const slot = claim(read_, 1, position);
        if (!slot)
            return false;
        item = slot->item;
        slot->turn.store(2 * (position + slots_.size()), std::memory_order_release);
        return true;
    }

    std::size_t depth() const noexcept {
        const std::uint64_t read = read_.load();
        return std::min<std::uint64_t>(written_.load() - read, slots_.size());
    }

private:
    static_assert(std::atomic<std::uint64_t>::is_always_lock_free,
                  "the queues need lock-free atomics of 64 bits. On 32-bit ARM, build for ARMv7 or later.");

    struct Slot {
        std::atomic<std::uint64_t> turn;
        Item item;
    };

    /// Tries again only when another thread has got ahead.
    Slot* claim(std::atomic<std::uint64_t>& next, unsigned phase, std::uint64_t& position) noexcept {
        for (position = next.load();;) {
            Slot& slot = slots_[position % slots_.size()];
            const std::uint64_t turn = slot.turn.load(std::memory_order_acquire);
            if (turn < 2 * position + phase)
                return nullptr;
            if (turn > 2 * position + phase)
                position = next.load();
            else if (next.compare_exchange_strong(position, position + 1))
                return &slot;
        }
    }

    std::vector<Slot> slots_;
    alignas(64) std::atomic<std::uint64_t> written_{0};
    alignas(64) std::atomic<std::uint64_t> read_{0};
};

} // namespace mcore
