#include "core/readers/format.h"

#include "core/io/archive.h"
#include "core/readers/config/config.h"
#include "core/readers/log/json_log.h"
#include "core/readers/log/text_log.h"
#include "core/readers/own_output.h"
#include "core/readers/profiler/profiler_trace.h"
#include "core/readers/rollout_archive.h"
#include "core/readers/snapshot/snapshot_formats.h"
#include "core/readers/table/table_formats.h"
#include "core/readers/wandb/wandb_run.h"
#include "core/text/text.h"

#include <fmt/format.h>

#include <array>

namespace hw {
namespace {

std::string withColumns(const std::string& cause, std::span<const std::string> columns) {
    constexpr std::size_t listed = 8;
    if (columns.empty()) return cause;
    return fmt::format("{}; name one of its columns with --step-column ({}{})", cause,
                       fmt::join(columns.first(std::min(listed, columns.size())), ", "),
                       columns.size() > listed ? ", …" : "");
}

bool isDigest(std::string_view head) { return head.starts_with(digestSignature); }

} // namespace

UnknownColumns::UnknownColumns(const std::string& cause, std::vector<std::string> found)
    : BadInput(withColumns(cause, found)), columns(std::move(found)) {}

std::span<const Format> formats() {
    // The further down, the more a format accepts.
    static constexpr std::array table{
        Format{"digest", "digest", Role::Digest, isDigest, nullptr},
        Format{"own_output", "report", Role::OwnOutput, isOwnOutput, nullptr},
        Format{"snapshot_pickle", "snapshot", Role::History, isSnapshotPickle, readSnapshotPickle},
        Format{"rollout", "rollouts", Role::Log, isTorchArchive, readRolloutArchive},
        Format{"archive", "archive", Role::Archive, startsLikeArchive, nullptr},
        Format{"tensorboard", "TensorBoard log", Role::Log, isTensorBoard, readTensorBoard},
        Format{"wandb", "W&B run", Role::Log, isWandbRun, readWandbRun},
        Format{"snapshot_html", "snapshot", Role::History, isSnapshotPage, readSnapshotPage},
        Format{"profiler_trace", "profile", Role::History, isProfilerTrace, readProfilerTrace},
        Format{"snapshot_json", "snapshot", Role::History, isSnapshotJson, readSnapshotJson},
        Format{"notebook", "notebook", Role::Log, isNotebook, readJsonLog},
        Format{"json_table", "table", Role::Log, isJsonTable, readJsonTable},
        Format{"config", "config", Role::Config, isConfig, readConfig},
        Format{"json_lines", "table", Role::Log, isJsonLines, readJsonLines},
        Format{"json_log", "log", Role::Log, isJsonLog, readJsonLog},
        Format{"csv", "table", Role::Log, isDelimitedTable, readDelimitedTable},
        Format{"text_log", "log", Role::Log, isTextLog, readTextLog},
        Format{"notes", "log", Role::Notes, looksLikeText, readNotes},
    };
    return table;
}

const Format& formatOf(std::string_view head) {
    if (head.empty()) throw UnknownColumns("the file is empty", {});
    for (const Format& format : formats())
        if (format.sniff(head)) return format;
    throw UnknownColumns(notAnInput, {});
}

} // namespace hw
