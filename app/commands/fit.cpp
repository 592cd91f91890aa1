#include "app/commands/change_names.h"
#include "app/commands/flags.h"
#include "core/output/json/fit_json.h"
#include "core/output/text/fit_report.h"
#include "core/output/wording/remarks.h"

namespace hw {
namespace {

struct FitArguments {
    RunArguments run;
    GpuQuestion gpu;
    std::vector<std::string> without;
    bool json = false;
};

int fitCommand(FitArguments arguments, const Environment& environment) {
    FitQuestion question = arguments.gpu.question();
    for (const GivenChange& given : parseChanges("--without", arguments.without, Amounts::Ignored, arguments.run.paths))
        question.without.push_back(given.change.kind);
    const RunPtr run = loadWithWarnings(arguments.run, environment);
    Progress progress;
    try {
        const FitAnswer answer = fit(run->analysis, historiesOf(*run, progress), question, progress);
        print(arguments.json ? fitJson(*run, answer) : fitText(*run, answer), environment);
    } catch (const NoAnswer& refusal) {
        throw FileError(run->name, sentence(refusal.reason));
    }
    return exitDone;
}

} // namespace

Subcommand addFit(CLI::App& app) {
    const auto given = std::make_shared<FitArguments>();
    CLI::App* command =
        app.add_subcommand("fit", "Find the cheapest changes that make the run fit a GPU, and the largest batch");
    addRunArguments(*command, given->run);
    addGpuQuestion(*command, given->gpu);
    command->add_option("--without", given->without, "Changes not to offer, named as for whatif --change")
        ->type_name("NAME");
    command->add_flag("--json", given->json, "Print JSON instead of text");
    command->footer("Examples:\n  highwater fit runs/sft\n  highwater fit runs/sft --card 24GB --without bf16 shard");
    return {command, [given](const Environment& environment) { return fitCommand(*given, environment); }};
}

} // namespace hw
