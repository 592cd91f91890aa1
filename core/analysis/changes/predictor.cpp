#include "core/analysis/changes/predictor.h"

#include "core/analysis/changes/complete.h"
#include "core/analysis/changes/deciding_steps.h"
#include "core/analysis/changes/rewrites.h"
#include "core/analysis/trace/thresholds.h"
#include "core/base/parallel.h"
#include "core/frameworks/optimizers.h"
#include "core/model/allocator_conf.h"

#include <algorithm>
#include <cmath>

namespace hw {
namespace {

using Kind = Change::Kind;

Machine configured(Machine machine, const Changes& changes) {
    for (const Change& change : changes)
        if (change.kind == Kind::AllocatorConf) machine.settings = reconfigured(machine.settings, change.conf);
    return machine;
}

/// Generation makes most of its step's requests, and no change alters them. What it holds at its highest is enough.
void thinGeneration(Program& program) {
    for (auto first = program.passes.begin(); first != program.passes.end(); ++first) {
        if (first->kind != PassKind::Generation) continue;
        auto last = first;
        while (last + 1 != program.passes.end() && last[1].kind == PassKind::Generation) ++last;
        const Tick peak = program.peakWithin(first->first, last->limit).second;
        for (Tensor& tensor : program.between(first->first, last->limit))
            if (!tensor.aliveAt(peak) && tensor.dies <= last->limit) tensor.size = {};
        first = last;
    }
    program.settle();
}

Bytes peakWithoutTrials(const StepTable& table) {
    const History& history = table.history;
    if (history.trials.empty()) return history.replay.allocated.peak(history.events().ids());
    Bytes peak;
    for (const StepSummary& step : table.steps)
        if (!history.hasTrialsIn(step.events)) peak = std::max(peak, step.peaks.allocated);
    return peak;
}

} // namespace

Predictor::Predictor(const StepTable& facts, const Progress& work) : table(facts), progress(work) {
    std::vector<std::size_t> deciding = decidingSteps(table);
    if (deciding.empty()) deciding.push_back(0);
    const EventRange own =
        table.failure ? stepUpToFailure(table) : eventsOfSteps(table, deciding.front(), deciding.front());
    auto others = std::async(launchFor(table.history.events().ids().size()), [&] {
        m_recordedStep = complete(table, own, Rest::OfWholeStep);
        if (const auto [first, last] = stretchAround(table, deciding.front()); first < last)
            m_stretch = programOf(first, last);
    });
    for (const std::size_t step : deciding) {
        progress.throwIfCancelled();
        thinGeneration(m_steps.emplace_back(programOf(hasLeftovers(table, step) ? step - 1 : step, step)));
    }
    others.get();
    if (std::ranges::any_of(stretch().tensors, [this](const Tensor& tensor) {
            return tensor.use == Use::State && stretch().isInherited(tensor);
        }))
        m_anew = startedAnew(m_steps.front());
    const StepSummary* focus = table.steps.empty() ? nullptr : &table.steps[deciding.front()];
    for (Program* program :
         {&m_recordedStep, &m_steps.front(), m_stretch ? &*m_stretch : nullptr, m_anew ? &*m_anew : nullptr})
        if (program != nullptr) program->focus = focus;
    m_wholeRun = std::async(std::launch::deferred, playOut, std::cref(table.sizes), table.history.events().ids());
    m_habits = habitsOf(m_steps);
}

Program Predictor::programOf(std::size_t first, std::size_t last) const {
    Program program = complete(table, eventsOfSteps(table, first, last), Rest::OrOfModel);
    // No change reaches what an earlier pass left, so an earlier step is there only to leave the same anew.
    if (first == last || program.passes.empty()) return program;
    for (Tensor& tensor : program.tensors)
        if (isLeftover(program, tensor) && tensor.dies <= program.passes.front().limit + 1) tensor.size = {};
    program.settle();
    return program;
}

std::size_t Predictor::size() const {
    std::size_t tensors = 0;
    for (const Program& program : m_steps) tensors += program.tensors.size();
    return tensors;
}

bool Predictor::applies(const Change& change, const Changes& others) const {
    const Rewrite* rewrite = rewriteOf(change.kind);
    Changes earlier = others;
    std::erase_if(earlier, [rewrite](const Change& other) { return rewriteOf(other.kind) >= rewrite; });
    return rewrite == nullptr || std::ranges::any_of(m_steps, [&](const Program& program) {
               Program changed = rewritten(program, earlier);
               return rewrite->apply(changed, change.amount);
           });
}

/// Why SDPA found no fused kernel is unknown. A library's own attention, or its own loss, has no switch.
bool Predictor::canBeFollowed(Kind kind) const {
    if (kind != Kind::FusedAttention && kind != Kind::ChunkedLoss) return true;
    const Program& step = m_steps.front();
    Bytes all;
    Bytes outOfReach;
    for (const Tensor& tensor : step.tensors) {
        const StackTraits& traits = step.traitsOf(tensor);
        const bool concerned =
            kind == Kind::ChunkedLoss ? traits.computesLoss : tensor.part == ModelPart::AttentionScores;
        if (!concerned || !tensor.isForward() || !traits.site) continue;
        const bool inLibrary = table.history.stacks[*traits.site].has(FrameRole::ModelLibrary);
        const bool hasSwitch =
            traits.roles.has(kind == Kind::ChunkedLoss ? FrameRole::UpcastsLogits : FrameRole::SwitchableAttention);
        all += tensor.size;
        if ((inLibrary && !hasSwitch) || (kind == Kind::FusedAttention && traits.fallsBack()))
            outOfReach += tensor.size;
    }
    return outOfReach * 2 <= all;
}

/// The failed step holds much that no whole step did, so its rest may hold more of that, such as new state.
bool Predictor::isUnlikeOthers() const {
    const Program& step = m_steps.front();
    return step.ending == Ending::Guessed && step.unexplained > step.demand() * threshold::unlikeOtherSteps;
}

/// Whether reruns of runs like this one have shown the change's error.
bool Predictor::wasMeasuredOnItsLike(const Change& change) const {
    const Program& step = m_steps.front();
    const auto runs = [&](FrameRole role) {
        return std::ranges::any_of(step.tensors,
                                   [&](const Tensor& each) { return step.traitsOf(each).roles.has(role); });
    };
    if (step.graphPools > Bytes()) return false;
    switch (change.kind) {
    case Kind::FusedAttention: return canBeFollowed(change.kind);
    case Kind::Bf16: return step.halfPrecision.has_value();
    case Kind::Autocast: return step.halfPrecision.has_value() && !m_habits.compiled && !runs(FrameRole::Recurrent);
    case Kind::Lora: return !m_habits.compiled && !m_habits.gathersWeights && !runs(FrameRole::Convolution);
    case Kind::Optimizer:
        return optimizerKeyOf(change.amount) != "adamw8bit" && !m_habits.gathersWeights &&
               (optimizerKeyOf(change.amount) != "muon" || !runs(FrameRole::Convolution));
    default: return true;
    }
}

std::optional<double> Predictor::marginOf(const Changes& changes) const {
    const Program& step = m_steps.front();
    if (!step.hasWholeSteps || isUnlikeOthers()) return std::nullopt;
    double margin = 0;
    // Errors that have nothing in common seldom add up.
    const auto add = [&margin](const Threshold& error) { margin = std::hypot(margin, error.value); };
    for (const Change& change : changes) {
        const Rewrite* rewrite = rewriteOf(change.kind);
        if (rewrite == nullptr) continue;
        if (rewrite->error == nullptr || !wasMeasuredOnItsLike(change)) return std::nullopt;
        add(*rewrite->error);
        if (change.kind == Kind::Checkpointing && m_habits.unevenLayers) add(threshold::unevenLayersError);
        // More samples of uneven lengths have a longer one among them, to which all are padded.
        if (change.kind == Kind::BatchSize && change.amount > m_habits.samples && m_habits.padded &&
            !table.sizes.law().rules().empty())
            add(threshold::largerBatchError);
    }
    if (!step.firstStep) return margin + (step.ending == Ending::Guessed ? threshold::guessedStepError.value : 0);
    if (!step.firstStep->layerWeights.empty() || step.firstStep->generates) add(threshold::unevenLayersError);
    // The batches that follow a first one may be longer.
    if (std::ranges::count(m_habits.openTo, Kind::Packing) > 0) add(threshold::largerBatchError);
    return margin + threshold::completedStepError.value;
}

Prediction Predictor::estimate(const Changes& changes) const {
    Prediction result{.changes = changes, .estimated = isUnlikeOthers()};
    bool mayGrow = false;
    for (const Change& change : changes) {
        if (const Rewrite* rewrite = rewriteOf(change.kind)) result.cost = std::max(result.cost, rewrite->cost);
        mayGrow = mayGrow || change.kind == Kind::BatchSize || change.kind == Kind::NoCheckpointing;
    }
    for (const Program& program : m_steps) {
        progress.throwIfCancelled();
        // No change that is meant to save memory doubles a step's.
        if (!mayGrow && program.demand() * 2 < result.demand) continue;
        const Program changed = rewritten(program, changes);
        result.demand = std::max(result.demand, changed.demand());
        if (&program == m_steps.data()) result.slowdown = estimateSlowdown(table, program, changed);
    }
    return result;
}

bool Predictor::replaysAll(const Changes& changes) const {
    const Program& step = m_steps.front();
    return !step.hasSteadyStep && step.ending != Ending::Guessed &&
           std::ranges::none_of(changes, [&](const Change& change) {
               return change.kind != Kind::AllocatorConf && applies(change, changes);
           });
}

/// A run with other lengths makes the same requests in the same order. So its layout is known, if the simulation
/// begins where nothing has changed yet.
std::optional<Program> Predictor::replayedAtOtherLengths(const Changes& changes, const Machine& machine) const {
    const History& history = table.history;
    const auto setsLength = [](const Change& each) {
        return each.kind == Kind::LengthCap || each.kind == Kind::LongestSample;
    };
    if (changes.empty() || !std::ranges::all_of(changes, setsLength) || m_steps.front().ending != Ending::Modelled ||
        m_steps.front().hasSteadyStep || table.sizes.law().rules().empty() || !history.recording.has.segments ||
        machine.settings != history.recording.settings)
        return std::nullopt;
    Program step = rewritten(m_recordedStep, changes);
    double scale = 0;
    for (const BatchPass& pass : step.passes) scale = std::max(scale, pass.scale);
    const auto startsUnchanged = [&](const Program& program) {
        const auto isAltered = [&](const StepSummary& each) {
            return each.events.first < program.start && each.scale > scale;
        };
        return std::ranges::none_of(table.steps, isAltered) &&
               history.replay.reserved.peak({startOfRecording, after(program.start)}) <= machine.limit();
    };
    if (startsUnchanged(step)) return step;
    return m_stretch && startsUnchanged(*m_stretch) ? std::optional(rewritten(*m_stretch, changes)) : std::nullopt;
}

Predictor::Rehearsal Predictor::rehearse(const Changes& changes, const Machine& machine) const {
    std::optional<Program> replayed = replayedAtOtherLengths(changes, machine);
    Rehearsal result{{}, replayed ? Uncertainty{threshold::sizeRuleError.value} : Uncertainty{marginOf(changes), true}};
    result.programs.push_back(replayed ? std::move(*replayed) : rewritten(stretch(), changes));
    const EventRange covered = result.programs.front().events();
    for (const Program& program : steps().subspan(1)) {
        // In a replay, the steps before its start are as they were.
        const bool isKnown = program.events().limit <= covered.limit && (replayed || program.start >= covered.first);
        if (!isKnown) result.programs.push_back(rewritten(program, changes));
    }
    if (m_anew && !replayed) result.programs.push_back(rewritten(*m_anew, changes));
    return result;
}

bool Predictor::isSure(const Changes& changes, const Machine& machine) const {
    if (replaysAll(changes)) return predict(changes, machine).fits == Fits::Yes;
    const Machine changed = configured(machine, changes);
    const Rehearsal rehearsal = rehearse(changes, changed);
    return hw::isSure(rehearsal.programs, rehearsal.uncertainty, changed, progress);
}

Prediction Predictor::predict(const Changes& changes, const Machine& machine) const {
    const Prediction quick = estimate(changes);
    const Machine changed = configured(machine, changes);
    const History& history = table.history;
    Prediction result;
    if (!replaysAll(changes)) {
        const Rehearsal rehearsal = rehearse(changes, changed);
        result = hw::predict(rehearsal.programs, rehearsal.uncertainty, changed, progress);
        // A replay leaves out the steps before it.
        if (!rehearsal.uncertainty.otherLayout) result.demand = std::max(result.demand, quick.demand);
    } else {
        if (machine.limit()) result = hw::predict(history, m_wholeRun.get(), changed, progress);
        // PyTorch's own count has the ends of blocks that were too small to split off.
        if (history.sleepingSegments.empty()) result.demand = peakWithoutTrials(table);
        result.demand = std::max(result.demand, quick.demand);
    }
    result.changes = changes;
    result.estimated = quick.estimated;
    result.cost = quick.cost;
    result.slowdown = quick.slowdown;
    return result;
}

Prediction Predictor::predictStep(const Changes& changes, const Machine& machine) const {
    Prediction result = changes.empty()
                            ? hw::predict({&m_recordedStep, 1}, {}, machine, progress)
                            : hw::predict(std::array{rewritten(m_recordedStep, changes)}, {}, machine, progress);
    result.changes = changes;
    return result;
}

SimulationResult Predictor::simulate(const Changes& changes, const Machine& machine,
                                     const SimulationObserver& observer) const {
    const auto play = [&](const Workload& workload) {
        return hw::simulate(table.history.recording, table.history.replay, workload, configured(machine, changes),
                            progress, observer);
    };
    return replaysAll(changes) ? play(m_wholeRun.get().workload) : play(rewritten(stretch(), changes).workload());
}

} // namespace hw
