#include "app/commands/command.h"
#include "app/commands/flags.h"
#include "core/analysis/plan/what_if.h"
#include "core/frameworks/framework.h"
#include "core/frameworks/gpu_models.h"
#include "core/output/json/plan_json.h"
#include "core/output/text/plan_report.h"
#include "core/output/wording/remarks.h"
#include "core/output/wording/study.h"
#include "core/run/file_names.h"
#include "core/run/side_files.h"
#include "core/text/pattern.h"
#include "core/text/text.h"

#include <filesystem>

namespace hw {
namespace {

struct PlanArguments {
    std::vector<std::string> inputs; ///< VALUE=RUN for each run of a sweep, one table, or an engine's logs
    RunOptions options;
    std::optional<Bytes> capacity;
    std::optional<double> headroom;
    std::int64_t multiple = 1;
    std::optional<double> utilization;
    std::optional<Bytes> trainer;
};

/// An engine's use is fixed at its start, so it needs less.
constexpr double engineHeadroom = 0.02;

const Pattern& sweptRun() {
    static const Pattern pattern = R"(^([1-9]\d{0,8})=(.+)$)";
    return pattern;
}

struct SweptPath {
    std::int64_t value = 0;
    std::string path;
    std::string typed;
};

/// Each run once. A value has one run, and a run one value.
std::vector<SweptPath> sweptPathsOf(const std::vector<std::string>& inputs) {
    std::vector<SweptPath> swept;
    for (const std::string& input : inputs) {
        const auto match = sweptRun().find(input);
        if (!match)
            throw UsageError("write each run of a sweep as VALUE=PATH, as in 8=runs/batch8, and not as " + input);
        const SweptPath next{std::stoll(std::string((*match)[1])), std::string((*match)[2]), input};
        const auto hasSamePath = [&next](const SweptPath& other) {
            std::error_code ignored;
            return other.path == next.path || std::filesystem::equivalent(other.path, next.path, ignored);
        };
        for (const SweptPath& earlier : swept)
            if ((earlier.value == next.value) != hasSamePath(earlier)) throw contradiction(earlier.typed, input);
        if (std::ranges::none_of(swept, hasSamePath)) swept.push_back(next);
    }
    return swept;
}

SweepPlan planRuns(std::span<const RunPtr> loaded, std::span<const std::int64_t> values, const PlanLimits& limits) {
    Progress progress;
    std::vector<SweptRun> runs;
    runs.reserve(loaded.size());
    for (std::size_t i = 0; i < loaded.size(); ++i) runs.push_back(sweptRunOf(values[i], loaded[i], progress));
    return planFromRuns(std::move(runs), limits, progress);
}

SweepPlan planTypedRuns(const PlanArguments& arguments, const PlanLimits& limits, const Environment& environment) {
    std::vector<std::string> paths;
    std::vector<std::int64_t> values;
    for (const SweptPath& swept : sweptPathsOf(arguments.inputs)) {
        paths.push_back(swept.path);
        values.push_back(swept.value);
    }
    return planRuns(loadEach(paths, arguments.options, environment), values, limits);
}

SweepPlan planFoundRuns(std::span<const RunPtr> runs, const PlanLimits& limits, const Environment& environment) {
    const RunTable table = tableOfRuns(runs);
    if (!table.swept)
        throw UsageError("no single setting is seen to differ between these runs: write each as VALUE=PATH, as in "
                         "8=runs/batch8");
    const RunTable::Setting& swept = table.settings[*table.swept];
    environment.err << "highwater: the runs differ in " << printable(swept.name)
                    << (swept.inferred ? " (inferred)\n" : "\n");
    return planRuns(runs, table.sweptValues, limits);
}

std::string answer(const PlanArguments& arguments, bool json, const Environment& environment) {
    const auto written = [json](const auto& plan) { return json ? planJson(plan) : planText(plan); };
    const std::optional<Bytes> gpuSize = arguments.options.gpuSize;
    const PlanLimits limits{gpuSize ? *gpuSize - threshold::usualContext.bytes() : arguments.capacity,
                            arguments.headroom.value_or(sweepHeadroom), arguments.multiple};
    if (std::ranges::any_of(arguments.inputs, [](const std::string& input) { return sweptRun().foundIn(input); }))
        return written(planTypedRuns(arguments, limits, environment));
    if (const std::vector<std::string> paths = runsAmong(arguments.inputs); !paths.empty()) {
        const std::vector<RunPtr> runs = loadEach(paths, arguments.options, environment);
        // An engine may have several logs.
        if (std::ranges::none_of(runs, [](const RunPtr& run) { return frameworkOf(run->analysis.facts).isEngine; }))
            return written(planFoundRuns(runs, limits, environment));
    }

    Progress progress;
    if (auto points =
            arguments.inputs.size() == 1 ? loadSweepTable(arguments.inputs.front(), progress) : std::nullopt) {
        SweepPlan plan = planFromTable(std::move(*points), limits);
        plan.warnings.push_back({RemarkKind::FromTable, {}});
        return written(plan);
    }
    const RunPtr run = loadWithWarnings({arguments.inputs, false, arguments.options}, environment);
    return written(planEngine(run->analysis, {gpuSize ? gpuSize : arguments.capacity, arguments.utilization,
                                              arguments.trainer, arguments.headroom.value_or(engineHeadroom)}));
}

int planCommand(const PlanArguments& arguments, bool json, const Environment& environment) {
    if (arguments.headroom >= 1) throw UsageError("--headroom: it must be below 100%");
    try {
        print(explainingNoAnswer([&] { return answer(arguments, json, environment); }), environment);
    } catch (const BadInput& error) {
        throw FileError(arguments.inputs.size() == 1 ? arguments.inputs.front() : "the sweep", error.what());
    }
    return exitDone;
}

} // namespace

Subcommand addPlan(CLI::App& app) {
    struct Given {
        PlanArguments arguments;
        bool json = false;
    };
    const auto given = std::make_shared<Given>();

    CLI::App* command =
        app.add_subcommand("plan", "Find the largest batch that fits, or an inference engine's share of the GPU");
    command
        ->add_option("INPUT", given->arguments.inputs,
                     "The runs of a sweep, or VALUE=RUN for each; or one table of it; or a vLLM or SGLang log")
        ->type_name("")
        ->required();
    addGpuSize(*command, given->arguments.options.gpuSize)->excludes(addCapacity(*command, given->arguments.capacity));
    addAmount(*command, "--headroom", given->arguments.headroom, parseShareArgument, "SHARE",
              "To leave unused: by default 10%, and 2% for an engine");
    command->add_option("--multiple-of", given->arguments.multiple, "Answer with a multiple of this")
        ->type_name("N")
        ->check(CLI::Range(1LL, 1'000'000'000LL).description(""));
    command
        ->add_option("--utilization", given->arguments.utilization,
                     "For an engine: another gpu_memory_utilization or mem_fraction_static")
        ->type_name("0.85")
        ->check(CLI::Range(0.01, 1.0).description(""));
    addAmount(*command, "--trainer", given->arguments.trainer, parseSizeArgument, "SIZE",
              "For an engine: what a trainer keeps on the same card");
    command->add_flag("--json", given->json, "Print JSON instead of text");
    addRunOptions(*command, given->arguments.options);
    command->footer("Examples:\n  highwater plan sweep/* --card H100\n  highwater plan sweep.csv "
                    "--capacity 63.7GiB\n  highwater plan vllm.log --utilization 0.88 --trainer 6GB");
    return {command, [given](const Environment& environment) {
                return planCommand(given->arguments, given->json, environment);
            }};
}

} // namespace hw
