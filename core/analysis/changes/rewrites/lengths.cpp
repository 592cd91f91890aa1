#include "core/analysis/changes/rewrites.h"

#include <algorithm>

namespace hw {
namespace {

/// Padded rows all follow the longest sample. In a pack, the other samples stay as they are.
bool setLongest(Program& program, BatchPass& pass, Tokens from, Tokens to) {
    const bool packed = !pass.rows && pass.tokens > Tokens();
    const double ratio = packed ? 1 + (to - from) / *pass.tokens : to / from;
    if (ratio <= 0 || ratio == 1) return false;
    resizeLength(program, pass, ratio);
    // The longest sample lost its end, and the others at least as much of their padding.
    if (pass.unpadded < 1)
        pass.unpadded =
            std::min(1.0, (pass.unpadded - (1 - ratio) / static_cast<double>(pass.samples.value_or(1))) / ratio);
    return true;
}

/// Evaluation has samples of its own, which count only if it is what failed.
bool isInFocus(const Program& program, const BatchPass* failing, const BatchPass& pass) {
    return pass.step == program.focus &&
           (failing != nullptr && !takesStepsSamples(failing->kind)
                ? pass.kind == failing->kind && (pass.kind != PassKind::Generation || pass.rows)
                : takesStepsSamples(pass.kind));
}

} // namespace

std::optional<Tokens> longestIn(const BatchPass& pass) {
    const StepSummary* step = pass.step;
    if (pass.scale <= 0) return std::nullopt;
    if (pass.rows > 0 && pass.tokens > Tokens()) {
        const bool fillsStep = step != nullptr && pass.tokens == step->batchTokens && takesStepsSamples(pass.kind);
        return *pass.tokens / std::max(*pass.rows, fillsStep ? paddedRowsOf(*step).value_or(0) : 0);
    }
    if (step == nullptr || !(step->longest > Tokens()) || !takesStepsSamples(pass.kind)) return std::nullopt;
    if (pass.tokens) return pass.tokens >= step->longest ? step->longest : std::nullopt;
    return step->scale > 0 ? Tokens::from(step->longest->real() * pass.scale / step->scale) : std::nullopt;
}

std::optional<Tokens> longestSampleOf(const Program& program) {
    const BatchPass* failing = program.failingPass();
    std::optional<Tokens> longest;
    for (const BatchPass& pass : program.passes)
        if (isInFocus(program, failing, pass)) longest = std::max(longest, longestIn(pass));
    return longest;
}

bool showsEffectOfCap(const Program& program, Tokens cap) {
    return std::ranges::any_of(program.passes, [cap](const BatchPass& pass) {
        return longestIn(pass) || (pass.tokens > Tokens() && pass.tokens <= cap);
    });
}

/// The amount is the cap. Only what grows with that length shrinks.
bool capLengths(Program& program, std::int64_t amount) {
    bool changed = false;
    for (BatchPass& pass : program.passes)
        if (const std::optional<Tokens> longest = longestIn(pass); longest > Tokens(amount))
            changed = setLongest(program, pass, *longest, Tokens(amount)) || changed;
    return changed;
}

/// A cap, unless the amount is more than the deciding step's longest sample has. Any of its micro-batches may then get
/// a sample of that length.
bool setLongestSample(Program& program, std::int64_t amount) {
    if (!(longestSampleOf(program) < Tokens(amount))) return capLengths(program, amount);
    bool changed = capLengths(program, amount);
    const BatchPass* failing = program.failingPass();
    std::vector<BatchPass*> growing;
    for (BatchPass& pass : program.passes)
        if (isInFocus(program, failing, pass) && longestIn(pass) > Tokens()) growing.push_back(&pass);
    for (BatchPass* pass : growing) changed = setLongest(program, *pass, *longestIn(*pass), Tokens(amount)) || changed;
    return changed;
}

/// Context parallelism. The amount is the number of GPUs, each of which has that part of every sample's queries.
bool splitLengths(Program& program, std::int64_t amount) {
    bool changed = false;
    for (BatchPass& pass : program.passes) {
        if (!pass.tokens || pass.kind == PassKind::Generation) continue;
        resizeRows(program, pass, 1 / static_cast<double>(amount));
        changed = true;
    }
    return changed;
}

} // namespace hw
