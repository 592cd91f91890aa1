#include "core/output/wording/warnings.h"

#include <algorithm>

namespace hw {

Phrase phraseOf(WarningKind kind) {
    using enum WarningKind;
    switch (kind) {
    case SkippedFile: return {"skipped_file", "skipped {cause}[; and {others:more file} with nothing to read]"};
    case NotesLeftOut:
        return {"notes_left_out",
                "left out, since it looks like notes or code that quote a log. Name it to have it read"};
    case CompressedDataCut:
        return {"compressed_data_cut",
                "truncated: the compressed data or the UTF-16 text ends early, so its last lines are missing"};
    case ArchiveCut: return {"archive_cut", "{cause}: any later files are missing"};
    case TraceCut:
        return {"trace_cut", "truncated after {count:event} of GPU {device:n}: the rest of the trace, with any failure "
                             "in it, the settings and the annotations are missing, and the steps' figures are lower "
                             "bounds. The final state is whole"};
    case SegmentsCut:
        return {"segments_cut",
                "truncated: some segments and all of the history are missing, so the totals are lower bounds"};
    case SettingsCut:
        return {"settings_cut",
                "truncated: the state and the history are whole, but settings or annotations are missing"};
    case HistoryCut: return {"history_cut", "truncated: the final state is whole, but history is missing"};
    case UnknownRecords: return {"unknown_records", "skipped {count:record} of an unknown kind"};
    case EmptySnapshot:
        return {"empty_snapshot",
                "the snapshot holds no segments and no events of a GPU. Pinned host memory is not read"};
    case ProfileCut:
        return {"profile_cut", "truncated after {count:event}: a profile is not in order of time, so events and "
                               "operators may be missing anywhere"};
    case MalformedEvents: return {"malformed_events", "skipped {count:malformed event}"};
    case ProfileWithoutTotals:
        return {"profile_without_totals",
                "this old profile has no totals, so its figures leave out what was allocated before it began"};
    case ProfileWithGaps:
        return {"profile_with_gaps",
                "memory events are missing in {count:place}: the totals are right, but the flame is not whole"};
    case ApproximateBytes:
        return {"approximate_bytes",
                "allocated bytes are approximate: the allocator's rules do not account for {count:block}"};
    case UnknownAllocatorSetting:
        return {"unknown_allocator_setting", "the allocator's setting {setting} is not simulated; the others are"};
    case NoFreesRecorded:
        return {"no_frees_recorded", "its history has no frees, as with skip_actions, so only its final state is used"};
    case MarkerUnused: return {"marker_unused", "the step marker \"{marker}\" marks nothing in this trace"};
    case StepsUnmatched:
        return {"steps_unmatched", "its steps could not be matched with the log's, so they are numbered on their own; "
                                   "--step-offset sets the numbers"};
    case StepsGuessed:
        return {"steps_guessed", "the step numbers are a guess: the trace fits the log in more than one place"};
    case OutlivedError:
        return {"outlived_error",
                "a line says that [{subject}]{symptom}, but the run went on, so it is not counted as a failure"};
    case StepsUnnumbered:
        return {"steps_unnumbered",
                "its lines have no step numbers and it has no progress bar, so they are numbered from 1"};
    case StepsGoBack:
        return {"steps_go_back",
                "the step number goes back {count:time}; a step that was made again is shown as it was last"};
    case LongLinesCut: return {"long_lines_cut", "read only the start of {count:very long line}"};
    case JsonNotValid: return {"json_not_valid", "truncated or not valid JSON: only its whole strings were read"};
    case SamplesWithoutLength: return {"samples_without_length", "skipped {count:sample} without a length"};
    case SamplesStartOver:
        return {"samples_start_over", "its steps start over {count:time}, so each step has the samples written last; "
                                      "if these are ranks, add a rank column"};
    case SamplesShifted:
        return {"samples_shifted",
                "the samples' steps are numbered one [{?lower}lower|higher] than the log's, and were moved to match"};
    case EvaluationSamples:
        return {"evaluation_samples",
                "left out: by its name these are samples of evaluation, not of the training steps"};
    case LinesWithoutStep: return {"lines_without_step", "skipped {count:line} without a step or its numbers"};
    case OtherRunsInExport:
        return {"other_runs_in_export",
                "read [the run \"{run}\"|one run], and skipped {count:other run} in this export"};
    case RecordsCut: return {"records_cut", "truncated or damaged after {count:record}: later steps are missing"};
    case DamagedRecords: return {"damaged_records", "skipped {count:damaged record}"};
    case LogOutrunsTrace:
        return {"log_outruns_trace", "the log fails in a step that the trace shows to have finished: the inputs may be "
                                     "of different runs or ranks"};
    case SecondProcess:
        return {"second_process",
                "{folder} is a second process of its rank, and the two are read as one: open each alone"};
    case OtherRun:
        return {"other_run", "left out[, with {with}], because it and {kept} are of different runs[: "
                             "its GPU has {gpu}, not {keptGpu}|: "
                             "{reserved} was reserved in one, and the other's GPU has {smallGpu}|: "
                             "{?code}they ran different code|: "
                             "{?clock}they were made at different times|: "
                             "{?failure}they end in different failures|: "
                             "{?figures}their steps differ in memory, lengths or losses|: "
                             "{?startsOver}each starts from the first step, at different times|: "
                             "{?noSteps}one fails before any step, and the other makes steps|: "
                             "{?stepsGoBack}the later one has the lower step numbers|: "
                             "{?sideBySide}they are two processes with the same rank and GPU]. "
                             "Open it on its own, or use highwater compare"};
    case ColumnUnused: return {"column_unused", "no input has a column named {column}"};
    case PatternUnused: return {"pattern_unused", "the pattern matches no line"};
    case DigestOfOtherSnapshot:
        return {"digest_of_other_snapshot",
                "it was not made of the snapshot that its rank has here: the inputs may be of different runs"};
    case DigestWithoutLogs:
        return {"digest_without_logs", "it was made without the logs, so fixes that need them were not simulated: give "
                                       "them to highwater digest too"};
    case DigestAlreadyDivided:
        return {"digest_already_divided",
                "a digest's steps are divided already: give the step marker to highwater digest"};
    case DigestIsOlder:
        return {"digest_is_older", "an older Highwater made this digest[, and {others:n} more]. It is read whole, but "
                                   "a new one from the snapshot may tell more"};
    case DigestRemark: return {"digest_remark", "{remark}"};
    case LogNotInDigest:
        return {"log_not_in_digest", "[{?extracted}its text|it] is not in the digest, being too large or cut off: copy "
                                     "it into the folder of digests"};
    case OldStepsDropped:
        return {"old_steps_dropped", "while this long run is followed, only its last {count} steps are kept whole, "
                                     "and of the others only some, with the highest. Reload to see all"};
    case RemoteProgramUnusable:
        return {"remote_program_unusable",
                "highwater-cli on that host could not make the digests, so the snapshots were copied. That is slower: "
                "update it there[ (it said: {cause})]"};
    }
    return {};
}

std::string sentence(const Warning& warning) {
    return fill("[{file}: ]" + phraseOf(warning.kind).sentence, warning.values);
}

std::vector<std::string> sentences(std::span<const Warning> warnings) {
    std::vector<std::string> texts(warnings.size());
    std::ranges::transform(warnings, texts.begin(), [](const Warning& warning) { return sentence(warning); });
    return texts;
}

} // namespace hw
