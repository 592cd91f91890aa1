#include "core/readers/log/failure_signatures.h"

namespace hw {

std::span<const FailureSignature> failureSignatures() {
    using enum FailureKind;
    static const std::vector<FailureSignature> table{
        {DeviceOom, "the device ran out of memory", R"((?:CUDA|HIP|XPU|NPU) out of memory\.(?:\s*Tried|\s*$))"},
        {DeviceOom, "the device ran out of memory",
         R"((?i)resource.exhausted.*(?:out of memory|attempting to (?:allocate|reserve))|MPS backend out of memory)"},
        {HostOom, "the machine's RAM ran out",
         R"(node running low on memory|[Oo]ut of memory: Kill|oom.kill|DefaultCPUAllocator: can't allocate)"},
        {LibraryOom, "a library or the driver found no device memory",
         R"((?i:CUDA error): out of memory|Cuda failure (?:2 )?'out of memory'|CUBLAS_STATUS_ALLOC_FAILED)"},
        {KvCache, "the inference engine has too little room for its KV cache",
         R"(No available memory for the cache blocks|tokens that can be stored in KV cache)"},
        {Other, "an NCCL collective timed out", R"(Watchdog caught collective operation timeout)"},
        {Other, "a device-side assert was triggered", R"(device-side assert triggered)"},
        {Other, "a kernel made an illegal memory access", R"(an illegal memory access was encountered)"},
    };
    return table;
}

} // namespace hw
