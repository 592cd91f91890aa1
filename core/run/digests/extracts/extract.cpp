#include "core/run/digests/extracts/extract.h"

#include "core/io/compress.h"
#include "core/run/digests/digest_file.h"
#include "core/run/digests/extracts/allow_list.h"
#include "core/run/digests/extracts/stored_log.h"
#include "core/run/read_source.h"

#include <fmt/core.h>

namespace hw {
namespace {

/// An extract starts with this, its kind and a line feed. The rest is compressed.
constexpr std::string_view extractSignature = "\x89Highwater extract ";

Extract decodeExtract(std::string_view bytes) {
    return decodeStoredLog(unpackedRecords(bytes.substr(bytes.find('\n') + 1)));
}

Extract readExtract(ByteStream& stream) { return decodeExtract(readUpTo(stream, mostDigestBytes)); }

constexpr Format extractFormat(std::string_view kind, Role role = Role::Log) {
    return {"extract", kind, role, nullptr,
            [](ByteStream& stream, const LogOptions&) { return readExtract(stream).contents; }};
}

} // namespace

Extract extractOf(const Source& source, const LogOptions& options, Progress& progress) {
    Extract extract = formatOfExtract(source) != nullptr
                          ? readExtract(*source.openStored())
                          : Extract{readSource(source, sniffSource(source), options, progress), source.storedBytes};
    keepWhatIsRead(extract.contents, options);
    return extract;
}

std::optional<std::string> encodeExtract(Extract extract, std::string_view kind, std::size_t mostBytes) {
    const std::optional<std::string> packed = compressed(*openMemory(encodeStoredLog(std::move(extract))), mostBytes);
    if (!packed) return std::nullopt;
    std::string bytes = fmt::format("{}{}\n", extractSignature, kind) + *packed;
    try {
        decodeExtract(bytes);
    } catch (const BadInput&) {
        return std::nullopt; // it packs well, but unpacks to more than a reader takes
    }
    return bytes;
}

const Format* formatOfExtract(const Source& source) {
    // The first stands for any kind that a later release adds.
    static constexpr std::array kinds{
        extractFormat("metrics"),        extractFormat("log"),
        extractFormat("notebook"),       extractFormat("samples"),
        extractFormat("rollouts"),       extractFormat("TensorBoard log"),
        extractFormat("nvidia-smi log"), extractFormat("config", Role::Config),
        extractFormat("W&B run"),        extractFormat("W&B chart"),
    };
    constexpr std::size_t longestKind = 64;
    const std::string head = readUpTo(*source.openStored(), extractSignature.size() + longestKind);
    if (!head.starts_with(extractSignature)) return nullptr;
    const std::string_view kind = std::string_view(head).substr(0, head.find('\n')).substr(extractSignature.size());
    const auto* found = std::ranges::find(kinds, kind, &Format::name);
    return found == kinds.end() ? kinds.data() : found;
}

} // namespace hw
