#include "core/analysis/explore/length_fit.h"

namespace hw {
namespace {

std::optional<Tokens> lengthOf(const StepRow& row, LengthFit::Measure measure) {
    if (measure == LengthFit::Measure::Batch) return row.traced != nullptr ? row.traced->batchTokens : std::nullopt;
    if (measure == LengthFit::Measure::Mean) return row.logged != nullptr ? row.logged->meanLength : std::nullopt;
    return row.longest;
}

} // namespace

LengthFit fitLengths(std::span<const StepRow> rows) {
    LengthFit best;
    for (const auto measure : {LengthFit::Measure::Longest, LengthFit::Measure::Batch, LengthFit::Measure::Mean}) {
        LengthFit result{.measure = measure};
        std::vector<double> lengths;
        std::vector<double> bytes;
        for (std::size_t i = 0; i < rows.size(); ++i) {
            const StepRow& row = rows[i];
            const std::optional<Tokens> length = lengthOf(row, measure);
            if (!length || !row.peakAllocated || row.peaksSinceStart()) continue;
            const Trials* trials = row.failure != nullptr && row.failure->traced && row.failure->traced->trials
                                       ? &*row.failure->traced->trials
                                       : nullptr;
            const bool played = trials != nullptr && trials->reproduced && trials->ending == Ending::Modelled;
            result.points.push_back(
                {i, length->real(), (played ? trials->memoryNeeded : *row.peakAllocated).real(), played});
            // The first step lacks the optimizer's state for most of its way.
            if (i == 0 || row.failure != nullptr || (row.traced != nullptr && !row.traced->complete)) continue;
            lengths.push_back(length->real());
            bytes.push_back(row.peakAllocated->real());
        }
        if (lengths.size() >= 3) result.curve = curveThrough(lengths, bytes);
        if (best.points.empty() || (best.curve.terms.empty() && !result.curve.terms.empty())) best = std::move(result);
    }
    return best;
}

} // namespace hw
