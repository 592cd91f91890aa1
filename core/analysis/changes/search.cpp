#include "core/analysis/changes/search.h"

#include "core/analysis/changes/rewrites.h"

#include <algorithm>
#include <bit>

namespace hw {
namespace {

struct Candidate {
    Change::Kind kind{};
    std::vector<std::int64_t> amounts;
};

std::vector<Candidate> candidatesOf(const Predictor& predictor, std::span<const Change::Kind> without) {
    std::vector<Candidate> candidates;
    const StepHabits& habits = predictor.habits();
    for (const Rewrite& rewrite : rewrites()) {
        // What has no measured error can be in no promise, and only a sample too long for one GPU has nothing else.
        const bool canPromise = rewrite.error != nullptr || rewrite.cost == Cost::MoreGpus;
        if (rewrite.amounts == nullptr || !rewrite.advised || !canPromise ||
            std::ranges::count(without, rewrite.kind) > 0)
            continue;
        const Candidate candidate{rewrite.kind, rewrite.amounts(habits)};
        // Packing is open to a run once its attention is fused. Other GPUs help a batch only if it cannot be split.
        const Changes first =
            rewrite.kind == Change::Kind::Packing ? Changes{{Change::Kind::FusedAttention}} : Changes();
        const bool needless = rewrite.kind == Change::Kind::ContextParallel && habits.samples > 1;
        const bool typeUnknown = rewrite.cost == Cost::OtherNumerics && !predictor.steps().front().halfPrecision;
        if (!candidate.amounts.empty() && !needless && !typeUnknown && predictor.canBeFollowed(rewrite.kind) &&
            predictor.applies({rewrite.kind, candidate.amounts.front()}, first))
            candidates.push_back(candidate);
    }
    return candidates;
}

double priceOf(const Prediction& option) { return priceOf(option.changes, option.cost, option.slowdown); }

bool isCheaper(const Prediction& a, const Prediction& b) {
    return std::pair(priceOf(a), a.demand) < std::pair(priceOf(b), b.demand);
}

class Search {
public:
    Search(const Predictor& predictor, const Machine& machine, const SearchLimits& limits)
        : m_predictor(predictor),
          m_machine(machine),
          m_limits(limits),
          m_candidates(candidatesOf(predictor, limits.without)),
          m_estimatesLeft(limits.effort / std::max<std::size_t>(1, predictor.size())) {}

    std::vector<Prediction> run() {
        // The allocator wastes some of what is left. Where that is more than usual, the second round leaves more.
        for (const double waste : {threshold::usualWaste.value, threshold::highWaste.value}) {
            m_waste = waste;
            std::vector<Prediction> found = smallestSets();
            std::ranges::stable_sort(found, isCheaper);
            for (const Prediction& each : found)
                if (m_plainFits < m_limits.options) confirm(each.changes);
            if (m_plainFits > 0 || found.empty()) break;
        }
        if (m_options.empty()) confirm(nearest());
        if (m_options.empty()) m_options = std::move(m_unsure);
        std::ranges::stable_sort(m_options, isCheaper);
        std::ranges::stable_sort(m_options, std::greater(), &Prediction::fits);
        return std::move(m_options);
    }

private:
    using Set = std::uint32_t; ///< a bit for each candidate

    [[nodiscard]] Changes strongest(Set set) const {
        Changes changes;
        for (std::size_t i = 0; i < m_candidates.size(); ++i)
            if ((set >> i & 1U) != 0) changes.push_back({m_candidates[i].kind, m_candidates[i].amounts.back()});
        return changes;
    }

    const Prediction& estimate(const Changes& changes) {
        std::vector<std::pair<Change::Kind, std::int64_t>> key;
        for (const Change& change : changes) key.emplace_back(change.kind, change.amount);
        const auto [known, isNew] = m_estimates.try_emplace(key);
        if (isNew) known->second = m_predictor.estimate(changes);
        return known->second;
    }

