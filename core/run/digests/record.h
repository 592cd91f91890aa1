#pragma once

#include "core/analysis/digest/digest.h"

namespace hw {

/// The digest of one recording, with what else was known when its file was read.
struct DigestRecord {
    DeviceDigest digest;
    std::size_t recordedEvents = 0;
    std::optional<StepNumber> lastStepByName;
    bool joined = false;   ///< it was made with a log, or with an offset for its steps
    bool lacksEnd = false; ///< its file was cut off
    std::vector<Warning> fileWarnings;
    int revision = analysisRevision; ///< of the analysis that made it

    /// Only in a digest that is sent over ssh: its snapshot, which can then be fetched.
    std::string file = {};
    std::string fingerprint = {};

    /// A digest is made before its recording has a place in a run.
    void assign(RecordingId id);
};

[[noreturn]] void throwDamagedDigest(const char* what);

// What is read from a file is kept within bounds, so that sums of times do not overflow and text stays on its line.
Time plausibleTime(std::int64_t microseconds);
std::string plausibleText(std::string_view stored);

/// Checks what the analysis counts on, as it holds for any digest that it made itself. Throws BadInput.
void checkRecord(const DigestRecord& record);
/// The same, as it holds for any log that a reader made.
void checkLog(const TrainingLog& log);

} // namespace hw
