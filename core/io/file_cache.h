#pragma once

#include "core/io/platform.h"

#include <set>

/// Copies of files that lie on other hosts. Each function throws BadInput.
namespace hw {

/// A folder that only this user can enter, which it makes if need be.
std::filesystem::path privateFolder(const std::filesystem::path& folder);

/// The start of a file, as it was at some time. Several processes may share it.
class CachedFile {
public:
    /// Equal keys give the same file. Nothing of a key shows in its name.
    explicit CachedFile(std::string_view key);

    [[nodiscard]] const std::filesystem::path& path() const { return m_path; }
    /// What it has so far, and the time at which the original was written.
    [[nodiscard]] FileStamp stamp() const { return stampOf(m_path); }
    /// Puts the bytes at that place, and takes that time. It then counts as just used.
    void write(std::int64_t position, std::string_view bytes, std::chrono::system_clock::time_point written) const;
    void clear() const;

private:
    std::filesystem::path m_path;
};

/// Removes the files that were used longest ago, but none of those named, until the cache can take so much more and
/// stay within its limit. Returns whether it can.
bool makeRoomInCache(std::int64_t bytes, std::int64_t limit, const std::set<std::filesystem::path>& inUse);

} // namespace hw
