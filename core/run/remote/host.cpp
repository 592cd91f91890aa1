#include "core/run/remote/host.h"

#include "core/base/limits.h"
#include "core/io/decompress.h"
#include "core/model/format.h"
#include "core/model/numbers.h"
#include "core/readers/format.h"
#include "core/text/pattern.h"
#include "core/text/text.h"

#include <fmt/core.h>

#include <charconv>
#include <thread>

namespace hw {
namespace {

using namespace std::chrono_literals;

/// Bytes before the end of a copy that are fetched again, to see that the file still has them.
constexpr std::int64_t overlapBytes = 256;
constexpr std::size_t stampBytes = 80;
constexpr const char* stampFormat = "%s %T@ %i";

/// Nothing in it is expanded but a home folder, and it cannot be taken for an option.
std::string pathWord(std::string path) {
    static const Pattern home = R"((?s)^(~(?:\w[\w.\-]*)?)(/.*)?$)";
    while (path.size() > 1 && path.ends_with('/')) path.pop_back();
    if (const auto match = home.find(path))
        return std::string((*match)[1]) + ((*match)[2].empty() ? "" : "/" + shellWord((*match)[2].substr(1)));
    return shellWord(path.empty() ? "." : path.starts_with('/') ? path : "./" + path);
}

template <class Number> Number numberIn(std::string_view text) {
    Number number = 0;
    std::from_chars(text.begin(), text.end(), number);
    return number;
}

/// What find prints for `stampFormat`, and what follows it.
std::optional<std::pair<FileStamp, std::string_view>> stampIn(std::string_view text) {
    static const Pattern form = R"((?s)^(\d{1,18}) (-?\d{1,9}\d?)\.(\d{6})\d* (\d+) (.*)$)";
    const auto match = form.find(text);
    if (!match) return std::nullopt;
    constexpr std::int64_t latest = std::int64_t{1} << 32;
    const auto written =
        std::chrono::seconds(std::clamp<std::int64_t>(numberIn<std::int64_t>((*match)[2]), 0, latest)) +
        std::chrono::microseconds(numberIn<std::int64_t>((*match)[3]));
    return std::pair(FileStamp{numberIn<std::int64_t>((*match)[1]), std::chrono::system_clock::time_point(written),
                               numberIn<std::uint64_t>((*match)[4])},
                     (*match)[5]);
}

Host::Listing listingIn(std::string_view text) {
    const auto next = [&text] {
        const std::string_view field = text.substr(0, text.find('\0'));
        text.remove_prefix(std::min(text.size(), field.size() + 1));
        return field;
    };
    const auto now = std::chrono::floor<std::chrono::seconds>(std::chrono::system_clock::now().time_since_epoch());
    Host::Listing listing{.path = std::string(next()), .isFolder = next() == "folder", .program = std::string(next())};
    listing.clockAhead = std::chrono::seconds(numberIn<std::uint32_t>(next())) - now;
    while (!text.empty()) {
        const std::string_view field = next();
        const auto entry = stampIn(field);
        const std::string_view path = entry ? entry->second : field;
        if (!path.starts_with(listing.path)) continue;
        entry ? listing.files.push_back({std::string(path), entry->first})
              : (void)listing.unreadable.emplace_back(path);
    }
    std::ranges::sort(listing.files, naturallyLess, &RemoteFile::path);
    return listing;
}

std::int64_t cacheLimit() {
    constexpr Bytes usual = gibibyte * 10;
    const char* named = std::getenv("HIGHWATER_CACHE_SIZE");
    const std::optional<Bytes> limit = named != nullptr && *named != '\0' ? parseSize(named) : usual;
    if (!limit) throw FileError("HIGHWATER_CACHE_SIZE", "not a size such as 20GB");
    return limit->count;
}

struct Piece {
    const Host::Wanted* wanted = nullptr;
    CachedFile copy;
    std::int64_t has = 0;

