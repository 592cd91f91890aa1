#include "app/commands/flags.h"

#include "core/text/text.h"

#include <fmt/core.h>

namespace hw {
namespace {

bool takesOneValue(const CLI::Option* option) {
    return option->nonpositional() && option->get_items_expected_max() == 1;
}

/// The program's own flags and its command's, each with its first value.
std::map<std::string, std::string> valuesOfFlags(const CLI::App& app) {
    std::vector<const CLI::App*> parsers{&app};
    std::ranges::copy(app.get_subcommands(), std::back_inserter(parsers));
    std::map<std::string, std::string> values;
    for (const CLI::App* parser : parsers)
        for (const CLI::Option* option : parser->get_options(takesOneValue))
            for (const std::string& value : option->results()) {
                const std::string flag = option->get_name();
                if (const std::string& first = values.try_emplace(flag, value).first->second; first != value)
                    throw contradiction(fmt::format("{} {}", flag, first), fmt::format("{} {}", flag, value));
            }
    return values;
}

void refuseIgnoredFlags(const CLI::App& app, const CLI::App& command) {
    for (const CLI::Option* option : app.get_options(takesOneValue)) {
        const std::string flag = option->get_name();
        const CLI::Option* own = command.get_option_no_throw(flag);
        const bool isGlobal = flag == "--jobs" || flag == "--generate";
        if (option->count() > 0 && !isGlobal && (own == nullptr || own->count() == 0))
            throw UsageError(fmt::format("the command comes first, then {}", flag));
    }
}

} // namespace

UsageError contradiction(std::string_view first, std::string_view second) {
    return UsageError{fmt::format("{} contradicts {}: give only one of them", first, second)};
}

void allowRepeats(CLI::App& app) {
    for (CLI::Option* option : app.get_options(takesOneValue)) option->take_last();
    for (CLI::App* command : app.get_subcommands({})) allowRepeats(*command);
}

void refuseContradictions(const CLI::App& app) {
    std::map<std::string, std::string> values = valuesOfFlags(app);
    if (const std::string step = values["--step-column"];
        !step.empty() && lowercase(step) == lowercase(values["--length-column"]))
        throw contradiction("--step-column " + step, "--length-column " + step);
    for (const CLI::App* command : app.get_subcommands()) refuseIgnoredFlags(app, *command);
}

CLI::Option* addGpuSize(CLI::App& command, std::optional<Bytes>& gpuSize, const char* help) {
    return addAmount(command, "--card", gpuSize, parseGpuArgument, "SIZE|NAME", help);
}

CLI::Option* addCapacity(CLI::App& command, std::optional<Bytes>& capacity) {
    return addAmount(command, "--capacity", capacity, parseSizeArgument, "SIZE",
                     "What the allocator may reserve: the GPU less what lies outside it");
}

FitQuestion GpuQuestion::question() const {
    constexpr double usualHeadroom = 0.05;
    if (headroom >= 1) throw UsageError("--headroom must be below 100%");
    return {available, gpuSize, headroom.value_or(usualHeadroom), {}};
}

void addGpuQuestion(CLI::App& command, GpuQuestion& gpu) {
    addGpuSize(command, gpu.gpuSize, "The GPU to fit, if not the run's own: 24GB, H100")
        ->excludes(addCapacity(command, gpu.available));
    addAmount(command, "--headroom", gpu.headroom, parseShareArgument, "SHARE",
              "The share of the memory to leave unused (5%)");
}

HistoryLoader historiesOf(const Run& run, Progress& progress) {
    return [&run, &progress](const DeviceDigest& device) {
        const RecordingId recording = recordingToSimulate(device);
        return run.recordings[recording].digested ? nullptr : run.history(recording, progress);
    };
}

void addRunOptions(CLI::App& command, RunOptions& options) {
    const auto add = [&command](const char* flag, auto& value, const char* type, const char* help) {
        return command.add_option(flag, value, help)->type_name(type)->group("If the log or the steps are not found");
    };
    CLI::Option* stepColumn =
        add("--step-column", options.log.stepColumn, "NAME", "The metric or column that is the step");
    add("--length-column", options.log.lengthColumn, "NAME", "The one that is a sample's length, or a step's longest");
    add("--pattern", options.log.pattern, "REGEX", R"(Matches a step's line: 'it (?P<step>\d+) L(?P<length>\d+)')")
        ->excludes(stepColumn);
    add("--step-marker", options.steps.marker, "NAME",
        "annotations, optimizer, log, passes, repetition, or part of an annotation's or function's name");
    add("--step-offset", options.steps.offset, "N",
        "Added to the trace's own step numbers, in place of the join with the log")
        ->check(CLI::Range(-1'000'000'000LL, 1'000'000'000LL).description(""));
}

void addRunArguments(CLI::App& command, RunArguments& run) {
    CLI::Option* paths =
        command
            .add_option("PATH", run.paths,
                        "Files, folders or archives of one run, also as HOST:PATH; - is standard input")
            ->type_name("");
    command.add_flag("--demo", run.demo, "Use the bundled run")->excludes(paths);
    command
        .add_option_function<std::string>(
            "--loading-memory",
            [&run](const std::string& text) {
                run.options.loadingMemory = parseSizeArgument("--loading-memory", text);
            },
            "Read more than two snapshots at a time while they fit in this: by default 256MiB")
        ->type_name("SIZE");
    addRunOptions(command, run.options);
}

void addTwoRuns(CLI::App& command, std::vector<std::string>& compared) {
    command.add_option("--compare", compared, "Two runs, to be compared")->expected(2)->type_name("A B");
}

} // namespace hw
