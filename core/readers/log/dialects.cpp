#include "core/readers/log/dialects.h"

namespace hw {

std::span<const Dialect> dialects() {
    using enum LineKind;
    constexpr bool identifies = true;
    static const std::vector<Dialect> table{
        {"slime",
         "rollout",
         {
             // The rollout manager prints `perf N` before training on N, and the train actor another after it.
             {StepStarts, R"(\bperf (\d+): \{.*'(?:rollout/|perf/rollout_time))", identifies},
             {StepEnds, R"(\bperf (\d+): \{'perf/)", identifies},
             {StepGoesOn, R"(\brollout (\d+): \{'rollout/)", identifies},
             // `step S` counts optimizer steps, of which a rollout may have several.
             {StepMetrics, R"(\bstep \d+: \{'train/)"},
             {StepMetrics, R"(\] Memory-Usage [\w ]+: \{)", identifies},
             {PhaseOpens, R"( - Timer (\w+) start)", identifies},
             {PhaseCloses, R"( - Timer (\w+) end)", identifies},
         },
         {{"train_one_step", "actor_train"}, {"update_weights", "update_weights"}}},
        {"",
         "step",
         {
             {Setting, R"(^\s*([a-z]\w+) \.{3,} (\S.*)$)"},
             {Ignored,
              R"((?i)\b(?:eval\w*|val|valid\w*|test|sav(?:e|ed|ing)|resum\w+|micro|warm-?up)\b[^|=]{0,40}\b(?:step|iter)\w*\W{1,3}\d)"},
             {StepStarts,
              R"((?i)\b(?:start|starting|begin|beginning) (?:of )?(?:step|iteration)[ :=#]+(\d+)|\b(?:step|iteration)[ :=#]+(\d+)\W+(?:start|begin))"},
             {StepEnds, R"((?i)(?:^|[^\w/])(?:train(?:ing)?/)?global[_ ]step['"]?\s*[:= #]\s*['"\[]?(\d+))"},
             {StepEnds,
              R"((?i)(?:^|[^\w/])(?:train(?:ing)?[_/])?(?:step|iter|iteration)['"]?\s*[:= #]\s*['"\[]?(\d+))"},
         },
         {}},
    };
    return table;
}

Meaning meaningOf(std::string_view metricName) {
    using enum Meaning;
    static const std::vector<std::pair<Meaning, Pattern>> table{
        {Loss, R"((?i)^(?:train[/_])?(?:lm )?loss$)"},
        // slime's maximum leaves out tool output. Its rate times the time of generation does not.
        {LongestPart, R"(^rollout/response_len/max$)"},
        {LongestSampleRate, R"(^perf/longest_sample_tokens_per_sec$)"},
        {GenerationSeconds, R"(^perf/rollout_time$)"},
        {LongestSample,
         R"((?i)^(?:\w+/)?(?:max_?(?:seq_?|sequence_|sample_)?len(?:gth)?|(?:seq_?len(?:gth)?|sequence_length|length)[_/]max|seq_?len(?:gth)?|longest(?:_sample)?)$)"},
        {MeanLength, R"((?i)^(?:rollout/total_lengths|(?:\w+/)?(?:mean|avg)_(?:seq_?)?len(?:gth)?)$)"},
        {TotalTokens, R"((?i)^(?:\w+/)?(?:batch_|n_?)?tokens$)"},
        {PeakReserved, R"((?i)^(?:\w+/)?(?:peak|max)_?(?:mem(?:ory)?_?)?reserved(?:_[kmg]i?b|_bytes)?$)"},
        {PeakAllocated,
         R"((?i)^(?:\w+/)?(?:peak|max)_?(?:mem(?:ory)?(?:_?alloc(?:ated)?)?|alloc(?:ated)?)(?:_[kmg]i?b|_bytes)?$)"},
        {Capacity, R"(^total_GB$)"},
    };
    for (const auto& [meaning, pattern] : table)
        if (pattern.foundIn(metricName)) return meaning;
    return Other;
}

} // namespace hw
