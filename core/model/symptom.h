#pragma once

#include <cstdint>

namespace hw {

/// What a log says went wrong.
enum class Symptom : std::uint8_t {
    None,      ///< only a trace shows the failure
    Exception, ///< of no known kind
    MetricNotFinite,
    DeviceOom,
    ErrorAfterRefusal,   ///< some other error follows the allocator's warning that it found no memory
    SaysOutOfMemory,     ///< in the words of a library that no signature knows
    SaysOutOfSomeMemory, ///< likewise, and without a word of which memory
    ModelDoesNotFit,     ///< a loader has counted, and refuses
    KvCacheTooSmall,
    KvCacheOutOfSlots,
    KvCacheTooLarge,
    EngineFindsGpuBusy,
    RayKilledWorker,
    KilledForRam,
    OutOfRam,
    OutOfSharedMemory,
    DataWorkerKilled,
    Killed,
    NcclOom,
    BlasOom,
    DriverOom,
    MemorySaverOom,
    CollectiveTimeout,
    DeviceAssert,
    IllegalAccess,
    NotANumber,
    BadCheckpoint,
    KernelSharedMemory,
    CompileError,
    VersionMismatch,
    UnsupportedDtype,
    OverTokenBudget,
    TimeLimit,
    Crash,
    WorkerFailed,
};

} // namespace hw
