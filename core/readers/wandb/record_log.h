#pragma once

#include "core/io/byte_stream.h"

#include <functional>

namespace hw::wandb {

/// A name, a magic number and the version.
constexpr std::string_view signature{":W&B\xE1\xBE\0", 7};

struct Scan {
    std::size_t records = 0;
    std::size_t damaged = 0;
    bool cut = false;
};

/// Gives each intact record to `take`. The file is LevelDB's log, with a header and with zlib's checksum.
Scan scanRecords(ByteStream& stream, const std::function<void(std::string_view)>& take);

} // namespace hw::wandb
