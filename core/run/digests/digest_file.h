#pragma once

#include "core/io/source.h"
#include "core/run/digests/record.h"

namespace hw {

/// What `highwater digest` writes: the digests of some recordings, and what they need of the logs.
struct DigestFile {
    struct Log {
        std::string name;
        std::shared_ptr<const std::string> packed;

        [[nodiscard]] Source source() const;
    };
    std::vector<DigestRecord> records;
    std::vector<Log> logs;                     ///< whole files
    std::vector<Log> extracts;                 ///< what was read of the others
    std::vector<std::string> otherInputs = {}; ///< in place of both, in a digest that is sent over ssh
};

constexpr std::size_t mostDigestBytes = std::size_t{1} << 30;

std::string encodeDigestFile(DigestFile file);
/// Throws BadInput.
DigestFile readDigestFile(ByteStream& stream);

/// Each version keeps its records compressed. Throws BadInput.
std::string unpackedRecords(std::string_view packed);

/// The whole logs that digests carry, without those that repeat one of the others or of `known`. Each node may have
/// seen another length of one log, so one that only starts another repeats it.
std::vector<Source> newLogsAmong(std::vector<DigestFile::Log> carried, std::vector<Source> known,
                                 const Progress& progress);

} // namespace hw
