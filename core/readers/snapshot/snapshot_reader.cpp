#include "core/readers/snapshot/snapshot_reader.h"

#include "core/model/format.h"
#include "core/readers/pickle/machine.h"
#include "core/readers/snapshot/snapshot_builder.h"

namespace hw {

bool isSnapshotPickle(std::string_view head) { return pickle::startsLikePickle(head); }

Contents readSnapshotPickle(ByteStream& stream) {
    snapshot::SnapshotBuilder builder;
    snapshot::Parts parts = builder.takeParts(pickle::load(stream, builder));
    readUpTo(stream, 64); // reaches a compressed stream's checksum, which follows the last opcode

    Contents contents;
    if (parts.skippedEntries > 0)
        contents.warnings.push_back("skipped " + counted(parts.skippedEntries, "record") + " of an unknown kind");
    contents.recordings = snapshot::recordingsOf(std::move(parts));
    if (contents.recordings.empty()) contents.warnings.emplace_back("the snapshot holds no segments and no events");
    return contents;
}

} // namespace hw
