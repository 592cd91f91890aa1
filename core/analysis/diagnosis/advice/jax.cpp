#include "core/analysis/diagnosis/advice/advice.h"
#include "core/text/text.h"

#include <algorithm>

namespace hw {
namespace {

/// PyTorch can run on XLA too.
bool runsJax(const FailureContext& context) {
    const auto inPyTorch = [](const Frame& frame) { return contains(frame.file, "torch"); };
    return context.framework.usesJax && isAboutMemory(context.failure.kind) &&
           std::ranges::none_of(context.failure.traceback, inPyTorch);
}

} // namespace

void addJaxCures(const FailureContext& context, std::vector<Advice>& cures) {
    if (!runsJax(context)) return;
    const RunFacts& facts = context.analysis.facts;
    const std::optional<Bytes> arguments = figureOf<Bytes>(facts, "arguments_bytes");
    const std::optional<Bytes> temporaries = figureOf<Bytes>(facts, "temporaries_bytes");
    const Phase phase = context.failure.phase.kind;
    // An update has temporaries of the arguments' size, so only many more than that are activations.
    const bool stateLeads = phase == Phase::Init || phase == Phase::Load || context.tracebackHas("^init$") ||
                            (arguments && temporaries && temporaries < *arguments * threshold::grownTensor);
    const Advice shard{AdviceKind::ShardArrays};
    const Advice remat{AdviceKind::Rematerialize};
    if (stateLeads) {
        cures.insert(cures.begin(), {shard, {AdviceKind::ShrinkArrays}});
    } else {
        auto place = cures.begin() + std::min<std::ptrdiff_t>(1, std::ssize(cures));
        if (!context.analysis.running.infers()) place = cures.insert(place, remat) + 1;
        cures.insert(place, shard);
    }
    // Only a TPU's messages state its size, and there the whole of it is used.
    if (!context.figures.capacity)
        cures.insert(cures.begin() + std::min<std::ptrdiff_t>(2, std::ssize(cures)), {AdviceKind::RaiseXlaShare});
}

void addJaxFigures(const FailureContext& context, Explanation& explanation) {
    const RunFacts& facts = context.analysis.facts;
    if (!isAboutMemory(context.failure.kind)) return;
    const Values parts{{"arguments", figureOf<Bytes>(facts, "arguments_bytes")},
                       {"temporaries", figureOf<Bytes>(facts, "temporaries_bytes")}};
    if (parts.entries.size() == 2) explanation.add(EvidenceKind::ProgramMadeOf, parts);
    Values buffers;
    for (std::size_t i = 0; i < facts.largestBuffers.size(); ++i) {
        buffers.add("shape" + std::to_string(i + 1), Value::term(facts.largestBuffers[i].shape));
        buffers.add("size" + std::to_string(i + 1), facts.largestBuffers[i].size);
    }
    if (buffers["shape1"]) explanation.add(EvidenceKind::LargestBuffers, buffers);
}

} // namespace hw
