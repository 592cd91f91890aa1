#include "core/io/source.h"

#include "core/base/limits.h"
#include "core/io/decompress.h"
#include "core/io/encoding.h"
#include "core/text/text.h"

#include <map>
#include <mutex>
#include <set>
#include <utility>

namespace hw {
namespace {

namespace fs = std::filesystem;

/// Checks for cancellation at every read. It counts stored bytes, and notes where unpacked ones end early.
class WatchedStream final : public ByteStream {
public:
    WatchedStream(StreamPtr stream, Progress& progress, std::atomic<bool>* cutShort)
        : m_stream(std::move(stream)), m_progress(progress), m_cutShort(cutShort) {}

    std::size_t read(std::span<char> buffer) override {
        m_progress.throwIfCancelled();
        try {
            const std::size_t count = m_stream->read(buffer);
            if (m_cutShort == nullptr) m_progress.advance(static_cast<std::int64_t>(count));
            return count;
        } catch (const Truncated&) {
            if (m_cutShort == nullptr) throw;
            *m_cutShort = true;
            return 0;
        }
    }
    [[nodiscard]] std::optional<std::int64_t> size() const override { return m_stream->size(); }
    void seek(std::int64_t position) override { m_stream->seek(position); }

private:
    StreamPtr m_stream;
    Progress& m_progress;
    std::atomic<bool>* m_cutShort; ///< null on the stored side
};

class SourceFinder {
public:
    SourceFinder(std::vector<std::string>& warnings, const Progress& progress)
        : m_warnings(warnings), m_progress(progress) {}

    void addNamed(const std::string& path) {
        if (path == "-") return addPipe("standard input", path);
        std::error_code error;
        const fs::file_status status = fs::status(path, error);
        if (error) throw FileError(path, error.message());
        if (fs::is_regular_file(status)) return addFile(path, true);
        if (fs::is_fifo(status)) return addPipe(path, path);
        if (!fs::is_directory(status)) throw FileError(path, "not a file or a folder");
        error = addFolder(path, 1);
        if (error) throw FileError(path, error.message());
    }

    std::vector<Source> take() { return std::move(m_sources); }

private:
    bool isNew(const fs::path& path) {
        std::error_code error;
        const fs::path real = fs::canonical(path, error);
        return m_seen.insert(error ? path : real).second;
    }

    void addFile(const fs::path& path, bool named) {
        if (!isNew(path)) return;
        const FileStamp stamp = stampOf(path);
        m_sources.push_back({path, stamp.bytes, [path] { return openFile(path); }, named, stamp});
    }

    void addPipe(const std::string& name, const std::string& path) {
        try {
            // A pipe can be read once, and a run may be opened again with other options.
            static std::mutex mutex;
            static std::map<std::string, StreamOpener> copies;
            const std::lock_guard lock(mutex);
            StreamOpener& opener = copies[path];
            if (!opener) opener = Spool().add(*(path == "-" ? openStandardInput() : openFile(path)));
            m_sources.push_back({name, opener()->size().value_or(0), opener, true});
        } catch (const BadInput& error) {
            throw FileError(name, error.what());
        }
    }

    void noteTooDeep(const std::string& folder) {
        if (std::exchange(m_metDepthLimit, true)) return;
        const std::string cause = "folders over " + std::to_string(limits::folderDepth) +
                                  " levels down are not searched; name this one, or any other, to have it read";
        m_warnings.emplace_back(FileError(folder, cause).what());
    }

    std::error_code addFolder(const fs::path& folder, int depth) {
        m_progress.throwIfCancelled();
        if (!isNew(folder)) return {};
        std::error_code error;
        std::set<std::string, decltype(&naturallyLess)> entries(naturallyLess);
        for (fs::directory_iterator entry(folder, error); !error && entry != fs::directory_iterator();
             entry.increment(error))
            if (!entry->path().filename().string().starts_with('.')) entries.insert(entry->path());
        for (const std::string& entry : entries) {
            std::error_code skipped;
            if (fs::is_regular_file(entry, skipped))
                addFile(entry, false);
            else if (fs::is_directory(entry, skipped) && depth < limits::folderDepth)
                skipped = addFolder(entry, depth + 1);
            else if (fs::is_directory(entry, skipped) && !fs::is_empty(entry, skipped))
                noteTooDeep(entry);
            if (skipped) m_warnings.emplace_back(FileError(entry, skipped.message()).what());
        }
        return error;
    }

    std::vector<std::string>& m_warnings;
    const Progress& m_progress;
    std::vector<Source> m_sources;
    std::set<fs::path> m_seen;
    bool m_metDepthLimit = false;
};

} // namespace

StreamPtr Source::open(Progress& progress, std::atomic<bool>& cutShort) const {
    // One stored chunk can unpack to many megabytes, so cancellation is checked on both sides of the codec.
    StreamPtr stored = std::make_unique<WatchedStream>(openStored(), progress, nullptr);
    StreamPtr unpacked = std::make_unique<WatchedStream>(decompressed(std::move(stored)), progress, &cutShort);
    return std::make_unique<WatchedStream>(asUtf8(std::move(unpacked)), progress, &cutShort);
}

std::vector<Source> findSources(const std::vector<std::string>& paths, std::vector<std::string>& warnings,
                                const Progress& progress) {
    SourceFinder finder(warnings, progress);
    for (const std::string& path : paths) finder.addNamed(path);
    return finder.take();
}

Source memorySource(std::string name, std::string_view bytes) {
    return {std::move(name), std::ssize(bytes), [bytes] { return openMemory(bytes); }, true};
}

} // namespace hw
