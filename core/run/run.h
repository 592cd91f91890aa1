#pragma once

#include "core/analysis/diagnosis/analysis.h"
#include "core/io/source.h"
#include "core/model/options.h"
#include "core/model/stated_facts.h"
#include "core/model/warning.h"

#include <mutex>

namespace hw {

/// The inputs of one training run, analysed. Of the histories it keeps at most the one that the verdict is about.
struct Run {
    struct Input {
        Source source;
        std::string_view format;
        /// Tells whether a file is still the one that a note was made on, wherever it has moved.
        std::string fingerprint;
    };
    struct RecordingPlace {
        std::size_t input = 0;
        std::size_t index = 0; ///< among its file's
        std::size_t events = 0;
        bool digested = false; ///< its file is a digest, which has no history
    };

    std::string name;
    RunOptions options;
    std::vector<Input> inputs; ///< those that were read
    /// All that was named or found, read or not, but for Highwater's own output in a folder. "-" is standard input.
    std::vector<std::string> inputPaths;
    Column<RecordingId, RecordingPlace> recordings;
    Analysis analysis;
    std::vector<Warning> warnings;
    /// Those that its inputs have had while it was followed.
    std::set<std::string> formerFingerprints;
    /// Apart from the analysis, since no digest and no export may carry source code.
    StatedLines lines;

    RecordingId keptId{};
    HistoryPtr kept;
    /// The histories that something still holds, so that a second view of one does not read it again.
    struct Loaned {
        std::mutex lock;
        std::map<RecordingId, std::weak_ptr<const History>> histories;
    };
    std::shared_ptr<Loaned> loaned = std::make_shared<Loaned>();

    /// "4 snapshots + log"
    [[nodiscard]] std::string describeInputs() const;

    /// Reads the file again, unless this is the kept history. Throws FileError, as for a digest, or Cancelled.
    [[nodiscard]] HistoryPtr history(RecordingId id, Progress& progress) const;
};

using RunPtr = std::shared_ptr<const Run>;

/// A log or a table can be read if the user says which of these columns is the step.
class ColumnsNeeded : public FileError {
public:
    ColumnsNeeded(const FileError& error, std::vector<std::string> found)
        : FileError(error), columns(std::move(found)) {}
    std::vector<std::string> columns;
};

/// Shows one run, and warns of the inputs that are of others. Throws FileError or Cancelled.
RunPtr loadRun(const std::vector<std::string>& paths, const RunOptions& options, Progress& progress);
RunPtr loadRun(const std::string& name, const std::vector<Source>& sources, const RunOptions& options,
               Progress& progress);

/// The run that is compiled into the program.
RunPtr loadDemoRun(const RunOptions& options, Progress& progress);

/// Throws FileError if writing to the path would replace one of the run's `inputPaths`, or any workspace.
void refuseToOverwriteInput(const Run& run, const std::string& path);

} // namespace hw
