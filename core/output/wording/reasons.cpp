#include "core/output/wording/symptoms.h"
#include "core/output/wording/verdict_phrases.h"

namespace hw {

ReasonPhrase phraseOf(ReasonKind kind) {
    const std::string symptom = symptomPhrase;
    const std::string need = "[: [{?full}the step needs|{?about}it needs about|it needs at least] {need}, and "
                             "{available} is available| (inferred)]";
    const std::string leaks = "[{?readings}about {each} more was taken at each reading of the free memory|{?logged}the "
                              "logged memory grows by about {each} a {noun}|{?graph}{each} a {noun} is "
                              "never freed, the largest part allocated at {site}|{each} a {noun} allocated at {site} "
                              "is [{?late}freed too late|never freed]|about {each} a {noun} is never freed]";
    const std::string atRisk = "[{?ended}If this run went on, it would|This run will] probably run out of memory "
                               "[between {noun}s {first:n} and {latest:n}|in {earliest}], because {reason}";
    const std::string ifAtRisk = "{?earliest}" + atRisk;
    const std::string inStep = "{in_step} that {noun}'s [{?mean}mean|median]";
    using enum ReasonKind;
    switch (kind) {
    case LongSample:
        return {"[{?tied}its longest sample|[{?several}of several long samples. The longest|one sample][, {id},]] has "
                "[{?about}about ]{length}[: {times} the [{?typical}usual longest|{?logged_maximum}logged maximum|next "
                "longest]|: " +
                    inStep + "]",
                "{failed}[{?likely}, probably] because {reason}."};
    case LongSampleBefore:
        return {"{step}, the last whose lengths are logged, had one of [{?about}about ]{length}: [{times} the usual "
                "longest|" +
                    inStep + "]",
                "{failed}, probably because of a long sample. {^reason}."};
    case LargeBatch:
        return {"one sample has {length} (inferred): {times} the usual longest|one batch has {batch} (inferred): "
                "{times} the usual|one batch is {times} the usual size (inferred)|one batch is "
                "probably far larger than usual"};
    case MoreRows: return {"its batch has {rows} samples instead of {before}: {times} the usual size"};
    case LongLoop: return {"one batch is at least {times} as long as usual (inferred)"};
    case ExpertLoad:
        return {"the experts' tensors were {times} their usual size", "{failed} because {reason}, on a usual input."};
    case RisingSizes:
        return {"[{?traced}the batch (inferred)|{?mean}the mean length|the longest sample] grew [from about {first:n} "
                "to {last}|to {times} its first size][ by {by}]",
                "{failed} because [{?rows}batch sizes|lengths] kept rising: {reason}."};
    case Leaked: return {"{total} had leaked", "{failed} because {reason}: " + leaks + "."};
    case LeftFromFailure:
        return {"{left} was left over from {step}", "{failed} because {reason}, which had failed too."};
    case LoopKeepsResults: return {"[the loop in {loop:function}|a loop] kept the result of each pass: {kept} so far"};
    case EvaluationKeepsOutputs: return {"evaluation keeps every batch's outputs on the GPU"};
    case MovingState:
        return {"[{?load}loading the state|{?save}saving|{?sync}syncing the weights|copying the state] needs more than "
                "the steps do"};
    case CopyStillHeld: return {"a second copy of the state, {size}, was still on the GPU"};
    case KvCacheGrew: return {"generation's KV cache outgrew the GPU, at {cache}"};
    case OtherProcesses: return {"other processes held [{?inferred}at least {held} (inferred)|{held}]"};
    case Capped:
        return {"the process was limited to [{?inferred}about ]{cap}",
                "{failed} because {reason}, while the GPU had {free} free."};
    case CacheInPieces: return {"its {cache} of cache was in pieces, all too small for the request"};
    case CacheStranded:
        return {"{cache} of cache was [{?private}held in private pools, as for CUDA graphs|stranded on other streams "
                "or pools]"};
    case StepChanged:
        return {"it needs [{?full}|at least ]{need}, and the {noun}s before needed {before} at most[: its batch is "
                "{batch} the usual size]",
                "{failed} because [{?batch}|something changed: ]{reason}."};
    case StateTooLarge:
        return {
            "the weights[{?trial} and the largest batch|{?merge} and their merged copies|{?upcast} and their float32 "
            "copies|{?weights}|, gradients and optimizer state] do not fit" +
            need};
    case StepTooLarge: return {"[{?batch}its batch|a normal step] does not fit" + need};
    case FirstStepTooLarge:
        return {"[{?no_batch}the model is too large for any batch|a normal step does not fit]: the full step needs "
                "[{?at_least}at least|about] {need}, of which weights, gradients and optimizer state are {state}, and "
                "{available} is available"};
    case ProgramTooLarge: return {"the program needs {need}, of {capacity}"};
    case AbsurdSize: return {"it asked for {size}, far beyond any GPU", "{failed}: {reason}. That size is a bug."};
    case Stated: return {symptom, "{failed}: {reason}."};
    case EngineSays: return {"{symptom}", "{^reason}[{?busy}: another process holds the rest]."};
    case EngineShareTooLarge:
        return {"the inference engine's share of the GPU leaves too little for its activations (inferred)"};
    case EngineCannotWake:
        return {"the memory that it had given up was still in use",
                "The inference engine could not wake up, because {reason}."};
    case LibraryFoundNone:
        return {symptom, "{failed}: {reason}[, while PyTorch held {cache} of cache|. {outside} of the GPU was in use "
                         "outside PyTorch|{?little_cache}, and PyTorch had little cache to give back. The cause is "
                         "undetermined|. That request did not go through PyTorch's allocator]."};
    case RetryFailed:
        return {"a retry failed too", "{failed}, and again when it was retried. The cause is undetermined."};
    case Unknown:
        return {"the cause is undetermined", "{failed}[: one request, of {size}, is larger than the whole GPU "
                                             "({capacity})| (\"{message}\")]. {^reason}."};
    case LeakAhead:
        return {leaks,
                ifAtRisk +
                    "[ on rank {rank:n}].|No failure yet, but {reason}[ on rank {rank:n}].[ It will fill the GPU "
                    "near {fatal} (estimated).]"};
    case LengthsRise:
        return {"[{?longest}its samples keep getting longer|{?mean}its samples keep getting longer|its batches keep "
                "growing]",
                atRisk + "."};
    case LongBatchAhead: return {"a rare long batch is likely to come", atRisk + "."};
    case CacheBreaksUp: return {"its cache keeps breaking into pieces", atRisk + "."};
    case GpuFillsUp:
        return {"the memory in use on GPU {device:n} keeps rising: by {rose} so far, to {used} of {capacity}",
                "This run will probably run out of memory, because {reason}."};
    case NoFailure:
        return {
            "memory peaked at {allocated} allocated[, {reserved} reserved]",
            "[No failure in {steps:noun}|No failure in {logged_steps:logged}|{?reserved}No failure|The input "
            "shows no failure][{?at_least}: at least {allocated} was allocated at the peak|{?allocated}: {reason}]."};
    case ExceedsGpu:
        return {"its peak is {need} allocated, {over} more than the whole GPU",
                "The run would not fit in {capacity}: {reason}."};
    case NoHistory:
        return {"{allocated} was allocated and {reserved} reserved",
                "This snapshot has no history, so it cannot tell whether or why the run failed. When it was taken, "
                "{reason}."};
    case Polled: return {"at most {used}[ of {capacity}] in use, on GPU {device:n}", "Polling saw {reason}."};
    case SummaryCountsFailures:
        return {"the memory summary counts failed requests ({count})", "{^reason}. The cause is undetermined."};
    }
    return {};
}

} // namespace hw
