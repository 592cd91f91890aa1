#include "core/analysis/diagnosis/advice/script.h"

#include "core/frameworks/optimizers.h"
#include "core/model/numbers.h"

#include <algorithm>

namespace hw {
namespace {

/// One for each file that is known to have run.
std::vector<Frame> filesOf(const Analysis& analysis, const DeviceDigest* device) {
    std::set<std::string_view> files;
    const auto add = [&files](std::span<const Frame> frames) {
        for (const Frame& frame : frames) files.insert(frame.file);
    };
    if (const Failure* failure = analysis.failure()) add(failure->traceback);
    if (device != nullptr) {
        for (const TracedFailure& failure : device->failures) add(failure.stack);
        for (const SiteSummary::Site& site : device->siteSummary.sites) files.insert(site.frame.file);
    }
    std::vector<Frame> frames;
    frames.reserve(files.size());
    for (const std::string_view file : files) frames.push_back({.file = std::string(file)});
    return frames;
}

/// The recorder names the most common member of the model's lists. An encoder and a decoder have two such classes,
/// which shows in that no one line calls all the layers.
std::string layerClassOf(const ModelSummary& model) {
    static const Pattern generic = "^(?:FSDP|Conv[123T]|Sequential$|Linear$)|Module|Wrapper|Norm|Stage|Stack";
    const bool oneLoop = std::ranges::count(model.calls, model.layers, &ModuleCall::layers) > 0;
    return oneLoop && !generic.foundIn(model.layerClass) ? model.layerClass : "";
}

std::optional<bool> canFuse(std::span<const std::string> classes) {
    if (classes.size() != 1) return std::nullopt;
    const Optimizer* known = optimizerOfClass(classes.front());
    return known != nullptr && known->canFuse;
}

bool failedInGeneration(const DeviceDigest& device) {
    const TracedFailure* failure = device.decidingFailure();
    return failure != nullptr && std::ranges::any_of(failure->stack, [](const Frame& frame) {
               return rolesOf(frame).has(FrameRole::Generation) || rolesOf(frame).has(FrameRole::KvCache);
           });
}

void addTrace(const DeviceDigest& device, const ModelSummary& model, const Remedies& remedies, Script& script) {
    const StepHabits& habits = remedies.habits;
    const bool generates = habits.generates || failedInGeneration(device);
    const bool hasTrainingState = model.gradients + model.optimizerState > Bytes();
    // The state of a failed first step is only assumed.
    script.trains = habits.microBatches > 0 || (hasTrainingState && !(generates && model.completesFirstStep));
    script.infers =
        !script.trains && (generates || (model.layers && !model.savesForBackward && !model.trainingUnknown));
    // Under the Trainer, pairs are those of TRL's preference trainers, whether or not a stack shows them.
    if (habits.pairs && script.framework->name == "Hugging Face Trainer") script.canPack = false;
    script.shards = habits.gathersWeights;
    script.optimizerFuses = canFuse(habits.optimizers);
    script.layerClass = layerClassOf(model);
    const bool sawStep = std::ranges::any_of(device.steps, &StepSummary::complete) && !device.stepsGuessed;
    if (!script.accumulation && sawStep && habits.microBatches > 0) script.accumulation = habits.microBatches;
}

} // namespace

std::optional<std::int64_t> loggedCount(const RunFacts& facts, const Pattern& path) {
    constexpr double most = 1e6;
    const double count = wholeNumber(loggedSetting(facts, path).value_or("")).value_or(0);
    return count >= 1 && count <= most ? std::optional(static_cast<std::int64_t>(count)) : std::nullopt;
}

Script::Script(const Analysis& analysis, const DeviceDigest* device)
    : framework(&frameworkOf(analysis.facts)),
      infers(analysis.running.infers()),
      severalRanks(analysis.hasSeveralRanks()),
      accumulation(loggedCount(analysis.facts, R"((?:^|\.)gradient_accumulation_steps$)")) {
    static const Pattern transformers = R"((?:^|[/\\])transformers(?:_modules|[/\\]models)[/\\])";
    static const Pattern trl = R"((?:^|[/\\])trl[/\\])";
    const std::vector<Frame> files = filesOf(analysis, device);
    const auto ran = [&files](const Pattern& path) {
        return std::ranges::any_of(files, [&path](const Frame& frame) { return path.foundIn(frame.file); });
    };
    if (const Framework* shown = framework->name.empty() ? frameworkOfFrames(files) : nullptr) framework = shown;
    usesTransformers = ran(transformers);
    usesModelsLoss = usesTransformers && ran(R"(transformers[/\\]loss[/\\]loss_utils)");
    usesDeepSpeed = framework->name == "DeepSpeed" || ran(R"(deepspeed[/\\]runtime)");
    usesFullyShard =
        ran("_fully_shard") || (device != nullptr && device->model && device->model->layerClass.starts_with("FSDP"));
    usesTrl = ran(trl);
    usesOldLightning = ran("pytorch_lightning");
    onMegatron = ran(R"(megatron[/\\_])") || loggedSetting(analysis.facts, R"(actor\.megatron\.)");
    canPack = std::ranges::none_of(files, refusesPacking);
    if (device != nullptr && device->model && device->remedies)
        addTrace(*device, *device->model, *device->remedies, *this);
}

} // namespace hw
