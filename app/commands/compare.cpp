#include "app/commands/amounts.h"
#include "app/commands/command.h"
#include "app/commands/flags.h"
#include "core/output/json/compare_json.h"
#include "core/output/json/study_json.h"
#include "core/output/text/compare_text.h"
#include "core/output/text/study_report.h"
#include "core/output/wording/comparison.h"
#include "core/output/wording/two_programs.h"
#include "core/run/file_names.h"
#include "core/text/text.h"

#include <ostream>

namespace hw {
namespace {

Allowance parseAllowance(const std::string& text) {
    constexpr std::string_view flag = "--fail-above";
    if (contains(withPlainCharacters(text), "%")) return parseShareArgument(flag, text);
    return parseSizeArgument(flag, text);
}

int compareMany(const CompareArguments& arguments, bool json, const Environment& environment) {
    if (arguments.failAbove || arguments.offset != 0) throw UsageError("--fail-above and --offset go with two runs");
    Progress progress;
    const Study study(loadEach(arguments.paths, arguments.options, environment), progress);
    print((json ? studyJson : studyText)(study), environment);
    return exitDone;
}

} // namespace

int compareCommand(const CompareArguments& arguments, bool json, const Environment& environment) {
    if (arguments.paths.size() < 2) throw UsageError("compare takes two runs or more, or a folder of runs");
    if (std::ranges::count(arguments.paths, "-") > 1) throw UsageError("only one of the runs can be standard input");
    if (arguments.paths.size() > 2) return compareMany(arguments, json, environment);
    const auto allowance = arguments.failAbove ? std::optional(parseAllowance(*arguments.failAbove)) : std::nullopt;
    const RunPtr base = loadWithWarnings({{arguments.paths[0]}, false, arguments.options}, environment);
    const RunPtr head = loadWithWarnings({{arguments.paths[1]}, false, arguments.options}, environment);
    for (const std::string& warning : warningsOfUnlikeCode(base->analysis, head->analysis))
        environment.err << "highwater: warning: " << warning << '\n';
    const Comparison comparison = compare(base->analysis, head->analysis, arguments.offset);
    const auto gate = allowance ? std::optional(applyGate(comparison, *allowance)) : std::nullopt;

    print((json ? compareJson : compareText)(*base, *head, comparison, gate), environment);
    if (!gate || gate->outcome == Gate::Outcome::Passed) return exitDone;
    if (gate->outcome == Gate::Outcome::Undecided)
        throw UsageError("--fail-above cannot decide: " + reasonOf(*gate, comparison));
    environment.err << "highwater: the gate failed: " << printable(reasonOf(*gate, comparison)) << '\n';
    return exitGateFailed;
}

Subcommand addCompare(CLI::App& app) {
    struct Given {
        CompareArguments arguments;
        bool json = false;
    };
    const auto given = std::make_shared<Given>();

    CLI::App* command =
        app.add_subcommand("compare", "Print what changed from one run to another, or a table of many runs");
    command
        ->add_option("RUN", given->arguments.paths,
                     "A file, a folder or an archive for each run, or one folder of runs")
        ->type_name("")
        ->required();
    command->add_flag("--json", given->json, "Print JSON instead of text");
    command
        ->add_option("--fail-above", given->arguments.failAbove,
                     "Exit 1 if B's peak of allocated bytes is over A's by more")
        ->type_name("2%|SIZE");
    command->add_option("--offset", given->arguments.offset, "Set step n + N of B beside step n of A")
        ->type_name("N")
        ->check(CLI::Range(-1'000'000'000LL, 1'000'000'000LL).description(""));
    addGpuSize(*command, given->arguments.options.gpuSize);
    addRunOptions(*command, given->arguments.options);
    command->footer(
        "Examples:\n  highwater compare runs/main runs/branch --fail-above 2%\n  highwater compare sweep/*");
    return {command, [given](const Environment& environment) {
                std::vector<std::string>& paths = given->arguments.paths;
                if (paths.size() == 1) paths = runsAmong(paths);
                return compareCommand(given->arguments, given->json, environment);
            }};
}

} // namespace hw
