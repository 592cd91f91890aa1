#include "core/io/platform.h"

#include "core/io/error.h"
#include "core/io/large_vector.h"

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdlib>
#include <fcntl.h>
#include <random>
#include <sys/mman.h>
#include <sys/stat.h>
#include <system_error>
#include <unistd.h>
#include <vector>

namespace hw {
namespace {

[[noreturn]] void throwSystemError() { throw BadInput(std::generic_category().message(errno)); }

} // namespace

class Descriptor {
public:
    explicit Descriptor(int number) : m_number(number) {
        if (number < 0) throwSystemError();
    }
    Descriptor(const Descriptor&) = delete;
    Descriptor& operator=(const Descriptor&) = delete;
    ~Descriptor() { ::close(m_number); }

    [[nodiscard]] int number() const { return m_number; }

    void write(std::string_view bytes) const {
        while (!bytes.empty()) {
            const ssize_t count = ::write(m_number, bytes.data(), bytes.size());
            if (count < 0 && errno != EINTR) throwSystemError();
            if (count > 0) bytes.remove_prefix(static_cast<std::size_t>(count));
        }
    }

private:
    int m_number;
};

namespace {

/// A pipe, a file, or a stretch of one.
class FileStream final : public ByteStream {
public:
    FileStream(std::shared_ptr<Descriptor> file, std::int64_t start, std::optional<std::int64_t> size)
        : m_file(std::move(file)), m_start(start), m_size(size) {}

    std::size_t read(std::span<char> buffer) override {
        if (m_size)
            buffer = buffer.first(static_cast<std::size_t>(std::clamp(*m_size - m_position, {}, std::ssize(buffer))));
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

StreamPtr openStandardInput() {
    return std::make_unique<FileStream>(std::make_shared<Descriptor>(::dup(STDIN_FILENO)), 0, std::nullopt);
}

Spool::Spool() {
    std::string name = std::filesystem::temp_directory_path() / "highwater-XXXXXX";
    m_file = std::make_shared<Descriptor>(::mkstemp(name.data()));
    ::unlink(name.c_str());
}

StreamOpener Spool::add(ByteStream& stream) {
    const std::int64_t start = m_size;
    std::vector<char> buffer(std::size_t{1} << 16);
    while (const std::size_t count = stream.read(buffer)) {
        m_file->write({buffer.data(), count});
        m_size += static_cast<std::int64_t>(count);
    }
    return [file = m_file, start, size = m_size - start] { return std::make_unique<FileStream>(file, start, size); };
}

void writeAtomically(const std::filesystem::path& path, std::string_view bytes) {
    std::error_code unresolved;
    std::filesystem::path target = std::filesystem::canonical(path, unresolved); // write through a link
    if (unresolved) target = path;
    if (!unresolved && !std::filesystem::is_regular_file(target, unresolved))
        throw FileError(path, "cannot write: not a regular file");

    const std::filesystem::path draft = target.parent_path() / (".highwater-" + std::to_string(std::random_device{}()));
    try {
        const Descriptor file(::open(draft.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666));
        file.write(bytes);
        if (::fsync(file.number()) != 0 || ::rename(draft.c_str(), target.c_str()) != 0) throwSystemError();
    } catch (const BadInput& error) {
        ::unlink(draft.c_str());
        throw FileError(path, std::string("cannot write: ") + error.what());
    }
}

void preferHugePages([[maybe_unused]] void* start, [[maybe_unused]] std::size_t bytes) {
#ifdef MADV_HUGEPAGE
    constexpr std::size_t hugePage = std::size_t{2} << 20;
    if (std::align(hugePage, hugePage, start, bytes) != nullptr)
        ::madvise(start, bytes - bytes % hugePage, MADV_HUGEPAGE);
#endif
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
