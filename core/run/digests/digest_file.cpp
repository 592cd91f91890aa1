#include "core/run/digests/digest_file.h"

#include "core/io/decompress.h"
#include "core/readers/format.h"
#include "core/run/digests/extracts/extract.h"
#include "core/run/digests/tagged_file.h"
#include "core/run/digests/version_1.h"
#include "core/run/file_names.h"
#include "core/text/text.h"

#include <fmt/core.h>

namespace hw {
namespace {

constexpr std::string_view writtenVersion = "3";

std::string readWhole(ByteStream& stream) {
    std::string bytes = readUpTo(stream, mostDigestBytes + 1);
    if (bytes.size() > mostDigestBytes) throwDamagedDigest("it is over a gigabyte");
    return bytes;
}

bool oneStartsTheOther(const Source& a, const Source& b, const Progress& progress) {
    Progress uncounted(progress, 0);
    std::atomic<bool> cutShort = false;
    try {
        const StreamPtr first = a.open(uncounted, cutShort);
        const StreamPtr second = b.open(uncounted, cutShort);
        constexpr std::size_t piece = std::size_t{1} << 16;
        while (true) {
            const std::string ours = readUpTo(*first, piece);
            const std::string theirs = readUpTo(*second, piece);
            if (!ours.starts_with(theirs) && !theirs.starts_with(ours)) return false;
            if (ours.size() < piece || theirs.size() < piece) return true;
        }
    } catch (const BadInput&) {
        return false; // reading it as a log will say why
    }
}

} // namespace

Source DigestFile::Log::source() const {
    return {name, std::ssize(*packed), [bytes = packed] { return openMemory(*bytes); }, false};
}

std::string unpackedRecords(std::string_view packed) { return readWhole(*decompressed(openMemory(packed))); }

std::string encodeDigestFile(DigestFile file) {
    return fmt::format("{}{}\n", digestSignature, writtenVersion) + encodeTagged(std::move(file));
}

DigestFile readDigestFile(ByteStream& stream) {
    const std::string bytes = readWhole(stream);
    const std::size_t lineEnd = bytes.find('\n');
    if (lineEnd == std::string::npos) throw Truncated("truncated: the digest ends early");
    const std::string_view stated = std::string_view(bytes).substr(0, lineEnd).substr(digestSignature.size());
    if (stated != "1" && stated != "2" && stated != writtenVersion)
        throw BadInput(fmt::format("a digest of version {}, and this Highwater reads up to version {}: use a newer one",
                                   printable(stated.substr(0, 10)), writtenVersion));
    DigestFile file = (stated == "1" ? decodeVersion1 : decodeTagged)(std::string_view(bytes).substr(lineEnd + 1));
    std::ranges::for_each(file.records, checkRecord);
    for (const DigestFile::Log& each : file.extracts)
        if (formatOfExtract(each.source()) == nullptr) throwDamagedDigest("what it has of a log is of no known kind");
    return file;
}

std::vector<Source> newLogsAmong(std::vector<DigestFile::Log> carried, std::vector<Source> known,
                                 const Progress& progress) {
    std::multimap<std::optional<int>, Source> byRank;
    for (Source& source : known) byRank.emplace(rankInPath(source.name), std::move(source));
    std::ranges::stable_sort(carried, std::greater(), [](const DigestFile::Log& log) { return log.packed->size(); });
    std::vector<Source> added;
    for (std::size_t i = 0; i < carried.size(); ++i) {
        const DigestFile::Log& log = carried[i];
        if (i > 0 && log.name == carried[i - 1].name && *log.packed == *carried[i - 1].packed) continue;
        const Source source = log.source();
        const std::optional<int> rank = rankInPath(log.name);
        const auto [first, last] = byRank.equal_range(rank);
        if (std::any_of(first, last,
                        [&](const auto& each) { return oneStartsTheOther(source, each.second, progress); }))
            continue;
        byRank.emplace(rank, source);
        added.push_back(source);
    }
    std::ranges::stable_sort(added, naturallyLess, &Source::name);
    return added;
}

} // namespace hw
