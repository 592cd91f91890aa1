#include "core/analysis/structure/batches.h"
#include "core/analysis/trace/thresholds.h"

#include <algorithm>
#include <cmath>
#include <set>

namespace hw {
namespace {

/// The requests at the start of a batch, among which are its input and its embedding.
constexpr std::size_t openingRequests = 16;

/// The sizes of a step's requests, by their position in it.
struct Sizes {
    const Allocations& blocks;
    AllocRange step;

    double operator[](std::size_t position) const {
        return position < step.size() ? blocks.requested[idAt<AllocId>(indexOf(step.first) + position)].real() : 0;
    }
};

/// Token ids take 8 bytes each, so that they are small beside other tensors.
bool canBeInput(double size) { return size * 4 >= threshold::smallestTensor; }

std::optional<std::size_t> firstVaryingPosition(const Allocations& blocks, std::span<const AllocRange> sample) {
    for (std::size_t position = 0; position < 4 * openingRequests; ++position) {
        std::set<double> sizes;
        for (const AllocRange step : sample)
            if (position < step.size()) sizes.insert(Sizes{blocks, step}[position]);
        if (sizes.size() > 1 && canBeInput(*sizes.begin())) return position;
    }
    return std::nullopt;
}

/// How far behind token ids their embedding is: a wide multiple of them, and the same one in every whole step.
std::optional<std::size_t> embeddingAfter(const Allocations& blocks, std::span<const AllocRange> sample,
                                          std::size_t ids) {
    for (std::size_t distance = 1; distance < openingRequests; ++distance) {
        const auto multipleIn = [&](AllocRange step) {
            return Sizes{blocks, step}[ids + distance] / Sizes{blocks, step}[ids];
        };
        const double multiple = multipleIn(sample.back());
        if (canBeInput(Sizes{blocks, sample.back()}[ids]) && multiple >= openingRequests &&
            multiple == std::floor(multiple) &&
            std::ranges::all_of(sample.subspan(1), [&](AllocRange step) { return multipleIn(step) == multiple; }))
            return distance;
    }
    return std::nullopt;
}

/// A later micro-batch opens as the first does: each request is as large as there, or as much larger as the input.
bool opensAlike(const Sizes& sizes, std::size_t first, std::size_t later, std::size_t embedding) {
    const double ratio = sizes[later] / sizes[first];
    if (!canBeInput(sizes[later]) || sizes[later + embedding] * sizes[first] != sizes[first + embedding] * sizes[later])
        return false;
    double exceptions = 0;
    for (std::size_t next = 1; next < openingRequests && later + next < sizes.step.size(); ++next) {
        const double own = sizes[later + next] / sizes[first + next];
        if (own != 1 && std::abs(own - ratio) > ratio * threshold::sizeTolerance) ++exceptions;
    }
    return exceptions <= openingRequests * threshold::ruleExceptions;
}

} // namespace

std::pair<Batches::Gauge, std::vector<Batch>> batchesBySizes(const History& history, std::span<const StepSpan> steps,
                                                             std::span<const AllocRange> sample) {
    const Allocations& blocks = history.blocks();
    std::optional<std::size_t> input = firstVaryingPosition(blocks, sample);
    std::optional<std::size_t> embedding = input ? embeddingAfter(blocks, sample, *input) : std::nullopt;
    for (std::size_t position = 0; !input && !sample.empty() && position < openingRequests; ++position) {
        embedding = embeddingAfter(blocks, sample, position);
        if (embedding) input = position;
    }

    std::vector<Batch> batches;
    for (std::size_t step = 0; step < steps.size(); ++step) {
        const Sizes sizes{blocks, blocks.madeIn(steps[step].events)};
        // Without stacks the first step cannot be told from the set-up, and a wrapped one has lost its start.
        const bool lacksStart = steps[step].events.first == startOfRecording ||
                                (step == 0 && !history.recording.has.stacks && !history.startsLate());
        if (input && (lacksStart || *input >= sizes.step.size())) continue;
        batches.push_back({sizes.step, step, emptyStack, input ? std::max(1.0, sizes[*input]) : 1});
        for (std::size_t later = input.value_or(0) + openingRequests; embedding && later < sizes.step.size(); ++later) {
            if (!opensAlike(sizes, *input, later, *embedding)) continue;
            const AllocId start = batches.back().blocks.limit = idAt<AllocId>(indexOf(sizes.step.first) + later);
            batches.push_back({{start, sizes.step.limit}, step, emptyStack, sizes[later]});
            later += openingRequests;
        }
    }
    const bool varies = std::ranges::adjacent_find(batches, std::not_equal_to(), &Batch::scale) != batches.end();
    // Pixels can be a multiple of 8 bytes too, and with stacks an embedding would have shown by its name.
    const bool areIds = embedding && !history.recording.has.stacks;
    return {!varies  ? Batches::Gauge::None
            : areIds ? Batches::Gauge::TokenIds
                     : Batches::Gauge::Input,
            std::move(batches)};
}

} // namespace hw
