#include "core/analysis/structure/batches.h"

#include "core/analysis/trace/statistics.h"

#include <algorithm>
#include <set>

namespace hw {
namespace {

/// Some of the last steps, without the first, which also sets things up.
std::vector<AllocRange> sampleOf(const History& history, std::span<const StepSpan> steps) {
    constexpr std::size_t enough = 12;
    std::vector<AllocRange> sample;
    for (std::size_t i = steps.size(); i > (steps.size() > 2 ? 1 : 0) && sample.size() < enough; --i)
        if (steps[i - 1].events.first != startOfRecording || steps.size() == 1)
            sample.push_back(history.blocks().madeIn(steps[i - 1].events));
    return sample;
}

/// A site whose requests may begin the batches, and tell their size.
struct GaugeSite {
    FrameId site{};
    bool embeds = false;
    std::map<std::size_t, double> largest; ///< by the sampled step, the last first

    /// How much larger it is in the last step than in those before.
    [[nodiscard]] double rise() const {
        std::vector<double> earlier;
        for (const auto& [step, size] : largest)
            if (step > 0) earlier.push_back(size);
        return earlier.empty() || !largest.contains(0) ? 1 : largest.at(0) / median(earlier);
    }
    [[nodiscard]] double usual() const { return largest.rbegin()->second; }
};

/// Embeddings in the order of their use, then what is made before the model is first called, largest first.
std::vector<GaugeSite> gaugeSitesOf(const History& history, std::span<const AllocRange> sample) {
    std::vector<GaugeSite> sites;
    for (std::size_t step = sample.size(); step-- > 0;) {
        bool inModel = false;
        for (const AllocId block : sample[step]) {
            const StackTraits& traits = history.traitsOf(block);
            const double size = history.sizeOf(block).real();
            inModel = inModel || traits.roles.has(FrameRole::Forward);
            const bool embeds = traits.roles.has(FrameRole::Embedding) && traits.phase != Phase::Backward;
            const bool isInput = !traits.roles.has(FrameRole::Forward) && usesStepsSamples(traits.phase) &&
                                 traits.phase != Phase::Backward;
            if (!traits.site || size < threshold::smallestTensor || (!embeds && !isInput)) continue;
            auto known = std::ranges::find_if(
                sites, [&](const GaugeSite& each) { return each.site == traits.site && each.embeds == embeds; });
            if (known == sites.end() && !embeds && (inModel || traits.phase != Phase::Unknown)) continue;
            if (known == sites.end()) known = sites.insert(known, {*traits.site, embeds, {}});
            known->largest[step] = std::max(known->largest[step], size);
        }
    }
    std::ranges::stable_sort(sites, std::greater(), [](const GaugeSite& each) {
        return std::pair(each.embeds, each.embeds ? 0 : each.usual());
    });
    return sites;
}

/// The first, unless the last step is as usual there and far larger at another, as at a decoder or a vision tower.
const GaugeSite& chooseGauge(std::span<const GaugeSite> sites) {
    const auto jumps = [](const GaugeSite& each) { return each.rise() >= threshold::outlierOverMedian; };
    const auto other = std::ranges::find_if(sites, jumps);
    return other != sites.end() && sites.front().rise() < threshold::outlierOverLargest ? *other : sites.front();
}

/// The input of a model's call after a step's last backward pass, where that has code of its own, as evaluation may.
std::optional<FrameId> gaugeBetweenSteps(const History& history, std::span<const AllocRange> sample, FrameId gauge) {
    for (const AllocRange step : sample) {
        AllocId first = step.limit;
        while (first != step.first && history.phaseOfBlock(before(first)) != Phase::Backward) first = before(first);
        std::pair<Bytes, std::optional<FrameId>> largest;
        for (const AllocId block : first == step.first ? AllocRange() : AllocRange{first, step.limit}) {
            const StackTraits& traits = history.traitsOf(block);
            if (traits.site == gauge) break;
            if (traits.roles.has(FrameRole::Forward) && largest.second) return largest.second;
            if (traits.roles.has(FrameRole::Forward)) break;
            if (traits.phase == Phase::Unknown || traits.phase == Phase::Evaluation)
                largest = std::max(largest, {history.sizeOf(block), traits.site});
        }
    }
    return std::nullopt;
}

} // namespace

Batches::Batches(const History& history, std::span<const StepSpan> steps) : m_history(history) {
    const std::vector<AllocRange> sample = sampleOf(history, steps);
    const std::vector<GaugeSite> sites = gaugeSitesOf(history, sample);
    if (sites.empty()) {
        std::tie(m_gauge, m_batches) = batchesBySizes(history, steps, sample);
        return;
    }
    const GaugeSite& chosen = chooseGauge(sites);
    m_gauge = chosen.embeds ? Gauge::Embedding : Gauge::Input;
    std::vector<FrameId> gauges{chosen.site};
    if (const auto second = chosen.embeds ? std::nullopt : gaugeBetweenSteps(history, sample, chosen.site))
        gauges.push_back(*second);
    for (std::size_t step = 0; step < steps.size(); ++step) addBySites(step, steps[step].events, gauges);
    markFixed();
}

void Batches::markFixed() {
    std::map<StackId, std::set<double>> scales;
    std::map<StackId, std::size_t> counts;
    for (const Batch& batch : m_batches) {
        if (isInterlude(m_history.stacks[batch.kind].phase)) continue;
        scales[batch.kind].insert(batch.scale);
        ++counts[batch.kind];
    }
    if (std::ranges::none_of(scales, [](const auto& kind) { return kind.second.size() > 1; })) return;
    for (Batch& batch : m_batches)
        batch.fixed = counts[batch.kind] >= threshold::fewNeighbours && scales[batch.kind].size() == 1;
}

void Batches::addBySites(std::size_t step, EventRange events, std::span<const FrameId> gauges) {
    const Allocations& blocks = m_history.blocks();
    const AllocRange all = blocks.madeIn(events);
    const std::size_t first = m_batches.size();
    bool open = false;    // all requests since the batch began were at the gauge's site
    bool inModel = false; // and one of them was not the gauge's: a line can call a whole nn.Sequential
    const auto see = [&](AllocId position, StackId stack, Bytes size) {
        const StackTraits& traits = m_history.stacks[stack];
        const bool atSite = std::ranges::count(gauges, traits.site) > 0 && traits.phase != Phase::Backward;
        const bool isGauge = atSite && (m_gauge == Gauge::Embedding ? traits.roles.has(FrameRole::Embedding)
                                                                    : !traits.roles.has(FrameRole::Forward));
        if (isGauge && open && !inModel) m_batches.back().scale = std::max(m_batches.back().scale, size.real());
        if (isGauge && (!open || (inModel && stack == m_batches.back().kind && m_gauge == Gauge::Embedding))) {
            const bool beginsStep = m_batches.size() == first && events.first != startOfRecording;
            if (m_batches.size() > first) m_batches.back().blocks.limit = position;
            m_batches.push_back(
                {{beginsStep ? all.first : position, all.limit}, step, stack, std::max(1.0, size.real())});
            inModel = false;
        }
        open = atSite && (open || isGauge);
        // Positions, which a second embedding on that line looks up, are far smaller.
        inModel = open && (inModel || (!isGauge && size.real() * 16 >= m_batches.back().scale));
    };
    for (const AllocId block : all) see(block, blocks.stack[block], blocks.requested[block]);
    // The request that failed may be the gauge's own.
    const Events& trace = m_history.events();
    for (const EventId event : EventRange{all.empty() ? events.first : blocks.allocatedAt[all.last()], events.limit})
        if (trace.action[event] == Action::OutOfMemory) see(all.limit, trace.stack[event], trace.size[event]);
}

std::span<const Batch> Batches::of(std::size_t step) const {
    const auto found = std::ranges::equal_range(m_batches, step, {}, &Batch::step);
    return {found.begin(), found.end()};
}

const Batch* Batches::holding(AllocId block) const {
    const auto found =
        std::ranges::upper_bound(m_batches, block, {}, [](const Batch& batch) { return batch.blocks.limit; });
    return found != m_batches.end() && found->blocks.contains(block) ? &*found : nullptr;
}

const Batch* Batches::underWay(std::size_t step, AllocId next) const {
    const Batch* found = nullptr;
    for (const Batch& batch : of(step))
        if (batch.blocks.first <= next) found = &batch;
    return found;
}

double Batches::largestScaleOf(std::size_t step) const {
    double largest = 0;
    for (const Batch& batch : of(step))
        if (!batch.fixed && !isInterlude(m_history.stacks[batch.kind].phase)) largest = std::max(largest, batch.scale);
    return largest;
}

} // namespace hw
