#include "core/output/text/what_if_report.h"

#include "core/model/format.h"
#include "core/output/code/code.h"
#include "core/output/text/text_writer.h"
#include "core/output/wording/phrase.h"
#include "core/output/wording/remarks.h"
#include "core/output/wording/verdict.h"
#include "core/readers/own_output.h"

#include <fmt/core.h>

namespace hw {
namespace {

std::string percent(double share) { return fmt::format("{:.3g}%", 100 * share); }

void writeDataset(TextWriter& out, const DatasetFit& dataset, const Wording& wording) {
    out.heading(fmt::format("The dataset: {}, {}", counted(dataset.samples, "sample"), wording.length(dataset.tokens)));
    if (const auto& loss = dataset.loss)
        out.line(fmt::format(
            "  A cap of {} cuts {} of the samples. Truncating them loses {} of the {}, and dropping them {}.",
            wording.length(loss->cap), percent(loss->samples), percent(loss->tokensIfTruncated), wording.lengthUnit,
            percent(loss->tokensIfDropped)));
    if (!dataset.tooLong) return out.line("  Which samples would not fit is unknown, as the longest that fits is.");
    if (dataset.tooLong->empty()) return out.line("  Every sample fits.");
    constexpr std::size_t shown = 20;
    out.line(fmt::format("  {} will not fit{}:", counted(dataset.tooLong->size(), "sample"),
                         dataset.tooLong->size() > shown ? " (--json has all)" : ""));
    std::vector<Row> rows;
    for (const Sample& sample : *dataset.tooLong)
        if (rows.size() < shown) rows.push_back({"  " + sample.id, wording.length(sample.tokens)});
    out.table(rows, "lr");
}

} // namespace

std::string describeDataset(const DatasetFit& dataset, const Wording& wording) {
    TextWriter out;
    writeDataset(out, dataset, wording);
    return out.take();
}

std::string whatIfText(const Run& run, const WhatIfAnswer& answer) {
    const Wording wording(run.analysis.facts);
    const Simulated& result = deciding(answer.devices);
    TextWriter out;
    out.line(
        fmt::format("{}: {}, simulated with {}", reportSignature, run.name, describeChange(answer.change, wording)));
    out.heading(headlineOf(result, run.analysis));
    if (answer.longestThatFits)
        out.line(fmt::format("The longest sample that fits has {}{}.", wording.length(*answer.longestThatFits),
                             result.changed ? ", after a margin for the error of the prediction" : ""));
    if (const std::string cost = slowdownOf(answer.change.changes); !cost.empty() && !result.leavesOutChange)
        out.line(cost);
    out.line("");
    std::vector<Row> rows{{"Rank", "GPU", "", "Peak allocated", "Peak reserved", "Retries", ""}};
    for (const Simulated& device : answer.devices) {
        rows.push_back({std::to_string(device.rank), std::to_string(device.device), "recorded",
                        formatBytes(device.recorded.allocated), formatBytes(device.recorded.reserved)});
        rows.push_back({"", "", "simulated", formatBytes(device.outcome.peakAllocated),
                        formatBytes(device.outcome.peakReserved), std::to_string(device.outcome.retries),
                        device.outcome.failed ? "up to the failure" : ""});
    }
    out.table(rows, "rrlrrrl");
    std::vector<std::string> notes = sentences(result.notes);
    if (result.check.reproduces())
        notes.push_back(
            result.check.exact()
                ? fmt::format(
                      "Under the run's own settings, the simulator reproduces the reserved bytes after each of {}.",
                      counted(result.check.requests, "request"))
                : fmt::format("Under the run's own settings, the simulator's peak is within {} of the recorded one.",
                              percent(result.check.peakError)));
    out.list("Notes", notes);
    if (answer.dataset) writeDataset(out, *answer.dataset, wording);
    if (!result.leavesOutChange) out.code("Code", codeOf(answer.change, run.analysis));
    return out.take();
}

} // namespace hw
