#pragma once

#include "core/model/failure.h"

#include <cmath>

namespace hw {

/// Whether two messages may be about one failed request. One may have rounded the sizes.
inline bool haveSameFigures(const LoggedFailure& a, const LoggedFailure& b) {
    const auto agree = [&](std::optional<Bytes> MemoryFigures::* figure) {
        const std::optional<Bytes> left = a.figures.*figure;
        const std::optional<Bytes> right = b.figures.*figure;
        return left && right && std::abs(left->real() - right->real()) <= left->real() / 200;
    };
    return a.device == b.device && agree(&MemoryFigures::requested) && agree(&MemoryFigures::free) &&
           agree(&MemoryFigures::allocated);
}

} // namespace hw
