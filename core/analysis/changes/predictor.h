#pragma once

#include "core/analysis/changes/complete.h"
#include "core/analysis/changes/predict.h"

#include <future>

namespace hw {

/// Chooses the few steps that decide a question about a run, makes the changes to them, and asks `predict`. Any thread
/// may use it. The table must outlive it.
class Predictor {
public:
    Predictor(const StepTable& facts, const Progress& work);

    const StepTable& table;
    const Progress& progress;

    [[nodiscard]] const StepHabits& habits() const { return m_habits; }
    /// The failing or fullest step first, each completed as far as it can be.
    [[nodiscard]] std::span<const Program> steps() const { return m_steps; }
    /// The first of them from the state in which it really began, with nothing that only the model tells.
    [[nodiscard]] const Program& recordedStep() const { return m_recordedStep; }
    /// The tensors that one estimate goes through.
    [[nodiscard]] std::size_t size() const;

    /// Whether it would alter anything, once those of the others that come before it are made.
    [[nodiscard]] bool applies(const Change& change, const Changes& others = {}) const;
    /// Whether the user can make it by pasting code, with the effect that is simulated.
    [[nodiscard]] bool canBeFollowed(Change::Kind kind) const;
    /// The share of the demand that a promise must leave free. Nothing if none can be made.
    [[nodiscard]] std::optional<double> marginOf(const Changes& changes) const;

    /// A quick look for a search: the cost, and a demand that may be a little low.
    [[nodiscard]] Prediction estimate(const Changes& changes) const;
    /// For the whole run. On a machine without a limit, it only gives the demand.
    [[nodiscard]] Prediction predict(const Changes& changes, const Machine& machine = {}) const;
    /// Only whether that would say that the run fits, which is quicker. The machine must have a limit.
    [[nodiscard]] bool isSure(const Changes& changes, const Machine& machine) const;
    /// For the recorded step alone, and without margins, as a cause is tested.
    [[nodiscard]] Prediction predictStep(const Changes& changes, const Machine& machine = {}) const;

    /// Whether a prediction goes through every request of the trace, and not only the deciding steps'.
    [[nodiscard]] bool replaysAll(const Changes& changes) const;
    /// The same steps, as far as they get, for drawing.
    SimulationResult simulate(const Changes& changes, const Machine& machine, const SimulationObserver& observer) const;

private:
    struct Rehearsal {
        std::vector<Program> programs;
        Uncertainty uncertainty;
    };
    [[nodiscard]] Program programOf(std::size_t first, std::size_t last) const;
    [[nodiscard]] const Program& stretch() const { return m_stretch ? *m_stretch : m_steps.front(); }
    [[nodiscard]] bool isUnlikeOthers() const;
    [[nodiscard]] bool wasMeasuredOnItsLike(const Change& change) const;
    [[nodiscard]] std::optional<Program> replayedAtOtherLengths(const Changes& changes, const Machine& machine) const;
    [[nodiscard]] Rehearsal rehearse(const Changes& changes, const Machine& machine) const;

    std::vector<Program> m_steps;
    Program m_recordedStep;
    /// The first step with some before it, which leave the allocator's cache as it would be.
    std::optional<Program> m_stretch;
    /// Where that has the optimizer's state from the start, a rerun would place it otherwise.
    std::optional<Program> m_anew;
    std::shared_future<PlayedOut> m_wholeRun;
    StepHabits m_habits;
};

} // namespace hw
