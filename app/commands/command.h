#pragma once

#include "core/run/run.h"

#include <iosfwd>

namespace hw {

constexpr int exitDone = 0;
constexpr int exitGateFailed = 1;
constexpr int exitBadInput = 2;

/// The run that a command line names.
struct RunArguments {
    std::vector<std::string> paths;
    bool demo = false;
    RunOptions options;

    [[nodiscard]] bool empty() const { return paths.empty() && !demo; }
    [[nodiscard]] RunPtr load(Progress& progress) const {
        return demo ? loadDemoRun(options, progress) : loadRun(paths, options, progress);
    }
};

struct CompareArguments {
    std::string base;
    std::string head;
    RunOptions options; ///< for both
    StepNumber offset = 0;
    std::optional<std::string> failAbove;
};

struct WhatIfArguments {
    std::optional<std::string> conf;
    std::optional<Bytes> capacity;
    std::optional<Bytes> card;
    std::optional<std::int64_t> length;
    std::string lengthsFile;
};

struct PlanArguments {
    std::vector<std::string> inputs; ///< VALUE=RUN for each run of a sweep, one table, or an engine's logs
    RunOptions options;
    std::optional<Bytes> capacity;
    std::optional<double> headroom;
    std::int64_t multiple = 1;
    std::optional<double> utilization;
    std::optional<Bytes> trainer;
};

/// The parts that need Qt. `highwater-cli` has none.
struct Graphics {
    /// Runs the window until it closes, and returns the exit status.
    int (*openWindow)(const RunArguments& run);
    /// Returns the bytes of a PNG file.
    std::string (*drawReport)(const RunPtr& run);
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

/// Writes a command's result. Throws FileError if it cannot.
void print(const std::string& result, const Environment& environment);

// The commands throw UsageError or FileError.
int whatIfCommand(const RunArguments& run, const WhatIfArguments& arguments, bool json, const Environment& environment);
int planCommand(const PlanArguments& arguments, bool json, const Environment& environment);
int analyzeCommand(const RunArguments& run, bool json, const Environment& environment);
int compareCommand(const CompareArguments& arguments, bool json, const Environment& environment);
int reportCommand(const RunArguments& run, const std::string& output, const Environment& environment);
int windowCommand(const RunArguments& run, const Environment& environment);

/// Parses the arguments, without the program's name, runs the command and returns the exit status.
int runCommandLine(std::vector<std::string> arguments, const Environment& environment);

} // namespace hw
