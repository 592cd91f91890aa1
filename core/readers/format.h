#pragma once

#include "core/io/byte_stream.h"
#include "core/model/recording.h"
#include "core/model/training_log.h"

namespace hw {

/// What one file holds.
struct Contents {
    std::vector<Recording> recordings;
    TrainingLog log;
    std::vector<std::string> warnings;
};

/// Logs are read before histories, whose digests need them.
enum class Role : std::uint8_t { History, Log, OwnOutput };

struct Format {
    std::string_view name; ///< as the user is told: "snapshot"
    Role role;
    /// Whether a file that starts with these unpacked bytes may be of this format.
    bool (*sniff)(std::string_view head);
    /// Throws BadInput.
    Contents (*read)(ByteStream& stream);
};

constexpr std::size_t sniffedBytes = std::size_t{1} << 16;

/// The first format in the table that accepts the head. Throws BadInput, saying what the file is instead.
const Format& formatOf(std::string_view head);

} // namespace hw
