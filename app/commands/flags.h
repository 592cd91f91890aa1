#pragma once

#include "app/commands/amounts.h"
#include "app/commands/command.h"
#include "core/analysis/plan/fit.h"

#include <CLI/CLI.hpp>

namespace hw {

/// A command's parser, and what it does once that has filled in its arguments. It throws UsageError or FileError.
struct Subcommand {
    const CLI::App* parser = nullptr;
    std::function<int(const Environment&)> run;
};

// Each is in the file of its name.
using CommandAdder = Subcommand(CLI::App& app);
CommandAdder addAnalyze, addDigest, addCompare, addWhatIf, addFit, addPlan, addReport, addExport, addWatch, addLimits;

// The flags that several commands have.

/// A flag whose text is parsed as in amounts.h.
template <class Value>
CLI::Option* addAmount(CLI::App& command, const char* flag, std::optional<Value>& value,
                       Value (*parse)(std::string_view, std::string_view), const char* type, const char* help) {
    const auto set = [flag, &value, parse](const std::string& text) { value = parse(flag, text); };
    return command.add_option_function<std::string>(flag, set, help)->type_name(type);
}

CLI::Option* addGpuSize(CLI::App& command, std::optional<Bytes>& gpuSize,
                        const char* help = "The GPU, where no input states it: 80GB, H100");
CLI::Option* addCapacity(CLI::App& command, std::optional<Bytes>& capacity);

/// The GPU that `fit` and `limits` are asked about.
struct GpuQuestion {
    std::optional<Bytes> gpuSize;
    std::optional<Bytes> available;
    std::optional<double> headroom;

    /// Throws UsageError.
    [[nodiscard]] FitQuestion question() const;
};
void addGpuQuestion(CLI::App& command, GpuQuestion& gpu);
/// The run and the progress must outlive it.
HistoryLoader historiesOf(const Run& run, Progress& progress);

void addRunOptions(CLI::App& command, RunOptions& options);
void addRunArguments(CLI::App& command, RunArguments& run);
void addTwoRuns(CLI::App& command, std::vector<std::string>& compared);

/// Lets each flag that takes one value be given again, for `refuseContradictions` to judge.
void allowRepeats(CLI::App& app);
/// After parsing: throws a UsageError for a flag with two values, or for one before the command that would be ignored.
void refuseContradictions(const CLI::App& app);

/// "--length 100 contradicts --change length=200: give only one"
UsageError contradiction(std::string_view first, std::string_view second);

} // namespace hw
