#pragma once

#include <algorithm>

namespace hw {

/// In pixels.
struct PixelBox {
    double left = 0;
    double top = 0;
    double width = 0;
    double height = 0;

    [[nodiscard]] bool contains(double x, double y) const {
        return x >= left && x < left + width && y >= top && y < top + height;
    }
};

/// The part of an axis that is in view.
struct Span {
    double low = 0;
    double high = 1;

    [[nodiscard]] double length() const { return high - low; }
    [[nodiscard]] bool contains(double value) const { return low <= value && value <= high; }
    bool operator==(const Span&) const = default;

    /// The same length where that fits, moved as little as possible to lie within the bounds.
    [[nodiscard]] Span within(Span bounds) const {
        const double kept = std::min(length(), bounds.length());
        const double start = std::max(bounds.low, std::min(low, bounds.high - kept));
        return {start, start + kept};
    }

    /// Scaled so that the value under the cursor stays put.
    [[nodiscard]] Span zoomed(double factor, double anchor, double shortest) const {
        factor = std::max(factor, shortest / length());
        return {anchor - (anchor - low) * factor, anchor + (high - anchor) * factor};
    }
};

} // namespace hw
