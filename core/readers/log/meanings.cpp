#include "core/readers/log/metrics.h"
#include "core/text/pattern.h"
#include "core/text/text.h"

namespace hw {
namespace {

/// Lower case, without a unit, and without punctuation but for the slash.
std::string comparableName(std::string_view name) {
    static const Pattern unit = R"((?i)\s*[(\[][^(\[]*[)\]]\s*$|[_\- ](?:[kmg]i?b|bytes)$)";
    if (const auto match = unit.find(name)) name.remove_suffix(match->front().size());
    std::string text = lowercase(name);
    std::erase_if(
        text, [](char c) { return !isLetter(c) && !isDigit(c) && c != '/' && static_cast<unsigned char>(c) < 0x80; });
    return text;
}

/// For the many ways in which trainers name the GPU's memory. Each word must be one of these, or the prefix's.
Meaning meaningByWords(std::string_view name) {
    static const Pattern known =
        R"(^(?:(?:\w+/)*)(?:gpu|cuda|torch|device|train|step|vram|memory|mem|peak|max|active|allocated|alloc|reserved|cached|used|usage|\d)+$)";
    static const Pattern ofMemory = "mem|vram|alloc|reserved";
    static const Pattern ofSomethingElse = "cpu|host|system|proc|cache[^d]";
    if (!known.foundIn(name) || !ofMemory.foundIn(name) || ofSomethingElse.foundIn(name)) return Meaning::Other;
    const bool peak = contains(name, "peak") || contains(name, "max");
    if (contains(name, "reserved") || contains(name, "cached")) return peak ? Meaning::PeakReserved : Meaning::Reserved;
    return peak ? Meaning::PeakAllocated : contains(name, "alloc") ? Meaning::Allocated : Meaning::Memory;
}

} // namespace

std::string plainName(std::string_view name) {
    std::string text = comparableName(name);
    std::erase(text, '/');
    return text;
}

Meaning meaningOf(std::string_view metricName) {
    using enum Meaning;
    // On the comparable name. The first that matches decides.
    static const std::vector<std::pair<Meaning, Pattern>> table{
        {Other, R"(^(?:eval|val|test)\w*/|^eval)"},
        {Loss, R"(^(?:train/?)?(?:lm)?loss$)"},
        {GradientNorm, R"(^(?:\w+/)?gradnorm$)"},
        {StepSeconds, R"(^(?:timings/step|perf/steptime|(?:\w+/)?(?:total)?steptime|stepseconds)$)"},
        {StepTokens, R"(^(?:train/)?(?:batch)?tokens$)"},
        // slime's maximum leaves out tool output. Its rate times the time of generation does not.
        {LongestPart, R"(^(?:rollout/responselen/max|(?:train/)?completions/maxlength|train/maxgentokenspersample)$)"},
        {LongestSampleRate, R"(^perf/longestsampletokenspersec$)"},
        {GenerationSeconds, R"(^perf/rollouttime$)"},
        {LongestPrompt, R"(^promptlength/max$)"},
        {LongestResponse, R"(^responselength/max$)"},
        {LongestSample,
         R"(^(?:\w+/)?(?:max(?:seq|sequence|sample|input)?len(?:gth)?|(?:seqlen(?:gth)?|sequencelength|length)/?max|seqlen(?:gth)?|sequencelength|longest(?:sample)?)$)"},
        {MedianLength, R"(^(?:\w+/)*(?:(?:response|seq|completion)len(?:gth)?/?median|median(?:seq)?len(?:gth)?)$)"},
        {MeanLength,
         R"(^(?:rollout/totallengths|rollout/responselen/mean|totallength|responselength/mean|(?:train/)?completions/meanlength|meangenerationlength|train/meantotaltokenspersample|(?:\w+/)?(?:mean|avg)(?:seq)?len(?:gth)?)$)"},

        {PeakAllocatedSinceStart,
         R"(^(?:(?:\w+/)?perf/maxmemoryallocated|memmaxallocated|maxallocatedsincestart)$|allocatedbytesallpeak$)"},
        {PeakReservedSinceStart,
         R"(^(?:(?:\w+/)?perf/maxmemoryreserved|maxreservedsincestart)$|reservedbytesallpeak$)"},
        {PeakReserved, R"(^(?:\w+/)?(?:peak|max)(?:mem(?:ory)?)?reserved$)"},
        {PeakAllocated,
         R"(^(?:\w+/)?(?:peak|max)(?:gpu)?(?:mem(?:ory)?(?:alloc(?:ated)?)?|alloc(?:ated)?)$|^memory/maxactive$)"},
        {Allocated, R"(^(?:\w+/)?(?:gpu|cuda)?(?:mem(?:ory)?)?alloc(?:ated)?(?:mem(?:ory)?|bytesallcurrent)?$)"},
        {Reserved, R"(^(?:\w+/)?(?:gpu|cuda)?(?:mem(?:ory)?)?reserved(?:mem(?:ory)?|bytesallcurrent)?$)"},
        {BetweenSteps, R"(^allocatedbetweensteps$)"},
        {AfterForward, R"(^allocatedafterforward$)"},
        {FreePieces, R"(^(?:\w+/)?(?:gpu|cuda)?inactive(?:split)?(?:mem(?:ory)?|bytes(?:all)?current)?$)"},
        {Capacity, R"(^devicecapacity$)"},
    };
    if (metricName == "total_GB") return Capacity;                  // slime's
    if (metricName == "memory(GiB)") return PeakReservedSinceStart; // ms-swift's
    // verl's global_seqlen is a sum over a rank's samples.
    if (metricName.starts_with("global_seqlen/")) return Other;
    const std::string name = comparableName(metricName);
    for (const auto& [meaning, pattern] : table)
        if (pattern.foundIn(name)) return meaning;
    return meaningByWords(name);
}

} // namespace hw
