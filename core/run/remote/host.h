#pragma once

#include "core/io/file_cache.h"
#include "core/model/options.h"
#include "core/model/warning.h"
#include "core/run/digests/digest_file.h"
#include "core/run/remote/ssh.h"

#include <mutex>

namespace hw {

struct RemoteFile {
    std::string path;
    FileStamp stamp; ///< by the host's clock
};

/// What can be asked of another host: a list of files, their bytes, and digests of them. Any thread may use it.
/// Each function tries again after a dropped connection, and throws ConnectionLost, FileError or Cancelled.
class Host {
public:
    explicit Host(const std::string& host) : name(host), m_ssh(host) {}

    const std::string name;

    struct Listing {
        std::string path; ///< as the host spells it
        bool isFolder = false;
        std::vector<RemoteFile> files; ///< in natural order
        std::vector<std::string> unreadable;
        std::string program; ///< highwater-cli, if it is there
        std::chrono::seconds clockAhead{};
    };
    Listing list(const std::string& path, const Progress& progress);

    struct Wanted {
        RemoteFile file;
        std::int64_t bytes = 0; ///< from its start
        bool grows = false;     ///< only at its end, so an earlier copy is still its start
    };
    /// Brings what the cache lacks of them, compressed. Returns whether each was still the file that was listed.
    bool copy(std::span<const Wanted> wanted, Progress& progress);
    [[nodiscard]] CachedFile copyOf(const RemoteFile& file) const;

    struct Digested {
        std::optional<DigestFile> file;
        std::string errors;
    };
    Digested digest(const std::string& program, std::span<const std::string> paths, const RunOptions& options,
                    const Progress& progress);

private:
    template <class Attempt> auto persistently(const Progress& progress, Attempt attempt);
    void makeRoom(std::span<const Wanted> wanted, std::int64_t bytes);

    std::timed_mutex m_mutex;
    Ssh m_ssh;
    bool m_hasAnswered = false;
    std::int64_t m_copied = 0;                            ///< in all
    std::map<std::string, std::filesystem::path> m_inUse; ///< the latest copy of each file that is no snapshot
};

} // namespace hw
