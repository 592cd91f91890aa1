#include "core/readers/pickle/machine.h"
#include "core/readers/snapshot/snapshot_builder.h"
#include "core/readers/snapshot/snapshot_formats.h"

namespace hw {

bool isSnapshotPickle(std::string_view head) { return pickle::startsLikePickle(head); }

Contents readSnapshotPickle(ByteStream& stream, const LogOptions& /*options*/) {
    snapshot::SnapshotBuilder builder;
    snapshot::Parts parts = builder.takeParts(pickle::load(stream, builder));
    readUpTo(stream, 64); // reaches a compressed stream's checksum, which follows the last opcode
    return snapshot::contentsOf(std::move(parts));
}

} // namespace hw
