#include "widgets/state/release.h"
#include "widgets/state/selection.h"

// How the selection stays where it is while its run grows.
namespace hw {
namespace {

bool haveSameTraces(const Run& a, const Run& b) {
    const auto inputsAgree = [&](const Run::RecordingPlace& one, const Run::RecordingPlace& other) {
        return a.inputs[one.input].source.stamp == b.inputs[other.input].source.stamp && one.index == other.index;
    };
    const auto stepsAgree = [](const DeviceDigest& one, const DeviceDigest& other) {
        return std::ranges::equal(one.steps, other.steps, {}, &StepSummary::number, &StepSummary::number);
    };
    return std::ranges::equal(a.recordings.values, b.recordings.values, inputsAgree) &&
           std::ranges::equal(a.analysis.devices, b.analysis.devices, stepsAgree);
}

} // namespace

ViewState Selection::stateAmongSteps() {
    ViewState view = state();
    view.event.reset();
    std::erase_if(view.options, [](const auto& option) {
        return option.first.ends_with(".span") && option.first != "steps.span" && option.first != "lengths.span";
    });
    return view;
}

void Selection::update(RunPtr run, RunPtr otherRun) {
    const bool keepsTraces = haveSameTraces(*m_run, *run);
    const bool hasMoved = m_trail.size() > 1 || m_wasMoved;
    const bool isLikeBefore =
        keepsTraces && !otherRun && run->analysis.failures.size() == m_run->analysis.failures.size() &&
        std::ranges::equal(run->inputs, m_run->inputs, {}, &Run::Input::format, &Run::Input::format);
    if (!isLikeBefore) {
        ViewState view = keepsTraces ? state() : stateAmongSteps();
        // Until the user has chosen a place, the window stays with the verdict.
        if (!hasMoved) view = {.offset = view.offset, .options = std::move(view.options)};
        if (!hasMoved && !keepsTraces && run->analysis.failure() != nullptr) view.options.erase("tabs");
        show(std::move(run), std::move(otherRun), view);
        m_wasMoved = hasMoved;
        return;
    }
    RunPtr previous = std::exchange(m_run, std::move(run));
    const std::vector<StepRow> before = std::exchange(m_steps, stepRows(m_run->analysis, device()));
    const auto renumber = [&](Place& place) {
        if (!place.step || place.device != m_place.device) return;
        const auto row = std::ranges::lower_bound(m_steps, before[*place.step].number, {}, &StepRow::number);
        place.step = m_steps.empty()
                         ? std::nullopt
                         : std::optional(std::min(static_cast<std::size_t>(row - m_steps.begin()), m_steps.size() - 1));
    };
    std::ranges::for_each(m_trail, renumber);
    renumber(m_place);
    // Another device's rows may have moved too.
    if (std::ranges::any_of(m_trail, [this](const Place& place) { return place.device != m_place.device; })) {
        m_trail = {m_place};
        m_trailIndex = 0;
        m_wasMoved = true;
    }
    emit stepsChanged();
    releaseElsewhere(previous);
}

} // namespace hw
