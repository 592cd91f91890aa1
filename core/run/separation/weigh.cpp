#include "core/run/separation/clocks.h"
#include "core/run/separation/finding.h"

namespace hw::separation {
namespace {

/// Drivers, error correction and GB for GiB all change the size that is printed for one GPU.
constexpr double sameGpu = 0.1;

bool runTogether(const Witness& a, const Witness& b) {
    const std::optional<Time> gap = gapBetween(a, b);
    return gap && *gap <= Time();
}

/// Ranks, and processes that run side by side, may have GPUs of different kinds.
Finding weighGpus(const Witness& kept, const Witness& other) {
    const bool twoRanks = kept.rank && other.rank && kept.rank != other.rank;
    if (kept.gpuSizes.empty() || other.gpuSizes.empty() || twoRanks || runTogether(kept, other)) return {};
    for (const Bytes size : other.gpuSizes) {
        const auto next = kept.gpuSizes.lower_bound(Bytes::from(size.real() * (1 - sameGpu)).value_or(size));
        if (next != kept.gpuSizes.end() && within(next->real(), size.real(), sameGpu)) return {};
    }
    return {Weight::Unlike, {{"gpu", *other.gpuSizes.rbegin()}, {"keptGpu", *kept.gpuSizes.rbegin()}}};
}

/// An engine has other code than its trainer, and so may a later phase of one process.
Finding weighCode(const Witness& a, const Witness& b) {
    if (!shareNoCode(a.code, b.code) || runTogether(a, b)) return {};
    if (a.traced && b.traced && areNearInTime(a, b)) {
        const Witness& later = a.span->last < b.span->last ? b : a;
        if (a.serves || b.serves || later.traced->startsLate) return {};
    } else if (!(a.traced && b.traced) && a.serves != b.serves) {
        return {};
    }
    return against(Weight::Unlike, "code");
}

/// As job.out and job.err are.
bool areNamedAlike(std::string_view a, std::string_view b) {
    const auto stemOf = [](std::string_view path) { return path.substr(0, path.find('.', path.rfind('/') + 1)); };
    return stemOf(a) == stemOf(b);
}

Finding weighContents(const Witness& a, const Witness& b) {
    if (a.traced && b.traced) return weighTraces(a, b);
    if (a.logged && b.logged) return weighLogs(a, b);
    if (a.traced && b.logged) return weighTraceAndLog(a, b);
    return a.logged && b.traced ? weighTraceAndLog(b, a) : Finding();
}

} // namespace

Finding weigh(const Witness& kept, const Witness& other) {
    Finding found = heavier(heavier(weighGpus(kept, other), weighCode(kept, other)), weighContents(kept, other));
    if (areFarInTime(kept, other)) found = heavier(std::move(found), against(Weight::Doubtful, "clock"));
    return heavier(std::move(found), {areNamedAlike(kept.file, other.file) ? Weight::Hint : Weight::Nothing});
}

} // namespace hw::separation
