#include "core/output/wording/symptoms.h"

namespace hw {

std::string_view describe(Symptom symptom) {
    using enum Symptom;
    switch (symptom) {
    case None:
    case Exception: return {};
    case MetricNotFinite: return " is NaN or infinite from there on";
    case DeviceOom: return "the GPU ran out of memory";
    case ErrorAfterRefusal: return "an error followed the allocator's warning that it had found no memory";
    case SaysOutOfMemory: return "a library found no GPU memory";
    case SaysOutOfSomeMemory: return "a library found no memory";
    case ModelDoesNotFit: return "the loader found too little GPU memory for the weights";
    case KvCacheTooSmall: return "the inference engine's share of the GPU leaves too little for its KV cache";
    case KvCacheOutOfSlots: return "the inference engine's KV cache ran out of token slots";
    case KvCacheTooLarge: return "the inference engine's share of the GPU leaves too little outside its KV cache";
    case EngineFindsGpuBusy: return "less of the GPU was free than the inference engine is set to take";
    case RayKilledWorker: return "the machine's RAM ran out, and Ray killed a worker";
    case KilledForRam: return "the machine's RAM, or the job's share of it, ran out";
    case OutOfRam: return "the machine's RAM ran out";
    case OutOfSharedMemory: return "shared memory (/dev/shm) ran out";
    case DataWorkerKilled: return "a data worker was killed, most likely because RAM ran out";
    case Killed: return "the process was killed, perhaps because RAM ran out";
    case NcclOom: return "NCCL found no GPU memory";
    case BlasOom: return "cuBLAS or cuDNN found no GPU memory";
    case DriverOom: return "the driver found no GPU memory";
    case MemorySaverOom: return "torch_memory_saver found no GPU memory";
    case CollectiveTimeout: return "an NCCL collective timed out";
    case DeviceAssert: return "a device-side assert was triggered";
    case IllegalAccess: return "a kernel made an illegal memory access, which is a bad index and not a lack of memory";
    case NotANumber: return "the loss or the gradients became NaN";
    case BadCheckpoint: return "a checkpoint could not be loaded";
    case KernelSharedMemory:
        return "a kernel asks for more on-chip shared memory than the GPU has, which is a matter of block sizes";
    case CompileError: return "compilation failed";
    case VersionMismatch: return "the versions of PyTorch, CUDA, the driver or an extension do not match";
    case UnsupportedDtype: return "the GPU does not support the dtype";
    case OverTokenBudget: return "a sample is longer than the token budget";
    case TimeLimit: return "the job reached its time limit or was preempted";
    case Crash: return "the process crashed";
    case WorkerFailed: return "a worker failed, and its own error is not in these inputs";
    }
    return {};
}

} // namespace hw
