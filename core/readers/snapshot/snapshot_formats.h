#pragma once

#include "core/readers/format.h"

namespace hw {

/// What `torch.cuda.memory._dump_snapshot` writes, or a pickled list of segments.
bool isSnapshotPickle(std::string_view head);
Contents readSnapshotPickle(ByteStream& stream, const LogOptions& options);

/// The same data, dumped as JSON.
bool isSnapshotJson(std::string_view head);
Contents readSnapshotJson(ByteStream& stream, const LogOptions& options);

/// A page from `trace_plot` or `segment_plot`, which holds the pickle in base 64.
bool isSnapshotPage(std::string_view head);
Contents readSnapshotPage(ByteStream& stream, const LogOptions& options);

} // namespace hw
