#include "core/run/read_source.h"

#include "core/base/limits.h"
#include "core/base/parallel.h"
#include "core/io/archive.h"
#include "core/io/read_ahead.h"
#include "core/text/text.h"

#include <fmt/core.h>

namespace hw {
namespace {

/// Lends a stream to code that wants to own one.
class BorrowedStream final : public ByteStream {
public:
    explicit BorrowedStream(ByteStream& stream) : m_stream(stream) {}

    /// A file that the archive's end cuts off just ends there.
    std::size_t read(std::span<char> buffer) override {
        try {
            return m_stream.read(buffer);
        } catch (const Truncated&) {
            return 0;
        }
    }

private:
    ByteStream& m_stream;
};

bool isHidden(std::string_view path) {
    return baseName(path).starts_with('.') || contains(path, "__MACOSX/") || contains(path, ".git/");
}

bool isInput(const Source& member, std::vector<Warning>& warnings) {
    try {
        sniffSource(member);
        return true;
    } catch (const BadInput& error) {
        warnings.push_back(strayFile(FileError(member.name, error.what()).what()));
        return false;
    }
}

} // namespace

const Format& sniffSource(const Source& source) {
    Progress uncounted;
    std::atomic<bool> cutShort = false;
    const std::string head = readUpTo(*source.open(uncounted, cutShort), sniffedBytes);
    if (head.empty() && cutShort)
        throw Truncated("truncated: the compressed data ends before anything can be unpacked");
    return formatOf(head);
}

Contents readSource(const Source& source, const Format& format, const LogOptions& options, Progress& progress) {
    if (format.read == nullptr)
        throw BadInput(format.role == Role::Archive  ? "an archive within an archive"
                       : format.role == Role::Digest ? "a digest, where a snapshot was"
                                                     : "a report of Highwater's own, not a run");
    std::atomic<bool> cutShort = false;
    StreamPtr stream = source.open(progress, cutShort);
    if (format.role == Role::History && coreCount() > 1) stream = readAhead(std::move(stream));
    Contents contents = format.read(*stream, options);
    stream.reset();
    if (cutShort && (format.role == Role::Log || format.role == Role::Notes)) {
        contents.warnings.push_back({WarningKind::CompressedDataCut, {}});
        contents.lacksEnd = true;
    }
    return contents;
}

std::string fingerprintOf(const Source& source) {
    return fmt::format("{}-{:016x}", source.storedBytes,
                       stableHashOf(readUpTo(*source.openStored(), std::size_t{1} << 20)));
}

std::vector<Source> unpackArchive(const Source& archive, std::vector<Warning>& warnings, Progress& progress) {
    std::atomic<bool> cutShort = false;
    const StreamPtr stream = archive.open(progress, cutShort);
    ArchiveReader reader(*stream);
    Spool spool;
    std::vector<Source> sources;
    std::size_t count = 0;
    try {
        while (const std::optional<std::string> path = reader.nextFile()) {
            if (++count > limits::archiveFiles) throw BadInput("an archive of too many files");
            if (isHidden(*path)) continue;
            const std::string name = archive.name + "/" + boundedName(*path);
            StreamPtr file = std::make_unique<BorrowedStream>(reader);
            try {
                // Checkpoints are not copied: a megabyte shows what a file is, even a compressed one.
                if (!isInput(memorySource(name, peek(file, std::size_t{1} << 20)), warnings)) continue;
                const StreamOpener opener = spool.add(*file);
                sources.push_back({name, opener()->size().value_or(0), opener, false});
            } catch (const UnreadableMember& error) {
                warnings.push_back(skippedFile(FileError(name, error.what()).what()));
            }
        }
    } catch (const Truncated& error) {
        if (sources.empty()) throw;
        warnings.push_back(
            aboutFile(archive.name, {WarningKind::ArchiveCut, {{"cause", Value::message(error.what())}}}));
    }
    std::ranges::stable_sort(sources, naturallyLess, &Source::name);
    return sources;
}

} // namespace hw
