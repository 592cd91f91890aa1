#include "core/readers/log/failure_signatures.h"

#include "core/readers/log/lack_of_memory.h"

namespace hw {

std::span<const FailureSignature> failureSignatures() {
    using enum FailureKind;
    using enum Certainty;
    // clang-format off
    static const std::vector<FailureSignature> table{
        // A kernel's limits on the chip are worded like a full GPU.
        {Other, Symptom::KernelSharedMemory, R"(out of resource: (?:shared memory|.*Hardware limit)|in memory space [sv]mem)"},

        {DeviceOom, Symptom::DeviceOom, R"(\b[A-Z]{3,4} out of memory\.(?:\s*(?:Tried|Allocation)|\s*$)|Tried to allocate [\d.]+ \w+\.? \(?[A-Z]{3} \d)"},
        {DeviceOom, Symptom::DeviceOom, R"(MPS backend out of memory|(?:Error: |^|Message:\** |!!! )Allocation on device(?: \d+ would exceed|\s*$))"},
        {DeviceOom, Symptom::DeviceOom, R"((?i)resource.exhausted.*(?:out of memory|attempting to (?:allocate|reserve)|failed to allocate|exceeding available bytes)|OOM when allocating tensor|Ran out of memory (?:in memory space hbm|on HBM))"},

        {KvCache, Symptom::KvCacheTooSmall,
         R"(No available memory for the cache blocks|tokens that can be stored in KV cache|Gi?B KV cache is needed|Please try to increase --mem-fraction-static|leave no GPU memory for the KV cache)"},
        {KvCache, Symptom::KvCacheOutOfSlots, R"([Oo]ut of memory\. Try to lower your batch size)"},
        {KvCache, Symptom::KvCacheTooLarge, R"(out of memory occurred when warming up)"},
        {LibraryOom, Symptom::EngineFindsGpuBusy, R"(on startup is less than|Some GPUs may be occupied by other processes)"},

        {DeviceOom, Symptom::ModelDoesNotFit, R"(Error: .*modules are dispatched on the CPU or the disk)"},
        // These mean it, and do not say it.
        {DeviceOom, Symptom::SaysOutOfMemory, R"(Error: (?:You are trying to offload the whole model to the disk|Invalid buffer size: [\d.]+ Gi?B))", Likely},

        {HostOom, Symptom::RayKilledWorker, R"(node running low on memory|killed due to memory pressure)"},
        {HostOom, Symptom::KilledForRam,
         R"((?:Out of memory|cgroup out of memory): Kill|invoked oom-killer|Detected \d+ oom.kill event|: Out Of Memory|\bOOMKilled\b)"},
        {HostOom, Symptom::OutOfRam,
         R"(DefaultCPUAllocator: (?:can't allocate|not enough) memory|^MemoryError\b|Error: Unable to allocate [\d.]+ \wiB for an array|std::bad_alloc|Failed to CUDA host alloc|\[Errno 12\] Cannot allocate memory)"},
        {HostOom, Symptom::OutOfSharedMemory,
         R"(killed by signal: Bus error|insufficient shared memory \(shm\)|unable to allocate shared memory|unable to write to file </torch_)"},
        {HostOom, Symptom::DataWorkerKilled, R"(DataLoader worker \(pid \d+\) is killed by signal: Killed)", Likely},
        {HostOom, Symptom::Killed,
         R"(^Killed\s*$|: line \d+: +\d+ Killed\b|exitcode *: -9\b|Signal 9 \(SIGKILL\)|return code = -9\b|[Ee]xit(?:ed with)? code:? 137\b)", IfNothingElse},

        {LibraryOom, Symptom::NcclOom, R"(Cuda failure (?:2 )?'out of memory'|Failed to CUDA (?:calloc|malloc))"},
        {LibraryOom, Symptom::BlasOom, R"(CUBLAS_STATUS_ALLOC_FAILED|CUDNN_STATUS_\w*ALLOC\w*_FAILED)"},
        {LibraryOom, Symptom::MemorySaverOom, R"(torch_memory_saver\S* (?:CUresult|cudaError) error.*out of memory)"},
        {LibraryOom, Symptom::DriverOom, R"((?i:(?:CUDA|HIP) (?:driver )?error(?: \[CUDA\])?): out of memory|CUDA_ERROR_OUT_OF_MEMORY|^Error out of memory at line)"},
        {LibraryOom, Symptom::MemorySaverOom, R"(TorchMemorySaver::malloc return OOM)", IfNothingElse},
        {DeviceOom, Symptom::DeviceOom, R"(_bfc\) ran out of memory trying to allocate \S+ +(?:\(rounded to|Current))", IfNothingElse},
        {DeviceOom, Symptom::SaysOutOfMemory, R"(^(?:cupy|java|numba)[\w.]*\.OutOfMemoryError: )", Likely},
        // As people shorten it, and as programs that catch it report it.
        {DeviceOom, Symptom::DeviceOom, R"((?:^|[:\]|] +)(?:(?:CUDA|HIP|GPU) +out of memory|CUDA OOM\b|GPU OOM\b)|(?:^|Type:\** )(?:[\w.]+\.)?(?:OutOfMemory|ResourceExhausted)Error(?:\s*$|: ))"},
        {DeviceOom, Symptom::SaysOutOfMemory, wordsOfLackOfMemory(), Likely},

        {Other, Symptom::CollectiveTimeout, R"(Watchdog caught collective operation timeout)", IfNothingElse},
        {Other, Symptom::DeviceAssert, R"(device-side assert triggered)"},
        {Other, Symptom::IllegalAccess, R"(an illegal memory access was encountered)"},
        {Other, Symptom::NotANumber, R"(found NaN in local|loss scale already at minimum)"},
        {Other, Symptom::BadCheckpoint, R"(PytorchStreamReader failed|Error\(s\) in loading state_dict|Weights only load failed|SafetensorError)"},
        {Other, Symptom::CompileError, R"((?:BackendCompilerFailed|InductorError|CppCompileError): )", IfNothingElse},
        {Other, Symptom::VersionMismatch,
         R"(mismatches the version that was used to compile|Error: The NVIDIA driver on your system is too old|no kernel image is available|Error: .*undefined symbol)"},
        {Other, Symptom::UnsupportedDtype, R"(Bfloat16 is only supported on GPUs|doesn't support bf16/gpu|not implemented for '(?:BFloat16|Half|Float8))"},
        {Other, Symptom::OverTokenBudget, R"(Got max_token_len=\d+ and max_seq_len=\d+)"},
        {Other, Symptom::TimeLimit, R"(CANCELLED AT \S+ DUE TO (?:TIME LIMIT|PREEMPTION))"},
        {Other, Symptom::Crash, R"(Segmentation fault|Fatal Python error|\(core dumped\)|Signal \d+ \(SIG(?:SEGV|ABRT|BUS|ILL|FPE)\))", IfNothingElse},
        {Other, Symptom::WorkerFailed, R"(\.(?:ChildFailedError|ActorDiedError): ?)", LastResort},
    };
    // clang-format on
    return table;
}

const FailureSignature* confirmed(const FailureSignature& signature, std::string_view line) {
    if (isHarmless(line)) return nullptr;
    const bool isGeneral = signature.pattern.expression() == wordsOfLackOfMemory().expression();
    return isGeneral ? lackOfMemoryIn(line) : &signature;
}

const FailureSignature* signatureIn(std::string_view text) {
    static const PatternSet patterns = [] {
        std::vector<Pattern> all;
        for (const FailureSignature& each : failureSignatures()) all.push_back(each.pattern);
        return PatternSet(all);
    }();
    std::vector<int> hits;
    patterns.find(text, hits);
    for (const int hit : hits)
        if (const FailureSignature* found = confirmed(failureSignatures()[static_cast<std::size_t>(hit)], text))
            return found;
    return nullptr;
}

bool reportsLackOfMemory(std::string_view text) {
    constexpr std::size_t shortest = 8;
    const FailureSignature* signature = text.size() < shortest ? nullptr : signatureIn(text);
    return signature != nullptr && isAboutMemory(signature->kind);
}

} // namespace hw
