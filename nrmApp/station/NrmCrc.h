#pragma once

#include <cstddef>
#include <cstdint>

namespace rtloop::nrm {

/// CRC-32C, with the processor's instruction where there is one.
std::uint32_t crc32c(const std::uint8_t* data, std::size_t size) noexcept;
std::uint32_t crc32cByTable(const std::uint8_t* data, std::size_t size) noexcept;

} // namespace rtloop::nrm
