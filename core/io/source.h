#pragma once

#include "core/base/progress.h"
#include "core/io/platform.h"

#include <vector>

namespace hw {

/// One input, which can be opened again when its history is needed.
struct Source {
    std::string name;
    std::int64_t storedBytes = 0;
    StreamOpener openStored;
    /// The user named it, so a fault in it is an error. In a file found in a folder, it is a warning.
    bool named = true;
    FileStamp stamp = {}; ///< when it was found; all zero unless it is a file
    /// For a file that is still on another host: brings it here, so that it can be opened.
    std::function<void(Progress&)> fetch = {};

    /// The content, unpacked and in UTF-8. Reading it advances `progress` and throws Cancelled when asked to.
    /// Compressed data that ends early, or UTF-16 that stops being valid, just ends, and sets `cutShort`.
    [[nodiscard]] StreamPtr open(Progress& progress, std::atomic<bool>& cutShort) const;
};

/// The files that the paths name or hold, each once; "-" is standard input. Numbers in names sort by value.
/// Throws FileError for a path that cannot be read.
std::vector<Source> findSources(const std::vector<std::string>& paths, std::vector<std::string>& warnings,
                                const Progress& progress);

/// The bytes must outlive the source.
Source memorySource(std::string name, std::string_view bytes);

} // namespace hw
