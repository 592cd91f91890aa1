#include "core/analysis/table/recognisers.h"
#include "core/analysis/trace/thresholds.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace hw {
namespace {

constexpr std::int64_t indexBytes = 8;
using Rows = std::optional<std::int64_t>;

/// Every batch that runs the same code is a whole number of rows.
bool dividesAllBatches(const StepTable& table, const Pass& pass, std::int64_t rows) {
    const Batch* own = table.sizes.batches.holding(pass.forward.last());
    const double scaleOfRows = pass.batch.scale / pass.batch.tokens->real() * static_cast<double>(rows);
    return own == nullptr || std::ranges::all_of(table.sizes.batches.all(), [&](const Batch& each) {
               return each.kind != own->kind || std::fmod(each.scale, scaleOfRows) == 0;
           });
}

/// Shifted labels have one token more or fewer in each row, and the positions are as many as one row's tokens.
Rows rowsOfTokens(const StepTable& table, const Pass& pass) {
    const std::int64_t tokens = pass.batch.tokens->count;
    const auto canBeRows = [&](std::int64_t rows) {
        return rows > 0 && tokens % rows == 0 && tokens / rows >= threshold::shortestRow &&
               dividesAllBatches(table, pass, rows);
    };
    std::set<std::int64_t> byLabels;
    std::vector<std::int64_t> byPositions;
    for (const AllocId block : AllocRange{pass.blocks.first, pass.backward}) {
        const std::int64_t bytes = table.history.sizeOf(block).count;
        if (pass.layerOf(block) != nullptr || bytes <= 0 || bytes % indexBytes != 0) continue;
        if (table.history.traitsOf(block).roles.has(FrameRole::Linear)) continue; // as autocast's copy of a bias
        const std::int64_t count = bytes / indexBytes;
        if (canBeRows(std::abs(count - tokens))) byLabels.insert(std::abs(count - tokens));
        const bool beforeLayers = pass.layers.empty() || block < pass.layers.front().blocks.first;
        if (beforeLayers && count < tokens && tokens % count == 0 && canBeRows(tokens / count))
            byPositions.push_back(tokens / count);
    }
    if (byLabels.size() == 1) return *byLabels.begin();
    // Rotary embeddings make smaller tensors too. A mask of the padding can look like the positions of a few rows.
    std::erase_if(byPositions, [&](std::int64_t rows) {
        return !byLabels.contains(rows) && tokens / rows < threshold::shortestRowByPositions;
    });
    if (byPositions.empty()) return std::nullopt;
    const bool allAgree = std::ranges::count(byPositions, byPositions.front()) == std::ssize(byPositions);
    return allAgree || indexBytes % byPositions.front() != 0 ? Rows(byPositions.front()) : std::nullopt;
}

/// The few requests before the layers. A first step begins with its work, so its batch may have come before it.
AllocRange inputsOf(const History& history, const StepFacts& facts, const Pass& pass) {
    const std::size_t most = threshold::mostInputs.count();
    AllocRange inputs{pass.blocks.first,
                      std::min(idAt<AllocId>(indexOf(pass.blocks.first) + most),
                               pass.layers.empty() ? pass.forward.limit : pass.layers.front().blocks.first)};
    if (pass.blocks.first != facts.blocks.first || !history.optimizer.spans.empty()) return inputs;
    const auto mayBeInput = [&](AllocId block) {
        return history.phaseOfBlock(block) == Phase::Unknown && history.categories[block] != Category::Parameters;
    };
    for (std::size_t back = 0;
         back < most && inputs.first > history.tracedBlocks().first && mayBeInput(before(inputs.first)); ++back)
        inputs.first = before(inputs.first);
    return inputs;
}

/// Without tokens, a batch comes with one label or one time step for each sample, which outlasts the layers.
Rows rowsOfLabels(const History& history, const StepFacts& facts, const Pass& pass) {
    if ((pass.layers.empty() && !pass.cutShort) || !history.recording.has.requestedSizes) return std::nullopt;
    const Allocations& blocks = history.blocks();
    const AllocRange inputs = inputsOf(history, facts, pass);
    const EventId end = pass.layers.empty() ? pass.end : blocks.allocatedAt[pass.layers.back().blocks.last()];
    Bytes largest;
    for (const AllocId block : inputs) largest = std::max(largest, blocks.requested[block]);
    std::set<std::int64_t> counts;
    for (const AllocId block : inputs) {
        const Bytes size = blocks.requested[block];
        const std::int64_t count = size.count / indexBytes;
        // PyTorch's own modules make statistics, and casts of their weights.
        const FrameRoles roles = history.traitsOf(block).roles;
        const bool ofModule =
            roles.has(FrameRole::Norm) || roles.has(FrameRole::Convolution) || roles.has(FrameRole::Linear);
        if (blocks.freedAt[block] > end && !ofModule &&
            (!facts.blocks.contains(block) || facts[block].part == ModelPart::Other) && size.count % indexBytes == 0 &&
            count > 1 && count <= threshold::mostRows && largest.count % (2 * count) == 0 &&
            size * threshold::inputOverLabel < largest)
            counts.insert(count);
    }
    return counts.size() == 1 ? Rows(*counts.begin()) : std::nullopt;
}

/// Rows of one length would be a factor of every size. Without them, some tensor grows by a single number at a time.
bool hasNoRows(const SizeModel& sizes) {
    std::int64_t step = 0;
    for (const Batch& batch : sizes.batches.all()) step = std::gcd(step, std::llround(batch.scale));
    constexpr double numberBytes = 4.001;
    for (const auto& [key, rules] : sizes.law().rules())
        for (const SizeLaw::Rule& rule : rules)
            if (rule.power == 1 && rule.factor * static_cast<double>(step) <= numberBytes) return true;
    return false;
}

/// What a batch without padding has beyond a usual one may all be one sample's.
double shareBeyondUsual(std::span<const StepSummary> steps, double scale) {
    std::vector<double> scales;
    for (const StepSummary& step : steps)
        if (step.scale > 0) scales.push_back(step.scale);
    const double usual = scales.empty() ? 0 : median(std::move(scales));
    return scale > usual ? 1 - usual / scale : 0;
}

void addPaddedSamples(const LoggedStep& logged, std::int64_t rows, std::int64_t passes, MicroBatch& batch) {
    const std::int64_t count = std::ssize(logged.samples);
    batch.rows.infer(rows);
    if (count == rows * passes) batch.samples.state(rows);
    if (count * 2 == rows * passes) batch.samples.state(rows / 2); // pairs
    batch.samples.infer(rows);
    // Which samples share the micro-batch is unknown, so they are taken to be the longest that can.
    const Tokens length = *batch.tokens / rows;
    const std::int64_t samples = *batch.samples.value();
    Tokens real;
    std::int64_t taken = 0;
    for (const Sample& sample : logged.samples)
        if (sample.tokens <= length && taken++ < samples) real += sample.tokens;
    if (taken >= samples) batch.unpadded = real / (length * samples);
}

void addPackedSamples(const LoggedStep& logged, Rows rows, std::int64_t passes, MicroBatch& batch) {
    const auto longest =
        std::ranges::find_if(logged.samples, [&](const Sample& each) { return each.tokens <= batch.tokens; });
    Tokens total;
    for (const Sample& sample : logged.samples) total += sample.tokens;
    if (total == batch.tokens) batch.samples.state(std::ssize(logged.samples));
    if (longest != logged.samples.end()) batch.largestSample = longest->tokens / *batch.tokens;
    if (batch.largestSample == 1) batch.samples.state(1);
    if (longest == logged.samples.end() || passes >= std::ssize(logged.samples)) batch.samples.infer(rows);
    if (batch.samples.value() == 1) batch.rows.infer(rows);
}

/// `rows` is what the pass's own sizes suggest.
MicroBatch describe(const StepTable& table, const StepFacts& like, PassKind kind, const StepSummary* step, double scale,
                    Rows rows, Rows stated = {}) {
    MicroBatch batch{scale, BatchShape{like.scalePerToken.value()}.tokensAt(scale)};
    const bool ofStep = takesStepsSamples(kind) && step != nullptr;
    if (batch.tokens && rows && batch.tokens->count % *rows != 0) rows.reset();
    if (ofStep && batch.tokens && step->longest > Tokens() && batch.tokens->count % step->longest->count == 0)
        rows = batch.tokens->count / step->longest->count;
    // Where nothing trains, the steps' batches are the prompts.
    const bool prompts = kind == PassKind::Generation && table.history.optimizer.spans.empty();
    if ((takesStepsSamples(kind) || prompts) && table.shape.rows) rows = table.shape.rows;
    if (stated) batch.rows.state(*(rows = stated));

    const LoggedStep* logged = ofStep && table.logged != nullptr ? table.logged->find(step->number) : nullptr;
    if (logged == nullptr || logged->samples.empty() || !(batch.tokens > Tokens())) {
        batch.rows.infer(rows);
        batch.samples.infer(rows);
        if (!rows && kind != PassKind::Generation && hasNoRows(table.sizes))
            batch.largestSample = shareBeyondUsual(table.steps, scale);
        return batch;
    }
    batch.samplesOfStep = std::ssize(logged->samples);
    const std::int64_t passes = std::max<std::int64_t>(1, std::ranges::count_if(like.passes, &Pass::trains));
    rows > 1 ? addPaddedSamples(*logged, *rows, passes, batch) : addPackedSamples(*logged, rows, passes, batch);
    return batch;
}

/// Batches of one size teach nothing about their tokens, but the weights' shapes do. Under FSDP the weights show only
/// a part of a row, so the token ids must tell how many parts there are.
std::optional<double> widthOfEmbedding(const History& history, const StepFacts& facts, const Pass& pass) {
    const double row = pass.dimensions->row.real();
    // An embedding of labels is far smaller than what runs through the layers.
    if (pass.batch.scale * threshold::resultOverStatistics < row * pass.dimensions->tokens.real()) return std::nullopt;
    if (std::ranges::count(facts.rows, Use::GatheredWeights, &BlockFacts::use) == 0) return row;
    std::optional<double> width;
    const AllocId first = pass.blocks.first == AllocId{} ? AllocId{} : before(pass.blocks.first);
    for (const AllocId block : AllocRange{first, pass.layers.front().blocks.first}) {
        const double each = pass.batch.scale / (history.sizeOf(block).real() / indexBytes);
        if (each >= row && std::fmod(each, row) == 0) width = std::min(each, width.value_or(each));
    }
    return width;
}

} // namespace

