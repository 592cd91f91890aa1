#pragma once

#include "core/analysis/compare/comparison.h"
#include "core/analysis/diagnosis/step_rows.h"
#include "core/analysis/plan/what_if.h"
#include "core/analysis/structure/sites.h"
#include "core/analysis/trace/memory_state.h"
#include "core/output/json/workspace.h"
#include "core/run/run.h"
#include "widgets/notes/note_book.h"
#include "widgets/state/block_lookup.h"
#include "widgets/state/run_list.h"
#include "widgets/state/what_if_state.h"

#include <QPointer>

namespace hw {

/// What is worked out, off the GUI thread, for the selected moment.
struct MomentDetails {
    HistoryPtr history;
    EventId event{};
    SegmentMap map;
    std::vector<BlockGroup> groups;
};

/// The run, device, step, moment and block that all views show, with their options and the user's notes. It fetches
/// what they need. In a comparison, a second selection follows this one in the other run.
class Selection : public QObject {
    Q_OBJECT
public:
    Selection();

    /// Selects what the state names or, failing that, what the verdict is about. `otherRun` may be null.
    void show(RunPtr run, RunPtr otherRun = nullptr, const ViewState& state = {});
    /// Takes the same runs after they have grown, and keeps the user's selection and zoom.
    void update(RunPtr run, RunPtr otherRun);
    [[nodiscard]] ViewState state();
    /// Without what belongs to one history, which may have been replaced.
    [[nodiscard]] ViewState stateAmongSteps();

    void selectVerdict();
    void selectDevice(std::size_t index);
    /// Selects the step's failure, or else its peak.
    void selectStep(std::size_t row);
    bool selectStepNumber(StepNumber number);
    void selectNeighbourStep(int direction);
    /// The next failure, near miss or outlier.
    void selectMarkedStep(int direction);
    /// Scrubbing leaves one place to go back to, not one for each moment.
    enum class Move : std::uint8_t { Jump, Scrub };
    void selectMoment(Moment moment, Move move = Move::Jump);
    [[nodiscard]] bool isScrubbing() const { return m_lastMove == Move::Scrub; }
    void selectBlock(std::optional<AllocId> block);
    void selectRange(std::optional<EventRange> range);
    [[nodiscard]] bool canGo(int direction) const;
    /// Back, or forward.
    void go(int direction);

    [[nodiscard]] const RunPtr& run() const { return m_run; }
    [[nodiscard]] const DeviceDigest* device() const;
    [[nodiscard]] std::optional<std::size_t> deviceIndex() const { return m_place.device; }
    [[nodiscard]] std::span<const StepRow> steps() const { return m_steps; }
    [[nodiscard]] const StepRow* step() const { return m_place.step ? &m_steps[*m_place.step] : nullptr; }
    [[nodiscard]] const StepRow* findStep(StepNumber number) const;
    /// Nothing for a step that only the log knows.
    [[nodiscard]] std::optional<Moment> moment() const { return m_place.moment; }
    [[nodiscard]] std::optional<AllocId> block() const { return m_block; }
    [[nodiscard]] std::optional<EventRange> range() const { return m_range; }
    /// Null while it loads.
    [[nodiscard]] const HistoryPtr& history() const { return m_history; }
    [[nodiscard]] RecordingId historyId() const { return m_historyId; }
    /// They may be of the previous moment, until `detailsChanged`. Null if there are none.
    [[nodiscard]] const std::shared_ptr<const MomentDetails>& details() const { return m_details; }

    /// Both are null unless two runs are compared.
    [[nodiscard]] Selection* otherRun() const { return m_comparison ? m_otherRun.get() : nullptr; }
    [[nodiscard]] const Comparison* comparison() const { return m_comparison ? &*m_comparison : nullptr; }
    void setOffset(StepNumber offset);

    [[nodiscard]] QString option(std::string_view key, const QString& fallback = {}) const;
    void setOption(std::string_view key, const QString& value);
    /// Takes out an option that applies only once, such as a zoom.
    QString takeOption(std::string_view key);

    [[nodiscard]] WhatIfState& whatIf() const { return *m_whatIf; }
    RunList& runs() { return m_runs; }
    NoteBook& notes() { return m_notes; }
    [[nodiscard]] BlockLookup& lookup() const { return *m_lookup; }

    /// "step 23 · at the failure"
    [[nodiscard]] QString describeMoment() const;
    /// Why there are no details.
    [[nodiscard]] QString whyNoDetails() const;

    /// A job runner for a view, which `settled` waits for.
    JobRunner& newJob(QObject* owner);
    /// The other run's too.
    [[nodiscard]] std::vector<JobRunner*> jobs();
    [[nodiscard]] bool settled();
    JobRunner& historyJob() { return m_historyJob; }

signals:
    /// What points into the run is about to dangle.
    void runEnding();
    void runChanged();
    /// The run has grown by its logs alone. Only `steps` and the verdict are new.
    void stepsChanged();
    void deviceChanged();
    void historyChanged();
    void momentChanged();
    void detailsChanged();
    void blockChanged();
    void rangeChanged();
    /// The offset, or what the other run's selection holds.
    void otherRunChanged();
    void optionChanged(const QString& key);
    /// Views add their zoom to the state that is being taken.
    void collecting(hw::ViewState& state);
    /// Something leads to the view with this key.
    void viewWanted(const QString& key);
    void failed(const QString& message);

private:
    struct Place {
        std::optional<std::size_t> device;
        std::optional<std::size_t> step;
        std::optional<Moment> moment;

        bool operator==(const Place&) const = default;
    };

    void setOtherRun(RunPtr otherRun, StepNumber offset);
    void followInOtherRun();
    void setDevice(std::optional<std::size_t> index);
    void restore(const ViewState& state);
    void selectFocus();
    void select(std::optional<std::size_t> step, std::optional<Moment> moment, Move move = Move::Jump);
    void fetchHistory(RecordingId id);
    void fetchDetails();

    RunPtr m_run;
    RunPtr m_shownRun; ///< as it was before its logs grew; the views of its histories point into it
    std::vector<StepRow> m_steps;
    Place m_place;
    std::optional<AllocId> m_block;
    std::optional<EventRange> m_range;
    std::vector<Place> m_trail;
    std::size_t m_trailIndex = 0;
    bool m_wasMoved = false; ///< by the user, before the trail began
    Move m_lastMove = Move::Jump;
    std::map<std::string, std::string, std::less<>> m_options;
    NoteBook m_notes;
    RunList m_runs;

    std::unique_ptr<Selection> m_otherRun;
    std::optional<Comparison> m_comparison;

    HistoryPtr m_history;
    HistoryPtr m_formerHistory; ///< held until the next arrives, as it may be the same
    RecordingId m_historyId{};
    std::shared_ptr<const MomentDetails> m_details;
    JobRunner m_historyJob;
    JobRunner m_detailsJob;
    std::vector<QPointer<JobRunner>> m_viewJobs;
    BlockLookup* m_lookup = new BlockLookup(*this);
    WhatIfState* m_whatIf = new WhatIfState(*this);
};

} // namespace hw
