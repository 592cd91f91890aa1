#pragma once

#include "core/model/failure.h"

namespace hw {

struct OomMessage {
    MemoryFigures figures;
    std::optional<int> device;
};

/// The figures of each out-of-memory message in the text: two ranks can print on one line. Never empty.
std::vector<OomMessage> parseOomMessages(std::string_view text);

/// Whether the last message in the text has reached its last figure, so that no wrapped line is to follow.
bool isOomMessageComplete(std::string_view text);

} // namespace hw
