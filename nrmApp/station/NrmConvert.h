// Between the elements of a value and the numbers of a record or a loop.
#pragma once

#include <cmath>
#include <cstring>
#include <limits>

#include "NrmAddress.h"

namespace rtloop::nrm {

/// Rounds to the nearest. Returns false, and leaves `to` alone, for a number that it cannot hold.
template <typename From, typename To>
bool convert(From from, To& to) noexcept {
    using Limits = std::numeric_limits<To>;
    if constexpr (std::is_floating_point_v<To>) {
        if (std::isfinite(static_cast<double>(from)) && std::fabs(static_cast<double>(from)) > Limits::max())
            return false;
    } else if constexpr (std::is_floating_point_v<From>) {
        from = std::nearbyint(from);
        if (!(from >= static_cast<From>(Limits::min()) && from < std::ldexp(From{1}, Limits::digits)))
            return false;
    } else if (from > 0 ? static_cast<std::uint64_t>(from) > static_cast<std::uint64_t>(Limits::max())
                        : static_cast<std::int64_t>(from) < static_cast<std::int64_t>(Limits::min())) {
        return false;
    }
    to = static_cast<To>(from); // NOLINT(bugprone-signed-char-misuse): i8 is a number
    return true;
}

template <typename Number>
bool load(Type type, const std::uint8_t* elements, std::size_t index, Number& number) noexcept {
    return withType(type, [&](auto element) {
        std::memcpy(&element, elements + index * sizeof element, sizeof element);
        return convert(element, number);
    });
}

template <typename Number>
bool store(Number number, Type type, std::uint8_t* elements, std::size_t index) noexcept {
    return withType(type, [&](auto element) {
        const bool fits = convert(number, element);
        std::memcpy(elements + index * sizeof element, &element, sizeof element);
        return fits;
    });
}

} // namespace rtloop::nrm
