#pragma once

#include "core/model/stated_facts.h"
#include "core/run/digests/record.h"
#include "core/run/read_source.h"

namespace hw {

struct KnownSource {
    Source source;
    const Format* format = nullptr;
    std::string carrier = {}; ///< the digest that a log came in, if it is no file of its own
};

struct Histories {
    struct File {
        std::vector<DigestRecord> records;
        std::vector<Warning> warnings; ///< where there is no record to hold them
        std::string fingerprint;
        std::exception_ptr error; ///< what reading it threw
    };
    std::vector<File> files;
    StatedLines lines;

    /// The history that the verdict is likely to be about, unless its room was needed.
    HistoryPtr kept;
    std::size_t keptFile = 0;
    std::size_t keptRecord = 0;
};

/// Digests files side by side, within that memory. Once a file that the user named fails, later ones are left.
/// Fixes are left for later only in a single large trace, which is then the kept one.
Histories readHistories(std::span<const KnownSource> sources, const StepContext& context, Bytes memory, Fixes fixes,
                        const Progress& progress);

/// The share of a load that goes to reading the file, and to its replay. The rest goes to the digest.
constexpr double readingShare = 0.55;
constexpr double replayShare = 0.3;

} // namespace hw
