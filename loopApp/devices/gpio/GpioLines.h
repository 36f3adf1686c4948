#pragma once

#include <rtloop/rt/Clock.h>

#include "GpioChip.h"

namespace rtloop {

enum class GpioPull { AsIs, None, Up, Down };
enum class GpioEdge { Both, Rising, Falling, None };

struct GpioInput {
    unsigned line = 0;
    GpioPull pull = GpioPull::AsIs;
    bool activeLow = false;
    Nanos debounce = 0;
    GpioEdge edge = GpioEdge::None;
};

/// The edges since the last call.
struct GpioEdges {
    /// Those that were lost too.
    std::uint64_t count = 0;
    std::uint64_t lost = 0;
    /// The kernel's time of the oldest that was not lost.
    Nanos first = noTime;
};

/// Lines of one chip, held through the kernel's character device, interface v2. Bit n stands for the n-th line
/// asked for. The constructors throw Error; the rest suits a loop thread, and returns 0 or an errno.
class GpioLines {
public:
    static constexpr std::size_t mostLines = 64;

    /// At most one of them may watch for edges.
    GpioLines(const GpioChip& chip, const std::vector<GpioInput>& inputs, const std::string& consumer);
    /// Outputs stay as they are found, direction included, until set() first names them: there is no glitch.
    GpioLines(const GpioChip& chip, const std::vector<unsigned>& outputs, const std::string& consumer);
    ~GpioLines();
    GpioLines(const GpioLines&) = delete;
    GpioLines& operator=(const GpioLines&) = delete;

    int get(std::uint64_t& values) const noexcept;
    int set(std::uint64_t values, std::uint64_t mask) noexcept;
    /// The lines that were outputs before they were asked for.
    std::uint64_t foundAsOutputs() const noexcept { return foundAsOutputs_; }
    /// The lines that set() has named.
    std::uint64_t driven() const noexcept { return driven_; }

    /// Takes all edges that are queued, after waiting up to `timeout` for one. The count is 0 if none came.
    int takeEdges(Nanos timeout, GpioEdges& edges) noexcept;

private:
    int file_ = -1;
    std::uint64_t all_ = 0;
    std::uint64_t foundAsOutputs_ = 0;
    std::uint64_t driven_ = 0;
    bool watchesBothEdges_ = false;
    std::uint32_t lastNumber_ = 0;
    std::uint32_t lastDirection_ = 0;
};

} // namespace rtloop
