#include "widgets/state/selection.h"

#include "core/model/format.h"
#include "core/output/wording/phrase.h"
#include "widgets/controls/theme.h"
#include "widgets/state/release.h"

// Where the selection is, and how it moves. What it fetches for that place is in selection_fetching.cpp.
namespace hw {

const DeviceDigest* Selection::device() const {
    return m_place.device ? &m_run->analysis.devices[*m_place.device] : nullptr;
}

const StepRow* Selection::findStep(StepNumber number) const {
    const auto row = std::ranges::lower_bound(m_steps, number, {}, &StepRow::number);
    return row != m_steps.end() && row->number == number ? &*row : nullptr;
}

void Selection::show(RunPtr run, RunPtr otherRun, const ViewState& state) {
    emit runEnding();
    RunPtr previous = std::exchange(m_run, std::move(run));
    RunPtr shownBefore = std::exchange(m_shownRun, m_run);
    m_options = state.options;
    m_trail.clear();
    m_wasMoved = state.step.has_value();
    m_place = {};
    m_steps.clear();
    setOtherRun(std::move(otherRun), state.offset);
    std::optional<std::size_t> index = m_comparison ? m_comparison->runs.base.deviceIndex : m_run->analysis.deviceIndex;
    const std::vector<DeviceDigest>& devices = m_run->analysis.devices;
    for (std::size_t i = 0; i < devices.size(); ++i)
        if (state.rank == devices[i].rank && state.device == devices[i].device) index = i;
    setDevice(index);
    emit runChanged();
    restore(state);
    releaseElsewhere(previous);
    releaseElsewhere(shownBefore);
}

void Selection::restore(const ViewState& state) {
    const StepRow* row = state.step ? findStep(*state.step) : nullptr;
    if (state.event && row != nullptr && row->traced != nullptr && row->traced->events.contains(*state.event))
        return selectMoment({row->traced->recording, *state.event});
    if (row != nullptr) return selectStep(static_cast<std::size_t>(row - m_steps.data()));
    if (state.event && !state.step && device() != nullptr &&
        indexOf(*state.event) <= device()->recordings.back().events)
        return selectMoment({device()->recordings.back().peak.recording, *state.event});
    selectFocus();
}

ViewState Selection::state() {
    ViewState result{.offset = m_comparison ? m_comparison->offset : 0, .options = m_options};
    if (device() != nullptr) std::tie(result.rank, result.device) = std::pair(device()->rank, device()->device);
    if (step() != nullptr) result.step = step()->number;
    if (moment()) result.event = moment()->event;
    emit collecting(result);
    return result;
}

void Selection::selectVerdict() {
    if (!m_run) return;
    if (m_place.device != m_run->analysis.deviceIndex) setDevice(m_run->analysis.deviceIndex);
    selectFocus();
}

void Selection::selectDevice(std::size_t index) {
    if (index == m_place.device) return;
    const std::optional<StepNumber> number = step() != nullptr ? std::optional(step()->number) : std::nullopt;
    setDevice(index);
    const StepRow* same = number ? findStep(*number) : nullptr;
    if (same == nullptr || same->traced == nullptr) return selectFocus();
    selectStepNumber(same->number);
}

void Selection::selectFocus() {
    const DeviceDigest* current = device();
    if (current != nullptr && !current->failures.empty()) return selectMoment(current->decidingFailure()->state.moment);
    if (m_comparison && m_comparison->runs.head.peakStep &&
        selectStepNumber(*m_comparison->runs.head.peakStep - m_comparison->offset))
        return;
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

bool Selection::selectStepNumber(StepNumber number) {
    const StepRow* row = findStep(number);
    if (row != nullptr) selectStep(static_cast<std::size_t>(row - m_steps.data()));
    return row != nullptr;
}

void Selection::selectNeighbourStep(int direction) {
    if (m_steps.empty()) return;
    const auto wanted = m_place.step ? static_cast<std::ptrdiff_t>(*m_place.step) + direction : 0;
    selectStep(static_cast<std::size_t>(std::clamp<std::ptrdiff_t>(wanted, 0, std::ssize(m_steps) - 1)));
}

void Selection::selectMarkedStep(int direction) {
    const std::size_t count = m_steps.size();
    for (std::size_t i = 1; i <= count; ++i) {
        const std::size_t row = (m_place.step.value_or(0) + (direction > 0 ? i : count - i)) % count;
        if (m_steps[row].isMarked()) return selectStep(row);
    }
}

void Selection::selectMoment(Moment moment, Move move) {
    const auto row = std::ranges::find_if(m_steps, [&](const StepRow& each) {
        return each.traced != nullptr && each.traced->recording == moment.recording &&
               each.traced->events.contains(moment.event);
    });
    select(row == m_steps.end() ? std::nullopt : std::optional(static_cast<std::size_t>(row - m_steps.begin())), moment,
           move);
}

void Selection::select(std::optional<std::size_t> step, std::optional<Moment> moment, Move move) {
    m_place = {m_place.device, step, moment};
    if (m_trail.empty() || m_trail[m_trailIndex] != m_place) {
        const bool goesOn = move == Move::Scrub && m_lastMove == Move::Scrub;
        if (!m_trail.empty()) m_trail.resize(m_trailIndex + (goesOn ? 0 : 1));
        m_trailIndex = m_trail.size();
        m_trail.push_back(m_place);
    }
    m_lastMove = move;
    if (device() != nullptr) fetchHistory(moment ? moment->recording : m_historyId);
    followInOtherRun();
    emit momentChanged();
    fetchDetails();
}

bool Selection::canGo(int direction) const {
    return !m_trail.empty() && (direction < 0 ? m_trailIndex > 0 : m_trailIndex + 1 < m_trail.size());
}

void Selection::go(int direction) {
    if (!canGo(direction)) return;
    m_trailIndex = direction < 0 ? m_trailIndex - 1 : m_trailIndex + 1;
    const Place place = m_trail[m_trailIndex];
    if (place.device != m_place.device) setDevice(place.device);
    select(place.step, place.moment);
}

void Selection::selectBlock(std::optional<AllocId> block) {
    if (std::exchange(m_block, block) != block) emit blockChanged();
}

void Selection::selectRange(std::optional<EventRange> range) {
    if (std::exchange(m_range, range) != range) emit rangeChanged();
}

QString Selection::option(std::string_view key, const QString& fallback) const {
    const auto found = m_options.find(key);
    return found == m_options.end() ? fallback : toQt(found->second);
}

void Selection::setOption(std::string_view key, const QString& value) {
    if (m_options.contains(key) && option(key) == value) return;
    m_options[std::string(key)] = value.toStdString();
    if (key == searchOption && otherRun() != nullptr) m_otherRun->setOption(key, value);
    emit optionChanged(toQt(key));
}

QString Selection::takeOption(std::string_view key) {
    QString value = option(key);
    m_options.erase(std::string(key));
    return value;
}

QString Selection::describeMoment() const {
    const StepRow* row = step();
    QString name =
        row != nullptr ? toQt(stepNounOf(m_run->analysis.facts)) + " " + QString::number(row->number) : QString();
    if (!moment()) return name;
    QString when = "at event " + toQt(formatCount(static_cast<std::int64_t>(indexOf(moment()->event))));
    for (const DeviceDigest::Part& part : device()->recordings)
        if (moment() == part.peak) when = part.events > 1 ? "at the peak" : "when the snapshot was taken";
    if (row != nullptr && row->traced != nullptr && moment()->event == row->traced->peakAt) when = "at its peak";
    if (std::ranges::any_of(device()->failures,
                            [this](const TracedFailure& failure) { return failure.state.moment == moment(); }))
        when = "at the failure";
    return name.isEmpty() ? when : name + " · " + when;
}

QString Selection::whyNoDetails() const {
    if (device() == nullptr) return "This needs a memory snapshot.";
    if (m_historyJob.busy() || m_detailsJob.busy()) return "Loading…";
    if (device() != nullptr && m_run->recordings[m_historyId].digested)
        return "Only this rank's digest is here. Drop its snapshot on the window to see its blocks.";
    if (!moment() && step() != nullptr)
        return "The trace does not reach " + describeMoment() + ": only the log knows it.";
    return "This history is not loaded. Select a step to load it.";
}

} // namespace hw