MicroBatch StepTable::batchLike(const Pass& pass, const StepSummary* step, double scale, Rows rows) const {
    // Without tokens, a larger batch may have more rows as well as larger ones.
    const bool isStated = !rows && scale == pass.batch.scale && pass.batch.rows.source() == FactSource::Stated;
    if (!rows && (pass.batch.tokens || scale == pass.batch.scale)) rows = pass.batch.rows.value();
    return describe(*this, around(pass.blocks.first), pass.kind, step, scale, rows, isStated ? rows : Rows());
}

void findMicroBatches(const StepTable& table, StepFacts& facts) {
    facts.scalePerToken.infer(table.shape.scalePerToken);
    for (const Pass& pass : facts.passes)
        if (!facts.scalePerToken.isKnown() && pass.dimensions &&
            table.sizes.batches.gauge() == Batches::Gauge::Embedding)
            facts.scalePerToken.infer(widthOfEmbedding(table.history, facts, pass));
    // A compiled model shows no embedding, so its token ids are what the batch is measured by.
    for (const Pass& pass : facts.passes)
        if (pass.dimensions && pass.dimensions->tokens.real() * indexBytes == pass.batch.scale)
            facts.scalePerToken.infer(indexBytes);
    const Pass* previous = nullptr;
    for (Pass& pass : facts.passes) {
        pass.batch.tokens = BatchShape{facts.scalePerToken.value()}.tokensAt(pass.batch.scale);
        Rows rows;
        if ((pass.kind != PassKind::Generation || pass.cutShort) && pass.batch.tokens > Tokens())
            rows = rowsOfTokens(table, pass);
        if (pass.kind != PassKind::Generation && !pass.batch.tokens && !hasNoRows(table.sizes))
            rows = rowsOfLabels(table.history, facts, pass);
        // One model may hand its batch on to another.
        if (!rows && previous != nullptr &&
            table.sizes.batches.holding(previous->forward.last()) == table.sizes.batches.holding(pass.forward.last()))
            rows = previous->batch.rows.value();
        pass.batch = describe(table, facts, pass.kind, facts.step, pass.batch.scale, rows, pass.batch.rows.value());
        previous = &pass;
    }
}

} // namespace hw
