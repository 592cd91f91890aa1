#include "core/io/platform.h"

#include "core/io/descriptor.h"

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdlib>
#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <system_error>
#include <unistd.h>
#include <vector>

namespace hw {
namespace {

/// A pipe, a file, or a stretch of one.
class FileStream final : public ByteStream {
public:
    FileStream(std::shared_ptr<Descriptor> file, std::int64_t start, std::optional<std::int64_t> size)
        : m_file(std::move(file)), m_start(start), m_size(size) {}

    std::size_t read(std::span<char> buffer) override {
        if (m_size)
            buffer = buffer.first(
                static_cast<std::size_t>(std::clamp<std::int64_t>(*m_size - m_position, 0, std::ssize(buffer))));
        while (true) {
            const ssize_t count = m_size ? ::pread(m_file->number(), buffer.data(), buffer.size(), m_start + m_position)
                                         : ::read(m_file->number(), buffer.data(), buffer.size());
            if (count >= 0) {
                m_position += count;
                return static_cast<std::size_t>(count);
            }
            if (errno != EINTR) throwSystemError();
        }
    }
    [[nodiscard]] std::optional<std::int64_t> size() const override { return m_size; }
    void seek(std::int64_t position) override { m_position = position; }

private:
    std::shared_ptr<Descriptor> m_file;
    std::int64_t m_start;
    std::optional<std::int64_t> m_size;
    std::int64_t m_position = 0;
};

} // namespace

StreamPtr openFile(const std::filesystem::path& path) {
    auto file = std::make_shared<Descriptor>(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
    struct stat status = {};
    if (::fstat(file->number(), &status) != 0) throwSystemError();
    return std::make_unique<FileStream>(
        std::move(file), 0, S_ISREG(status.st_mode) ? std::optional<std::int64_t>(status.st_size) : std::nullopt);
}

FileStamp stampOf(const std::filesystem::path& path) {
    // NFS answers stat from a cache for up to a minute, but asks its server when a file is opened.
    const int file = ::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    struct stat status = {};
    if ((file >= 0 ? ::fstat(Descriptor(file).number(), &status) : ::stat(path.c_str(), &status)) != 0) return {};
#ifdef __APPLE__
    const timespec time = status.st_mtimespec;
#else
    const timespec time = status.st_mtim;
#endif
    const auto written = std::chrono::seconds(time.tv_sec) + std::chrono::microseconds(time.tv_nsec / 1000);
    return {status.st_size, std::chrono::system_clock::time_point(written), status.st_ino};
}

StreamPtr openStandardInput() {
    return std::make_unique<FileStream>(std::make_shared<Descriptor>(::dup(STDIN_FILENO)), 0, std::nullopt);
}

std::shared_ptr<Descriptor> namelessFile() {
    const char* named = std::getenv("TMPDIR");
    const std::string folder = named != nullptr && *named != '\0' ? named : "/tmp";
    std::string name = folder + "/highwater-XXXXXX";
    const int number = ::mkstemp(name.data());
    if (number < 0) {
        const std::string cause = std::generic_category().message(errno);
        throw BadInput("it needs a temporary file in " + folder + " (TMPDIR names another folder): " + cause);
    }
    ::unlink(name.c_str());
    ::fcntl(number, F_SETFD, FD_CLOEXEC);
    return std::make_shared<Descriptor>(number);
}

Spool::Spool() : m_file(namelessFile()) {}

StreamOpener Spool::add(ByteStream& stream) {
    const std::int64_t start = m_size;
    std::vector<char> buffer(std::size_t{1} << 16);
    while (const std::size_t count = stream.read(buffer)) {
        m_file->write({buffer.data(), count});
        m_size += static_cast<std::int64_t>(count);
    }
    return [file = m_file, start, size = m_size - start] { return std::make_unique<FileStream>(file, start, size); };
}

bool waitWhileOutputIsRead(std::chrono::milliseconds time) {
    pollfd output{STDOUT_FILENO, 0, 0};
    return ::poll(&output, 1, static_cast<int>(time.count())) <= 0;
}

bool hasDisplay() {
#ifdef __APPLE__
    return true;
#else
    return std::ranges::any_of(std::array{"DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"}, [](const char* name) {
        const char* value = std::getenv(name);
        return value != nullptr && *value != '\0';
    });
#endif
}

} // namespace hw