    bool isEnough(const Changes& changes) {
        // Where the bytes would fit as they are, a change must save some to be of any use.
        const Bytes demand = estimate({}).demand;
        return demand - estimate(changes).demand > demand * threshold::leastWaste &&
               estimate(changes).demand.real() *
                       (1 + m_predictor.marginOf(changes).value_or(threshold::guessedStepError.value) + m_waste) <=
                   m_machine.limit()->real();
    }

    /// Lowers each amount as far as it goes, the dearest change's first.
    Changes weakened(Changes changes) {
        std::vector<Change*> order;
        for (Change& change : changes) order.push_back(&change);
        std::ranges::stable_sort(order, std::greater(),
                                 [](const Change* change) { return rewriteOf(change->kind)->cost; });
        for (Change* change : order)
            for (const std::int64_t amount : std::ranges::find(m_candidates, change->kind, &Candidate::kind)->amounts) {
                change->amount = amount;
                if (isEnough(changes)) break;
            }
        return changes;
    }

    /// The sets that are enough, and have no part that is.
    std::vector<Prediction> smallestSets() {
        std::vector<Set> sets;
        for (Set set = 1; set < Set{1} << m_candidates.size(); ++set) sets.push_back(set);
        const auto costOf = [&](Set set) {
            Cost cost = Cost::Free;
            for (const Change& change : strongest(set)) cost = std::max(cost, rewriteOf(change.kind)->cost);
            return cost;
        };
        std::ranges::stable_sort(sets, {}, [](Set set) { return std::popcount(set); });
        std::vector<Set> enough;
        std::vector<Prediction> found;
        for (const Cost cost : {Cost::Free, Cost::Slower, Cost::OtherNumerics, Cost::MoreGpus}) {
            std::vector<Set> ofCost;
            std::ranges::copy_if(sets, std::back_inserter(ofCost), [&](Set set) { return costOf(set) == cost; });
            if (ofCost.empty() || found.size() > m_limits.options) continue;
            const Changes all = strongest(ofCost.back());
            if (!found.empty()) {
                // Beside cheaper options, only small sets are worth offering.
                addSmallest(ofCost, cost == Cost::Slower || found.size() < m_limits.options ? 2 : 1, enough, found);
            } else if (isEnough(all) || isEnough(without(all, Change::Kind::SplitBatch))) {
                addSmallest(ofCost, std::popcount(ofCost.back()), enough, found);
                if (found.empty())
                    found.push_back(
                        estimate(weakened(trimmed(all, [this](const Changes& fewer) { return isEnough(fewer); }))));
            }
        }
        return found;
    }

    void addSmallest(std::span<const Set> sets, int mostChanges, std::vector<Set>& enough,
                     std::vector<Prediction>& found) {
        for (const Set set : sets) {
            const int count = std::popcount(set);
            if (count > mostChanges || (count > 1 && m_estimates.size() > m_estimatesLeft) ||
                (count > 2 && found.size() > m_limits.options))
                return;
            if (std::ranges::any_of(enough, [set](Set part) { return (set & part) == part; }) ||
                !isEnough(strongest(set)))
                continue;
            enough.push_back(set);
            found.push_back(estimate(weakened(strongest(set))));
        }
    }

    static Changes without(Changes changes, Change::Kind kind) {
        std::erase_if(changes, [kind](const Change& change) { return change.kind == kind; });
        return changes;
    }

    /// Without each change that it can do without, the dearest first.
    template <class Holds> static Changes trimmed(Changes changes, Holds holds) {
        Changes order = changes;
        std::ranges::stable_sort(order, std::greater(),
                                 [](const Change& change) { return rewriteOf(change.kind)->cost; });
        for (const Change& change : order)
            if (Changes fewer = without(changes, change.kind); holds(fewer)) changes = std::move(fewer);
        return changes;
    }

    /// All that helps on one GPU.
    Changes nearest() {
        const Changes all = without(without(strongest((Set{1} << m_candidates.size()) - 1), Change::Kind::Shard),
                                    Change::Kind::ContextParallel);
        const Bytes least = estimate(all).demand;
        return trimmed(
            all, [&](const Changes& fewer) { return estimate(fewer).demand <= least + least * threshold::leastWaste; });
    }

