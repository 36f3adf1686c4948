#include "NrmCrc.h"

#include <array>
#include <cstring>
#include <sys/auxv.h>

namespace rtloop::nrm {
namespace {

using std::uint32_t, std::uint64_t, std::uint8_t;

uint64_t wordAt(const uint8_t* data) noexcept {
    uint64_t word;
    std::memcpy(&word, data, sizeof word);
    return word;
}

/// tables[n] is for a byte that n more follow, so that eight can be looked up at once.
constexpr auto tables = [] {
    std::array<std::array<uint32_t, 256>, 8> result{};
    for (uint32_t byte = 0; byte < 256; ++byte) {
        uint32_t crc = byte;
        for (auto& table : result) {
            for (int bit = 0; bit < 8; ++bit)
                crc = (crc >> 1) ^ (crc & 1 ? 0x82f63b78 : 0);
            table[byte] = crc;
        }
    }
    return result;
}();

#if defined(__x86_64__)

bool hasInstruction() noexcept {
    return __builtin_cpu_supports("sse4.2");
}

[[gnu::target("sse4.2")]] uint32_t crc32cByInstruction(const uint8_t* data, std::size_t size) noexcept {
    uint64_t crc = UINT32_MAX;
    for (; size >= 8; data += 8, size -= 8)
        crc = __builtin_ia32_crc32di(crc, wordAt(data));
    for (; size > 0; ++data, --size)
        crc = __builtin_ia32_crc32qi(crc, *data);
    return ~crc;
}

#elif defined(__aarch64__)

bool hasInstruction() noexcept {
    return (getauxval(AT_HWCAP) & HWCAP_CRC32) != 0;
}

// In assembly, since GCC and clang enable the intrinsics for one function in different ways.
uint32_t crc32cByInstruction(const uint8_t* data, std::size_t size) noexcept {
    uint32_t crc = UINT32_MAX;
    for (; size >= 8; data += 8, size -= 8)
        asm volatile(".arch_extension crc\n crc32cx %w0, %w0, %x1" : "+r"(crc) : "r"(wordAt(data)));
    for (; size > 0; ++data, --size)
        asm volatile(".arch_extension crc\n crc32cb %w0, %w0, %w1" : "+r"(crc) : "r"(uint32_t{*data}));
    return ~crc;
}

#endif

} // namespace

uint32_t crc32cByTable(const uint8_t* data, std::size_t size) noexcept {
    uint32_t crc = UINT32_MAX;
    for (; size >= 8; data += 8, size -= 8) {
        const uint64_t word = wordAt(data) ^ crc;
        crc = 0;
        for (unsigned byte = 0; byte < 8; ++byte)
            crc ^= tables[7 - byte][(word >> 8 * byte) & 0xff];
    }
    for (; size > 0; ++data, --size)
        crc = (crc >> 8) ^ tables[0][(crc ^ *data) & 0xff];
    return ~crc;
}

uint32_t crc32c(const uint8_t* data, std::size_t size) noexcept {
#if defined(__x86_64__) || defined(__aarch64__)
    if (hasInstruction())
        return crc32cByInstruction(data, size);
#endif
    return crc32cByTable(data, size);
}

} // namespace rtloop::nrm
