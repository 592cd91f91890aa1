#include "core/analysis/diagnosis/step_rows.h"

#include "core/analysis/diagnosis/failure_context.h"
#include "core/base/large_vector.h"

namespace hw {
namespace {

/// A failure tells the available memory at its own moment. If a step got by with more, the available memory changed,
/// and nothing tells when.
bool availableChanged(std::span<const StepRow> rows, Bytes available) {
    return std::ranges::any_of(rows, &StepRow::failure) && std::ranges::any_of(rows, [available](const StepRow& row) {
               return row.failure == nullptr && row.peakAllocated &&
                      *row.peakAllocated - available > available * threshold::unavoidableWaste;
           });
}

void mark(std::span<StepRow> rows, std::optional<Bytes> available) {
    if (available && availableChanged(rows, *available)) available.reset();
    const bool byLength = std::ranges::any_of(rows, [](const StepRow& row) { return row.longest.has_value(); });
    const auto sizeOf = [byLength](const StepRow& row) {
        return byLength ? row.longest.value_or(Tokens()).real() : row.traced != nullptr ? row.traced->scale : 0;
    };
    std::vector<double> sizes;
    for (const StepRow& row : rows)
        if (sizeOf(row) > 0) sizes.push_back(sizeOf(row));
    // In a long run, chance alone makes many steps stand out from their neighbours.
    constexpr std::size_t longRun = 300;
    double least = 0;
    if (std::vector<double> sorted = sizes; sorted.size() >= longRun) {
        const auto topPercent = sorted.end() - std::ssize(sorted) / 100 - 1;
        std::ranges::nth_element(sorted, topPercent);
        least = *topPercent * threshold::grownTensor;
    }
    std::size_t seen = 0;
    for (StepRow& row : rows) {
        row.nearMiss = available && !row.peaksSinceStart() && row.failure == nullptr && row.peakAllocated &&
                       1 - *row.peakAllocated / *available <= threshold::nearMiss;
        const double size = sizeOf(row);
        if (size <= 0) continue;
        // The full test is slow, and no step below these can pass it.
        row.outlier = seen >= threshold::fewNeighbours && size > least &&
                      size > std::min(sizes[seen - 1], sizes[seen - 2]) * threshold::outlierOverLargest &&
                      outlierScoreOf(size, std::span(sizes).first(seen)).isOutlier();
        ++seen;
    }
}

} // namespace

std::vector<StepRow> stepRows(const Analysis& analysis, const DeviceDigest* device, std::size_t most) {
    std::vector<StepRow> rows;
    std::map<StepNumber, StepRow> unlogged;
    const auto rowOf = [&](StepNumber number) -> StepRow& {
        const auto found = std::ranges::lower_bound(rows, number, {}, &StepRow::number);
        return found != rows.end() && found->number == number
                   ? *found
                   : unlogged.try_emplace(number, StepRow{number}).first->second;
    };
    const bool withLog = device == nullptr || device->numbering.isLogs() || device->steps.empty();
    if (withLog) {
        const auto logged = std::span(analysis.logged.steps).last(std::min(most, analysis.logged.steps.size()));
        reserveLarge(rows, logged.size() + 1); // the log often lacks the step that failed
        for (const auto& [number, step] : logged)
            rows.push_back({number, nullptr, &step, nullptr, step.peakAllocated, step.peakReserved, step.longest});
    }
    for (const StepSummary& step : device != nullptr ? std::span(device->steps) : std::span<const StepSummary>()) {
        StepRow& row = rowOf(step.number);
        row.traced = &step;
        if (!row.longest) row.longest = step.longest;
        // The log knows more about a step whose beginning the trace has lost.
        row.peakAllocated = step.events.first == startOfRecording
                                ? std::max<std::optional<Bytes>>(row.peakAllocated, step.peaks.allocated)
                                : step.peaks.allocated;
        if (device->has.totals) row.peakReserved = step.peaks.reserved;
    }
    for (const Failure& failure : analysis.failures) {
        const bool here = failure.digest ? &analysis.devices[*failure.digest] == device
                                         : withLog && (device == nullptr || device->rankInferred ||
                                                       failure.rank.value_or(device->rank) == device->rank);
        if (!failure.step || !here) continue;
        StepRow& row = rowOf(*failure.step);
        if (row.failure == nullptr || isAboutMemory(failure.kind)) row.failure = &failure;
        if (row.traced == nullptr) {
            row.peakAllocated = std::max(row.peakAllocated, failure.figures.allocated);
            row.peakReserved = std::max(row.peakReserved, failure.figures.reserved());
        }
    }
    for (const auto& [number, row] : unlogged) rows.push_back(row);
    std::ranges::inplace_merge(rows, rows.end() - std::ssize(unlogged), {}, &StepRow::number);
    mark(rows, availableMemoryOf(analysis, device));
    return rows;
}

std::size_t focusOf(std::span<const StepRow> rows, const Analysis& analysis) {
    const Failure* failure = analysis.failure();
    const auto weight = [failure](const StepRow& row) {
        return std::tuple(row.traced != nullptr, failure != nullptr && failure->step == row.number, row.peakAllocated,
                          row.longest);
    };
    return static_cast<std::size_t>(std::ranges::max_element(rows, {}, weight) - rows.begin());
}

} // namespace hw
