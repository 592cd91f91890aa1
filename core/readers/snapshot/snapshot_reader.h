#pragma once

#include "core/readers/format.h"

namespace hw {

/// What `torch.cuda.memory._dump_snapshot` writes, or a pickled list of segments.
bool isSnapshotPickle(std::string_view head);
Contents readSnapshotPickle(ByteStream& stream);

} // namespace hw
