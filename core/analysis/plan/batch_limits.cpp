#include "core/analysis/plan/batch_limits.h"

#include "core/analysis/changes/deciding_steps.h"
#include "core/analysis/changes/rewrites.h"
#include "core/analysis/changes/search.h"
#include "core/base/parallel.h"

#include <algorithm>
#include <atomic>
#include <bit>
#include <numeric>

namespace hw {
namespace {

const BatchPass* mainPassOf(const Program& program) {
    const auto weight = [](const BatchPass& pass) { return std::pair(pass.kind == PassKind::Training, pass.scale); };
    const auto main = std::ranges::max_element(program.passes, {}, weight);
    return main != program.passes.end() && main->kind == PassKind::Training ? &*main : nullptr;
}

/// Where all batches so far were alike, only the recorder tells their tokens. All that a pass makes is then taken to
/// grow with them, which errs towards lower limits.
void takeLoggedShape(const StepTable& table, Program& step) {
    for (BatchPass& pass : step.passes) {
        const LoggedStep* logged =
            table.logged != nullptr && pass.step != nullptr ? table.logged->find(pass.step->number) : nullptr;
        if (pass.kind != PassKind::Training || pass.tokens || logged == nullptr || !logged->longest || !logged->tokens)
            continue;
        const auto samples = std::ssize(logged->samples);
        const auto isAlike = [&pass](const BatchPass& other) {
            return other.kind == pass.kind && other.step == pass.step;
        };
        if (std::ranges::count_if(step.passes, isAlike) != 1 || samples == 0 || pass.rows.value_or(1) > samples)
            continue;
        // The recorder leaves the rows of one pack unstated.
        pass.tokens = pass.rows > 1 || samples == 1 ? *logged->longest * pass.rows.value_or(1) : *logged->tokens;
        pass.samples = pass.rows > 1 ? pass.rows : samples;
        for (Tensor& tensor : step.of(pass))
            if (tensor.use == Use::Batch) tensor.power = std::max<std::uint8_t>(1, tensor.power);
    }
}

/// The fullest of the last whole steps, but none that was split itself. It has the optimizer's state from its start.
Program usualStepOf(const StepTable& table) {
    constexpr std::size_t looked = 6;
    std::vector<Program> steps;
    for (std::size_t i = table.steps.size(); i-- > 0 && steps.size() < looked;) {
        const bool isFirst = i == 0 && !table.history.startsLate();
        if (!table.steps[i].complete ||
            (!steps.empty() && (isFirst || table.history.hasTrialsIn(table.steps[i].events))))
            continue;
        Program step = complete(table, eventsOfSteps(table, i, i), Rest::OfWholeStep);
        takeLoggedShape(table, step);
        if (isFirst) addSteadyStep(step);
        if (mainPassOf(step) != nullptr) steps.push_back(std::move(step));
    }
    if (steps.empty()) throw NoAnswer(RemarkKind::NeedsWholeStep);
    return std::move(*std::ranges::min_element(steps, {}, [](const Program& step) {
        return std::pair(std::ranges::count(step.passes, PassKind::Training, &BatchPass::kind),
                         -mainPassOf(step)->scale);
    }));
}

template <class IsOfPart> void emptyCacheBefore(Program& program, IsOfPart isOfPart) {
    const auto first = std::ranges::find_if(program.tensors, isOfPart);
    if (first == program.tensors.end()) return;
    const Tick start = first->born;
    program.settle(std::array{Tensor{Bytes(1), start - 0.5, start, Use::EmptyCache}});
}

/// A pack is one row, or none that shows, whose tokens are those of several samples.
bool isPacked(const StepTable& table, const Program& step) {
    const BatchPass& main = *mainPassOf(step);
    const LoggedStep* logged = table.logged != nullptr ? table.logged->find(main.step->number) : nullptr;
    if (!(main.tokens > Tokens())) throw NoAnswer(RemarkKind::NeedsBatchShape);
    if (main.rows > 1) return false;
    Tokens all;
    for (const BatchPass& pass : step.passes)
        if (pass.kind == PassKind::Training && pass.step == main.step) all += pass.tokens.value_or(Tokens());
    const bool longestIsAll = logged != nullptr && logged->longest && paddedRowsOf(*main.tokens, *logged->longest) == 1;
    if (longestIsAll && main.samples == 1) return false;
    if (main.rows == 1 ||
        (logged != nullptr && logged->tokens && paddedRowsOf(step.hasSteadyStep ? all / 2 : all, *logged->tokens) == 1))
        return true;
    throw NoAnswer(RemarkKind::NeedsBatchShape);
}

/// What the script adds to the lengths that it passes.
struct Padding {
    std::int64_t multiple = 1;
    Tokens added;

