#pragma once

#include "core/base/error.h"
#include "core/io/byte_stream.h"
#include "core/model/options.h"
#include "core/model/recording.h"
#include "core/model/training_log.h"
#include "core/model/warning.h"

namespace hw {

/// What one file holds.
struct Contents {
    std::vector<Recording> recordings;
    TrainingLog log;
    std::vector<Warning> warnings;
    /// The file was cut off, so a failure may be missing from it.
    bool lacksEnd = false;
};

/// Logs are read before histories, whose digests need them. An archive's files are inputs of their own.
/// A digest holds results of the analysis, so the layer above that reads it.
/// Notes are text that may only quote a log.
enum class Role : std::uint8_t { History, Log, Notes, Config, Archive, Digest, OwnOutput };

/// A digest starts with this, its version and a line feed.
constexpr std::string_view digestSignature = "\x89Highwater digest ";

struct Format {
    std::string_view key;
    std::string_view name; ///< as the user is told: "snapshot"
    Role role;
    /// Whether a file that starts with these unpacked bytes may be of this format.
    bool (*sniff)(std::string_view head);
    /// Throws BadInput.
    Contents (*read)(ByteStream& stream, const LogOptions& options);
};

constexpr const char* notAnInput =
    "not a memory snapshot, a profiler trace, a training log or a table of metrics or samples";

/// A file in which nothing could be told. If it has columns, the user may pick one as the step.
class UnknownColumns : public BadInput {
public:
    UnknownColumns(const std::string& cause, std::vector<std::string> found);
    std::vector<std::string> columns;
};

constexpr std::size_t sniffedBytes = std::size_t{1} << 16;

std::span<const Format> formats();

/// Whether a job adds to such a file a line at a time.
inline bool growsByLines(const Format& format) {
    return format.key == "text_log" || format.key == "notes" || format.key == "json_lines" || format.key == "csv";
}

/// The first format in the table that accepts the head. Throws BadInput, saying what the file is instead.
const Format& formatOf(std::string_view head);

} // namespace hw
