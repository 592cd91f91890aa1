#pragma once

#include "core/analysis/flame.h"
#include "core/analysis/segment_map.h"
#include "core/analysis/sites.h"
#include "core/analysis/step_rows.h"
#include "core/run/run.h"
#include "widgets/job_runner.h"

namespace hw {

/// What is worked out, off the GUI thread, for the selected moment.
struct MomentDetails {
    HistoryPtr history;
    EventId event{};
    Flame flame;
    SegmentMap map;
    std::vector<BlockGroup> groups;
};

/// The run, device, step and moment that all views show. It fetches the history and the details that they need.
class Selection : public QObject {
    Q_OBJECT
public:
    Selection();

    /// Selects what the verdict is about.
    void setRun(RunPtr run);
    void selectVerdict();
    void selectDevice(std::size_t index);
    /// Selects the step's failure, or else its peak.
    void selectStep(std::size_t row);
    void selectNeighbourStep(int direction);
    void selectMoment(Moment moment);

    [[nodiscard]] const RunPtr& run() const { return m_run; }
    [[nodiscard]] const DeviceDigest* device() const;
    [[nodiscard]] std::optional<std::size_t> deviceIndex() const { return m_device; }
    [[nodiscard]] std::span<const StepRow> steps() const { return m_steps; }
    [[nodiscard]] const StepRow* step() const { return m_step ? &m_steps[*m_step] : nullptr; }
    /// Nothing for a step that only the log knows.
    [[nodiscard]] std::optional<Moment> moment() const { return m_moment; }
    /// Null while it loads.
    [[nodiscard]] const History* history() const { return m_history.get(); }
    [[nodiscard]] RecordingId historyId() const { return m_historyId; }
    /// They may be of the previous moment, until `detailsChanged`. Null if there are none.
    [[nodiscard]] const std::shared_ptr<const MomentDetails>& details() const { return m_details; }

    /// "step 23 · at the failure"
    [[nodiscard]] QString describeMoment() const;
    /// Why there are no details.
    [[nodiscard]] QString whyNoDetails() const;

    [[nodiscard]] bool settled() const { return !m_historyJob.busy() && !m_detailsJob.busy(); }
    JobRunner& historyJob() { return m_historyJob; }

signals:
    void runChanged();
    void deviceChanged();
    void historyChanged();
    void momentChanged();
    void detailsChanged();
    void failed(const QString& message);

private:
    void setDevice(std::optional<std::size_t> index);
    void selectFocus();
    void select(std::optional<std::size_t> step, std::optional<Moment> moment);
    void fetchHistory(RecordingId id);
    void fetchDetails();

    RunPtr m_run;
    std::optional<std::size_t> m_device;
    std::vector<StepRow> m_steps;
    std::optional<std::size_t> m_step;
    std::optional<Moment> m_moment;
    HistoryPtr m_history;
    RecordingId m_historyId{};
    std::shared_ptr<const MomentDetails> m_details;
    JobRunner m_historyJob;
    JobRunner m_detailsJob;
};

} // namespace hw
