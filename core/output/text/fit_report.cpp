#include "core/output/text/fit_report.h"

#include "core/output/code/code.h"
#include "core/output/text/text_writer.h"
#include "core/output/wording/remarks.h"
#include "core/output/wording/verdict.h"
#include "core/readers/own_output.h"

#include <fmt/core.h>

namespace hw {

std::string fitText(const Run& run, const FitAnswer& answer) {
    const Wording wording(run.analysis.facts);
    TextWriter out;
    out.line(fmt::format("{}: {}", reportSignature, run.name));
    out.heading(headlineOf(answer, run.analysis));
    std::vector<std::string> options;
    for (const Advice& option : answer.options)
        if (!option.changes.empty()) options.push_back(sentence(option, wording));
    out.list("Options, the cheapest first", options);

    const Values values{{"batch", answer.largestBatch > 0 ? answer.largestBatch : std::nullopt},
                        {"none", answer.largestBatch == 0},
                        {"pairs", answer.habits.pairs},
                        {"now", answer.habits.samples},
                        {"longest", answer.longestSample}};
    std::vector<std::string> limits{
        fill("{?batch}The largest micro-batch that fits has [{?pairs}{batch:pair}|{batch:sample}]; the run has {now}.|"
             "{?none}A smaller micro-batch alone is not sure to be enough, even with one sample.|The largest batch "
             "that fits is unknown.",
             values, wording),
        fill("The longest sample that fits has {longest}.|The longest sample that fits is unknown.", values, wording)};
    if (answer.lessCheckpointing) limits.push_back(sentence(*answer.lessCheckpointing, wording));
    out.list("With nothing else changed", limits);
    out.list("Notes", sentences(answer.notes));
    const CodeWriter writer(run.analysis);
    for (std::size_t i = 0; i < answer.options.size(); ++i)
        out.code(fmt::format("Code for option {}", i + 1), writer.codeOf(answer.options[i]));
    if (answer.lessCheckpointing) out.code("Code for less checkpointing", writer.codeOf(*answer.lessCheckpointing));
    return out.take();
}

} // namespace hw
