#include "app/commands/change_names.h"
#include "app/commands/command.h"
#include "app/commands/flags.h"
#include "core/output/json/what_if_json.h"
#include "core/output/text/what_if_report.h"
#include "core/output/wording/remarks.h"
#include "core/run/side_files.h"

namespace hw {
namespace {

struct WhatIfArguments {
    std::optional<std::string> conf;
    std::optional<Bytes> capacity;
    std::optional<Bytes> gpuSize;
    std::optional<std::int64_t> length;
    std::string lengthsFile;
    std::vector<std::string> changes;
};

bool isDigested(const Run& run, const DeviceDigest& device) {
    return run.recordings[recordingToSimulate(device)].digested;
}

/// What fits on some ranks says nothing of those that were not simulated.
void noteDigested(std::size_t digested, WhatIfAnswer& answer) {
    for (Simulated& device : answer.devices) {
        device.notes.push_back({RemarkKind::OnlyDigests, {{"count", digested}, {"fits", device.fits == true}}});
        if (device.fits == true) device.fits.reset();
    }
}

/// --conf and --length are changes by other names.
Changes changesAsked(const WhatIfArguments& arguments, std::vector<std::string>& paths) {
    std::vector<GivenChange> given;
    if (arguments.conf)
        given.push_back({{Change::Kind::AllocatorConf, 0, *arguments.conf}, "--conf " + *arguments.conf});
    if (arguments.length)
        given.push_back(
            {{Change::Kind::LengthCap, *arguments.length}, "--length " + std::to_string(*arguments.length)});
    std::ranges::move(parseChanges("--change", arguments.changes, Amounts::Checked, paths), std::back_inserter(given));
    return withoutRepeats(given);
}

int whatIfCommand(RunArguments run, const WhatIfArguments& arguments, bool json, const Environment& environment) {
    WhatIfAnswer answer{{std::nullopt, arguments.capacity, arguments.gpuSize}};
    for (const Change& change : changesAsked(arguments, run.paths)) {
        if (change.kind == Change::Kind::AllocatorConf)
            answer.change.conf = change.conf;
        else if (change.kind == Change::Kind::LengthCap)
            answer.change.length = Tokens(change.amount);
        else
            answer.change.changes.push_back(change);
    }
    Progress progress;
    std::vector<Warning> warnings;
    std::optional<std::vector<Sample>> dataset;
    if (!arguments.lengthsFile.empty())
        dataset = loadDatasetLengths(arguments.lengthsFile, run.options.log, warnings, progress);
    warn(warnings, environment);

    const RunPtr loaded = loadWithWarnings(run, environment);
    std::size_t digested = 0;
    std::map<const DeviceDigest*, std::optional<Tokens>> longest;
    for (const DeviceDigest& device : loaded->analysis.devices) {
        if (device.events <= 1 || !device.has.totals) continue;
        if (isDigested(*loaded, device)) {
            ++digested;
            continue;
        }
        const HistoryPtr history = loaded->history(recordingToSimulate(device), progress);
        try {
            answer.devices.push_back(explainingNoAnswer(
                [&] { return simulateWhatIf(loaded->analysis, device, *history, answer.change, progress); }));
        } catch (const BadInput& error) {
            throw FileError(loaded->name, error.what());
        }
        answer.devices.back().curve = {};
        longest[&device] = answer.devices.back().longestThatFits;
    }
    if (answer.devices.empty())
        throw FileError(loaded->name, sentence(Remark{RemarkKind::NeedsHistory, {{"digest", digested > 0}}}));
    answer.longestThatFits =
        longestOnEveryDevice(loaded->analysis, [&](const DeviceDigest& device) { return longest[&device]; });
    if (digested > 0) noteDigested(digested, answer);
    if (dataset) answer.dataset = fitDataset(std::move(*dataset), answer.longestThatFits, answer.change.length);
    print(json ? whatIfJson(*loaded, answer) : whatIfText(*loaded, answer), environment);
    return exitDone;
}

} // namespace

Subcommand addWhatIf(CLI::App& app) {
    struct Given {
        RunArguments run;
        WhatIfArguments arguments;
        bool json = false;
    };
    const auto given = std::make_shared<Given>();

    CLI::App* command =
        app.add_subcommand("whatif", "Simulate the run with changes to it, other allocator settings or another GPU");
    addRunArguments(*command, given->run);
    command->add_option("--change", given->arguments.changes, "Make these changes together: " + listChanges())
        ->type_name("NAME[=VALUE]");
    command
        ->add_option_function<std::string>(
            "--conf", [given](const std::string& text) { given->arguments.conf = text; },
            "A PYTORCH_ALLOC_CONF string, in place of the run's own")
        ->type_name("SETTINGS");
    addGpuSize(*command, given->arguments.gpuSize, "Another GPU: 80GB, H200")
        ->excludes(addCapacity(*command, given->arguments.capacity));
    command->add_option("--length", given->arguments.length, "Cap each sample at this length, in tokens or frames")
        ->type_name("N")
        ->check(CLI::Range(1LL, 1'000'000'000LL).description(""));
    command
        ->add_option("--lengths", given->arguments.lengthsFile,
                     "The dataset's lengths: list the samples that will not fit")
        ->type_name("FILE");
    command->add_flag("--json", given->json, "Print JSON instead of text");
    command->footer("Examples:\n  highwater whatif runs/sft --change checkpointing split_batch=2\n  highwater whatif "
                    "runs/sft --conf expandable_segments:True\n  highwater whatif "
                    "runs/sft --card H200 --lengths dataset.csv");
    return {command, [given](const Environment& environment) {
                return whatIfCommand(given->run, given->arguments, given->json, environment);
            }};
}

} // namespace hw
