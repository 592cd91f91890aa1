#include "core/analysis/structure/batch_shape.h"

#include "core/allocator/rules.h"
#include "core/model/numbers.h"

#include <cmath>

namespace hw {
namespace {

constexpr double tokenIdBytes = 8;

bool isWhole(double value) { return std::abs(value - std::round(value)) < 1e-3; }

bool canBeHiddenState(double bytes) {
    constexpr double narrowest = 128;
    constexpr double widest = 1 << 17;
    return bytes >= narrowest && bytes <= widest && isWhole(bytes);
}

/// The bytes a token that a batch's embedding would have, if each of the step's inputs in turn were its token ids.
std::vector<double> widthsByInputs(const SizeModel& model, const Batch& batch) {
    const History& history = model.history;
    std::vector<double> widths;
    std::set<StackId> inputs; // the code that runs before the step's first embedding
    bool embedded = false;
    for (const AllocId block :
         AllocRange{history.blocks().madeIn(model.steps[batch.step].events).first, batch.blocks.limit}) {
        const StackTraits& traits = history.traitsOf(block);
        if (block >= batch.blocks.first && history.stackOf(block) == batch.kind) break;
        embedded = embedded || traits.roles.has(FrameRole::Embedding);
        if (!embedded) inputs.insert(history.stackOf(block));
        const bool isInput = inputs.contains(history.stackOf(block)) || !traits.roles.has(FrameRole::Forward);
        const double width = batch.scale / (history.sizeOf(block).real() / tokenIdBytes);
        if (isInput && !traits.path.empty() && canBeHiddenState(width)) widths.push_back(width);
    }
    return widths;
}

/// The embedding is one whole multiple of the ids in every batch. Without stacks, the scale is that of the ids.
std::optional<double> scalePerTokenByIds(const SizeModel& model) {
    const std::span<const Batch> batches = model.batches.all();
    if (model.batches.gauge() == Batches::Gauge::TokenIds) return tokenIdBytes;
    if (model.batches.gauge() != Batches::Gauge::Embedding) return std::nullopt;
    std::map<double, std::set<double>> witnesses; // the scales at which each width was seen
    std::set<double> scales;
    for (const Batch& batch : batches.last(std::min(batches.size(), 4 * threshold::neighbourSteps.count()))) {
        scales.insert(batch.scale);
        for (const double width : widthsByInputs(model, batch)) witnesses[width].insert(batch.scale);
    }
    std::erase_if(witnesses, [&](const auto& each) {
        return !std::ranges::all_of(scales, [&](double scale) { return isWhole(scale / each.first); });
    });
    // Of equals, the narrowest: masks, and the halves of a batch of pairs, are smaller than the ids.
    const auto best = std::ranges::max_element(witnesses, {}, [](const auto& each) { return each.second.size(); });
    return best != witnesses.end() && best->second.size() >= 2 ? std::optional(best->first) : std::nullopt;
}

/// The steps' largest batches are one multiple of some count in the log.
std::optional<double> scalePerTokenByLog(const SizeModel& model, std::span<const TokenCounts> counts) {
    for (std::size_t way = 0; way < std::tuple_size_v<TokenCounts>; ++way) {
        std::vector<double> ratios;
        std::vector<Tokens> tokens;
        for (std::size_t step = 0; step < counts.size(); ++step)
            if (const double scale = model.batches.largestScaleOf(step); scale > 1 && counts[step][way] > Tokens()) {
                tokens.push_back(*counts[step][way]);
                ratios.push_back(scale / tokens.back().real());
            }
        if (ratios.empty()) continue;
        // A profile has the sizes of blocks, whose tails only ever add to them.
        const bool exact = model.history.recording.has.requestedSizes;
        const double usual = std::round(exact ? median(ratios) : std::ranges::min(ratios));
        std::set<Tokens> agreeing;
        std::size_t exceptions = 0;
        for (std::size_t i = 0; i < ratios.size(); ++i) {
            const double tail = exact ? 0 : allocator::largestSmallRequest.real() / tokens[i].real();
            std::abs(ratios[i] - usual) <= tail + usual* threshold::sizeTolerance ? (void)agreeing.insert(tokens[i])
                                                                                  : (void)++exceptions;
        }
        if (agreeing.size() >= 2 && static_cast<double>(exceptions) <= ratios.size() * threshold::ruleExceptions)
            return usual;
    }
    return std::nullopt;
}

/// Some requests hold one token more, or fewer, for each row, as shifted labels do.
std::optional<std::int64_t> rowsByShifts(const SizeModel& model, double scalePerToken) {
    std::set<std::int64_t> found;
    for (const auto& [key, rules] : model.law().rules())
        for (const SizeLaw::Rule& rule : rules) {
            const double perToken = rule.factor * scalePerToken;
            if (rule.power != 1 || perToken < 1 || !isWhole(perToken)) continue;
            const double rows = std::abs(rule.offset / perToken);
            const auto dividesIt = [&](const Batch& batch) {
                return isInterlude(model.history.stacks[batch.kind].phase) ||
                       isWhole(batch.scale / scalePerToken / std::round(rows));
            };
            if (rows > 0.5 && rows < 1e5 && isWhole(rows) && std::ranges::all_of(model.batches.all(), dividesIt))
                found.insert(std::llround(rows));
        }
    return found.size() == 1 ? std::optional(*found.begin()) : std::nullopt;
}

/// Logged lengths say more about the rows of a batch than its sizes do.
void findRowsByLengths(std::span<const StepSummary> steps, BatchShape& shape, const LoggedSteps& logged) {
    std::map<std::int64_t, int> votes;
    int withLengths = 0;
    for (const StepSummary& step : steps) {
        if (step.batchTokens && step.longest > Tokens()) ++withLengths;
        if (const std::optional<std::int64_t> rows = paddedRowsOf(step)) ++votes[*rows];
    }
    if (withLengths == 0) return;
    const auto best = std::ranges::max_element(votes, {}, [](const auto& entry) { return entry.second; });
    const bool agree = best != votes.end() && withLengths - best->second <= withLengths * threshold::irregularPasses;
    shape.rows = agree ? std::optional(best->first) : std::nullopt;

    // The failing batch may have more rows than the others. The number of its samples confirms that.
    const auto failing =
        std::find_if(steps.rbegin(), steps.rend(), [](const StepSummary& step) { return step.failedAt; });
    const std::optional<std::int64_t> rows = failing != steps.rend() ? paddedRowsOf(*failing) : std::nullopt;
    if (!shape.rows || !(rows > shape.rows)) return;
    const std::int64_t samples = std::ssize(logged.find(failing->number)->samples);
    if (samples == 0)
        shape.rows.reset();
    else if (samples % *rows == 0)
        shape.rows = rows;
}

} // namespace

TokenCounts tokenCountsOf(const LoggedStep* step, const RunFacts& facts) {
    if (step == nullptr || !step->longest) return {};
    if (step->samples.empty()) return {std::nullopt, std::nullopt, step->longest};
    Tokens total;
    for (const Sample& sample : step->samples) total += sample.tokens;
    // With accumulation, a step has more samples than one padded batch does.
    std::int64_t rows = std::ssize(step->samples);
    if (const auto size = facts.settings.find("per_device_train_batch_size"); size != facts.settings.end())
        rows = std::clamp<std::int64_t>(stepNumberIn(size->second).value_or(rows), 1, rows);
    return {*step->longest * rows, total, step->longest};
}

std::optional<Tokens> BatchShape::tokensAt(double scale) const {
    return scalePerToken && scale > 0 && isWhole(scale / *scalePerToken) ? Tokens::from(scale / *scalePerToken)
                                                                         : std::nullopt;
}

BatchShape shapeOf(const SizeModel& model, std::span<const TokenCounts> counts) {
    std::optional<double> scalePerToken = scalePerTokenByIds(model);
    if (!scalePerToken) scalePerToken = scalePerTokenByLog(model, counts);
    return {scalePerToken, scalePerToken ? rowsByShifts(model, *scalePerToken) : std::nullopt};
}

std::optional<std::int64_t> paddedRowsOf(Tokens batch, Tokens longest) {
    constexpr std::int64_t mostPadding = 256; // lengths are often padded to a multiple
    const std::int64_t rows = longest > Tokens() ? batch.count / longest.count : 0;
    return rows > 0 && batch.count % rows == 0 && batch.count / rows - longest.count < mostPadding ? std::optional(rows)
                                                                                                   : std::nullopt;
}

std::optional<std::int64_t> paddedRowsOf(const StepSummary& step) {
    return step.batchTokens && step.longest ? paddedRowsOf(*step.batchTokens, *step.longest) : std::nullopt;
}

void addLengths(std::span<StepSummary> steps, BatchShape& shape, const LoggedSteps* logged) {
    bool logHasLengths = false;
    for (StepSummary& step : steps) {
        step.batchTokens = shape.tokensAt(step.scale);
        step.longest = logged != nullptr ? logged->longestOf(step.number) : std::nullopt;
        logHasLengths = logHasLengths || step.longest;
    }
    if (logHasLengths) findRowsByLengths(steps, shape, *logged);
    for (StepSummary& step : steps) {
        step.longestInferred = !logHasLengths && step.batchTokens && shape.rows;
        if (step.longestInferred) step.longest = *step.batchTokens / *shape.rows;
    }
}

} // namespace hw
