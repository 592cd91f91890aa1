#include "core/io/file_cache.h"

#include "core/io/descriptor.h"
#include "core/text/pattern.h"
#include "core/text/text.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <fcntl.h>
#include <sys/stat.h>

namespace hw {
namespace {

std::filesystem::path cacheFolder() {
    const char* named = std::getenv("XDG_CACHE_HOME");
    const char* home = std::getenv("HOME");
    const bool isNamed = named != nullptr && *named == '/';
    if (!isNamed && home == nullptr) throw BadInput("it needs a folder for a cache: set XDG_CACHE_HOME");
    return privateFolder((isNamed ? named : std::filesystem::path(home) / ".cache") / "highwater" / "hosts");
}

} // namespace

std::filesystem::path privateFolder(const std::filesystem::path& folder) {
    std::error_code ignored;
    std::filesystem::create_directories(folder.parent_path(), ignored);
    struct stat status = {};
    if ((::mkdir(folder.c_str(), S_IRWXU) != 0 && errno != EEXIST) || ::lstat(folder.c_str(), &status) != 0)
        throw BadInput(folder.string() + " cannot be made: " + std::generic_category().message(errno));
    if (!S_ISDIR(status.st_mode) || status.st_uid != ::geteuid() || (status.st_mode & (S_IRWXG | S_IRWXO)) != 0)
        throw BadInput(folder.string() + " must be a folder that only you can enter");
    return folder;
}

CachedFile::CachedFile(std::string_view key) : m_path(cacheFolder() / fmt::format("{:016x}", stableHashOf(key))) {}

void CachedFile::write(std::int64_t position, std::string_view bytes,
                       std::chrono::system_clock::time_point written) const {
    const Descriptor file(::open(m_path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR));
    if (::lseek(file.number(), 0, SEEK_END) < position) throw BadInput("its copy was taken out of the cache");
    ::lseek(file.number(), position, SEEK_SET);
    file.write(bytes);
    const auto seconds = std::chrono::floor<std::chrono::seconds>(written);
    const timespec time{seconds.time_since_epoch().count(), std::chrono::nanoseconds(written - seconds).count()};
    ::futimens(file.number(), std::array{time, time}.data());
}

void CachedFile::clear() const { ::unlink(m_path.c_str()); }

bool makeRoomInCache(std::int64_t bytes, std::int64_t limit, const std::set<std::filesystem::path>& inUse) {
    static const Pattern ownName = "^[0-9a-f]{16}$";
    std::vector<std::tuple<std::int64_t, std::int64_t, std::filesystem::path>> unused;
    std::int64_t needed = bytes;
    std::int64_t others = 0;
    std::error_code error;
    for (const auto& entry : std::filesystem::directory_iterator(cacheFolder(), error)) {
        struct stat status = {};
        if (!ownName.foundIn(entry.path().filename().string()) || ::lstat(entry.path().c_str(), &status) != 0) continue;
        (inUse.contains(entry.path()) ? needed : others) += status.st_size;
        if (!inUse.contains(entry.path())) unused.emplace_back(status.st_ctime, status.st_size, entry.path());
    }
    if (needed > limit) return false;
    std::ranges::sort(unused);
    for (const auto& [used, size, path] : unused)
        if (needed + others > limit && ::unlink(path.c_str()) == 0) others -= size;
    return true;
}

} // namespace hw
