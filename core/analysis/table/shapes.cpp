#include "core/analysis/table/step_table.h"
#include "core/analysis/trace/thresholds.h"

#include <algorithm>

namespace hw {
namespace {

constexpr std::array<std::int64_t, 2> floatSizes{2, 4};

/// The length is one that another tensor of the pass has: the positions, the mask, or a softmax's sums.
std::vector<Shape> shapesOfScores(const History& history, const Pass& pass, const StepFacts& facts, Bytes size) {
    const Dimensions& dimensions = *pass.dimensions;
    std::set<Bytes> others;
    std::set<Bytes> scores;
    for (const AllocId other : pass.forward)
        (facts[other].part == ModelPart::AttentionScores ? scores : others).insert(history.sizeOf(other));
    const std::int64_t element = scores.contains(size / 2)   ? 4
                                 : scores.contains(size * 2) ? 2
                                                             : *dimensions.elementBytes;
    const std::int64_t tokens = dimensions.tokens.count;
    const std::int64_t width = dimensions.row.count / *dimensions.elementBytes;
    std::vector<Shape> shapes;
    for (const std::int64_t headWidth : {32, 48, 64, 80, 96, 128, 256}) {
        const std::int64_t heads = width / headWidth;
        if (width % headWidth != 0 || size.count % (tokens * heads * element) != 0) continue;
        const std::int64_t length = size.count / (tokens * heads * element);
        if (length == 0 || tokens % length != 0) continue;
        const bool positions = length != tokens && others.contains(Bytes(length) * 8);
        if (positions || others.contains(Bytes(length) * length) || others.contains(size / length))
            shapes.push_back({{tokens / length, heads, length, length}, element});
    }
    return shapes;
}

} // namespace

std::optional<Dimensions> dimensionsOf(const SizeCounts& weights, Bytes hidden, std::int64_t layers) {
    if (weights.empty()) return std::nullopt;
    const auto [largest, copies] = *weights.rbegin();
    constexpr Bytes narrowestRow{64}; // a fused optimizer counts its steps in smaller ones
    std::pair<std::int64_t, Bytes> norm;
    for (const auto& [size, count] : weights)
        if (size >= narrowestRow && size < threshold::smallestMatrix.bytes() && hidden.count % size.count == 0 &&
            largest.count % size.count == 0)
            norm = std::max(norm, std::pair(count, size));
    if (norm.first < std::max<std::int64_t>(2, layers)) return std::nullopt;

    Dimensions dimensions{Tokens(hidden.count / norm.second.count), norm.second};
    for (const auto& [size, count] : weights)
        if (size > dimensions.row && size.count % dimensions.row.count == 0)
            dimensions.widths.insert(size.count / dimensions.row.count);
    // Attention has a square matrix.
    const auto isSquare = [&](std::int64_t element) {
        return dimensions.widths.contains(dimensions.row.count / element);
    };
    if (isSquare(2) != isSquare(4)) dimensions.elementBytes = isSquare(2) ? 2 : 4;
    if (copies <= 2) dimensions.vocabulary = largest.count / dimensions.row.count;
    return dimensions;
}

std::optional<Shape> shapeOf(const StepTable& table, AllocId block) {
    const History& history = table.history;
    const StepFacts& facts = table.around(block);
    const Pass* pass = facts.passOf(block);
    if (pass == nullptr || !pass->forward.contains(block) || !pass->dimensions) return std::nullopt;
    const std::optional<Dimensions>& dimensions = pass->dimensions;
    const Bytes size = history.sizeOf(block);
    std::vector<Shape> shapes;
    if (facts[block].part != ModelPart::AttentionScores) {
        for (const std::int64_t width : dimensions->widths)
            for (const std::int64_t element : floatSizes)
                if (Bytes(dimensions->tokens.count) * width * element == size)
                    shapes.push_back({{dimensions->tokens.count, width}, element});
    } else if (dimensions->elementBytes && dimensions->tokens.count < INT32_MAX) {
        shapes = shapesOfScores(history, *pass, facts, size);
    }
    return shapes.size() == 1 ? std::optional(shapes.front()) : std::nullopt;
}

} // namespace hw
