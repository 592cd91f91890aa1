#include "core/output/export/bundle.h"

#include "core/io/compress.h"
#include "core/model/format.h"
#include "core/output/export/export.h"
#include "core/output/wording/hidden_names.h"
#include "core/output/wording/verdict.h"
#include "core/output/wording/warnings.h"
#include "core/readers/own_output.h"
#include "core/run/bundles/bundle_file.h"
#include "core/run/digests/write_digest.h"

#include <algorithm>

namespace hw {
namespace {

/// The deciding step and the one before it, and as many more before those as keep the file small.
std::pair<StepRange, EventRange> stepsToCarry(const Run& run, Moment focus) {
    constexpr std::size_t mostEvents = 300'000;
    const std::size_t all = run.recordings[focus.recording].events;
    const std::span steps(run.analysis.device()->steps);
    const auto last = std::ranges::find_if(steps, [&](const StepSummary& step) {
        return step.recording == focus.recording && step.events.contains(focus.event);
    });
    if (all <= mostEvents || last == steps.end()) return {{}, {after(startOfRecording), idAt<EventId>(all + 1)}};
    auto first = last;
    while (first != steps.begin() && first[-1].recording == focus.recording &&
           (first == last || indexOf(last->events.limit) - indexOf(first[-1].events.first) <= mostEvents))
        --first;
    return {{first->number, last->number},
            {std::max(first->events.first, after(startOfRecording)), last->events.limit}};
}

/// Returns what it has added, or why nothing.
std::string addHistory(const Run& run, bool hideNames, BundleFile& file, Progress& progress) {
    const DeviceDigest& device = *run.analysis.device();
    const Moment focus = focusOfVerdict(run.analysis);
    if (run.recordings[focus.recording].digested || !device.has.segments)
        return "No history of allocations, since that needs the rank's snapshot. The timeline will be empty.";
    const auto [steps, events] = stepsToCarry(run, focus);
    std::string snapshot;
    const Exported exported = exportRun(
        run,
        {.format = ExportFormat::Snapshot,
         .steps = steps,
         .rank = device.rank,
         .device = device.device,
         .moment = focus,
         .hideNames = hideNames},
        [&snapshot](std::string_view bytes) { snapshot += bytes; }, progress);
    file.history = *compressed(*openMemory(snapshot));
    file.skippedEvents = indexOf(events.first) - 1;
    file.events = events.size();
    return "The allocations of " + exported.what + ", with their call stacks.";
}

void attachToBundle(Anchor& anchor, const Run& run, const BundleFile& file) {
    if (std::ranges::count(run.inputs, anchor.fingerprint, &Run::Input::fingerprint) == 0) return;
    const DeviceDigest* device = run.analysis.device();
    const bool isCarried =
        anchor.event && !file.history.empty() && anchor.rank == device->rank && anchor.device == device->device &&
        anchor.fingerprint == run.inputs[run.recordings[focusOfVerdict(run.analysis).recording].input].fingerprint &&
        indexOf(*anchor.event) >= file.skippedEvents && indexOf(*anchor.event) <= file.skippedEvents + file.events;
    anchor.event = isCarried ? std::optional(idAt<EventId>(indexOf(*anchor.event) - file.skippedEvents)) : std::nullopt;
    anchor.fingerprint = isCarried ? bundleHistoryFingerprint : bundleFingerprint;
    anchor.input = "the bundle";
}

Workspace carriedWorkspace(const Run& run, const Workspace& opened, const BundleFile& file, const HiddenNames* hidden) {
    // Its run is whichever file holds it, and the format wants one.
    Workspace carried{{.demo = true}, {}, {}, opened.notes};
    for (Note& note : carried.notes) {
        if (hidden != nullptr) std::tie(note.text, note.at.input) = std::pair(hidden->inNote(note.text), "its input");
        attachToBundle(note.at, run, file);
        if (note.to) note.to->input = note.at.input;
        if (note.to) attachToBundle(*note.to, run, file);
    }
    return carried;
}

} // namespace

Bundle bundleOf(const RunPtr& run, const Workspace& opened, bool hideNames, Progress& progress) {
    if (std::ranges::count(run->inputs, bundleFingerprint, &Run::Input::fingerprint) > 0)
        throw FileError(run->name, "this is a bundle already: hand on the file itself");
    if (run->analysis.device() == nullptr)
        throw FileError(run->name, "a bundle needs a snapshot or a profiler trace; a log can be handed on as it is");
    const std::array runs{run};
    const HiddenNames hidden(runs);
    BundleFile file{.gpuSize = run->options.gpuSize};
    std::vector<Warning> warnings;
    file.digest =
        digestOfRun(*run, opened.run.paths, hideNames ? std::bind_front(&HiddenNames::standInOf, &hidden) : StandIns(),
                    warnings, progress);
    Bundle bundle;
    bundle.contents = {"The digests of " + counted(run->analysis.devices.size(), "GPU") +
                           ", and the logs' figures, settings and tracebacks.",
                       addHistory(*run, hideNames, file, progress)};
    file.workspace = textOfWorkspace(carriedWorkspace(*run, opened, file, hideNames ? &hidden : nullptr), "bundle");
    bundle.bytes = encodeBundle(file);
    if (!opened.notes.empty()) bundle.contents.push_back(capitalized(counted(opened.notes.size(), "note")) + ".");
    bundle.contents.emplace_back(
        hideNames ? "The names of your source files and functions, but no sample ids, and none of your folders."
                  : "The samples' ids, and the full paths of your source files.");
    bundle.contents.emplace_back("No text of samples, logs or source code.");
    for (const Warning& warning : warnings) bundle.contents.push_back(sentence(warning) + ".");

    const RunPtr reopened = loadRun("the bundle", {memorySource("the bundle", bundle.bytes)}, {}, progress);
    if (const std::string headline = headlineOf(reopened->analysis);
        headline != headlineOf((hideNames ? hidden.copyOf(*run, "") : run)->analysis))
        bundle.contents.push_back("Its verdict reads differently: " + headline);
    return bundle;
}

bool isBundleFile(const std::string& path) { return headOfFile(path).starts_with(bundleSignature); }

Workspace workspaceOfBundle(const std::string& path) {
    try {
        return {{{path}}, {}, {}, workspaceOfText(readBundle(*openFile(path)).workspace, path).notes};
    } catch (const BadInput& error) {
        throw FileError(path, error.what());
    }
}

} // namespace hw
