#pragma once

#include "core/model/units.h"

#include <source_location>
#include <type_traits>

namespace hw {

/// A number that a verdict depends on. Each lists itself, so that a test can move it and see what changes.
class Threshold {
public:
    /// The first that reads it. One of a promise decides whether something is said to fit, and one of a search only
    /// what is tried.
    enum class Stage : std::uint8_t { InDigest, InVerdict, InPromise, InSearch };
    /// A sharp one changes a fixture's verdict, or breaks a promise, if it moves by a quarter. Its comment says why.
    enum class Edge : std::uint8_t { Broad, Sharp };

    Threshold(double number, Stage readBy, Edge kind = Edge::Broad,
              std::source_location place = std::source_location::current()) noexcept
        : value(number), stage(readBy), edge(kind), line(place.line()), previous(last) {
        last = this;
    }
    Threshold(const Threshold&) = delete;
    Threshold& operator=(const Threshold&) = delete;

    [[nodiscard]] std::size_t count() const { return static_cast<std::size_t>(value); }
    [[nodiscard]] Bytes bytes() const { return Bytes(static_cast<std::int64_t>(value)); }

    template <class Number>
        requires std::is_arithmetic_v<Number>
    friend std::partial_ordering operator<=>(Number number, const Threshold& threshold) {
        return static_cast<double>(number) <=> threshold.value;
    }
    template <class Number>
        requires std::is_arithmetic_v<Number>
    friend double operator*(Number number, const Threshold& threshold) {
        return static_cast<double>(number) * threshold.value;
    }
    template <class Tag> friend Quantity<Tag> operator*(Quantity<Tag> size, const Threshold& threshold) {
        return size.times(threshold.value);
    }

    double value;
    const Stage stage;
    const Edge edge;
    const unsigned line;
    Threshold* const previous;
    static inline Threshold* last = nullptr;
};

} // namespace hw
