#pragma once

#include "core/run/digests/extracts/allow_list.h"
#include "core/run/digests/old_trials.h"
#include "core/run/digests/schema_enums.h"
#include "core/run/digests/short_paths.h"

namespace hw::tagged {

// A number keeps its meaning for ever. A new field or value takes a new one, and needs no new version of the format.

template <class First, class Second> struct Schema<std::pair<First, Second>> {
    static void fields(auto& wire, std::pair<First, Second>& it) {
        wire(1, it.first);
        wire(2, it.second);
    }
};

template <std::size_t Count> struct Schema<std::array<int, Count>> {
    static void fields(auto& wire, std::array<int, Count>& it) {
        for (std::uint32_t i = 0; i < Count; ++i) wire(i + 1, it[i]);
    }
};

template <> struct Schema<CategoryBytes> {
    static void fields(auto& wire, CategoryBytes& it) {
        for (const auto& [category, number] : Schema<Category>::numbers)
            wire(static_cast<std::uint32_t>(number), it[category]);
    }
};

// clang-format off
template <> struct Schema<Frame> {
    static void fields(auto& wire, Frame& it) {
        wire(1, it.function); wire(2, it.file); wire(3, it.line);
        wire(4, it.scope);
    }
    static void beforeWriting(Frame& it) {
        if (it.scope) it.function = keptLabel(it.function);
        if (ShortPaths::areWanted()) it.file = shortPathOf(it);
    }
};
template <> struct Schema<Peaks> {
    static void fields(auto& wire, Peaks& it) {
        wire(1, it.requested); wire(2, it.allocated); wire(3, it.reserved);
    }
};
template <> struct Schema<Capabilities> {
    static void fields(auto& wire, Capabilities& it) {
        wire(1, it.times); wire(2, it.stacks); wire(3, it.pythonStacks);
        wire(4, it.segments); wire(5, it.requestedSizes); wire(6, it.totals);
        wire(7, it.end);
    }
};
template <> struct Schema<AllocatorSettings> {
    static void fields(auto& wire, AllocatorSettings& it) {
        wire(1, it.maxSplitSize); wire(2, it.expandableSegments); wire(3, it.roundupDivisions);
        wire(4, it.padding); wire(5, it.maxRounding); wire(6, it.collectionThreshold);
        wire(7, it.fraction); wire(8, it.stated); wire(9, it.largeSegment);
    }
};
template <> struct Schema<Values::Entry> {
    static void fields(auto& wire, Values::Entry& it) {
        wire(1, it.name); wire(2, it.value.type); wire(3, it.value.whole);
        wire(4, it.value.text);
    }
};
template <> struct Schema<Warning> {
    static void fields(auto& wire, Warning& it) {
        wire(1, it.kind); wire(2, it.values.entries);
    }
};
template <> struct Schema<StepSummary> {
    static void fields(auto& wire, StepSummary& it) {
        wire(1, it.number); wire(2, it.complete); wire(3, it.annotated);
        wire(4, it.events.first); wire(5, it.events.limit); wire(6, it.peakAt);
        wire(7, it.failedAt); wire(8, it.start); wire(9, it.end);
        wire(10, it.longest); wire(11, it.longestInferred); wire(12, it.scale);
        wire(13, it.batchTokens); wire(14, it.heldAtStart); wire(15, it.peaks);
        wire(16, it.retries);
    }
};
template <> struct Schema<Numbering> {
    static void fields(auto& wire, Numbering& it) {
        wire(1, it.source); wire(2, it.matches); wire(3, it.offset);
        wire(4, it.ambiguous);
    }
};
template <> struct Schema<SiteUsage> {
    static void fields(auto& wire, SiteUsage& it) {
        wire(1, it.site); wire(2, it.category); wire(3, it.bytes);
        wire(4, it.blocks); wire(5, it.growth); wire(6, it.bytesPerToken);
        wire(7, it.siteInferred);
    }
};
template <> struct Schema<MemoryState> {
    static void fields(auto& wire, MemoryState& it) {
        wire(1, it.moment.event); wire(2, it.allocated); wire(3, it.reserved);
        wire(4, it.categories); wire(5, it.rounding); wire(6, it.pendingFrees);
        wire(7, it.freePieces); wire(8, it.stranded); wire(9, it.freeSegments);
        wire(10, it.otherCache); wire(11, it.sleeping); wire(12, it.partial);
        wire(13, it.largestFreeBlock); wire(14, it.graphPools);
    }
};
template <> struct Schema<BatchComparison> {
    static void fields(auto& wire, BatchComparison& it) {
        wire(1, it.score.neighbours); wire(2, it.score.overMedian); wire(3, it.score.overLargest);
        wire(4, it.score.overTrend); wire(5, it.tokens); wire(6, it.usualRise);
    }
};
template <> struct Schema<StepDifference::Site> {
    static void fields(auto& wire, StepDifference::Site& it) {
        wire(1, it.site); wire(2, it.more);
    }
};
template <> struct Schema<StepDifference> {
    static void fields(auto& wire, StepDifference& it) {
        wire(1, it.sites); wire(2, it.more); wire(3, it.usualNeed);
    }
};
template <> struct Schema<Factoring> {
    static void fields(auto& wire, Factoring& it) {
        wire(1, it.tokens); wire(2, it.perToken); wire(3, it.width);
        wire(4, it.otherWidth);
    }
};
template <> struct Schema<Change> {
    static void fields(auto& wire, Change& it) {
        wire(1, it.kind); wire(2, it.amount); wire(3, it.conf);
    }
};

template <> struct Schema<Prediction> {
    static void fields(auto& wire, Prediction& it) {
        wire(1, it.changes); wire(2, it.demand); wire(3, it.fits);
        wire(4, it.probablyFits); wire(5, it.cost); wire(6, it.slowdown);
        wire(7, it.estimated); wire(8, it.finishes); wire(9, it.peakReserved);
        wire(10, it.retries);
    }
};

template <> struct Schema<OldTrial> {
    static void fields(auto& wire, OldTrial& it) {
        wire(1, it.change.kind); wire(2, it.change.amount); wire(3, it.finishes);
        wire(4, it.memoryNeeded);
    }
};

template <> struct Schema<OldSettingTrial> {
    static void fields(auto& wire, OldSettingTrial& it) {
        wire(1, it.conf); wire(3, it.finishes); wire(4, it.peakReserved);
        wire(5, it.retries);
    }
};

template <> struct Schema<Machine> {
    static void fields(auto& wire, Machine& it) {
        wire(1, it.settings); wire(2, it.available); wire(3, it.cap);
        wire(4, it.gpuSize);
    }
};
template <> struct Schema<Surplus> {
    static void fields(auto& wire, Surplus& it) {
        wire(1, it.bytes); wire(2, it.inExperts); wire(3, it.namedExperts);
        wire(4, it.ratio); wire(5, it.site);
    }
};
template <> struct Schema<Trials> {
    static void fields(auto& wire, Trials& it) {
        wire(1, it.ending); wire(2, it.reproduced); wire(3, it.machine);
        wire(4, it.available); wire(5, it.memoryNeeded); wire(6, it.shortfall);
        wire(7, it.inFirstStep); wire(14, it.changes); wire(15, it.settings);
        wire(10, it.surplus); wire(11, it.largestShare); wire(12, it.largestBatch);
        wire(13, it.batch); wire(16, it.longestSample); wire(17, it.cap);
        wire(18, it.split);
        std::optional<OldTrial> change;
        std::optional<OldSettingTrial> setting;
        wire(8, change); wire(9, setting);
        if (change) it.changes.push_back(change->converted(it.ending));
        if (setting) it.settings.push_back(setting->converted(it.ending, it.memoryNeeded));
    }
};
template <> struct Schema<GraphPools> {
    static void fields(auto& wire, GraphPools& it) {
        wire(1, it.size); wire(2, it.firstSize); wire(3, it.growth);
    }
};
template <> struct Schema<CaughtFailure> {
    static void fields(auto& wire, CaughtFailure& it) {
        wire(1, it.requested); wire(2, it.deviceFree);
    }
};
template <> struct Schema<DeviceDigest::Opening> {
    static void fields(auto& wire, DeviceDigest::Opening& it) {
        wire(1, it.site); wire(2, it.requested); wire(3, it.allocated);
    }
};
template <> struct Schema<Leak> {
    static void fields(auto& wire, Leak& it) {
        wire(1, it.site); wire(2, it.ofSite); wire(3, it.total);
        wire(4, it.perStep); wire(5, it.steps); wire(6, it.bursts);
        wire(7, it.regrown);
    }
};
template <> struct Schema<LoopAccumulation> {
    static void fields(auto& wire, LoopAccumulation& it) {
        wire(1, it.site); wire(2, it.loop); wire(3, it.total);
        wire(4, it.passes); wire(5, it.usualPasses);
    }
};
template <> struct Schema<StateCopy> {
    static void fields(auto& wire, StateCopy& it) {
        wire(1, it.site); wire(2, it.phase); wire(3, it.total);
        wire(4, it.underWay);
    }
};
template <> struct Schema<SiteSummary::Site> {
    static void fields(auto& wire, SiteSummary::Site& it) {
        wire(1, it.frame); wire(2, it.atPeak); wire(3, it.category);
        wire(4, it.firstRequest); wire(5, it.inForward);
    }
};
template <> struct Schema<SiteSummary::PhaseUsage> {
    static void fields(auto& wire, SiteSummary::PhaseUsage& it) {
        wire(1, it.peakAllocated); wire(2, it.seconds);
    }
};
template <> struct Schema<SiteSummary> {
    static void fields(auto& wire, SiteSummary& it) {
        wire(1, it.sites); wire(2, it.phaseOfPeak); wire(3, it.phases);
        wire(4, it.embeds); wire(5, it.computesLoss);
    }
};
template <> struct Schema<ModuleCall> {
    static void fields(auto& wire, ModuleCall& it) {
        wire(1, it.depth); wire(2, it.site); wire(3, it.part);
        wire(4, it.layers); wire(5, it.saved);
    }
};
template <> struct Schema<Waste> {
    static void fields(auto& wire, Waste& it) {
        wire(1, it.kind); wire(2, it.bytes); wire(3, it.site);
        wire(4, it.fallsBack);
    }
};
template <> struct Schema<ModelSummary> {
    static void fields(auto& wire, ModelSummary& it) {
        wire(1, it.layers); wire(2, it.layerClass); wire(3, it.parameters);
        wire(4, it.gradients); wire(5, it.optimizerState); wire(6, it.named);
        wire(7, it.demand); wire(8, it.completesFirstStep); wire(9, it.failedLayer);
        wire(10, it.assumptions); wire(11, it.savesForBackward); wire(12, it.savedByPart);
        wire(13, it.savedByLayer); wire(14, it.calls); wire(15, it.layerOfPeak);
        wire(16, it.waste); wire(17, it.parametersUnknown); wire(18, it.trainingUnknown);
        wire(19, it.logits);
    }
};
template <> struct Schema<StepHabits> {
    static void fields(auto& wire, StepHabits& it) {
        wire(1, it.samples); wire(2, it.pairs); wire(3, it.padded);
        wire(4, it.evaluationSamples); wire(5, it.microBatches); wire(6, it.layers);
        wire(7, it.checkpointedLayers); wire(8, it.weights); wire(9, it.state);
        wire(10, it.halfPrecision); wire(11, it.gathersWeights); wire(12, it.chunksLoss);
        wire(13, it.openTo); wire(14, it.unevenLayers); wire(15, it.packed);
        wire(16, it.autocasts); wire(17, it.compiled); wire(18, it.generates);
        wire(19, it.clipsGradients); wire(20, it.optimizers); wire(21, it.mixesSamples);
    }
};
template <> struct Schema<Remedies> {
    static void fields(auto& wire, Remedies& it) {
        wire(1, it.demand); wire(2, it.wholeStep); wire(3, it.habits);
        wire(4, it.options);
    }
};
// clang-format on

} // namespace hw::tagged
