#include "widgets/selection.h"

#include "core/model/format.h"
#include "widgets/theme.h"

namespace hw {

Selection::Selection() {
    for (JobRunner* job : {&m_historyJob, &m_detailsJob}) connect(job, &JobRunner::failed, this, &Selection::failed);
    // The views' placeholders say whether the history is on its way.
    connect(&m_historyJob, &JobRunner::busyChanged, this, [this] {
        if (!m_details) emit detailsChanged();
    });
}

const DeviceDigest* Selection::device() const { return m_device ? &m_run->analysis.devices[*m_device] : nullptr; }

void Selection::setRun(RunPtr run) {
    const RunPtr previous = std::exchange(m_run, std::move(run)); // the rows point into it until they are replaced
    setDevice(m_run->analysis.deviceIndex);
    emit runChanged();
    selectFocus();
}

void Selection::selectVerdict() {
    if (!m_run) return;
    if (m_device != m_run->analysis.deviceIndex) setDevice(m_run->analysis.deviceIndex);
    selectFocus();
}

void Selection::selectDevice(std::size_t index) {
    if (index == m_device) return;
    const std::optional<StepNumber> number = m_step ? std::optional(step()->number) : std::nullopt;
    setDevice(index);
    const auto same = std::ranges::find_if(
        m_steps, [&](const StepRow& row) { return row.number == number && row.traced != nullptr; });
    if (same == m_steps.end()) return selectFocus();
    selectStep(static_cast<std::size_t>(same - m_steps.begin()));
}

void Selection::setDevice(std::optional<std::size_t> index) {
    m_device = index;
    m_steps = stepRows(m_run->analysis, device());
    m_step.reset();
    m_moment.reset();
    m_history.reset();
    m_details.reset();
    m_historyJob.cancel();
    m_detailsJob.cancel();
    emit deviceChanged();
    emit historyChanged();
    emit detailsChanged();
}

void Selection::selectFocus() {
    const DeviceDigest* current = device();
    if (current != nullptr && !current->failures.empty()) return selectMoment(current->failures.back().state.moment);
    if (!m_steps.empty() && (current == nullptr || !current->steps.empty()))
        return selectStep(focusOf(m_steps, m_run->analysis));
    if (current != nullptr) return selectMoment(current->atPeak.moment);
    select(std::nullopt, std::nullopt);
}

void Selection::selectStep(std::size_t row) {
    const StepSummary* traced = m_steps[row].traced;
    select(row, traced != nullptr ? std::optional(Moment{traced->recording, traced->failedAt.value_or(traced->peakAt)})
                                  : std::nullopt);
}

void Selection::selectNeighbourStep(int direction) {
    if (m_steps.empty()) return;
    const auto wanted = m_step ? static_cast<std::ptrdiff_t>(*m_step) + direction : 0;
    selectStep(static_cast<std::size_t>(std::clamp<std::ptrdiff_t>(wanted, 0, std::ssize(m_steps) - 1)));
}

void Selection::selectMoment(Moment moment) {
    const auto row = std::ranges::find_if(m_steps, [&](const StepRow& each) {
        return each.traced != nullptr && each.traced->recording == moment.recording &&
               each.traced->events.contains(moment.event);
    });
    select(row == m_steps.end() ? std::nullopt : std::optional(static_cast<std::size_t>(row - m_steps.begin())),
           moment);
}

void Selection::select(std::optional<std::size_t> step, std::optional<Moment> moment) {
    m_step = step;
    m_moment = moment;
    if (device() != nullptr)
        fetchHistory(moment ? moment->recording : m_history ? m_historyId : device()->recordings.back().peak.recording);
    emit momentChanged();
    fetchDetails();
}

void Selection::fetchHistory(RecordingId id) {
    if (id == m_historyId && (m_history || m_historyJob.busy())) return;
    m_historyId = id;
    m_history = id == m_run->keptId ? m_run->kept : nullptr;
    m_historyJob.cancel();
    if (!m_history)
        m_historyJob.start([run = m_run, id](Progress& progress) { return run->history(id, progress); },
                           [this](const HistoryPtr& history) {
                               m_history = history;
                               emit historyChanged();
                               fetchDetails();
                           });
    emit historyChanged();
}

void Selection::fetchDetails() {
    if (!m_moment || !m_history) {
        m_detailsJob.cancel();
        m_details.reset();
        emit detailsChanged();
        return;
    }
    m_detailsJob.start(
        [history = m_history, event = m_moment->event](Progress&) {
            return std::make_shared<const MomentDetails>(MomentDetails{history, event, flameAt(*history, event),
                                                                       segmentMapAt(*history, event),
                                                                       blockGroupsAt(*history, event)});
        },
        [this](const std::shared_ptr<const MomentDetails>& details) {
            m_details = details;
            emit detailsChanged();
        });
}

QString Selection::describeMoment() const {
    const StepRow* row = step();
    QString name =
        row != nullptr ? toQt(m_run->analysis.facts.stepNoun) + " " + QString::number(row->number) : QString();
    if (!m_moment) return name;
    QString when = "at event " + toQt(formatCount(static_cast<std::int64_t>(indexOf(m_moment->event))));
    for (const DeviceDigest::Part& part : device()->recordings)
        if (m_moment == part.peak) when = part.events > 1 ? "at the peak" : "when the snapshot was taken";
    if (row != nullptr && m_moment->event == row->traced->peakAt) when = "at its peak";
    if (std::ranges::any_of(device()->failures,
                            [this](const TracedFailure& failure) { return failure.state.moment == m_moment; }))
        when = "at the failure";
    return name.isEmpty() ? when : name + " · " + when;
}

QString Selection::whyNoDetails() const {
    if (!settled()) return "Loading…";
    if (!m_moment && m_step) return "The trace does not reach " + describeMoment() + ": only the log knows it.";
    return "This history is not loaded. Select a step to load it.";
}

} // namespace hw