    [[nodiscard]] Tokens within(Tokens padded) const {
        return std::max(Tokens(), padded - Tokens(padded.count % multiple) - added);
    }
};

Padding paddingOf(const StepTable& table, const BatchPass& main, bool packed) {
    constexpr std::int64_t largestMultiple = 256;
    const std::int64_t rows = packed ? 1 : main.rows.value_or(1);
    std::int64_t divisor = largestMultiple;
    std::optional<Tokens> added;
    for (const StepSummary& step : table.steps) {
        if (!step.batchTokens || !step.complete || step.batchTokens->count % rows != 0) continue;
        const Tokens length = *step.batchTokens / rows;
        divisor = std::gcd(divisor, length.count);
        if (!packed && step.longest && step.longest <= length)
            added = std::min(length - *step.longest, added.value_or(length));
    }
    return {divisor, added >= Tokens(divisor) ? *added : Tokens()};
}

std::vector<std::int64_t> sampleCountsFor(std::int64_t recorded) {
    constexpr std::int64_t timesRecorded = 4;
    std::set<std::int64_t> counts{recorded};
    for (std::int64_t count = 1; count <= timesRecorded * recorded; count *= 2)
        counts.insert({count, count + count / 2});
    return {counts.begin(), counts.upper_bound(timesRecorded * recorded)};
}

class Limiter {
public:
    Limiter(const StepTable& table, const Machine& machine, const Progress& progress)
        : m_step(usualStepOf(table)),
          m_packed(isPacked(table, m_step)),
          m_padding(paddingOf(table, *mainPassOf(m_step), m_packed)),
          m_machine(machine),
          m_progress(progress) {
        if (!m_machine.settings.expandableSegments)
            emptyCacheBefore(m_step, [&](const Tensor& each) { return !m_step.isInherited(each); });
    }

    [[nodiscard]] bool packed() const { return m_packed; }
    [[nodiscard]] std::int64_t samples() const { return m_packed ? 1 : mainPassOf(m_step)->samples.value_or(1); }
    [[nodiscard]] Tokens usualTokens() const { return lengthOf(*mainPassOf(m_step)) * samples(); }
    [[nodiscard]] std::int64_t lengthMultiple() const { return m_padding.multiple; }
    [[nodiscard]] bool keepsResults() const {
        Bytes kept;
        for (const Tensor& tensor : m_step.tensors)
            if (isLeftover(m_step, tensor) && tensor.dies > mainPassOf(m_step)->first + 1) kept += tensor.size;
        return kept > m_step.demand() * threshold::sizeTolerance;
    }

    [[nodiscard]] BatchLimits::Limit limitFor(std::int64_t count) const {
        const Tokens whole = longestFor(count, false);
        return {count, whole, std::min(whole, longestFor(count, true))};
    }

private:
    [[nodiscard]] Tokens lengthOf(const BatchPass& pass) const {
        return (m_packed ? pass.tokens : longestIn(pass)).value_or(Tokens());
    }

    [[nodiscard]] Program stepWith(std::int64_t count, Tokens length, bool inParts) const {
        Program program = m_step;
        for (BatchPass& pass : program.passes) {
            const Tokens recorded = lengthOf(pass);
            if (!takesStepsSamples(pass.kind) || recorded <= Tokens()) continue;
            if (!m_packed)
                resizeRows(program, pass,
                           static_cast<double>(count) / static_cast<double>(pass.samples.value_or(samples())));
            resizeLength(program, pass, length / recorded);
        }
        if (!inParts) return program;
        addLaterMicroBatch(program);
        if (!m_machine.settings.expandableSegments)
            emptyCacheBefore(program, [](const Tensor& each) { return each.times == 0; });
        return program;
    }

