#include "core/readers/format.h"

#include "core/io/error.h"
#include "core/readers/log/text_log.h"
#include "core/readers/own_output.h"
#include "core/readers/rollout_archive.h"
#include "core/readers/sample_lines.h"
#include "core/readers/snapshot/snapshot_reader.h"

#include <array>

namespace hw {
namespace {

// The text log accepts nearly any text, so it comes last.
constexpr std::array formats{
    Format{"report", Role::OwnOutput, isOwnOutput, nullptr},
    Format{"snapshot", Role::History, isSnapshotPickle, readSnapshotPickle},
    Format{"rollouts", Role::Log, isTorchArchive, readRolloutArchive},
    Format{"samples", Role::Log, isSampleLines, readSampleLines},
    Format{"log", Role::Log, isTextLog, readTextLog},
};

} // namespace

const Format& formatOf(std::string_view head) {
    if (head.empty()) throw BadInput("the file is empty");
    for (const Format& format : formats)
        if (format.sniff(head)) return format;
    throw BadInput("not a memory snapshot, a training log or a file of samples");
}

} // namespace hw
