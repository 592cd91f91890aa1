#include "widgets/shell/run_contents.h"

#include "core/analysis/explore/length_fit.h"

#include <algorithm>

namespace hw {

RunContents contentsOf(const Run& run, const Run* otherRun, std::span<const StepRow> steps) {
    // A few steps are easier to read on the timeline, unless a log has more to say about each.
    constexpr std::size_t manySteps = 8;
    constexpr std::size_t manyLoggedSteps = 4;
    const auto devicesThat = [&](auto test) { return std::ranges::count_if(run.analysis.devices, test); };
    const auto anyStep = [&](auto test) { return std::ranges::any_of(steps, test); };

    RunContents has;
    has.blocks = !run.analysis.devices.empty();
    has.noBlocks = !has.blocks;
    has.events = devicesThat([](const DeviceDigest& device) { return device.events > 1; }) > 0;
    has.segments = devicesThat([](const DeviceDigest& device) { return device.has.segments; }) > 0;
    has.ranks = devicesThat([](const DeviceDigest& device) { return !device.steps.empty(); }) > 1;
    // A failure's own bar, among steps without figures, says nothing that the verdict does not.
    has.steps = steps.size() > 1 && anyStep([](const StepRow& row) {
                    return row.longest || ((row.peakAllocated || row.peakReserved) && (row.traced || !row.failure));
                });
    has.lengths = has.steps && fitLengths(steps).points.size() > 1;
    has.samples = otherRun == nullptr &&
                  anyStep([](const StepRow& row) { return row.logged != nullptr && !row.logged->samples.empty(); });
    has.polls = !run.analysis.facts.polledDevices.empty();
    has.log = std::ranges::count(run.inputs, "log", &Run::Input::format) > 0;
    has.otherRun = otherRun != nullptr;
    const Failure* failure = run.analysis.failure();
    has.causeInTimeline = has.events && !has.otherRun && failure != nullptr && failure->traced &&
                          run.analysis.verdict.cause != cause::lengthGrowth;

    has.causeInSegments = has.causeInTimeline && run.analysis.verdict.cause == cause::fragmentation;
    const bool isLong = has.steps && steps.size() >= (anyStep(&StepRow::logged) ? manyLoggedSteps : manySteps);
    has.shape = !has.blocks  ? RunShape::LogOnly
                : isLong     ? RunShape::ManySteps
                : has.events ? RunShape::FewSteps
                             : RunShape::OneMoment;
    return has;
}

} // namespace hw