    [[nodiscard]] Tokens longestFor(std::int64_t count, bool inParts) const {
        const auto at = [&](std::int64_t length) { return stepWith(count, Tokens(length), inParts); };
        const auto fits = [&](std::int64_t length) {
            return isSure(std::array{at(length)}, {threshold::sizeRuleError.value}, m_machine, m_progress);
        };
        std::optional<std::int64_t> longest = largestThatFits(
            usualTokens().count / count, [&](std::int64_t length) { return at(length).demand() <= m_machine.limit(); },
            fits);
        if (!longest) throw NoAnswer(RemarkKind::NeedsBatchShape);
        // A shorter batch can fail where a longer one fits, if a small block of it happens to pin a large segment.
        const Bytes harmless = m_machine.limit()->times(1 - threshold::wasteAtFailure.value);
        const std::int64_t stride = std::max<std::int64_t>(1, *longest / 32);
        for (std::int64_t length = *longest - stride; length > 0 && !m_machine.settings.expandableSegments;
             length -= stride) {
            if (!fits(length))
                longest = std::max<std::int64_t>(0, length - stride);
            else if (at(length).demand() < harmless)
                break;
        }
        return m_padding.within(Tokens(*longest));
    }

    Program m_step;
    bool m_packed;
    Padding m_padding;
    Machine m_machine;
    const Progress& m_progress;
};

void addDevice(const Limiter& limiter, BatchLimits& result) {
    const bool isFirst = result.limits.empty();
    if (isFirst) {
        result.packed = limiter.packed();
        for (const std::int64_t count :
             result.packed ? std::vector<std::int64_t>{1} : sampleCountsFor(limiter.samples()))
            result.limits.push_back({count});
    }
    if (limiter.packed() != result.packed) throw NoAnswer(RemarkKind::NeedsBatchShape);
    std::atomic<std::size_t> next = 0;
    onEachCore(result.limits.size(), [&] {
        for (std::size_t row = next++; row < result.limits.size(); row = next++) {
            BatchLimits::Limit& limit = result.limits[row];
            const BatchLimits::Limit own = limiter.limitFor(limit.samples);
            limit = isFirst ? own
                            : BatchLimits::Limit{limit.samples, std::min(limit.whole, own.whole),
                                                 std::min(limit.part, own.part)};
        }
    });
    result.usualTokens = std::max(result.usualTokens, limiter.usualTokens());
    result.lengthMultiple = std::max(result.lengthMultiple, limiter.lengthMultiple());
    result.keepsResults = result.keepsResults || limiter.keepsResults();
}

} // namespace

BatchLimits batchLimitsOf(const Analysis& analysis, const HistoryLoader& historyOf, const FitQuestion& question,
                          const Progress& progress) {
    BatchLimits result{.expandable = true, .headroom = question.headroom};
    std::size_t digested = 0;
    std::optional<Bytes> growth;
    for (const DeviceDigest& device : analysis.devices) {
        if (device.events <= 1 || !device.has.totals) continue;
        const HistoryPtr history = historyOf(device);
        digested += history ? 0U : 1U;
        if (!history) continue;
        result.notes.clear();
        const Machine machine =
            machineFor(analysis, device, {.available = question.available, .gpuSize = question.gpuSize}, result.notes);
        if (!machine.limit()) throw NoAnswer(RemarkKind::NeedsGpuSize);
        const Bytes available = *machine.limit();
        result.available = result.limits.empty() ? available : std::min(result.available, available);
        result.expandable = result.expandable && machine.settings.expandableSegments;
        growth = std::max(growth, device.growthPerStep());
        const auto table = tableToSimulate(analysis, device, *history);
        addDevice(Limiter(*table, machine.limitedTo(available - available.times(question.headroom)), progress), result);
    }
    if (result.limits.empty()) throw NoAnswer(RemarkKind::NeedsHistory, {{"digest", digested > 0}});
    if (result.limits.front().whole == Tokens())
        throw NoAnswer(RemarkKind::NothingFits, {{"available", result.available}});
    // More samples never fit at a greater length, though a lucky layout may say so.
    for (auto limit = result.limits.begin() + 1; limit != result.limits.end(); ++limit)
        *limit = {limit->samples, std::min(limit->whole, limit[-1].whole), std::min(limit->part, limit[-1].part)};
    if (growth) result.notes.push_back({RemarkKind::StillGrowing, {{"each", growth}}});
    if (digested > 0) result.notes.push_back({RemarkKind::OtherRanksLeftOut, {{"count", digested}}});
    return result;
}

} // namespace hw
