#pragma once

#include "core/model/ids.h"
#include "core/model/units.h"

#include <string>

namespace hw {

/// A place in a run's data. It holds no pixel and no interned id, so it means the same in any later reading.
struct Anchor {
    std::string view;  ///< "steps", "timeline", "flame", "segments", "lengths" or "ranks"
    std::string input; ///< the file's name, without its folder
    std::string fingerprint;
    std::optional<int> rank;
    std::optional<int> device;
    std::optional<StepNumber> step;
    std::optional<EventId> event; ///< counted from 1 in the file's list for that device
    std::optional<Address> address;
    std::vector<std::string> frames; ///< a path in the flame, from the top
    std::optional<Bytes> height;     ///< on an axis of bytes

    bool operator==(const Anchor&) const = default;
};

struct Note {
    enum class Kind : std::uint8_t { Pin, Arrow, Range };
    Kind kind = Kind::Pin;
    std::string text;
    Anchor at;
    std::optional<Anchor> to; ///< an arrow's head, or a range's other end
    bool automatic = false;   ///< a report's own call-out, which is never stored

    bool operator==(const Note&) const = default;
};

} // namespace hw
