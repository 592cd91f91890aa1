#pragma once

#include "core/io/byte_stream.h"

#include <exception>
#include <vector>

struct archive;

namespace hw {

bool startsLikeArchive(std::string_view head);

/// The files of a zip or tar archive, one after another. Reading gives the current file's bytes.
class ArchiveReader final : public ByteStream {
public:
    explicit ArchiveReader(ByteStream& stream);

    /// Moves to the next regular file and returns its path, or nothing at the end.
    std::optional<std::string> nextFile();
    std::size_t read(std::span<char> buffer) override;

private:
    [[noreturn]] void fail() const;
    std::int64_t supply(const void** bytes) noexcept;
    std::int64_t reposition(std::int64_t offset, int whence) noexcept;

    ByteStream& m_stream;
    std::int64_t m_position = 0;
    std::int64_t m_unpacked = 0;
    std::vector<char> m_buffer;
    std::exception_ptr m_streamError; ///< cannot be thrown through the C library
    std::unique_ptr<archive, int (*)(archive*)> m_archive;
};

} // namespace hw
