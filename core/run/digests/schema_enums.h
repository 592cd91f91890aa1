#pragma once

#include "core/run/digests/tagged.h"

namespace hw::tagged {

// A number keeps its meaning for ever. A new field or value takes a new one, and needs no new version of the format.

template <> struct Schema<Category> {
    using enum Category;
    static constexpr auto numbers = std::to_array<std::pair<Category, int>>({{Parameters, 1},
                                                                             {OptimizerState, 2},
                                                                             {Gradients, 3},
                                                                             {KvCache, 4},
                                                                             {Communication, 5},
                                                                             {Activations, 6},
                                                                             {LogitsAndLoss, 7},
                                                                             {Temporaries, 8},
                                                                             {Unknown, 9}});
};

template <> struct Schema<ModelPart> {
    using enum ModelPart;
    static constexpr auto numbers = std::to_array<std::pair<ModelPart, int>>({{Embedding, 1},
                                                                              {Attention, 2},
                                                                              {AttentionScores, 3},
                                                                              {Mlp, 4},
                                                                              {Norm, 5},
                                                                              {RestOfLayer, 6},
                                                                              {LogitsAndLoss, 7},
                                                                              {Other, 8}});
};

template <> struct Schema<WasteKind> {
    using enum WasteKind;
    static constexpr auto numbers = std::to_array<std::pair<WasteKind, int>>(
        {{UnfusedAttention, 1}, {UnusedGraph, 2}, {HeldOutput, 3}, {LateZeroGrad, 4}, {OptimizerScratch, 5}});
};

template <> struct Schema<Assumption> {
    using enum Assumption;
    static constexpr auto numbers = std::to_array<std::pair<Assumption, int>>({{Adam, 1},
                                                                               {AllTrainable, 2},
                                                                               {AdaptersTrainable, 3},
                                                                               {LayersAlike, 4},
                                                                               {Logits, 5},
                                                                               {SteadyStep, 6},
                                                                               {RestUnknown, 7},
                                                                               {LaterStagesSmaller, 8},
                                                                               {PrefillAlone, 9}});
};

template <> struct Schema<Growth> {
    using enum Growth;
    static constexpr auto numbers =
        std::to_array<std::pair<Growth, int>>({{Unknown, 1}, {Constant, 2}, {Linear, 3}, {Quadratic, 4}});
};

template <> struct Schema<Phase> {
    using enum Phase;
    static constexpr auto numbers = std::to_array<std::pair<Phase, int>>({{Unknown, 1},
                                                                          {Init, 2},
                                                                          {Load, 3},
                                                                          {Forward, 4},
                                                                          {Backward, 5},
                                                                          {Optimizer, 6},
                                                                          {Evaluation, 7},
                                                                          {Save, 8},
                                                                          {WeightSync, 9},
                                                                          {Generation, 10},
                                                                          {Waiting, 11}});
};

template <> struct Schema<Ending> {
    using enum Ending;
    static constexpr auto numbers = std::to_array<std::pair<Ending, int>>({{Unknown, 1}, {Guessed, 2}, {Modelled, 3}});
};

template <> struct Schema<Change::Kind> {
    using enum Change::Kind;
    static constexpr auto numbers = std::to_array<std::pair<Change::Kind, int>>({{None, 1},
                                                                                 {UsualBatch, 2},
                                                                                 {EarlyBatch, 3},
                                                                                 {UsualLoad, 4},
                                                                                 {Packing, 5},
                                                                                 {FusedAttention, 6},
                                                                                 {SplitBatch, 7},
                                                                                 {SplitEvaluation, 8},
                                                                                 {ChunkedLoss, 9},
                                                                                 {ContextParallel, 10},
                                                                                 {Checkpointing, 11},
                                                                                 {OffloadOptimizer, 12},
                                                                                 {FusedOptimizer, 13},
                                                                                 {EarlyZeroGrad, 14},
                                                                                 {FreeOutputs, 15},
                                                                                 {NoGrad, 16},
                                                                                 {BatchSize, 17},
                                                                                 {NoCheckpointing, 18},
                                                                                 {Bf16, 19},
                                                                                 {Shard, 20},
                                                                                 {AllocatorConf, 21},
                                                                                 {LengthCap, 22},
                                                                                 {Autocast, 23},
                                                                                 {Compile, 24},
                                                                                 {Lora, 25},
                                                                                 {OffloadActivations, 26},
                                                                                 {Optimizer, 27},
                                                                                 {SplitLongBatch, 28}});
};

template <> struct Schema<Fits> {
    using enum Fits;
    static constexpr auto numbers = std::to_array<std::pair<Fits, int>>({{Unknown, 1}, {No, 2}, {Yes, 3}});
};

template <> struct Schema<Cost> {
    using enum Cost;
    static constexpr auto numbers = std::to_array<std::pair<Cost, int>>(
        {{Free, 1}, {Slower, 2}, {OtherNumerics, 3}, {MoreGpus, 4}, {LosesData, 5}});
};

template <> struct Schema<StepEvidence> {
    using enum StepEvidence;
    static constexpr auto numbers = std::to_array<std::pair<StepEvidence, int>>({{None, 1},
                                                                                 {Annotations, 2},
                                                                                 {OptimizerAnnotations, 3},
                                                                                 {OptimizerFrames, 4},
                                                                                 {LogClock, 5},
                                                                                 {RepeatedStacks, 6},
                                                                                 {RepeatedSizes, 7},
                                                                                 {Marker, 8}});
};

template <> struct Schema<Numbering::Source> {
    using enum Numbering::Source;
    static constexpr auto numbers = std::to_array<std::pair<Numbering::Source, int>>(
        {{Counted, 1}, {CountedWithinTrace, 2}, {Annotations, 3}, {LastEpoch, 4}, {Matched, 5}});
};

template <> struct Schema<Numbering::Match> {
    using enum Numbering::Match;
    static constexpr auto numbers = std::to_array<std::pair<Numbering::Match, int>>({{Failure, 1},
                                                                                     {FileName, 2},
                                                                                     {Clock, 3},
                                                                                     {Lengths, 4},
                                                                                     {Peaks, 5},
                                                                                     {SkippedStep, 6},
                                                                                     {Annotations, 7},
                                                                                     {FirstStep, 8},
                                                                                     {LastStep, 9}});
};

/// Those about one file. Those about the inputs together arise again when the digest is opened.
template <> struct Schema<WarningKind> {
    using enum WarningKind;
    static constexpr auto numbers = std::to_array<std::pair<WarningKind, int>>({{TraceCut, 1},
                                                                                {SegmentsCut, 2},
                                                                                {SettingsCut, 3},
                                                                                {HistoryCut, 4},
                                                                                {UnknownRecords, 5},
                                                                                {EmptySnapshot, 6},
                                                                                {ProfileCut, 7},
                                                                                {MalformedEvents, 8},
                                                                                {ProfileWithoutTotals, 9},
                                                                                {ProfileWithGaps, 10},
                                                                                {ApproximateBytes, 11},
                                                                                {MarkerUnused, 12},
                                                                                {StepsUnmatched, 13},
                                                                                {StepsGuessed, 14},
                                                                                {DigestRemark, 15},
                                                                                {UnknownAllocatorSetting, 16},
                                                                                {NoFreesRecorded, 17},
                                                                                {CompressedDataCut, 18},
                                                                                {OutlivedError, 19},
                                                                                {StepsUnnumbered, 20},
                                                                                {StepsGoBack, 21},
                                                                                {LongLinesCut, 22},
                                                                                {JsonNotValid, 23},
                                                                                {SamplesWithoutLength, 24},
                                                                                {SamplesStartOver, 25},
                                                                                {LinesWithoutStep, 26},
                                                                                {OtherRunsInExport, 27},
                                                                                {RecordsCut, 28},
                                                                                {DamagedRecords, 29}});
};

template <> struct Schema<Value::Type> {
    using enum Value::Type;
    static constexpr auto numbers = std::to_array<std::pair<Value::Type, int>>({{Count, 1}, {Term, 2}});
};

} // namespace hw::tagged
