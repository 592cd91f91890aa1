#include "app/commands/command.h"
#include "core/io/text.h"

#include <CLI/CLI.hpp>

namespace hw {
namespace {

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
        "annotations, optimizer, log, repetition, or part of an annotation's or function's name");
    add("--step-offset", options.steps.offset, "N",
        "Added to the trace's own step numbers, in place of the join with the log")
        ->check(CLI::Range(-1'000'000'000LL, 1'000'000'000LL).description(""));
}

void addRunArguments(CLI::App& command, RunArguments& run) {
    CLI::Option* paths =
        command.add_option("PATH", run.paths, "Files, folders or archives, all of one run; - is standard input")
            ->type_name("");
    command.add_flag("--demo", run.demo, "Use the bundled run")->excludes(paths);
    addRunOptions(command, run.options);
}

CLI::App* addCompare(CLI::App& app, CompareArguments& arguments, bool& json) {
    CLI::App* command = app.add_subcommand("compare", "Print what changed from one run to another");
    command->add_option("A", arguments.base, "The run before: a file, a folder or an archive")
        ->type_name("")
        ->required();
    command->add_option("B", arguments.head, "The run after")->type_name("")->required();
    command->add_flag("--json", json, "Print JSON instead of text");
    command
        ->add_option("--fail-above", arguments.failAbove, "Exit 1 if B's peak of allocated bytes is over A's by more")
        ->type_name("2%|SIZE");
    command->add_option("--offset", arguments.offset, "Set step n + N of B beside step n of A")
        ->type_name("N")
        ->check(CLI::Range(-1'000'000'000LL, 1'000'000'000LL).description(""));
    addRunOptions(*command, arguments.options);
    command->footer("Example:\n  highwater compare runs/main runs/branch --fail-above 2%");
    return command;
}

} // namespace

int runCommandLine(std::vector<std::string> arguments, const Environment& environment) {
    CLI::App app("Shows why a training run ran out of GPU memory. Without a command, opens the window.", "highwater");
    app.set_version_flag("--version", "highwater " HIGHWATER_VERSION);
    app.require_subcommand(0, 1);
    app.footer("Examples:\n  highwater runs/sft\n  highwater analyze snapshot.pickle train.log");
    RunArguments windowRun;
    addRunArguments(app, windowRun);

    RunArguments run;
    bool json = false;
    CLI::App* analyze = app.add_subcommand("analyze", "Print the verdict, the failures and the memory of each step");
    addRunArguments(*analyze, run);
    analyze->add_flag("--json", json, "Print JSON instead of text");
    analyze->footer(
        "Examples:\n  highwater analyze runs/sft\n  highwater analyze train.log --json | jq .verdict.headline");

    CompareArguments compared;
    const CLI::App* compare = addCompare(app, compared, json);

    std::string output;
    CLI::App* report = app.add_subcommand("report", "Draw the annotated report; needs no display");
    addRunArguments(*report, run);
    report->add_option("-o,--output", output, "The picture to write")->type_name("FILE.png")->required();
    report->footer("Example:\n  highwater report runs/sft -o oom.png");

    try {
        std::ranges::reverse(arguments); // as CLI11 wants them
        app.parse(arguments);
        if (!app.get_subcommands().empty() && !windowRun.empty())
            throw UsageError("the command comes first, then its paths and flags");
        if (*analyze) return analyzeCommand(run, json, environment);
        if (*compare) return compareCommand(compared, json, environment);
        if (*report) return reportCommand(run, output, environment);
        return windowCommand(windowRun, environment);
    } catch (const CLI::Success& request) {
        return app.exit(request, environment.out, environment.err);
    } catch (const CLI::ParseError& error) {
        environment.err << "highwater: " << printable(error.what()) << " (see --help)\n";
    } catch (const std::exception& error) {
        environment.err << "highwater: " << printable(error.what()) << '\n';
    }
    return exitBadInput;
}

} // namespace hw
