#include "core/analysis/changes/search.h"
#include "core/analysis/diagnosis/failure_context.h"
#include "core/analysis/digest/digest.h"
#include "core/analysis/plan/sweep_plan.h"
#include "core/analysis/plan/what_if.h"
#include "core/analysis/trace/thresholds.h"
#include "core/text/text.h"

#include <fmt/format.h>

#include <cmath>
#include <ranges>

namespace hw {
namespace {

SweepPoint pointOf(const SweptRun& run) {
    const Analysis& analysis = *run.analysis;
    if (const Failure* failure = analysis.failure(); failure != nullptr && isAboutMemory(failure->kind))
        return {run.value, true, failure->usable()};
    if (analysis.device() != nullptr && analysis.device()->has.totals)
        return {run.value, false, analysis.device()->peaks.allocated};
    std::optional<Bytes> peak;
    for (const auto& [number, step] : analysis.logged.steps)
        peak = std::max(peak, step.peakAllocated ? step.peakAllocated : step.peakReserved);
    if (!peak) throw NoAnswer(RemarkKind::NeedsPeak, {{"value", run.value}});
    return {run.value, false, peak};
}

/// Stacks have other ids in other runs, so they go by their content.
Column<StackId, SizeLaw::Key> keysOf(const Stacks& stacks) {
    Column<StackId, SizeLaw::Key> keys;
    for (const StackId stack : stacks.stackIds()) {
        std::string text;
        for (const FrameId id : stacks.frames(stack))
            text += fmt::format("{}:{}:{};", baseName(stacks.frame(id).file), stacks.frame(id).function,
                                stacks.frame(id).line);
        keys.add(std::hash<std::string>()(text));
    }
    return keys;
}

/// One run's requests, at any value of the swept setting.
class SweepModel {
public:
    SweepModel(std::span<const SweptRun> runs, const Progress& progress)
        : m_base(runs.back()),
          m_history(m_base.history()),
          m_progress(progress),
          m_table(tableToSimulate(*m_base.analysis, *m_base.analysis->device(), *m_history)),
          m_program(complete(*m_table, m_history->events().ids(), Rest::OfWholeStep)),
          m_keys(keysOf(*m_history->recording.stacks)) {
        std::vector<SizeLaw::Sample> samples;
        for (const SweptRun& run : runs | std::views::reverse) {
            const HistoryPtr history = run.history();
            const Column<StackId, SizeLaw::Key> keys = keysOf(*history->recording.stacks);
            const Allocations& blocks = history->blocks();
            SizeLaw::Sample& sample = samples.emplace_back(SizeLaw::Sample{static_cast<double>(run.value), {}});
            for (const AllocId block : blocks.ids())
                sample.sizes[keys[blocks.stack[block]]].insert(blocks.requested[block]);
            m_peaks.emplace_back(run.value, history->replay.allocated.peak(history->events().ids()));
        }
        m_law.learn(samples);
    }

    /// A size that the other runs do not explain follows the setting if it follows the batch.
    [[nodiscard]] Prediction at(std::int64_t value, std::optional<Bytes> available = {}) const {
        Program program = m_program;
        const auto from = static_cast<double>(m_base.value);
        const auto to = static_cast<double>(value);
        for (Tensor& tensor : program.tensors) {
            const SizeLaw::Rule* rule = m_law.ruleFor(m_keys[tensor.stack], tensor.size, from);
            if (tensor.use == Use::Weights || tensor.use == Use::State || (rule == nullptr && tensor.power == 0))
                continue;
            tensor.resize(rule != nullptr ? rule->at(to) / rule->at(from) : to / from);
        }
        return predict({&program, 1}, {}, {m_history->recording.settings, available, {}}, m_progress);
    }

    [[nodiscard]] bool predictsItsRuns() const {
        const auto predicts = [this](const auto& run) {
            return std::abs(at(run.first).demand / run.second - 1) <= threshold::sweepError;
        };
        return std::ranges::all_of(m_peaks, predicts) &&
               checkSimulator(*m_history, m_history->events().ids(), {}, m_progress).reproduces();
    }

private:
    const SweptRun& m_base;
    HistoryPtr m_history;
    const Progress& m_progress;
    std::unique_ptr<const StepTable> m_table;
    Program m_program;
    Column<StackId, SizeLaw::Key> m_keys;
    SizeLaw m_law;
    std::vector<std::pair<std::int64_t, Bytes>> m_peaks; ///< by value
};

void warnOfWhatNeverRan(std::span<const SweptRun> runs, SweepPlan& plan) {
    const auto lacks = [runs](Phase phase) {
        return std::ranges::none_of(runs, [phase](const SweptRun& run) {
            return run.analysis->device() != nullptr && run.analysis->device()->siteSummary.phases.contains(phase);
        });
    };
    const Values missing{{"evaluation", lacks(Phase::Evaluation)}, {"save", lacks(Phase::Save)}};
    if (!missing.entries.empty()) plan.warnings.push_back({RemarkKind::NeverRan, missing});
    const auto isShort = [](const SweptRun& run) {
        return run.analysis->failure() == nullptr && run.analysis->device() != nullptr &&
               run.analysis->device()->steps.size() < 2;
    };
    if (std::ranges::any_of(runs, isShort)) plan.warnings.push_back({RemarkKind::TooFewSteps, {}});
}

} // namespace

SweepPlan planFromRuns(std::vector<SweptRun> runs, const PlanLimits& limits, const Progress& progress) {
    std::ranges::stable_sort(runs, {}, &SweptRun::value);
    std::vector<SweepPoint> points(runs.size());
    std::ranges::transform(runs, points.begin(), pointOf);
    PlanLimits known = limits;
    for (const SweptRun& run : runs | std::views::reverse)
        if (!known.available) known.available = availableMemoryOf(*run.analysis, run.analysis->device());
    SweepPlan plan = planFromTable(points, known);

    std::vector<SweptRun> traced;
    std::ranges::copy_if(runs, std::back_inserter(traced),
                         [](const SweptRun& run) { return run.history && run.analysis->failure() == nullptr; });
    std::optional<SweepModel> model;
    if (!traced.empty() && traced.front().value != traced.back().value) model.emplace(traced, progress);
    plan.simulated = model && model->predictsItsRuns();
    if (plan.simulated) {
        const std::int64_t unit = limits.multiple;
        const auto mayFit = [&](std::int64_t units) {
            const auto rulesOut = [&](const SweepPoint& point) {
                return point.failed && point.peak >= plan.budget && point.value <= units * unit;
            };
            return std::ranges::none_of(points, rulesOut) && model->at(units * unit).demand <= plan.budget;
        };
        const auto units = largestThatFits(plan.largest.value_or(unit) / unit, mayFit, [&](std::int64_t each) {
            return model->at(each * unit, plan.budget).fits == Fits::Yes;
        });
        plan.warnings.clear();
        plan.largest = units > 0 ? std::optional(*units * unit) : std::nullopt;
        plan.peakAtLargest = plan.largest ? std::optional(model->at(*plan.largest).demand) : std::nullopt;
    } else {
        plan.warnings.push_back({RemarkKind::StraightLine, {{"unpredicted", model.has_value()}}});
    }
    warnOfWhatNeverRan(runs, plan);
    return plan;
}

} // namespace hw
