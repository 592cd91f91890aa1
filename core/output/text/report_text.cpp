#include "core/output/text/report_text.h"

#include "core/frameworks/frame_roles.h"
#include "core/model/format.h"
#include "core/output/wording/comparison.h"
#include "core/output/wording/source_lines.h"
#include "core/output/wording/two_programs.h"
#include "core/output/wording/warnings.h"
#include "core/text/text.h"

namespace hw {
namespace {

/// The innermost first.
std::vector<Frame> failingStackOf(const Analysis& analysis) {
    const Failure* failure = analysis.failure();
    if (failure == nullptr) return {};
    return failure->traced && !failure->traced->stack.empty() ? failure->traced->stack : failure->traceback;
}

} // namespace

void ReportText::addList(std::string heading, std::vector<std::string> items) {
    if (!items.empty()) sections.push_back({std::move(heading), {}, std::move(items)});
}

void ReportText::addVerdict(const Run& run) {
    const VerdictText verdict(run.analysis);
    std::tie(headline, cause) = std::pair(verdict.headline, verdict.cause);
    addList("Evidence", withSourceLine(verdict.evidence, run));
    addList("Warnings", verdict.cautions);
}

void ReportText::addComparison(const Comparison& comparison, const Analysis& base, const Analysis& head) {
    const ComparisonText text(comparison, base, head);
    std::tie(headline, cause) = std::pair(text.headline, "Comparison");
    addList("Warnings", warningsOfUnlikeCode(base, head));
    addList("The runs", {"A: " + headlineOf(base), "B: " + headlineOf(head)});
    addList("What changed", text.findings);
    addList("Caveats", text.caveats);
}

void ReportText::addFixes(const Analysis& analysis) {
    const VerdictText verdict(analysis);
    fixes = FixTable(analysis, verdict);
    if (!verdict.advice.empty())
        sections.push_back({"What to do", fixes.rows.empty() ? "" : "fixes", verdict.advice,
                            ReportSection::Marks::Numbers, 1, verdict.code});
}

void ReportText::addStack(const Run& run) {
    constexpr std::size_t most = 6;
    std::vector<Frame> frames = failingStackOf(run.analysis);
    const auto isOwn = [](const Frame& frame) {
        return rolesOf(frame).isUserCode() && !rolesOf(frame).has(FrameRole::Wrapper);
    };
    if (std::ranges::any_of(frames, isOwn)) std::erase_if(frames, std::not_fn(isOwn));
    std::vector<std::string> lines;
    for (const Frame& frame : std::span(frames).first(std::min(most, frames.size()))) lines.push_back(describe(frame));
    if (frames.size() > most) lines.push_back("and " + counted(frames.size() - most, "outer call"));
    if (!lines.empty())
        sections.push_back({"The failing call, and its callers", {}, std::move(lines), ReportSection::Marks::Frames});
}

void ReportText::addNotes(std::vector<std::string> notes) {
    if (!notes.empty())
        sections.push_back({.heading = "Notes", .figure = {}, .items = std::move(notes), .firstNote = 0});
}

std::vector<std::string> linesOnInputs(const Run& run, const DeviceDigest* device, const std::string& prefix,
                                       bool hideNames) {
    constexpr std::size_t mostListed = 6;
    std::vector<std::string> lines;
    std::vector<std::string> names;
    for (const Run::Input& input : std::span(run.inputs).first(std::min(mostListed, run.inputs.size())))
        names.push_back(printable(baseName(input.source.name)) + " (" + std::string(input.format) + ", " +
                        formatBytes(Bytes(input.source.storedBytes), 1) + ")");
    if (run.inputs.size() > mostListed) names.push_back(std::to_string(run.inputs.size() - mostListed) + " more");
    lines.push_back(prefix + "Inputs: " + (hideNames ? run.describeInputs() : listOf(names)) + ".");
    if (device != nullptr && run.analysis.devices.size() > 1)
        lines.push_back(prefix + "The plots are of rank " + std::to_string(device->rank) + ", GPU " +
                        std::to_string(device->device) + ".");
    if (!run.analysis.facts.framework.empty())
        lines.push_back(prefix + "Framework: " + run.analysis.facts.framework + ".");
    for (const Warning& warning :
         std::span(run.warnings).first(hideNames ? 0 : std::min(mostListed, run.warnings.size()))) {
        Warning brief = warning;
        for (Values::Entry& entry : brief.values.entries)
            if (entry.value.type == Value::Type::Path) entry.value = Value::path(baseName(entry.value.text));
        lines.push_back(prefix + "Warning: " + sentence(brief) + ".");
    }
    if (run.warnings.size() > (hideNames ? 0 : mostListed))
        lines.push_back(prefix + "They were read with " + counted(run.warnings.size(), "warning") + ".");
    return lines;
}

} // namespace hw
