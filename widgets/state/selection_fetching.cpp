#include "widgets/controls/theme.h"
#include "widgets/state/release.h"
#include "widgets/state/selection.h"

namespace hw {

Selection::Selection() {
    for (JobRunner* job : {&m_historyJob, &m_detailsJob}) connect(job, &JobRunner::failed, this, &Selection::failed);
    // The views' placeholders say whether the history is on its way.
    connect(&m_historyJob, &JobRunner::busyChanged, this, [this] {
        if (!m_details) emit detailsChanged();
    });
}

JobRunner& Selection::newJob(QObject* owner) {
    auto* job = new JobRunner;
    job->setParent(owner);
    connect(job, &JobRunner::failed, this, &Selection::failed);
    std::erase(m_viewJobs, nullptr);
    m_viewJobs.emplace_back(job);
    return *job;
}

std::vector<JobRunner*> Selection::jobs() {
    std::vector<JobRunner*> all = otherRun() != nullptr ? m_otherRun->jobs() : std::vector<JobRunner*>();
    all.insert(all.end(), {&m_historyJob, &m_detailsJob});
    std::ranges::copy_if(m_viewJobs, std::back_inserter(all), [](const JobRunner* job) { return job != nullptr; });
    return all;
}

bool Selection::settled() { return std::ranges::none_of(jobs(), &JobRunner::busy); }

void Selection::setOtherRun(RunPtr otherRun, StepNumber offset) {
    m_comparison.reset();
    m_otherRun.reset();
    if (!otherRun) return;
    m_otherRun = std::make_unique<Selection>();
    m_comparison = compare(m_run->analysis, otherRun->analysis, offset);
    ViewState fullest;
    if (const auto index = m_comparison->runs.head.deviceIndex)
        std::tie(fullest.rank, fullest.device) =
            std::pair(otherRun->analysis.devices[*index].rank, otherRun->analysis.devices[*index].device);
    fullest.options[searchOption] = option(searchOption).toStdString();
    m_otherRun->show(std::move(otherRun), nullptr, fullest);
    connect(m_otherRun.get(), &Selection::failed, this, &Selection::failed);
    connect(m_otherRun.get(), &Selection::detailsChanged, this, &Selection::otherRunChanged);
    for (const auto signal : {&BlockLookup::modulesChanged, &BlockLookup::highlightChanged})
        connect(&m_otherRun->lookup(), signal, this, &Selection::otherRunChanged);
}

void Selection::setOffset(StepNumber offset) {
    if (!m_comparison || offset == m_comparison->offset) return;
    m_comparison = compare(m_run->analysis, m_otherRun->run()->analysis, offset);
    followInOtherRun();
    emit otherRunChanged();
}

/// A peak is set beside a peak, and any other moment beside the one that lies as far into the other run's step.
void Selection::followInOtherRun() {
    if (otherRun() == nullptr) return;
    const StepRow* own = step();
    const StepRow* other = own != nullptr ? m_otherRun->findStep(own->number + m_comparison->offset) : nullptr;
    if (other == nullptr) return m_otherRun->selectFocus();
    if (!moment() || other->traced == nullptr || moment()->event == own->traced->failedAt.value_or(own->traced->peakAt))
        return (void)m_otherRun->selectStepNumber(other->number);
    const std::size_t into = indexOf(moment()->event) - indexOf(own->traced->events.first);
    const EventRange events = other->traced->events;
    m_otherRun->selectMoment({other->traced->recording,
                              idAt<EventId>(indexOf(events.first) + into * events.size() / own->traced->events.size())},
                             Move::Scrub);
}

void Selection::setDevice(std::optional<std::size_t> index) {
    m_place = {index, std::nullopt, std::nullopt};
    m_steps = stepRows(m_run->analysis, device());
    if (m_history) m_formerHistory = std::exchange(m_history, nullptr);
    if (device() != nullptr) m_historyId = device()->recordings.back().peak.recording;
    m_block.reset();
    m_range.reset();
    m_details.reset();
    m_historyJob.cancel();
    m_detailsJob.cancel();
    emit deviceChanged();
    emit historyChanged();
    emit detailsChanged();
}

void Selection::fetchHistory(RecordingId id) {
    if (id == m_historyId && (m_history || m_historyJob.busy())) return;
    m_historyId = id;
    m_history = id == m_run->keptId ? m_run->kept : nullptr;
    m_block.reset();
    m_range.reset();
    m_historyJob.cancel();
    if (m_history)
        releaseElsewhere(m_formerHistory);
    else if (!m_run->recordings[id].digested)
        m_historyJob.start([run = m_run, id](Progress& progress) { return run->history(id, progress); },
                           [this](const HistoryPtr& history) {
                               m_history = history;
                               releaseElsewhere(m_formerHistory);
                               emit historyChanged();
                               fetchDetails();
                           });
    emit historyChanged();
}

void Selection::fetchDetails() {
    if (!moment() || !m_history) {
        m_detailsJob.cancel();
        m_details.reset();
        emit detailsChanged();
        return;
    }
    m_detailsJob.start(
        [history = m_history, event = moment()->event](Progress&) {
            return std::make_shared<const MomentDetails>(
                MomentDetails{history, event, segmentMapAt(*history, event), blockGroupsAt(*history, event)});
        },
        [this](const std::shared_ptr<const MomentDetails>& details) {
            m_details = details;
            emit detailsChanged();
        });
}

} // namespace hw
