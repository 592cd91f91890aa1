#include "core/analysis/trials/bench.h"

#include <algorithm>

namespace hw {
namespace {

/// Returns nothing if no request is of that kind.
template <class Chosen> std::optional<Workload> divide(const Bench& bench, std::int64_t parts, Chosen chosen) {
    Workload changed = bench.scenario.workload;
    bool any = false;
    for (const RequestId id : changed.requests.ids())
        if (changed.requests[id].size >= mebibyte && chosen(id)) {
            changed.requests[id].size = changed.requests[id].size / parts;
            any = true;
        }
    return any ? std::optional(std::move(changed)) : std::nullopt;
}

Bytes bytesOf(const Scenario& scenario, Category category, bool inherited) {
    Bytes total;
    for (const RequestId id : scenario.workload.requests.ids())
        if ((indexOf(id) < scenario.workload.inherited) == inherited && scenario.categoryOf(id) == category)
            total += scenario.workload.requests[id].size;
    return total;
}

std::optional<CureTrial> pack(const Bench& bench) {
    const BatchShape& shape = bench.context.shape;
    const LoggedStep* logged = bench.context.logged;
    if (bench.pass == nullptr || !(shape.rows > 1) || logged == nullptr || std::ssize(logged->samples) < *shape.rows)
        return std::nullopt;
    // Which samples share the micro-batch is unknown, so they are taken to be the longest that can.
    const Tokens length = *shape.tokensAt(bench.pass->scale) / *shape.rows;
    Tokens real;
    std::int64_t rows = 0;
    for (const Sample& sample : logged->samples)
        if (sample.tokens <= length && rows++ < *shape.rows) real += sample.tokens;
    if (rows < *shape.rows || real / (length * *shape.rows) > 0.95) return std::nullopt;
    const auto isQuadratic = [&](RequestId id) { return bench.scenario.powerOf(id) == 2; };
    if (divide(bench, 1, isQuadratic)) return std::nullopt; // such attention would span the whole pack
    return CureTrial{bench.run(bench.withBatchAt(real.real() * *shape.scalePerToken)), Cure::Pack, real.count};
}

/// The fewest parts that fit, else the most that were tried.
std::optional<CureTrial> inParts(const Bench& bench, Cure cure, std::int64_t most, Bytes extra) {
    std::optional<CureTrial> result;
    for (std::int64_t parts = 2; parts <= most && !(result && result->fits); parts *= 2)
        result = {bench.run(bench.scenario.withSamples(1 / static_cast<double>(parts)), Bytes() - extra), cure, parts};
    return result;
}

std::optional<CureTrial> smallerBatch(const Bench& bench) {
    if (bench.pass == nullptr) return std::nullopt;
    // Once a step has several micro-batches, the gradients are there during all but the first.
    const bool accumulates = std::ranges::any_of(bench.trace.passes.all(), [&](const Pass& pass) {
        return &pass != bench.trace.passes.of(pass.step).data() && (&pass - 1)->kind == pass.kind &&
               pass.kind == bench.pass->kind;
    });
    const Bytes gradients = accumulates ? Bytes() : bytesOf(bench.scenario, Category::Gradients, false);
    constexpr std::int64_t mostIfUnknown = 4;
    return inParts(bench, Cure::SmallerBatch, bench.context.shape.rows.value_or(mostIfUnknown), gradients);
}

std::optional<CureTrial> checkpoint(const Bench& bench) {
    const History& history = bench.trace.history;
    const auto recomputes = [&](FrameId id) {
        return history.recording.stacks->frame(id).file.ends_with("checkpoint.py");
    };
    const auto isSaved = [&](RequestId id) {
        return bench.scenario.categoryOf(id) == Category::Activations &&
               history.stacks[bench.scenario.stackOf(id)].phase == Phase::Forward;
    };
    for (const RequestId id : bench.scenario.workload.requests.ids())
        if (isSaved(id) && std::ranges::any_of(history.stacks[bench.scenario.stackOf(id)].path, recomputes))
            return std::nullopt;
    // What stays is each layer's input, and one layer's activations while it is recomputed.
    constexpr std::int64_t parts = 4;
    const std::optional<Workload> changed = divide(bench, parts, isSaved);
    return changed ? std::optional(CureTrial{bench.run(*changed), Cure::Checkpoint, parts}) : std::nullopt;
}

std::optional<CureTrial> offload(const Bench& bench) {
    constexpr std::int64_t toNothing = std::int64_t{1} << 40;
    const std::optional<Workload> changed = divide(bench, toNothing, [&](RequestId id) {
        const StackTraits& traits = bench.trace.history.stacks[bench.scenario.stackOf(id)];
        return bench.scenario.categoryOf(id) == Category::OptimizerState ||
               (traits.phase == Phase::Optimizer && traits.roles.has(FrameRole::OptimizerStep));
    });
    return changed ? std::optional(CureTrial{bench.run(*changed), Cure::Offload, 0}) : std::nullopt;
}

} // namespace

std::vector<CureTrial> tryCures(const Bench& bench) {
    const Scenario& scenario = bench.scenario;
    std::vector<CureTrial> cures;
    const auto add = [&cures](const std::optional<CureTrial>& trial) {
        if (trial) cures.push_back(*trial);
    };
    const auto addDivided = [&](Cure cure, std::int64_t parts, auto chosen) {
        if (const auto changed = divide(bench, parts, chosen)) cures.push_back({bench.run(*changed), cure, parts});
    };
    constexpr std::int64_t scoresOverOutput = 1024;
    constexpr std::int64_t lossChunks = 8;
    constexpr std::int64_t mostGpus = 8;
    add(pack(bench));
    addDivided(Cure::FusedAttention, scoresOverOutput, [&](RequestId id) { return scenario.powerOf(id) == 2; });
    add(smallerBatch(bench));
    addDivided(Cure::ChunkLoss, lossChunks, [&](RequestId id) {
        return scenario.scaleOf(id) > 0 && scenario.categoryOf(id) == Category::LogitsAndLoss;
    });
    add(checkpoint(bench));
    if (bench.context.shape.scalePerToken) add(inParts(bench, Cure::ContextParallel, mostGpus, {}));
    add(offload(bench));
    return cures;
}

} // namespace hw
