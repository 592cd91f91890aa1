#pragma once

#include "core/io/byte_stream.h"

#include <chrono>
#include <filesystem>
#include <functional>

/// Files, as the operating system has them.
namespace hw {

StreamPtr openFile(const std::filesystem::path& path);
StreamPtr openStandardInput();

/// What tells a file from itself at an earlier time.
struct FileStamp {
    std::int64_t bytes = 0;
    std::chrono::system_clock::time_point written = {};
    std::uint64_t inode = 0;

    bool operator==(const FileStamp&) const = default;
};

/// All zero for a file that is not there.
FileStamp stampOf(const std::filesystem::path& path);

/// Opens the same bytes from their start, as often as it is called.
using StreamOpener = std::function<StreamPtr()>;

/// Keeps copies of streams that can be read only once, such as a pipe or an archive's files, in one nameless
/// temporary file.
class Spool {
public:
    Spool();
    StreamOpener add(ByteStream& stream);

private:
    std::shared_ptr<class Descriptor> m_file;
    std::int64_t m_size = 0;
};

/// Readers of `path` see the old content or the new, never a part. Throws FileError.
void writeAtomically(const std::filesystem::path& path, std::string_view bytes);

/// Waits so long, or until nothing reads standard output any more. Returns whether something still does.
bool waitWhileOutputIsRead(std::chrono::milliseconds time);

/// Whether the environment names a display on which a window could open.
bool hasDisplay();

} // namespace hw
