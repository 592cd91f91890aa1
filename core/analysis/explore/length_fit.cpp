#include "core/analysis/explore/length_fit.h"

#include <cmath>
#include <numeric>

namespace hw {
namespace {

using Numbers = std::vector<double>;

double dot(const Numbers& a, const Numbers& b) { return std::inner_product(a.begin(), a.end(), b.begin(), 0.0); }

/// Takes the multiple of `basis` that explains most out of `values`, and returns it.
double takeOut(Numbers& values, const Numbers& basis) {
    const double factor = dot(basis, basis) > 0 ? dot(values, basis) / dot(basis, basis) : 0;
    for (std::size_t i = 0; i < values.size(); ++i) values[i] -= factor * basis[i];
    return factor;
}

/// By least squares, one orthogonal term after another. The square is kept only if it explains far more.
Numbers fit(Numbers lengths, Numbers bytes) {
    const Numbers ones(lengths.size(), 1.0);
    Numbers squares(lengths.size());
    std::ranges::transform(lengths, squares.begin(), [](double length) { return length * length; });
    const double meanLength = takeOut(lengths, ones);
    const double meanSquare = takeOut(squares, ones);
    const double squareSlope = takeOut(squares, lengths);
    const double mean = takeOut(bytes, ones);
    const double spread = dot(bytes, bytes);
    const double slope = takeOut(bytes, lengths);
    const double linearError = dot(bytes, bytes);
    const double curve = takeOut(bytes, squares);
    if (slope <= 0 || linearError > 0.3 * spread) return {};
    if (lengths.size() < 6 || curve <= 0 || linearError < 1e-4 * spread || dot(bytes, bytes) > 0.25 * linearError)
        return {mean - slope * meanLength, slope};
    const double linear = slope - curve * squareSlope;
    return {mean - linear * meanLength - curve * meanSquare, linear, curve};
}

std::optional<Tokens> lengthOf(const StepRow& row, LengthFit::Measure measure) {
    if (measure == LengthFit::Measure::Batch) return row.traced != nullptr ? row.traced->batchTokens : std::nullopt;
    if (measure == LengthFit::Measure::Mean) return row.logged != nullptr ? row.logged->meanLength : std::nullopt;
    return row.longest;
}

} // namespace

double LengthFit::at(double length) const {
    return std::accumulate(terms.rbegin(), terms.rend(), 0.0,
                           [length](double sum, double term) { return sum * length + term; });
}

std::optional<double> LengthFit::lengthAt(double bytes) const {
    if (terms.empty() || terms[0] >= bytes) return std::nullopt;
    if (terms.size() == 2) return (bytes - terms[0]) / terms[1];
    return (std::sqrt(terms[1] * terms[1] + 4 * terms[2] * (bytes - terms[0])) - terms[1]) / (2 * terms[2]);
}

LengthFit fitLengths(std::span<const StepRow> rows) {
    LengthFit best;
    for (const auto measure : {LengthFit::Measure::Longest, LengthFit::Measure::Batch, LengthFit::Measure::Mean}) {
        LengthFit result{.measure = measure};
        Numbers lengths;
        Numbers bytes;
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
        if (lengths.size() >= 3) result.terms = fit(lengths, bytes);
        if (best.points.empty() || (best.terms.empty() && !result.terms.empty())) best = std::move(result);
    }
    return best;
}

} // namespace hw
