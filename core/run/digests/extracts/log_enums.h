#pragma once

#include "core/run/digests/tagged.h"

namespace hw::tagged {

// A number keeps its meaning for ever. A new value takes a new one, and needs no new version of the format.

template <> struct Schema<Meaning> {
    using enum Meaning;
    // clang-format off
    static constexpr auto numbers = std::to_array<std::pair<Meaning, int>>({
        {Other, 1}, {Loss, 2}, {GradientNorm, 3}, {StepSeconds, 4},
        {LongestSample, 5}, {LongestPart, 6}, {LongestPrompt, 7}, {LongestResponse, 8},
        {LongestSampleRate, 9}, {GenerationSeconds, 10}, {MeanLength, 11}, {PeakAllocated, 12},
        {PeakReserved, 13}, {PeakAllocatedSinceStart, 14}, {PeakReservedSinceStart, 15}, {Memory, 16},
        {Allocated, 17}, {Reserved, 18}, {Capacity, 19}, {StepTokens, 20},
        {BetweenSteps, 21}, {AfterForward, 22}, {FreePieces, 23}, {MedianLength, 24},
    });
    // clang-format on
};

template <> struct Schema<FailureKind> {
    using enum FailureKind;
    // clang-format off
    static constexpr auto numbers = std::to_array<std::pair<FailureKind, int>>({
        {DeviceOom, 1}, {LibraryOom, 2}, {KvCache, 3}, {HostOom, 4},
        {Other, 5},
    });
    // clang-format on
};

template <> struct Schema<Certainty> {
    using enum Certainty;
    // clang-format off
    static constexpr auto numbers = std::to_array<std::pair<Certainty, int>>({
        {Certain, 1}, {Likely, 2}, {IfNothingElse, 3}, {LastResort, 4},
        {IfLast, 5},
    });
    // clang-format on
};

template <> struct Schema<Symptom> {
    using enum Symptom;
    // clang-format off
    static constexpr auto numbers = std::to_array<std::pair<Symptom, int>>({
        {None, 1}, {Exception, 2}, {MetricNotFinite, 3}, {DeviceOom, 4},
        {ErrorAfterRefusal, 5}, {KvCacheTooSmall, 6}, {KvCacheOutOfSlots, 7}, {KvCacheTooLarge, 8},
        {EngineFindsGpuBusy, 9}, {RayKilledWorker, 10}, {KilledForRam, 11}, {OutOfRam, 12},
        {OutOfSharedMemory, 13}, {DataWorkerKilled, 14}, {Killed, 15}, {NcclOom, 16},
        {BlasOom, 17}, {DriverOom, 18}, {MemorySaverOom, 19}, {CollectiveTimeout, 20},
        {DeviceAssert, 21}, {IllegalAccess, 22}, {NotANumber, 23}, {BadCheckpoint, 24},
        {KernelSharedMemory, 25}, {CompileError, 26}, {VersionMismatch, 27}, {UnsupportedDtype, 28},
        {OverTokenBudget, 29}, {TimeLimit, 30}, {Crash, 31}, {WorkerFailed, 32},
        {SaysOutOfMemory, 33}, {SaysOutOfSomeMemory, 34}, {ModelDoesNotFit, 35},
    });
    // clang-format on
};

} // namespace hw::tagged