    /// It may hold fewer samples than there are to be parts.
    [[nodiscard]] bool splitsUnknownBatch(const Changes& changes) const {
        const StepHabits& habits = m_predictor.habits();
        return (!habits.samples && includes(changes, Change::Kind::SplitBatch)) ||
               (!habits.evaluationSamples && includes(changes, Change::Kind::SplitEvaluation));
    }

    void confirm(Changes changes) {
        if (changes.empty() || std::ranges::count(m_tried, changes) > 0) return;
        m_tried.push_back(changes);
        Prediction plain = m_predictor.predict(changes, m_machine);
        if (plain.fits == Fits::Yes && splitsUnknownBatch(changes)) {
            plain.fits = Fits::Unknown;
            plain.probablyFits = true;
            return m_options.push_back(std::move(plain));
        }
        if (plain.fits == Fits::Yes) {
            ++m_plainFits;
            return m_options.push_back(std::move(plain));
        }
        if (m_unsure.size() < m_limits.options) m_unsure.push_back(std::move(plain));
        if (m_machine.settings.expandableSegments || !m_predictor.marginOf(changes) ||
            m_options.size() >= m_limits.options || splitsUnknownBatch(changes) ||
            std::ranges::count(m_limits.without, Change::Kind::AllocatorConf) > 0)
            return;
        changes.push_back({Change::Kind::AllocatorConf, 0, expandableConf});
        if (Prediction expanded = m_predictor.predict(changes, m_machine); expanded.fits == Fits::Yes)
            m_options.push_back(std::move(expanded));
    }

    const Predictor& m_predictor;
    const Machine& m_machine;
    const SearchLimits& m_limits;
    std::vector<Candidate> m_candidates;
    std::size_t m_estimatesLeft;
    double m_waste = 0;
    std::map<std::vector<std::pair<Change::Kind, std::int64_t>>, Prediction> m_estimates;
    std::vector<Changes> m_tried;
    std::vector<Prediction> m_options;
    std::vector<Prediction> m_unsure;
    std::size_t m_plainFits = 0; ///< without allocator settings, which some runs refuse
};

} // namespace

double priceOf(const Changes& changes, Cost cost, std::optional<double> slowdown, double reach) {
    using namespace threshold;
    double price = changes.size() * troubleOfChange;
    if (cost == Cost::LosesData) return price + reach * priceOfLostData;
    if (cost != Cost::Free) price += reach * (leastSlowdown.value + std::max(0.0, slowdown.value_or(1)));
    if (cost == Cost::OtherNumerics || cost == Cost::MoreGpus) price += priceOfNumerics.value;
    for (const Change& change : changes)
        if (rewriteOf(change.kind) != nullptr && rewriteOf(change.kind)->cost == Cost::MoreGpus)
            price += static_cast<double>(change.amount);
    return price;
}

std::vector<Prediction> cheapestThatFit(const Predictor& predictor, const Machine& machine,
                                        const SearchLimits& limits) {
    return Search(predictor, machine, limits).run();
}

std::vector<Prediction> bestSavings(const Predictor& predictor) {
    const Bytes demand = predictor.estimate({}).demand;
    std::vector<Prediction> savings;
    for (const Candidate& candidate : candidatesOf(predictor, std::array{Change::Kind::ContextParallel})) {
        const bool ofLayers = candidate.kind == Change::Kind::Checkpointing;
        Prediction each =
            predictor.predict({{candidate.kind, ofLayers ? candidate.amounts.back() : candidate.amounts.front()}});
        const Threshold& least = each.cost == Cost::Free ? threshold::leastWaste : threshold::leastCostlySaving;
        if (demand - each.demand > demand * least) savings.push_back(std::move(each));
    }
    std::ranges::stable_sort(savings, {}, [demand](const Prediction& each) {
        return std::pair(each.cost, (each.demand - demand).real() / priceOf(each));
    });
    return savings;
}

} // namespace hw
