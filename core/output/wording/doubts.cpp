#include "core/output/wording/verdict_phrases.h"

namespace hw {

Phrase phraseOf(DoubtKind kind) {
    using enum DoubtKind;
    switch (kind) {
    case InputsConflict: return {"inputs_conflict", "The inputs contradict each other, and may be of different runs."};
    case InputCutOff: return {"input_cut_off", "An input was cut off, so a failure may be missing from it."};
    case NotReproduced:
        return {"not_reproduced", "The simulator cannot reproduce this failure, so nothing here is simulated."};
    case StepNumberGuessed:
        return {"step_number_guessed",
                "The step's number is [{?ambiguous}a guess: the trace fits the log in more than one place|counted from "
                "where the trace begins, which is in the middle of the run]."};
    case FromLogAlone:
        return {"from_log_alone",
                "{?place}That is inferred from where it failed. A snapshot would show what was held there.|This is "
                "from the log alone. A snapshot would show where the memory goes, and whether any leaks."};
    case FromPolls:
        return {"from_polls", "That counts every process. Polling misses short peaks, and would not show a failure."};
    case NoHistory: return {"no_history", "It has no history, so it shows neither a peak nor a failure."};
    case NoSteps: return {"no_steps", "It holds no steps, so it says little about the run."};
    case RankMissing:
        return {"rank_missing", "Not every rank is traced (rank {rank:n} is not), and a missing one may have failed."};
    case TooShortForLeak:
        return {"too_short_for_leak", "{?healthy}The trace has too few steps to show a leak.|The trace is too short to "
                                      "rule out a leak. A larger max_entries would tell."};
    case EarlierStepsUnseen:
        return {"earlier_steps_unseen", "The trace has only the last {steps:noun} of a longer run. A leak, rising "
                                        "lengths or one long sample may look the same in so few."};
    case MostBytesUnknown:
        return {"most_bytes_unknown", "The trace is too short to rule out a leak, and what {unknown} is for is "
                                      "unknown. A larger max_entries would tell."};
    case NearUsualSpread:
        return {"near_usual_spread", "At {times} the usual size, it is not far outside the spread of ordinary data."};
    case FewToCompare: return {"few_to_compare", "Few earlier batches are known, so what is usual is uncertain."};
    case NothingToCompare:
        return {"nothing_to_compare", "No earlier step is logged, [{?factors}so the other samples may be as long|and "
                                      "nothing ties the failed request to this sample]."};
    case ExpertsInferred:
        return {"experts_inferred",
                "That this code is a mixture's is inferred: its sizes change from call to call, whatever the input."};
    case LengthsWouldLookTheSame:
        return {"lengths_would_look_the_same",
                "A leak is inferred from that; lengths that rise and are not logged would look the same."};
    case BufferWouldLookTheSame:
        return {"buffer_would_look_the_same",
                "A buffer that [{?emptied}is emptied now and then|has not filled yet] would look the same."};
    case FewLeakingSteps:
        return {"few_leaking_steps",
                "The trace has only {steps:noun}. A buffer that has not filled yet would look the same."};
    case LimitInferred:
        return {"limit_inferred",
                "The limit is inferred: the allocator refused a request for which the driver had memory."};
    case HolderInferred:
        return {"holder_inferred", "{?trainer}The trainer on the same GPU is the likely holder (inferred).|No input "
                                   "names the holder. Libraries in this process could have taken it too."};
    case GpuSizeUnknown:
        return {
            "gpu_size_unknown",
            "No input states the GPU's size. If it has much more than {available:0}, another process held the rest."};
    case MayBeCopyInSetUp:
        return {"may_be_copy_in_set_up", "It failed before the first step, where a copy that is made by mistake looks "
                                         "like any other part of the model."};
    case NothingKnownOfCache:
        return {"nothing_known_of_cache", "No input says what PyTorch held then. Its cache is the usual reason; "
                                          "another process, or a GPU that is really full, looks the same."};
    case LittleCache:
        return {"little_cache", "That cache is a small part of the memory, and may not have been enough."};
    case KillWouldLookTheSame:
        return {"kill_would_look_the_same", "A time limit, a preemption or a user's kill looks the same. The kernel's "
                                            "log (dmesg) or the scheduler's would tell."};
    case CauseOfErrorInferred:
        return {"cause_of_error_inferred", "This error may only follow from another one that is not in these inputs."};
    case ReadingsWithoutSteps:
        return {"readings_without_steps", "The readings belong to no steps, so that memory may be meant to stay."};
    case FailingLengthsUnlogged:
        return {"failing_lengths_unlogged",
                "This log prints a {noun}'s lengths only after it, so the failing one's are "
                "unknown. That it had such a sample too is inferred."};
    case HolderMayBeThisRun:
        return {"holder_may_be_this_run", "If the table was printed while this job ran, that process may be the job."};
    case WhichMemoryUnknown:
        return {"which_memory_unknown",
                "The error does not say whether the GPU's memory or the machine's RAM ran out."};
    case ErrorAfterRefusal:
        return {"error_after_refusal", "The error itself was {subject}[ ({message})]. That memory ran out is inferred "
                                       "from the allocator's warning just before it."};
    case MayBeRealSize: return {"may_be_real_size", "A very long sample can need a tensor of that size too."};
    }
    return {};
}

} // namespace hw
