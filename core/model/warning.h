#pragma once

#include "core/model/values.h"

namespace hw {

/// What is wrong with an input, or was left out of it.
enum class WarningKind : std::uint8_t {
    // Of any file.
    SkippedFile,
    NotesLeftOut,
    CompressedDataCut,
    ArchiveCut,
    // Of snapshots and profiles.
    TraceCut,
    SegmentsCut,
    SettingsCut,
    HistoryCut,
    UnknownRecords,
    EmptySnapshot,
    ProfileCut,
    MalformedEvents,
    ProfileWithoutTotals,
    ProfileWithGaps,
    ApproximateBytes,
    UnknownAllocatorSetting,
    NoFreesRecorded,
    MarkerUnused,
    StepsUnmatched,
    StepsGuessed,
    // Of logs and tables.
    OutlivedError,
    StepsUnnumbered,
    StepsGoBack,
    LongLinesCut,
    JsonNotValid,
    SamplesWithoutLength,
    SamplesStartOver,
    SamplesShifted,
    EvaluationSamples,
    LinesWithoutStep,
    OtherRunsInExport,
    RecordsCut,
    DamagedRecords,
    // Of the inputs together.
    LogOutrunsTrace,
    SecondProcess,
    OtherRun,
    ColumnUnused,
    PatternUnused,
    // Of digests.
    DigestOfOtherSnapshot,
    DigestWithoutLogs,
    DigestAlreadyDivided,
    DigestIsOlder,
    DigestRemark, ///< one that version 1 stored as a sentence
    LogNotInDigest,
    // Of runs that are followed, or lie on another host.
    OldStepsDropped,
    RemoteProgramUnusable,
};

/// Its value "file" names the input, if it is about one.
using Warning = Statement<WarningKind>;

/// `cause` names the file too.
inline Warning skippedFile(std::string_view cause) {
    return {WarningKind::SkippedFile, {{"cause", Value::message(cause)}}};
}

/// The same for a file that is no input at all, of which a folder may hold any number.
inline Warning strayFile(std::string_view cause) {
    return {WarningKind::SkippedFile, {{"cause", Value::message(cause)}, {"stray", true}}};
}

inline Warning aboutFile(std::string_view file, Warning warning) {
    warning.values.add("file", Value::path(file));
    return warning;
}

} // namespace hw
