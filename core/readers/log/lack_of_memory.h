#pragma once

#include "core/readers/log/failure_signatures.h"

/// The general rule beneath the table of signatures: an error that says that memory ran out is a memory failure.
namespace hw {

/// Matches each line that may be one, and prose too.
const Pattern& wordsOfLackOfMemory();

/// For a line with those words: which memory ran out, or null if the line is no error.
const FailureSignature* lackOfMemoryIn(std::string_view line);

/// Whether a report says itself that nothing has failed, or is an allocator's note before it tries again.
bool isHarmless(std::string_view line);
/// Whether it says that the program tries again. It is then a failure only if the run gets no further.
bool announcesRetry(std::string_view line);

} // namespace hw
