#include "core/run/separation/witness.h"

#include "core/frameworks/frame_roles.h"
#include "core/frameworks/framework.h"
#include "core/run/file_names.h"
#include "core/text/text.h"

#include <cmath>
#include <ranges>

namespace hw::separation {
namespace {

// These keep a witness small, however long its run is.
constexpr std::ptrdiff_t stepsKept = 256;
constexpr std::ptrdiff_t tracedFailuresKept = 8;
constexpr std::size_t loggedFailuresKept = 1024;
/// Earlier times count from a machine's start or from nothing, as in some profiles.
constexpr Time earliestDate = std::chrono::years(40);

/// `ticks` is the number of steps or lines that the times stand for.
std::optional<Span> spanOf(const std::vector<Time>& times, std::size_t ticks) {
    if (times.empty()) return std::nullopt;
    const auto [first, last] = std::ranges::minmax(times);
    if (first < earliestDate) return std::nullopt;
    return Span{first, last, ticks == 0 ? Time() : (last - first) / static_cast<std::int64_t>(ticks)};
}

void addSteps(Traced& traced, const DigestRecord& record) {
    const std::vector<StepSummary>& steps = record.digest.steps;
    if (steps.empty()) return;
    traced.firstStep = steps.front().annotated;
    if (!traced.firstStep && record.lastStepByName) traced.firstStep = *record.lastStepByName - std::ssize(steps) + 1;
    traced.heldAtFirst = steps.front().heldAtStart;
    for (const StepSummary& step : steps) {
        if (step.start) traced.stepStarts.push_back(*step.start);
        if (step.complete) traced.stepPeaks.push_back(step.peaks.allocated);
        if (&step != &steps.front())
            traced.heldLater = std::min(step.heldAtStart, traced.heldLater.value_or(step.heldAtStart));
    }
    std::ranges::sort(traced.stepStarts);
}

bool endsInFailure(const DeviceDigest& digest) {
    return !digest.failures.empty() && (digest.steps.empty() || !digest.steps.back().complete);
}

void addSteps(Witness& witness, const TrainingLog& log) {
    Logged& logged = *witness.logged;
    std::vector<Time> times;
    for (const auto& [number, step] : log.steps)
        if (const std::optional<Time> stamp = step.finishedAt ? step.finishedAt : step.startedAt) {
            if (std::ssize(times) < stepsKept) logged.stamps[number] = *stamp;
            times.push_back(*stamp);
        }
    const std::size_t ticks = times.empty() ? 0 : times.size() - 1;
    for (const LoggedFailure& failure : log.failures)
        if (failure.time) times.push_back(*failure.time);
    witness.span = spanOf(times, ticks);
    if (log.steps.empty()) return;
    const StepNumber first = log.steps.begin()->first;
    const StepNumber last = log.steps.rbegin()->first;
    const std::int64_t gaps = std::ssize(log.steps) - 1;
    logged.steps = {first, last, gaps == 0 ? 1 : (last - first + gaps - 1) / gaps};
}

void addSeries(Witness& witness, const std::string& name, const Series& series) {
    using enum Meaning;
    Logged& logged = *witness.logged;
    const bool isPeak = series.meaning >= PeakAllocated && series.meaning <= PeakReservedSinceStart;
    for (const auto& [step, value] :
         isPeak || series.meaning == Capacity ? std::span(series.points) : std::span<const Series::Point>()) {
        const Bytes size = Bytes::from(value).value_or(Bytes());
        if (size == Bytes()) continue;
        if (!isPeak) witness.gpuSizes.insert(size);
        const auto [lowest, highest] = logged.peaks.value_or(std::pair(size, size));
        if (isPeak) logged.peaks = {std::min(lowest, size), std::max(highest, size)};
    }
    if (!isPeak && series.meaning != LongestSample && series.meaning != Loss) return;
    // A table may have the mean of losses of which a line has the last.
    const std::string key = series.meaning == LongestSample ? "" : isPeak ? name : name + std::string(logged.format);
    for (const auto& [step, value] : series.points | std::views::take(stepsKept))
        if (std::isfinite(value)) logged.figures[key][step] = value;
}

/// Empty unless the traceback shows the whole program of a process that used the GPU, which a launcher does not.
Code codeOf(const LoggedFailure& failure) {
    Code code;
    bool usedGpu = failure.kind == FailureKind::DeviceOom || failure.kind == FailureKind::LibraryOom;
    bool reachesItsStart = false;
    for (const Frame& frame : failure.traceback) {
        const FrameRoles roles = rolesOf(frame);
        if (frame.file.ends_with(".py") && roles.isUserCode()) code.emplace(baseName(frame.file));
        usedGpu = usedGpu || roles.has(FrameRole::Forward) || roles.has(FrameRole::Backward);
        reachesItsStart = reachesItsStart || frame.function == "<module>";
    }
    return usedGpu && (code.size() > 1 || reachesItsStart) ? code : Code();
}

void addFailures(Witness& witness, const TrainingLog& log) {
    for (const LoggedFailure& failure : log.failures | std::views::reverse | std::views::take(loggedFailuresKept)) {
        if (failure.figures.capacity && failure.kind == FailureKind::DeviceOom)
            witness.gpuSizes.insert(*failure.figures.capacity);
        witness.serves = witness.serves || frameworkOfFrames(failure.traceback, true) != nullptr;
        witness.code.merge(codeOf(failure));
        if (isAboutMemory(failure.kind) && failure.kind != FailureKind::HostOom)
            witness.logged->ooms.push_back({.kind = failure.kind,
                                            .figures = failure.figures,
                                            .rank = failure.rank ? failure.rank : witness.rank,
                                            .device = failure.device});
    }
}

} // namespace

Witness witnessOf(std::string file, const DigestRecord& record) {
    const DeviceDigest& digest = record.digest;
    const auto& phases = digest.siteSummary.phases;
    Traced traced{.rank = digest.rank,
                  .device = digest.device,
                  .process = processInPath(file),
                  .isSnapshot = digest.has.segments,
                  .startsLate = digest.startsLate,
                  .trains = phases.contains(Phase::Backward) || phases.contains(Phase::Optimizer)};
    addSteps(traced, record);
    if (!digest.hasSleepingPools && digest.has.totals) traced.mostOnGpu = digest.peaks.reserved;
    for (const TracedFailure& failure : digest.failures | std::views::reverse | std::views::take(tracedFailuresKept))
        traced.failures.push_back({failure.requested, failure.deviceFree, failure.time});

    std::vector<Time> times = traced.stepStarts;
    if (digest.end) times.push_back(*digest.end);
    Witness witness{.file = std::move(file),
                    .rank = digest.rankInferred ? std::nullopt : std::optional(digest.rank),
                    .serves = !traced.trains && (digest.failures.empty() || !traced.stepPeaks.empty() ||
                                                 digest.atPeak.categories[Category::KvCache] > Bytes()),
                    .failed = endsInFailure(digest),
                    .code = codeOf(digest),
                    .span = spanOf(times, traced.stepStarts.size()),
                    .traced = std::move(traced)};
    if (digest.capacity) witness.gpuSizes.insert(*digest.capacity);
    return witness;
}

Witness witnessOf(std::string file, std::string_view format, const TrainingLog& log) {
    const std::optional<int> rank = rankInPath(file);
    Witness witness{.file = std::move(file),
                    .rank = rank,
                    .serves = frameworkOf(log).isEngine,
                    .failed = !log.failures.empty(),
                    .logged = Logged{.format = format, .usesPyTorch = frameworkOf(log).usesPyTorch}};
    addSteps(witness, log);
    for (const auto& [name, series] : log.series) addSeries(witness, name, series);
    for (const auto& [number, step] : log.steps | std::views::take(stepsKept))
        if (!step.samples.empty())
            witness.logged->figures[""][number] = std::ranges::max(step.samples, {}, &Sample::tokens).tokens.real();
    addFailures(witness, log);
    if (const auto stated = figureOf<Bytes>(log, "device_capacity_bytes")) witness.gpuSizes.insert(*stated);
    for (const auto& [index, device] : log.polledDevices)
        if (device.capacity) witness.gpuSizes.insert(*device.capacity);
    return witness;
}

Code codeOf(const DeviceDigest& device) {
    Code names;
    for (const SiteSummary::Site& site : device.siteSummary.sites)
        if (!site.frame.file.empty()) names.emplace(baseName(site.frame.file));
    return names;
}

std::size_t countCommon(const Code& a, const Code& b) {
    return static_cast<std::size_t>(
        std::ranges::count_if(a, [&](const std::string& name) { return b.contains(name); }));
}

bool shareNoCode(const Code& a, const Code& b) { return !a.empty() && !b.empty() && countCommon(a, b) == 0; }

} // namespace hw::separation
