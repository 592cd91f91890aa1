#pragma once

#include "core/run/digests/stored_digests.h"

namespace hw {

/// Adds the digests' extracts to the logs and configs that a run is about to read, so that each file counts once.
/// The longest copy is taken, and of two that say the same, the file itself.
void addExtracts(std::span<const StoredDigest> stored, std::map<Role, std::vector<KnownSource>>& known,
                 const LogOptions& options, Progress& progress);

} // namespace hw