    [[nodiscard]] std::int64_t from() const { return has - std::min(has, overlapBytes); }
};

/// Each piece comes at its listed length, whatever has become of its file, and then that file's stamp.
std::string scriptFor(std::span<const Piece> pieces) {
    std::string script =
        fmt::format("piece() {{ {{ tail -c +$2 \"$1\"; cat /dev/zero; }} 2>/dev/null | head -c $3; "
                    "printf '%-{}s' \"$(find -L \"$1\" -maxdepth 0 -printf '{} ' 2>/dev/null)\"; }}\n{{ echo\n",
                    stampBytes, stampFormat);
    for (const Piece& piece : pieces)
        script += fmt::format("piece {} {} {}\n", shellWord(piece.wanted->file.path), piece.from() + 1,
                              piece.wanted->bytes - piece.from());
    return script + "} | if command -v zstd >/dev/null; then zstd -qc; elif command -v gzip >/dev/null; then gzip -1c; "
                    "else cat; fi";
}

std::string readExactly(ByteStream& stream, std::int64_t count) {
    std::string bytes = readUpTo(stream, static_cast<std::size_t>(count));
    if (std::ssize(bytes) < count) throw Truncated("it sent less than was asked for");
    return bytes;
}

enum class Arrival : std::uint8_t { Whole, OtherStart, OtherFile };

Arrival receive(ByteStream& stream, const Piece& piece, const std::function<void(std::int64_t)>& count) {
    constexpr std::int64_t chunk = 1 << 18;
    const auto& [file, bytes, grows] = *piece.wanted;
    bool continues = true;
    if (piece.has > 0) {
        const StreamPtr copy = openFile(piece.copy.path());
        copy->seek(piece.from());
        continues = readExactly(stream, piece.has - piece.from()) ==
                    readUpTo(*copy, static_cast<std::size_t>(piece.has - piece.from()));
    }
    for (std::int64_t position = piece.has; position < bytes; position += chunk) {
        const std::string next = readExactly(stream, std::min(chunk, bytes - position));
        if (continues) piece.copy.write(position, next, file.stamp.written);
        count(std::ssize(next));
    }
    const std::string text = readExactly(stream, stampBytes);
    const FileStamp now = stampIn(text).value_or(std::pair(FileStamp(), text)).first;
    const bool isSame = now == file.stamp || (now.inode == file.stamp.inode && now.bytes > file.stamp.bytes);
    if (!isSame || !continues) piece.copy.clear();
    return !isSame ? Arrival::OtherFile : continues ? Arrival::Whole : Arrival::OtherStart;
}

std::string flagsOf(const RunOptions& options) {
    std::string flags;
    for (const auto& [flag, value] : std::to_array<std::pair<const char*, std::string>>(
             {{"--step-column", options.log.stepColumn},
              {"--length-column", options.log.lengthColumn},
              {"--pattern", options.log.pattern},
              {"--step-marker", options.steps.marker},
              {"--step-offset", options.steps.offset ? std::to_string(*options.steps.offset) : ""}}))
        if (!value.empty()) flags += fmt::format(" {}={}", flag, shellWord(value));
    return flags;
}

} // namespace

/// A first connection that fails is a wrong name or a host that is down, which the user wants to hear at once.
template <class Attempt> auto Host::persistently(const Progress& progress, Attempt attempt) {
    constexpr auto longestWait = 8s;
    constexpr auto moment = 25ms;
    std::unique_lock lock(m_mutex, std::defer_lock);
    while (!lock.try_lock_for(moment)) progress.throwIfCancelled();
    for (std::chrono::milliseconds wait = 250ms;; wait *= 2) {
        const std::int64_t before = m_copied;
        try {
            auto result = attempt();
            m_hasAnswered = true;
            return result;
        } catch (const ConnectionLost&) {
            if (m_copied > before) wait = 250ms;
            if (!m_hasAnswered || wait > longestWait) throw;
        } catch (const BadInput& error) {
            throw FileError(name, error.what());
        }
        for (auto waited = 0ms; waited < wait; waited += moment) {
            progress.throwIfCancelled();
            std::this_thread::sleep_for(moment);
        }
    }
}

Host::Listing Host::list(const std::string& path, const Progress& progress) {
    constexpr std::size_t longestListing = std::size_t{64} << 20;
    // A command over ssh does not get the PATH of a login.
    const std::string script = fmt::format(
        R"sh(p={0}; PATH=$PATH:$HOME/.local/bin:$HOME/bin
if [ -d "$p" ]; then kind=folder; least=1; elif [ -f "$p" ]; then kind=file; least=0; else echo 'No such file or directory' >&2; exit 1; fi
find / -maxdepth 0 -printf '' 2>/dev/null || {{ echo 'the host needs GNU find' >&2; exit 1; }}
[ -r "$p" ] || {{ echo 'Permission denied' >&2; exit 1; }}
printf '%s\0' "$p" $kind "$(command -v highwater-cli)" "$(date +%s)"
find -L "$p" -mindepth $least -maxdepth {1} ! -samefile "$p" -name '.*' -prune -o ! -type l ! -readable -printf '%p\0' -prune -o -type f -printf '{2} %p\0' 2>/dev/null; true)sh",
        pathWord(path), limits::folderDepth, stampFormat);
    return persistently(progress, [&] {
        std::string text;
        const Ssh::Ending ending =
            m_ssh.run(script, progress, [&](ByteStream& out) { text = readUpTo(out, longestListing); });
        if (ending.status != 0) throw FileError(name + ":" + path, lastLineOf(ending.errors));
        if (text.size() == longestListing)
            throw FileError(name + ":" + path, "it has too many files: name the run's own folder");
        return listingIn(text);
    });
}

