#include "core/output/text/text_report.h"

#include "core/analysis/diagnosis/step_rows.h"
#include "core/analysis/structure/sites.h"
#include "core/analysis/trace/backward_ties.h"
#include "core/model/format.h"
#include "core/output/text/model_report.h"
#include "core/output/text/ranks_report.h"
#include "core/output/text/text_writer.h"
#include "core/output/wording/fix_table.h"
#include "core/output/wording/names.h"
#include "core/output/wording/phrase.h"
#include "core/output/wording/source_lines.h"
#include "core/output/wording/verdict.h"
#include "core/readers/own_output.h"
#include "core/text/text.h"

#include <fmt/core.h>

namespace hw {
namespace {

void writeFixes(TextWriter& out, const FixTable& table) {
    out.heading(table.available ? "Fixes, with " + formatBytes(*table.available, 1) + " available" : "Fixes");
    std::vector<Row> rows{{table.title, "Memory needed", "", "Cost"}};
    for (const FixTable::Row& row : table.rows) rows.push_back({row.name, row.figure, row.result, row.cost});
    out.table(rows, "lrll");
}

void writeBudget(TextWriter& out, const Analysis& analysis) {
    const Budget& budget = analysis.budget;
    if (budget.parts.empty()) return;
    out.heading(budget.failedRequest ? "Memory at the failure" : "Memory at the peak");
    std::vector<Row> rows;
    rows.reserve(budget.parts.size());
    for (const Budget::Part& part : budget.parts) rows.push_back({std::string(labelOf(part)), formatBytes(part.bytes)});
    rows.push_back({"Capacity", budget.capacity ? formatBytes(*budget.capacity) : "unknown"});
    if (budget.failedRequest) rows.push_back({"Failed request", formatBytes(*budget.failedRequest)});
    if (budget.sleeping > Bytes()) rows.push_back({"Asleep, not on the GPU (inferred)", formatBytes(budget.sleeping)});
    out.table(rows, "lr");
    for (const std::string& note : notesOf(budget)) out.line("  " + note);
}

void writeSites(TextWriter& out, const DeviceDigest& device, const Wording& wording) {
    constexpr std::size_t shown = 8;
    std::vector<Row> rows{{"Site", "Category (inferred)", "Size", "Blocks", "Per " + wording.unitName()}};
    for (const SiteUsage& usage : std::span(device.sites).first(std::min(shown, device.sites.size())))
        rows.push_back({describe(Site{usage.site, usage.siteInferred}), std::string(nameOf(usage.category).label),
                        formatBytes(usage.bytes), formatCount(static_cast<std::int64_t>(usage.blocks)),
                        perTokenText(usage)});
    if (rows.size() == 1) return;
    out.heading(device.failures.empty() ? "Largest sites at the peak" : "Largest sites at the failure");
    out.table(rows, "llrrr");
}

void writeFailures(TextWriter& out, const Analysis& analysis) {
    if (analysis.failures.empty()) return;
    constexpr std::size_t shown = 20;
    const std::span<const Failure> failures =
        std::span(analysis.failures).last(std::min(shown, analysis.failures.size()));
    out.heading(failures.size() < analysis.failures.size()
                    ? fmt::format("The last {} of {} failures", shown, analysis.failures.size())
                    : "Failures");
    std::vector<Row> rows{
        {capitalized(stepNounOf(analysis.facts)), "Phase", "Rank", "GPU", "Requested", "Free", "Site"}};
    for (const Failure& failure : failures)
        rows.push_back(
            {numberOrUnknown(failure.step) + (failure.latestStep ? "-" + std::to_string(*failure.latestStep) : ""),
             failure.phase.name.empty() ? "?" : failure.phase.name, numberOrUnknown(failure.rank),
             numberOrUnknown(failure.device), sizeOrUnknown(failure.figures.requested),
             sizeOrUnknown(failure.figures.free), failure.site ? describe(*failure.site) : "?"});
    out.table(rows, "rlrrrrl");
}

void writeDevices(TextWriter& out, const Analysis& analysis) {
    if (analysis.devices.size() < 2) return;
    out.heading("Devices");
    std::vector<Row> rows{{"Rank", "GPU", "Peak allocated", "Peak reserved", "Events", ""}};
    for (const DeviceDigest& device : analysis.devices)
        rows.push_back({std::to_string(device.rank), std::to_string(device.device), formatBytes(device.peaks.allocated),
                        device.has.totals ? formatBytes(device.peaks.reserved) : "?",
                        formatCount(static_cast<std::int64_t>(device.events)),
                        device.failures.empty() ? "" : "out of memory"});
    out.table(rows, "rrrrrl");
}

void writeFacts(TextWriter& out, const RunFacts& facts) {
    constexpr std::size_t shown = 30;
    std::vector<Row> rows;
    for (const auto& [name, value] : listFacts(facts))
        if (rows.size() < shown) rows.push_back({name, value});
    if (rows.empty()) return;
    out.heading(rows.size() < shown ? "From the log" : "From the log (--json has all)");
    out.table(rows, "ll");
}

void writeSteps(TextWriter& out, const Analysis& analysis) {
    const DeviceDigest* device = analysis.device();
    std::vector<StepRow> steps = stepRows(analysis, device);
    const auto hasFigures = [](const StepRow& step) { return step.peakAllocated || step.peakReserved || step.longest; };
    if (std::ranges::none_of(steps, hasFigures)) return;
    std::erase_if(steps, [&](const StepRow& step) { return !hasFigures(step) && step.failure == nullptr; });
    constexpr std::size_t shown = 40;
    const std::size_t focus = focusOf(steps, analysis);
    const std::size_t count = std::min(shown, steps.size());
    const std::size_t first = std::min(focus - std::min(focus, shown * 3 / 4), steps.size() - count);

    std::string title = capitalized(stepNounOf(analysis.facts)) + "s";
    if (device != nullptr) title += fmt::format(" of rank {}, GPU {}", device->rank, device->device);
    if (count < steps.size())
        title += fmt::format(" ({} of {}; --json has all)", count, formatCount(std::ssize(steps)));
    out.heading(title);
    if (device != nullptr && device->stepsFoundBy != StepEvidence::None)
        out.line(
            fmt::format("  Found by {}; numbered by {}.", describe(device->stepsFoundBy), describeNumbering(*device)));
    if (device != nullptr && device->atPeak.sleeping > Bytes())
        out.line(fmt::format(
            "  The peaks count up to {} of sleeping pools, which is not on the GPU while the trainer runs (inferred).",
            formatBytes(device->atPeak.sleeping)));
    std::vector<Row> rows{
        {capitalized(stepNounOf(analysis.facts)), "Peak allocated", "Peak reserved", "Longest sample", ""}};
    for (const StepRow& step : std::span(steps).subspan(first, count))
        rows.push_back({std::to_string(step.number), sizeOrUnknown(step.peakAllocated),
                        sizeOrUnknown(step.peakReserved), step.longest ? formatCount(step.longest->count) : "?",
                        std::string(remarkOf(step))});
    out.table(rows, "rrrrl");
}

} // namespace

std::vector<std::pair<std::string, std::string>> listFacts(const RunFacts& facts) {
    std::vector<std::pair<std::string, std::string>> list;
    if (!facts.framework.empty()) list.emplace_back("framework", facts.framework);
    for (const auto& [index, device] : facts.polledDevices)
        list.emplace_back(fmt::format("most in use on GPU {}", index), formatBytes(device.peak()));
    for (const auto& [name, value] : facts.figures)
        std::ranges::replace(list.emplace_back(name.substr(0, name.rfind("_bytes")), formatFigure(name, value)).first,
                             '_', ' ');
    list.insert(list.end(), facts.settings.begin(), facts.settings.end());
    return list;
}

std::string textReport(const Run& run, Detail detail) {
    const Analysis& analysis = run.analysis;
    TextWriter out;
    out.line(fmt::format("{}: {} ({})", reportSignature, run.name, run.describeInputs()));
    const VerdictText verdict(analysis);
    out.heading(verdict.headline);
    out.line(verdict.cause);
    out.list("Evidence", withSourceLine(verdict.evidence, run));
    const FixTable fixes(analysis, verdict);
    if (!fixes.rows.empty()) writeFixes(out, fixes);
    if (fixes.rows.empty() || detail == Detail::Full)
        out.list("Advice", verdict.advice);
    else
        out.list("The first fix", {verdict.advice[*fixes.rows[1].advice]});
    out.list("Warnings", verdict.cautions);
    // The first fix's code is in sight, and the others' come last.
    const auto writeCode = [&](std::size_t i) { out.code(fmt::format("Code for advice {}", i + 1), verdict.code[i]); };
    if (detail == Detail::Brief) {
        if (!verdict.code.empty()) out.code("Code for the first fix", verdict.code.front());
        out.heading("--full adds each fix's code, where the bytes are, and the steps.");
        return out.take();
    }
    if (!verdict.code.empty()) writeCode(0);

    writeBudget(out, analysis);
    if (analysis.device() != nullptr) writeSites(out, *analysis.device(), Wording(analysis.facts));
    if (analysis.model() != nullptr) writeModel(out, *analysis.model(), run.lines);
    writeFailures(out, analysis);
    writeDevices(out, analysis);
    writeRanks(out, analysis);
    writeSteps(out, analysis);
    writeFacts(out, analysis.facts);
    for (std::size_t i = 1; i < verdict.code.size(); ++i) writeCode(i);
    return out.take();
}

} // namespace hw
