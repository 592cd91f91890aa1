#include "core/analysis/table/step_table.h"

#include "core/analysis/table/recognisers.h"
#include "core/analysis/trace/model_calls.h"

#include <algorithm>

namespace hw {
namespace {

/// From the surest evidence to the weakest.
constexpr std::array recognisers{findUses,  findPasses,    takeStatedFacts, findKinds,     numberLayers,
                                 findParts, findGradients, findWorkspaces,  findPrecision, findMicroBatches};

/// The last block up to an event for which something holds.
template <class Holds> std::optional<AllocId> lastBlockBy(const History& history, EventId moment, Holds holds) {
    const AllocRange made = history.blocks().madeIn({after(startOfRecording), after(moment)});
    for (AllocId block = made.limit; block > made.first;)
        if (block = before(block); holds(block)) return block;
    return std::nullopt;
}

} // namespace

const Pass* StepFacts::passOf(AllocId block) const {
    const auto pass = std::ranges::upper_bound(passes, block, {}, [](const Pass& each) { return each.blocks.limit; });
    return pass != passes.end() && pass->blocks.contains(block) ? &*pass : nullptr;
}

StepTable::StepTable(std::shared_ptr<const SizeModel> model, std::vector<StepSummary> summaries, BatchShape batches,
                     const LoggedSteps* log)
    : m_sizes(std::move(model)),
      history(m_sizes->history),
      sizes(*m_sizes),
      steps(std::move(summaries)),
      shape(batches),
      logged(log),
      failure(decidingFailureOf(history, steps)),
      state(modelStateOf(history, failure)) {
    const AllocRange traced = history.tracedBlocks();
    AllocId next = traced.first;
    const auto addUpTo = [&](AllocId limit, const StepSummary* step) {
        if (next < limit) m_parts.push_back({{std::exchange(next, limit), limit}, step});
    };
    for (const StepSummary& step : steps) {
        const AllocRange made = history.blocks().madeIn(step.events);
        addUpTo(made.first, nullptr);
        addUpTo(made.limit, &step);
    }
    addUpTo(traced.limit, nullptr);
}

const StepFacts& StepTable::around(AllocId block) const {
    const std::scoped_lock lock(m_mutex);
    StepFacts& facts =
        *std::ranges::upper_bound(m_parts, block, {}, [](const StepFacts& each) { return each.blocks.limit; });
    if (facts.rows.empty())
        for (Recogniser* recognise : recognisers) recognise(*this, facts);
    return facts;
}

const Pass* StepTable::passBefore(EventId moment) const {
    const auto block = lastBlockBy(history, moment, [this](AllocId each) { return isOfModelCall(history, each); });
    return block ? passOf(*block) : nullptr;
}

const Pass* StepTable::trainingPassBefore(EventId moment) const {
    const auto block =
        lastBlockBy(history, moment, [this](AllocId each) { return history.phaseOfBlock(each) == Phase::Backward; });
    return block ? passOf(*block) : nullptr;
}

const StepSummary* StepTable::stepAt(EventId event) const {
    const std::optional<std::size_t> index = stepHolding(steps, event);
    return index ? &steps[*index] : nullptr;
}

} // namespace hw