CachedFile Host::copyOf(const RemoteFile& file) const {
    return CachedFile(fmt::format("{}\n{}\n{}", name, file.path, file.stamp.inode));
}

void Host::makeRoom(std::span<const Wanted> wanted, std::int64_t bytes) {
    std::set<std::filesystem::path> inUse;
    for (const Wanted& each : wanted) {
        inUse.insert(copyOf(each.file).path());
        if (each.grows) m_inUse[each.file.path] = copyOf(each.file).path();
    }
    for (const auto& [path, copy] : m_inUse) inUse.insert(copy);
    if (bytes > 0 && !makeRoomInCache(bytes, cacheLimit(), inUse))
        throw BadInput(
            fmt::format("{} more would have to be copied, and the cache holds {} in all: install highwater-cli "
                        "there, name fewer files, or raise HIGHWATER_CACHE_SIZE",
                        formatBytes(Bytes(bytes), 1), formatBytes(Bytes(cacheLimit()), 1)));
}

bool Host::copy(std::span<const Wanted> wanted, Progress& progress) {
    const auto missing = [&] {
        std::vector<Piece> pieces;
        for (const Wanted& each : wanted) {
            const CachedFile copy = copyOf(each.file);
            const FileStamp has = copy.stamp();
            const bool isValid =
                has.written == each.file.stamp.written || (each.grows && has.bytes < each.file.stamp.bytes);
            if (!isValid) copy.clear();
            if (!isValid || has.bytes < each.bytes)
                pieces.push_back({&each, copy, isValid ? has.bytes : 0});
            else
                copy.write(0, "", has.written);
            if (each.bytes == 0) copy.write(0, "", each.file.stamp.written);
        }
        return pieces;
    };
    bool expected = false;
    return persistently(progress, [&] {
        // A file that was written anew under its old name needs a second round.
        for (int round = 0; round < 2; ++round) {
            const std::vector<Piece> pieces = missing();
            std::int64_t bytes = 0;
            for (const Piece& piece : pieces) bytes += piece.wanted->bytes - piece.has;
            makeRoom(wanted, bytes);
            if (pieces.empty()) return true;
            if (!std::exchange(expected, true)) progress.expect(bytes);
            Arrival worst = Arrival::Whole;
            const Ssh::Ending ending = m_ssh.run(scriptFor(pieces), progress, [&](ByteStream& out) {
                const StreamPtr stream = decompressed(borrowed(out));
                readExactly(*stream, 1);
                for (const Piece& piece : pieces)
                    worst = std::max(worst, receive(*stream, piece, [&](std::int64_t count) {
                                         m_copied += count;
                                         progress.advance(count);
                                     }));
            });
            if (ending.status != 0) throw BadInput("its files cannot be sent: " + lastLineOf(ending.errors));
            if (worst != Arrival::OtherStart) return worst == Arrival::Whole;
        }
        return false;
    });
}

Host::Digested Host::digest(const std::string& program, std::span<const std::string> paths, const RunOptions& options,
                            const Progress& progress) {
    std::string script = fmt::format("nice {} digest --for-ssh -o /dev/stdout{}", shellWord(program), flagsOf(options));
    for (const std::string& path : paths) script += " " + shellWord(path);
    return persistently(progress, [&] {
        std::string bytes;
        const Ssh::Ending ending =
            m_ssh.run(script, progress, [&](ByteStream& out) { bytes = readUpTo(out, mostDigestBytes); });
        if (ending.status != 0 || !bytes.starts_with(digestSignature)) return Digested{std::nullopt, ending.errors};
        try {
            return Digested{readDigestFile(*openMemory(bytes)), ending.errors};
        } catch (const BadInput& error) {
            return Digested{std::nullopt, error.what()};
        }
    });
}

} // namespace hw
