#include "core/readers/log/lack_of_memory.h"

#include <algorithm>

namespace hw {
namespace {

/// An exception's own text, or a line that a logger or a library marks as an error.
bool isError(std::string_view line) {
    static const Pattern code =
        R"(^\s*(?:raise|if|elif|except|assert|return|def|class|import|from) |^\s*(?:#|//|(?:print|[\w.]*log\w*\.\w+)\(|[\w.]+ = |File "|[|│]))";
    static const Pattern exception =
        R"(^[\s*\-]*(?:E +)?[\w.:]*(?:Error|Exception(?: Message)?)(?:\([\w.]*\))?(?::|\s*$))";
    static const Pattern marked =
        R"((?i)(?:\b|_)(?:error|fatal|critical|panic(?:ked)?|fail(?:ed|ure)?|abort(?:ed|ing)?|crashed|died)\b|(?:error|exception)\b|what\(\):|^[EF]\d{4} |: [EF] \w|\[[EF]\]|(?:^|[:\]] +)(?:out of|not enough|insufficient|unable to alloc|cannot alloc|could not alloc))";
    static const Pattern hedged =
        R"((?i)\b(?:warn(?:ing)?|info|debug|hint|tip|note|if|when you|in case|may|might|could (?:be|cause|lead|result)|can (?:cause|lead|result)|avoid\w*|prevent\w*|risk|possibl[ey]|potential\w*|fix(?:e[sd])?|no (?:oom|out.of))\b|\wWarning\b|^[WI]\d{4} |: [WI] \w|\[[WI]\b)";
    static const Pattern tally = R"((?i)\boom(?: \w+)? ?[:=] ?(?:\d+|true|false)(?:$|[,;|}]))";
    if (code.foundIn(line) || tally.foundIn(line)) return false;
    if (exception.foundIn(line)) return true;
    // What follows the words is often advice, with an "if" of its own.
    const std::string_view said(line.begin(), wordsOfLackOfMemory().find(line)->front().end());
    constexpr std::size_t longestOpening = 400; // further on, it is quoted in a sample or a table of settings
    return said.size() < longestOpening && marked.foundIn(line) && !hedged.foundIn(said);
}

} // namespace

const Pattern& wordsOfLackOfMemory() {
    static const Pattern words =
        R"((?i)out[ _\-]?of[ _\-]?(?:(?:gpu|cuda|device|host|video|system|cpu)[ _]?)?(?:memory|vram)|\boom(?:error)?\b[^_=\-]|\boom$|)"
        R"((?:not? enough|insufficient|no more|not have enough|n't have enough)[ _]?(?:\w+ ){0,3}(?:memory|v?ram)\b|)"
        R"((?:failed to|unable to|cannot|can't|could not|couldn't) (?:\w+ )?alloc(?:ate)?\b[^.]{0,60}?(?:memory|buffer|tensor|workspace|cache|vram|\d ?(?:bytes|[kmgt]i?b?\b))|)"
        R"((?:memory|buffer|tensor|workspace|device|[a-z]m|cuda|hip|host)[ _]?alloc\w*(?:\([^)]*\))?(?: of [\w. ]{1,30})? (?:has )?fail|)"
        R"(_alloc\w*_fail|errormemoryalloc|bad_alloc|bad allocation|memory (?:is |was |has been )?(?:exhausted|insufficient|too small|not enough|limit exceeded)|)"
        R"(exceed\w* (?:the )?(?:\w+ ){0,3}memory\b|(?:not fit|n't fit|too (?:large|big) (?:for|to fit)) (?:\w+ ){0,4}(?:memory|vram)\b|)"
        R"(requires more (?:\w+ )?memory|more memory than)";
    return words;
}

const FailureSignature* lackOfMemoryIn(std::string_view line) {
    using enum FailureKind;
    // The first that matches decides.
    static const std::vector<FailureSignature> kinds{
        {Other, Symptom::KernelSharedMemory,
         R"((?i)(?:triton|kernel|block|hardware limit).*shared memory|shared memory.*(?:kernel|block|hardware limit)|\b[sv]mem\b|\bregisters\b)",
         Certainty::Likely},
        {HostOom, Symptom::OutOfSharedMemory, R"((?i)shared memory|/dev/shm)", Certainty::Likely},
        {HostOom, Symptom::OutOfRam,
         R"((?i)(?:host|cpu|system|pinned)[ _]?(?:memory|buffer|ram\b|alloc)|(?:enough|insufficient|of) ram\b|alloc(?:host)|hostalloc|\bmmap\b|bad_alloc|\b(?:m|re|c)alloc\b|arrow|numpy|java\.|cgroup|slurm|cannot allocate memory\b(?:$|[^ ]| \())",
         Certainty::Likely},
        {DeviceOom, Symptom::SaysOutOfMemory, R"((?i)ggml|llama_|cupy|onnx|\btrt\b|tensorrt|faiss|numba|rmm)",
         Certainty::Likely},
        {LibraryOom, Symptom::DriverOom,
         R"((?i)\bcu(?:solver|fft|sparse|rand|tensor|result|mem)|\b(?:cuda|hip)(?:malloc|error)|nccl|nvshmem)",
         Certainty::Likely},
        {DeviceOom, Symptom::SaysOutOfMemory,
         R"((?i)[gtnx]pu|cuda|\bhip|rocm|device|vram|video|hbm|xla|jax|metal|vulkan|cache)", Certainty::Likely},
        {DeviceOom, Symptom::SaysOutOfSomeMemory, "", Certainty::Likely},
    };
    if (!isError(line)) return nullptr;
    return &*std::ranges::find_if(kinds, [line](const FailureSignature& each) { return each.pattern.foundIn(line); });
}

bool isHarmless(std::string_view line) {
    static const Pattern words =
        R"(may not be an issue|is not a failure|Ignoring this choice|can be (?:safely )?ignored|failed with OOM on device|\.cc:\d+\] failed to allocate \S+ \(\d+ bytes\) from device)";
    return words.foundIn(line);
}

bool announcesRetry(std::string_view line) {
    static const Pattern words =
        R"((?i)\b(?:retrying|will retry|and retry\b|trying again|(?:attempt|try)ing to recover|fall(?:ing|s)? back))";
    return words.foundIn(line);
}

} // namespace hw
