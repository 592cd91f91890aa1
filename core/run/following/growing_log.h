#pragma once

#include "core/run/read_histories.h"

namespace hw {

/// What one log or table says, kept up with its file by reading only the new lines.
///
/// The readers keep no state between calls. So the file's last lines are read twice, without the new ones and with
/// them, and the difference is added. If those last lines alone do not give what the whole file gave, all is read
/// again.
class GrowingLog {
public:
    /// Throws BadInput, unless it has read the file before and can go on with that.
    const Contents& read(const KnownSource& known, const LogOptions& options, Progress& progress);
    /// Of the file as it first was, so that a note on it stays with it.
    [[nodiscard]] const std::string& fingerprint() const { return m_fingerprint; }

    /// Keeps the first steps, the last `kept` and those that `isNeeded`, and of the others only some, with the highest.
    void dropOldSteps(std::size_t kept, const std::function<bool(StepNumber)>& isNeeded);

private:
    bool extend(const KnownSource& known, const LogOptions& options);
    void readWhole(const KnownSource& known, const LogOptions& options, Progress& progress);

    std::optional<Contents> m_contents;
    FileStamp m_stamp;
    std::string m_fingerprint;
    std::int64_t m_end = 0;  ///< of what has been read
    std::string m_lastBytes; ///< before that
    std::size_t m_reach = 0; ///< which of the ways back was enough the last time
    std::optional<TrainingLog> m_beforeRotation;
    std::size_t m_stepsAfterDropping = 0;
};

/// Neither compressed nor marked as some encoding, so that it can be read from any line on.
bool isPlainText(const Source& source);
/// Among a file's first bytes. It is their number if no line ends near them.
std::int64_t endOfLastLine(ByteStream& file, std::int64_t bytes);

/// Adds to `whole` what `after` has beyond `before`, which are both readings of its end. Returns false, and changes
/// nothing, unless `before` agrees with it and the difference is only more steps and figures.
bool addDifference(Contents& whole, const Contents& before, const Contents& after);

} // namespace hw
