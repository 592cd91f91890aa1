#pragma once

#include "core/output/json/workspace.h"
#include "core/run/run.h"

#include <iosfwd>

namespace hw {

constexpr int exitDone = 0;
constexpr int exitGateFailed = 1;
constexpr int exitBadInput = 2;

/// The run that a command line names.
using RunArguments = RunInputs;
RunPtr load(const RunInputs& run, Progress& progress);

/// What the window or a report starts from: one run, two with `--compare`, or a saved workspace.
struct Opening {
    Workspace workspace;
    std::string path; ///< of the workspace, if it came from one
};
/// Throws UsageError or FileError.
Opening openingOf(const RunArguments& run, const std::vector<std::string>& compared);

/// The same for the window, whose paths may be three runs or more, or a folder of them.
Opening openingOfMany(const RunArguments& given);
/// Throws FileError for a workspace with a path on another host, since it may be someone else's.
void refuseToConnect(const Opening& opening, std::string_view wayOut);

struct ReportOptions {
    std::string title;
    /// Of those in `reportPanels`. Empty for those that suit the run.
    std::vector<std::string> panels;
    bool dark = false;
    double scale = 2;       ///< so that it stays sharp when a bug tracker scales it
    bool hideNames = false; ///< of folders and samples
};

inline constexpr std::array reportPanels{"verdict", "steps", "lengths", "ranks",  "polls",     "timeline", "segments",
                                         "model",   "flame", "changes", "whatif", "inspector", "notes"};

std::string_view programVersion();

/// All that a report shows.
struct ReportSubject {
    RunPtr run;
    RunPtr otherRun; ///< may be null
    ViewState view;
    std::vector<Note> notes;
};
/// Replaces the runs and the notes by copies without paths and sample ids.
void hideNames(ReportSubject& subject);
std::string titleOfReport(const ReportSubject& subject, const ReportOptions& options);
/// The inputs and the version. The devices are those that the plots show, or null.
std::vector<std::string> finePrintOf(const ReportSubject& subject, const DeviceDigest* shown,
                                     const DeviceDigest* otherShown, bool namesHidden);

/// The inputs of both runs, and the dataset that a what-if checks.
std::vector<std::string> inputPathsOf(const ReportSubject& subject);

struct OutputFile {
    std::string path;
    std::string bytes;
    /// The user chose the name. Otherwise it may replace only what Highwater wrote.
    bool named = true;
};
/// Writes each atomically, and none if any would replace what it must not. Throws FileError.
void writeReport(const ReportSubject& subject, const std::vector<OutputFile>& files);

struct CompareArguments {
    std::vector<std::string> paths; ///< one for each run
    RunOptions options;             ///< for all
    StepNumber offset = 0;
    std::optional<std::string> failAbove;
};

/// The parts that need Qt. `highwater-cli` has none.
struct Graphics {
    /// Runs the window until it closes, and returns the exit status.
    int (*openWindow)(const Opening& opening);
    /// The name's ending chooses PNG, PDF or Markdown, whose pictures are files beside it.
    std::vector<OutputFile> (*drawReport)(const ReportSubject& subject, const ReportOptions& options,
                                          const std::string& path);
};

struct Environment {
    std::ostream& out;
    std::ostream& err;
    const Graphics* graphics = nullptr;
};

/// The command line asks for something that cannot be done.
class UsageError : public std::runtime_error {
public:
    using std::runtime_error::runtime_error;
};

/// Loads the run and prints its warnings.
RunPtr loadWithWarnings(const RunArguments& run, const Environment& environment);

/// One run for each path. None keeps its history, so that many need the memory of one.
std::vector<RunPtr> loadEach(std::span<const std::string> paths, const RunOptions& options,
                             const Environment& environment);
void warn(std::span<const Warning> warnings, const Environment& environment);

/// Writes a command's result. Throws FileError if it cannot.
void print(const std::string& result, const Environment& environment);

// The window falls back on the first two where there is no display. They throw UsageError or FileError.
int analyzeCommand(const RunArguments& run, bool json, bool full, const Environment& environment);
int compareCommand(const CompareArguments& arguments, bool json, const Environment& environment);
int windowCommand(const Opening& opening, const Environment& environment);

/// Parses the arguments, without the program's name, runs the command and returns the exit status.
int runCommandLine(std::vector<std::string> arguments, const Environment& environment);

} // namespace hw
