#include "core/output/wording/verdict_phrases.h"

namespace hw {

Phrase phraseOf(EvidenceKind kind) {
    using enum EvidenceKind;
    switch (kind) {
    case Request:
        return {"request",
                "[{category}|{?backward}The backward pass|{?site}The code|It][ at {site:at}] asked for {size}[ = "
                "{factors}][, with {free} free].[{?quadratic} It grows with the square of the length.]"};
    case StepNeed:
        return {"step_need", "{?far_below}With the request it needed {need}, far below the {available} available. That "
                             "the rest of the step would fit is inferred.|{?full}The full step would need {need}, and "
                             "{available} was available ({basis}).|Up to the failed request alone, it needed {need}, "
                             "and {available} was available. What would have followed is unknown."};
    case WouldFinish:
        return {"would_finish",
                "The [{?full}full step|request] was short by {shortfall}, so with those {bytes} free it would "
                "[{?simulated}|probably ]have finished ({basis}).|[{?usual_batch}With a usual batch|{?early_batch}With "
                "the early batches|Without that growth] it would [{?simulated}|probably ]have finished, at {peak} "
                "({basis}).|Earlier {noun}s[{?usual_batch}, with samples of the usual size,|{?early_batch}, with "
                "smaller batches,] finished."};
    case NotFragmentation:
        return {"not_fragmentation",
                "It is not fragmentation: with no cache at all, the request would still be {excess} over."};
    case ProbablyNotFragmentation:
        return {"probably_not_fragmentation",
                "Fragmentation is probably not the cause (inferred): with its {cache} of cache in one piece the "
                "request would leave {left}, and a step usually needs more tensors of that size."};
    case RaisedIn: return {"raised_in", "The error was raised in {site}."};
    case RetryFailedToo:
        return {"retry_failed_too", "The loop caught this error and tried again. The retry failed too: it asked for "
                                    "{size}, with {held} allocated."};
    case LoggedPeaks:
        return {"logged_peaks",
                "The log's {steps:noun} before this one needed {most} at most, and this one at least {need}."};
    case OtherFailures: return {"other_failures", "The run has {count:other failure} of this kind."};
    case RanksFailed:
        return {"ranks_failed", "{count:rank} failed in this way. The first to report it was rank {first:n}."};
    case MoreThanTheGpu:
        return {"more_than_the_gpu",
                "PyTorch had allocated {allocated}, which is more than the GPU's {capacity}. The driver "
                "had probably moved the rest to the machine's RAM, as Windows does (inferred)."};
    case FreeMemoryFell:
        return {"free_memory_fell",
                "The log's free memory fell steadily from {first} to {last}, over {count:reading}."};
    case SlotsWereFree:
        return {"slots_were_free",
                "It wanted {wanted} and counted {available} as free or evictable, so its scheduler is "
                "probably at fault (inferred)."};
    case RefusedWithRoom: return {"refused_with_room", "The request was refused although the GPU had room for it."};
    case WentOn: return {"went_on", "The run went on after it, to {step}."};
    case Padded: return {"padded", "It padded its batch of {rows} to {batch}."};
    case TiedSamples:
        return {"tied_samples",
                "{ids} are all logged with this length, which may be the padded one, so none is blamed."};
    case LongerSampleElsewhere:
        return {"longer_sample_elsewhere",
                "A longer sample, of {length}, was not in the batch that failed (inferred)."};
    case OverTheMedian:
        return {"over_the_median", "The longest sample has {length}, and the [{?mean}mean|median] is {usual}."};
    case MetricHidesLength:
        return {"metric_hides_length",
                "{metric} ({logged:n}) hides it, as that leaves out tool output[: {tool} of this sample].[{?by_rate} "
                "Its length is inferred as longest_sample_tokens_per_sec × rollout_time.]"};
    case LengthFromParts:
        return {"length_from_parts", "Its length is inferred as the longest response plus the longest prompt."};
    case TokenBudget:
        return {"token_budget", "The token budget ({name}[ = {budget:n}]) does not protect against it: a longer sample "
                                "gets a micro-batch of its own, whole."};
    case NoSampleStandsOut: return {"no_sample_stands_out", "No sample stands out: the longest has {length}."};
    case SizeFromAllocations:
        return {"size_from_allocations",
                "The batch's size is inferred from its allocations, which grew from the input on: [{?other_samples}no "
                "input has the samples of this phase|{?logged}the logged lengths do not account for it|no input has "
                "this step's lengths, which highwater_recorder.step() records with the ids].[ It is taken to have its "
                "usual {rows:row}.]"};
    case UsualBatchSize:
        return {
            "usual_batch_size",
            "The batch was {times} the median of the {steps} before it[{?usual}: within the usual spread] (inferred)."};
    case LoopWentLonger:
        return {"loop_went_longer",
                "[The loop in {loop:function}|A loop] had gone round {passes} times, where the steps before needed "
                "about {usual}, and had kept {kept}. How long it would have gone on is unknown."};
    case SteadyRise:
        return {"steady_rise",
                "No one sample stands out. The rise is steady over {steps:noun}[, at about {each} each]."};
    case ExpertsHeldMore:
        return {"experts_held_more", "The experts held {more} more than this batch accounts for, most at {site}. "
                                     "Nothing else grew, so the router is the likely reason (inferred)."};
    case LoggedRise:
        return {"logged_rise", "[{?since}That is in the last snapshot, and the log shows it going on. ]It rose by "
                               "{total} over {steps} logged {noun}s."};
    case BlocksPileUp:
        return {
            "blocks_pile_up",
            "Blocks were seen to pile up in {steps:noun}. {total} is still held, besides what the last {noun} left.[ "
            "That site has {of_site} of it: with so many sites, a kept tensor probably keeps its whole graph.]"};
    case BlockRegrown:
        return {"block_regrown", "The memory held between steps grew by {total} over {steps:noun}, in a block that is "
                                 "replaced by a larger one."};
    case FreedInBursts:
        return {
            "freed_in_bursts",
            "They were freed in {bursts:burst}, steps later, as Python's collector frees reference cycles (inferred)."};
    case GpuWouldFill:
        return {"gpu_would_fill", "No input states the GPU's size. One of {capacity:0} would be full near {step} "
                                  "(estimated); --card names yours."};
    case HeldAfterFailure: return {"held_after_failure", "It began with {held} held, and {step} with {before}."};
    case EachPassAdded:
        return {"each_pass_added", "Each of {passes:pass/passes} added about {each}, most of it allocated at {site}."};
    case JoinsOutputs:
        return {"joins_outputs",
                "The traceback ends where the Trainer joins one more batch's logits to all the earlier ones."};
    case CopyOnTop:
        return {"copy_on_top", "{site} [{?under_way}had asked for|made] {size} on top of the model[{?by_sizes}, in "
                               "blocks of the parameters' sizes: a copy (inferred)]."};
    case CacheGrows:
        return {"cache_grows", "It grows by about {each} with each step, which is one token (inferred). How many were "
                               "still to come is unknown."};
    case GpuShares: return {"gpu_shares", "Of the GPU's {capacity}, this process held {own} and {free} was free."};
    case ListedProcess: return {"listed_process", "nvidia-smi lists process {pid:n}[ ({name})] with {size}."};
    case RanksOnFirstGpu:
        return {"ranks_on_first_gpu", "The other processes hold about as much each as this one, so every rank is "
                                      "probably loading onto GPU 0 (inferred)."};
    case HostLimit: return {"host_limit", "The job's RAM was limited to {limit}."};
    case LargestBuffers:
        return {"largest_buffers", "The largest arrays that XLA lists: {shape1} ({size1})[, {shape2} ({size2})][, "
                                   "{shape3} ({size3})]."};
    case ProgramMadeOf:
        return {"program_made_of", "The program's arguments, such as the weights and the optimizer's state, take "
                                   "{arguments}, and its temporaries {temporaries}."};
    case MathKernel:
        return {"math_kernel", "A fused kernel asks for nothing so large. SDPA probably fell back to its math kernel, "
                               "whose scores grow with the square of the length (inferred)."};
    case PolledUse:
        return {"polled_use",
                "Polling saw at most {used}[ of {capacity}] in use on GPU {device:n}, by all processes and "
                "with their caches.[ That rose steadily, by {rose}.]"};
    case UnaccountedMemory:
        return {"unaccounted_memory", "PyTorch held {own} of the GPU's {capacity}, and {free} was free. The other "
                                      "{rest} is far more than a CUDA context takes."};
    case HeldMoreBefore: return {"held_more_before", "PyTorch had held {before} before, and now could get only {now}."};
    case LargestFreeBlock: return {"largest_free_block", "The largest free block that it could have used was {size}."};
    case SitesGrew: return {"sites_grew", "{site} held {more} more than in a usual step with such a batch."};
    case StillToCome:
        return {"still_to_come",
                "It is probably not fragmentation: about {more} more was still to come (inferred), as [{?adam}Adam "
                "needs three tensors for each gradient|such a tensor has a gradient and a successor]."};
    case FixedShapes:
        return {"fixed_shapes", "The compiler says so itself. Shapes are fixed, so every step needs as much."};
    case MakingState:
        return {"making_state",
                "{?refused}The loader found that some layers would have to stay on the CPU or the disk.|"
                "{?trial}It failed before the engine had taken any memory for its KV cache.|"
                "{?merge}Merging needs no batch: it computes each layer's update beside the weights.|"
                "{?upcast}It failed before the first batch.|"
                "It failed while the model[{?weights}| or the optimizer's state] was being made."};
    case FirstStepFailed:
        return {"first_step_failed", "The very first step failed, and every step has the same shapes."};
    case TimesTheGpu: return {"times_the_gpu", "It is {times} times the GPU's {capacity}."};
    case NoDeviceOom: return {"no_device_oom", "None of the inputs shows the GPU running out of memory."};
    case EngineSaysSo: return {"engine_says_so", "The engine says so itself.[ It had {cache} for the cache.]"};
    case EngineFailedInOwnWork:
        return {"engine_failed_in_own_work",
                "The engine failed in its own work, which has only what its KV cache leaves."};
    case EngineFailedWaking: return {"engine_failed_waking", "It failed while it mapped its pools again."};
    case LastSeen:
        return {"last_seen", "When last seen, PyTorch had reserved {reserved} and was using {allocated} of it."};
    case FirstTry:
        return {"first_try",
                "The first try had asked for {size}, with {held} allocated, which may still have been held."};
    case LongestSample: return {"longest_sample", "The longest sample has {length}: {times} the usual longest."};
    case CacheDidNotServe:
        return {"cache_did_not_serve", "{allocated} was allocated, and {cache} more was cached but could not serve the "
                                       "request.[ {private} of that was in private pools, as for CUDA graphs.]"};
    case ProcessLimit: return {"process_limit", "The process was limited to {cap}."};
    case OthersHeld: return {"others_held", "Other processes held {held}."};
    case AsLogits:
        return {"as_logits", "[{?in_loss}As|If it is] float32 logits, it is about {ways:or}. In "
                             "half precision, twice the {unit}."};
    case LikelyCauses:
        return {"likely_causes",
                "{?had_room}Likely causes, in order: the machine's RAM or a limit that the message "
                "does not show, another process that has ended since.|"
                "{?exceeds}Likely causes, in order: an input that is too large, shapes that broadcast by "
                "mistake. Freeing other memory cannot help.|"
                "{?no_samples}Likely causes, in order: work that is too large for the GPU, another "
                "process on it, results that are kept[{?fragmentation}, fragmentation].|"
                "{?optimizer}Likely causes, in order: the optimizer's state and its temporaries do "
                "not fit beside the model[{?fragmentation}, fragmentation].|"
                "{?inference}Likely causes, in order: an input or a model that is too large for the "
                "GPU, results or gradients that are kept[{?fragmentation}, fragmentation].|"
                "Likely causes, in order: [{?experts}an overloaded expert, ][{?large_request}one long "
                "sample, a batch that is too large|work that is too large for the GPU, a leak, one "
                "long sample][{?fragmentation}, fragmentation]."};
    case PeakStep:
        return {"peak_step", "The peak was in {step}[ on rank {rank:n}][, whose longest sample has {length}]."};
    case PeakPlace:
        return {"peak_place", "Memory is highest [{?pass}in the {phase} pass|{?optimizer}in the optimizer's "
                              "step|during {phase}][, in layer "
                              "{layer:n} of {layers:n}] (inferred)."};
    case PeakMadeOf:
        return {"peak_made_of", "The peak is {parts:and} (inferred).[ Each of the {layers} layers saves about {each} "
                                "for the backward pass.]"
                                "[ Another {asleep} is in an inference engine's sleeping pools, and not on the GPU.]"};
    case Completed:
        return {"completed",
                "The trace has no whole step, so its need is worked out from the model[, as if the optimizer were "
                "Adam{?adam}][, "
                "with all parameters trained{?all_trainable}]"
                "[, with only the adapters trained{?adapters_trainable}][, with all layers alike{?layers_alike}][, "
                "with a float32 loss over the whole vocabulary{?logits}] (estimated)."};
    case NoBatchFits:
        return {"no_batch_fits", "No batch fits: the parameters ({parameters}), their gradients ({gradients}) and the "
                                 "optimizer's state ({optimizer}) alone are more than {available}."};
    case Wasted:
        return {"waste",
                "[{?unfused_attention}[{?math}scaled_dot_product_attention falls back to its math kernel, which stores "
                "the scores|Attention stores its scores]|"
                "{?unused_graph}A forward pass saves activations that no backward pass uses|"
                "{?held_output}The previous pass's result is kept during the next one|"
                "{?late_zero_grad}The previous step's gradients are kept during the forward pass, and then dropped|"
                "The optimizer's temporaries make the peak][, at {site:at}]. That adds {bytes} to the peak."};
    case MemoryRises: return {"memory_rises", "Memory rises by about {each} a {noun}."};
    case LengthsRose:
        return {"lengths_rose", "[{?longest}A {noun}'s longest sample|{?mean}The mean length|A batch] grew from about "
                                "{first:n} to {last}.[ The GPU is full at about {limit} (estimated).]"};
    case TailOfLengths:
        return {"tail_of_lengths",
                "The largest batch so far, in {step}, [had [{?longest}a sample of ]{length} and ]took {share} of the "
                "available memory.[ The GPU is full at about {limit} (estimated).]"};
    case PiecesGrew:
        return {"pieces_grew", "The cache that is not in use grows by about {each} a {noun}, and is now {size}. The "
                               "tensors in use do not grow like that."};
    case NotBeforeTheEnd:
        return {"not_before_the_end",
                "Memory is not expected to run out before {step} (estimated), and the run is to end at {end}."};
    case NothingPilesUp: return {"nothing_piles_up", "No blocks pile up from step to step."};
    }
    return {};
}

Phrase phraseOf(CautionKind kind) {
    using enum CautionKind;
    switch (kind) {
    case NearMiss:
        return {"near_miss", "Near miss: {step} peaked at {peak}[, with a sample of {length}], {share} of the "
                             "available memory.[ {count:noun} came within {margin}.]"};
    case PossibleNearMiss:
        return {"possible_near_miss", "Possible near miss: {step} peaked at {peak}, {times} the usual peak[, with a "
                                      "sample of {length}]. No input states the GPU's size; --card names it."};
    case Retries:
        return {"retries",
                "[The allocator retried {count:time} in {steps:noun}[ on rank {rank:n}] (inferred)|The log counts "
                "retries of the allocator ({count})]. Each stops the GPU and empties the cache, which slows the run."};
    case CaughtFailures:
        return {"caught_failures",
                "Memory ran out {count:time} within a pass that then went on, as when cuDNN searches for an algorithm. "
                "That is no failure, but a slower algorithm may have been chosen."};
    case GraphPool:
        return {
            "graph_pool",
            "[The pool of the CUDA graphs grew from {first} to {size}, in {steps:noun}: each new shape of the input "
            "adds to it. Pad to a few fixed lengths, or compile without CUDA graphs.|CUDA graphs keep a pool of {size} "
            "for themselves.][ With the whole pool, the run needs {need}, and the advice starts from that.]"};
    case PeakOfTrials:
        return {"peak_of_trials", "The peak of {peak} includes memory in which algorithms were only tried, as cuDNN "
                                  "and the compiler do. A usual step needs {need}, and the advice starts from that."};
    }
    return {};
}

} // namespace hw
