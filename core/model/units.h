#pragma once

#include <chrono>
#include <compare>
#include <cstdint>
#include <optional>

namespace hw {

/// A count of one kind of thing. Sums wrap instead of overflowing, since files can hold any number.
template <class Tag> struct Quantity {
    std::int64_t count = 0;

    constexpr Quantity() = default;
    constexpr explicit Quantity(std::int64_t value) : count(value) {}

    /// The nearest quantity, or nothing for a number that is negative, not finite or absurdly large.
    static constexpr std::optional<Quantity> from(double value) {
        if (!(value >= 0 && value < 4e18)) return std::nullopt;
        const auto whole = static_cast<std::int64_t>(value);
        return Quantity(value - static_cast<double>(whole) < 0.5 ? whole : whole + 1);
    }

    [[nodiscard]] constexpr double real() const { return static_cast<double>(count); }
    [[nodiscard]] constexpr std::uint64_t bits() const { return static_cast<std::uint64_t>(count); }

    constexpr auto operator<=>(const Quantity&) const = default;
    constexpr Quantity operator+(Quantity other) const { return wrapped(bits() + other.bits()); }
    constexpr Quantity operator-(Quantity other) const { return wrapped(bits() - other.bits()); }
    constexpr Quantity operator*(std::int64_t factor) const {
        return wrapped(bits() * static_cast<std::uint64_t>(factor));
    }
    constexpr Quantity operator/(std::int64_t divisor) const { return Quantity(count / divisor); }
    constexpr double operator/(Quantity other) const { return real() / other.real(); }
    constexpr Quantity& operator+=(Quantity other) { return *this = *this + other; }
    constexpr Quantity& operator-=(Quantity other) { return *this = *this - other; }

    /// Itself, where the product is no quantity.
    [[nodiscard]] constexpr Quantity times(double factor) const { return from(real() * factor).value_or(*this); }
    [[nodiscard]] constexpr Quantity roundedUpTo(Quantity unit) const {
        return unit * ((*this + unit - Quantity(1)).count / unit.count);
    }

private:
    static constexpr Quantity wrapped(std::uint64_t value) { return Quantity(static_cast<std::int64_t>(value)); }
};

using Bytes = Quantity<struct BytesTag>;
using Tokens = Quantity<struct TokensTag>;

constexpr Bytes kibibyte{std::int64_t{1} << 10};
constexpr Bytes mebibyte{std::int64_t{1} << 20};
constexpr Bytes gibibyte{std::int64_t{1} << 30};

enum class Address : std::uint64_t {};
constexpr Address operator+(Address address, Bytes offset) {
    return Address{static_cast<std::uint64_t>(address) + offset.bits()};
}
constexpr Bytes operator-(Address end, Address start) {
    return Bytes(static_cast<std::int64_t>(static_cast<std::uint64_t>(end) - static_cast<std::uint64_t>(start)));
}

/// Since the Unix epoch in a recording. In a text log, by the writer's local clock, whose zone is unknown.
using Time = std::chrono::microseconds;

/// A local clock differs from Unix time by a multiple of this.
constexpr Time timeZoneUnit = std::chrono::minutes(15);
constexpr Time nearestTimeZone(Time difference) {
    return timeZoneUnit * ((difference + (difference < Time() ? -timeZoneUnit : timeZoneUnit) / 2) / timeZoneUnit);
}

/// The number by which the user knows a step.
using StepNumber = std::int64_t;

} // namespace hw
