#include "core/output/wording/remarks.h"

#include "core/model/format.h"
#include "core/output/wording/names.h"
#include "core/output/wording/verdict_phrases.h"

#include <algorithm>

namespace hw {
namespace {

Phrase phraseOfRemark(RemarkKind kind) {
    const std::string conflict = expandableConflict;
    using enum RemarkKind;
    switch (kind) {
    case NotReproduced:
        return {"not_reproduced", "The simulator cannot reproduce this trace: under the run's own settings its peak is "
                                  "off by {error:1}. Treat these figures as rough."};
    case StillGrowing:
        return {"still_growing", "The memory held between steps grows by about {each} a step, so the steps after the "
                                 "recorded ones would need more."};
    case GpuSizeUnknown: return {"gpu_size_unknown", "No input states the GPU's size; --card or --capacity names it."};
    case EndingUnknown:
        return {"ending_unknown",
                "The failed request would be served. No whole step ran that code, so what would follow it is unknown."};
    case EndingEstimated:
        return {"ending_estimated", "The size model does not account for the failed step, so its end is an estimate."};
    case NarrowFit:
        return {"narrow_fit", "It is a narrow fit: the GPU fills up and the allocator retries. A slightly different "
                              "GPU or batch can still fail."};
    case StartsLate:
        return {"starts_late", "The trace begins in the middle of the run. The blocks in use then are laid out afresh, "
                               "which favours the new settings."};
    case PoolsLeftOut: return {"pools_left_out", "An inference engine's sleeping pools are left out."};
    case TraceCutOff: return {"trace_cut_off", "The trace was cut off, so its last steps are missing."};
    case FailureInNoTrace:
        return {"failure_in_no_trace",
                "The recorded steps would finish, but the failure that the log reports is in no trace."};
    case OnlyDigests:
        return {"only_digests", "Left out, having only a digest: {count:device}.[{?fits} This one would finish.]"};
    case OutsideAsAtFailure:
        return {
            "outside_as_at_failure",
            "{size} of the GPU is left to what lay outside the allocator at the failure, other processes included."};
    case OutsideAssumed:
        return {
            "outside_assumed",
            "{size} of the GPU [{?measured}lay outside the allocator in the recorded run|is assumed to lie outside the "
            "allocator]; --capacity sets the available memory itself."};
    case AvailableFromRetries:
        return {"available_from_retries",
                "The available memory is inferred from the run's retries, as the most that it reserved."};
    case FractionStays:
        return {"fraction_stays",
                "The run's memory fraction still limits it to {cap}; --conf per_process_memory_fraction:1 lifts that."};
    case CollectionNeedsFraction:
        return {"collection_needs_fraction",
                "garbage_collection_threshold does nothing without a memory fraction below 1."};
    case ExpandableConflict: return {"expandable_conflict", "About expandable_segments:" + conflict};
    case DoesNotApply:
        return {"does_not_apply", "{change} is left out: the run has it already, it does not work with this model or "
                                  "with torch.compile, or the trace shows nothing that it would change."};
    case SomeSteps:
        return {"some_steps", "The changes are made to the steps that need the most memory, and to those just before."};
    case FirstStepCompleted:
        return {
            "first_step_completed",
            "The trace has no whole step, so one is completed from the model, with the assumptions that analyze lists. "
            "A promise allows for gradient accumulation, unless the logged samples rule that out."};
    case NoPromise:
        return {"no_promise", "It is too close to call: a promise needs {margin} to spare for the prediction's error, "
                              "besides what the allocator wastes."};
    case Unmeasured:
        return {"unmeasured", "No fit is promised: [{?unlike}the failed step is unlike the others|reruns have not "
                              "shown that these changes are predicted closely for a run like this one]."};
    case BatchUnknown:
        return {"batch_unknown", "The number of samples in a batch is unknown. It is taken to be at least {parts}."};
    case OtherRanksLeftOut:
        return {"other_ranks_left_out",
                "No fit is promised, since {count:device} could not be simulated, having only a digest."};
    case NeedsHistory:
        return {"needs_history", "[{?digest}a digest has no history to simulate: add the snapshot of a rank|this needs "
                                 "a history of allocations: record one with python -m "
                                 "highwater_recorder, or with torch.cuda.memory._record_memory_history()]"};
    case NotAStraightLine:
        return {"not_a_straight_line", "The peaks are not on a straight line, so the answer follows the two nearest. "
                                       "Beyond the sweep it may be too high."};
    case FailedBelowLine:
        return {"failed_below_line",
                "{value:n} failed although the line says that it fits, so values just below it may fail too."};
    case FailedWithLess:
        return {"failed_with_less", "{value:n} ran out of memory with {size}. This plan has more, so that does not "
                                    "limit the answer."};
    case FarBeyondSweep: return {"far_beyond_sweep", "That is far beyond {value:n}, the largest value that was run."};
    case StraightLine:
        return {"straight_line", "[{?unpredicted}The size model does not predict these runs from each other, "
                                 "so|Without two snapshots] this is a straight line, which ignores fragmentation."};
    case FromTable:
        return {"from_table", "A table does not show fragmentation, nor whether the sweep ran evaluation and saving, "
                              "which may need more."};
    case NeverRan:
        return {"never_ran", "No run of the sweep shows [{?evaluation}evaluation[{?save} or saving]|saving], which may "
                             "need more. Nor does it cover "
                             "longer samples than its own."};
    case TooFewSteps:
        return {
            "too_few_steps",
            "A run has fewer than two steps. The second needs more than the first, as it has the optimizer's state."};
    case BlocksAssumed:
        return {"blocks_assumed", "The log counts blocks, which are taken to hold the default 16 tokens."};
    case ShareAssumed:
        return {"share_assumed",
                "The log does not state gpu_memory_utilization. It is taken to be {share}, the default."};
    case GpuSizeInferred:
        return {"gpu_size_inferred", "The log does not state the GPU's size. {capacity:1} is inferred from the "
                                     "engine's figures; --card names yours."};
    case TrainerInferred:
        return {"trainer_inferred", "The trainer's need is inferred as the least that it logged as reserved, and 1 GiB "
                                    "for its context. A weight sync needs more; --trainer sets it."};
    case TrainerUnknown:
        return {"trainer_unknown", "The log does not say what a trainer keeps on the GPU. With --trainer SIZE, the "
                                   "highest safe value is worked out."};
    case ActivationsOutsideShare:
        return {"activations_outside_share",
                "SGLang's activations lie outside its share, and need some GiB of what is left."};
    case NeedsWholeStep:
        return {"needs_whole_step",
                "the trace has no whole step that trains: record a few steps with a batch that fits"};
    case NeedsBatchShape:
        return {"needs_batch_shape", "the trace does not show a batch's rows and lengths: record it with "
                                     "highwater_recorder.step(number, lengths=...)"};
    case NothingFits: return {"nothing_fits", "no batch is sure to fit in {available}: see highwater fit"};
    case NeedsLengths:
        return {"needs_lengths",
                "no input has the samples' lengths, and the sizes do not tell them, so a cap cannot be simulated"};
    case NeedsGpuSizeForFraction:
        return {"needs_gpu_size_for_fraction", "a memory fraction needs the GPU's size: add --card"};
    case NeedsGpuSize:
        return {"needs_gpu_size", "no input states the GPU's size: add [{?engine}|--capacity or ]--card"};
    case NeedsTwoPeaks:
        return {"needs_two_peaks", "a plan needs the peaks of two runs that finished, at different values"};
    case NeedsPeak: return {"needs_peak", "the run at {value:n} has no peak of memory"};
    case PeaksDoNotRise: return {"peaks_do_not_rise", "the peaks do not rise with the setting, so they set no limit"};
    case NeedsEngineLog:
        return {"needs_engine_log",
                "this is neither a sweep nor a vLLM or SGLang log that states the weights and the KV cache"};
    case NeedsShare: return {"needs_share", "the log states no usable {setting}"};
    case EngineOverItsShare:
        return {"engine_over_its_share", "the weights and the KV cache are more than {share} of a GPU of {capacity}"};
    }
    return {};
}

} // namespace

std::string sentence(const Remark& remark) { return fill(phraseOfRemark(remark.kind).sentence, remark.values); }

std::vector<std::string> sentences(std::span<const Remark> remarks) {
    std::vector<std::string> texts(remarks.size());
    std::ranges::transform(remarks, texts.begin(), [](const Remark& remark) { return sentence(remark); });
    return texts;
}

std::string headlineOf(const Simulated& result, const Analysis& analysis) {
    return fill(
        "{?left_out}A change could not be made, so whether the run would fit is unknown. Without it, the run needs "
        "{need}[ of {available}].|"
        "{?fails}[{^step}|The run] would run out of memory[ on rank {rank:n}]: the run needs {need}[ of {available}]"
        "[{?wasted}, and the rest is lost to rounding and fragmentation].|"
        "{?close}Whether it would fit is too close to call: the run needs {need} of {available}.|"
        "[{?fits}Every recorded {noun} would finish|{?probably}It would probably fit|Whether it would fit is unknown. "
        "It gets through what was "
        "recorded], [{?changed}needing {need} and ]"
        "reserving {reserved}[ of {available}][ on rank {rank:n}].[{?growing} Memory was still growing, so a later one "
        "may not.]",
        {{"fails", result.fits == false},
         {"fits", result.fits == true},
         {"left_out", result.leavesOutChange},
         {"close", !result.fits && result.outcome.failed},
         {"probably", result.probablyFits},
         {"changed", result.changed},
         {"step", Value::step(result.failingStep)},
         {"rank", analysis.hasSeveralRanks() ? Value(result.rank) : Value()},
         {"need", result.memoryNeeded},
         {"available", result.available},
         {"wasted", result.memoryNeeded <= result.available},
         {"reserved", result.outcome.peakReserved},
         {"growing", result.stillGrowing}},
        Wording(analysis.facts));
}

std::string headlineOf(const FitAnswer& answer, const Analysis& analysis) {
    const auto isPromised = [](const Advice& option) { return option.outcome.fits == Fits::Yes; };
    return fill(
        "[{?fits}The run fits as it is|{?fails}The run does not fit as it is|Whether the run fits as it is "
        "cannot be promised]: "
        "it needs {need}[ on rank {rank:n}], and there are {available}[, of which {headroom} is to stay free]."
        "[{?wasted} The rest is lost to rounding and fragmentation.][{?hopeless} No set of changes is sure to fit.]",
        {{"fits", answer.fitsAsItIs == Fits::Yes},
         {"fails", answer.fitsAsItIs == Fits::No},
         {"need", answer.demand},
         {"wasted", answer.fitsAsItIs == Fits::No && answer.demand / answer.available <= 1 - answer.headroom},
         {"rank", analysis.hasSeveralRanks() ? Value(answer.rank) : Value()},
         {"available", answer.available},
         {"headroom", answer.headroom > 0 ? Value::share(answer.headroom) : Value()},
         {"hopeless", std::ranges::none_of(answer.options, isPromised)}});
}

std::string describeChange(const WhatIf& change, const Wording& wording) {
    std::vector<std::string> parts;
    for (const Change& each : change.changes) parts.push_back(nameOf(each));
    if (change.conf) parts.push_back(change.conf->empty() ? "the default allocator settings" : *change.conf);
    if (change.gpuSize) parts.push_back("a GPU of " + formatBytes(*change.gpuSize));
    if (change.available) parts.push_back(formatBytes(*change.available) + " for the allocator");
    if (change.length) parts.push_back("samples capped at " + wording.length(*change.length));
    return parts.empty() ? "nothing changed" : listOf(parts);
}

} // namespace hw
