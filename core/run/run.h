#pragma once

#include "core/analysis/analysis.h"
#include "core/io/source.h"

namespace hw {

/// The inputs of one training run, analysed. Of the histories it keeps only the one that the verdict is about.
struct Run {
    struct Input {
        Source source;
        std::string_view format;
    };
    struct RecordingPlace {
        std::size_t input = 0;
        int device = 0;
        std::size_t events = 0;
    };

    std::string name;
    std::vector<Input> inputs; ///< those that were read
    Column<RecordingId, RecordingPlace> recordings;
    Analysis analysis;
    std::vector<std::string> warnings;

    RecordingId keptId{};
    HistoryPtr kept;

    /// "4 snapshots + log"
    [[nodiscard]] std::string describeInputs() const;

    /// Reads the file again, unless this is the kept history. Throws FileError or Cancelled.
    [[nodiscard]] HistoryPtr history(RecordingId id, Progress& progress) const;
};

using RunPtr = std::shared_ptr<const Run>;

/// All the paths are one run. Throws FileError or Cancelled.
RunPtr loadRun(const std::vector<std::string>& paths, Progress& progress);

/// Throws FileError if writing to the path would replace one of the run's inputs.
void refuseToOverwriteInput(const Run& run, const std::string& path);

/// The run that is compiled into the program.
RunPtr loadDemoRun(Progress& progress);

} // namespace hw
