#pragma once

#include "core/run/following/growing_log.h"

namespace hw {

/// What has been read of a followed run's files, so that each is read again only as far as it has changed.
/// The functions that read throw as those of read_source.h do.
class KnownFiles {
public:
    /// Without `keepsHistory`, the runs have no history at hand, and take far less memory.
    explicit KnownFiles(bool keepsHistory) : m_keepsHistory(keepsHistory) {}

    /// For the next snapshot that is read. The call after that adds them.
    void leaveFixesForLater() { m_fixes = m_keepsHistory ? Fixes::Later : Fixes::Now; }

    const Format& formatOf(const Source& source);
    Contents readLog(const KnownSource& known, const LogOptions& options, Progress& progress);
    std::string fingerprintOfLog(const Source& source);
    /// `logs` names the logs that the context is made of.
    Histories readHistories(std::span<const KnownSource> sources, const StepContext& context, const std::string& logs,
                            const RunOptions& options, const Progress& progress);

    /// After a run has been put together: lets go of the files that are gone, and of a long run's old steps.
    void forgetWhatIsOld(std::span<const Source> sources, const Analysis& analysis);

private:
    struct Sniffed {
        FileStamp stamp;
        const Format* format = nullptr;
        std::exception_ptr error;
    };
    struct Digested {
        FileStamp stamp;
        Histories::File file;
        std::size_t loggedFailures = 0;
        int joinsLeft = 20; ///< with a log that may not have caught up yet
        bool used = true;
        HistoryPtr history = {};
        std::size_t recordOfHistory = 0;
    };

    bool m_keepsHistory;
    Fixes m_fixes = Fixes::Now;
    std::map<std::string, Sniffed> m_formats;
    std::map<std::string, GrowingLog> m_logs;
    std::map<std::string, Sniffed> m_unreadable;
    std::map<std::pair<std::string, std::string>, Digested> m_digests; ///< by the file, and the logs that it met
    StatedLines m_lines;
};

} // namespace hw
