#include "core/run/bundles/bundle_file.h"

#include "core/base/error.h"
#include "core/readers/own_output.h"
#include "core/run/digests/digest_file.h"
#include "core/text/pattern.h"

#include <fmt/core.h>

namespace hw {
namespace {

constexpr int bundleVersion = 1;

/// From the numbers of a recording's events to those of an excerpt.
struct Renumbering {
    RecordingId from{};
    RecordingId to{};
    std::size_t skipped = 0;
    std::size_t events = 0;

    [[nodiscard]] bool covers(EventId event) const {
        return indexOf(event) >= skipped && indexOf(event) <= skipped + events;
    }
    [[nodiscard]] EventId of(EventId event) const { return idAt<EventId>(indexOf(event) - skipped); }

    void move(Moment& moment) const {
        if (moment.recording == from && covers(moment.event)) moment = {to, of(moment.event)};
    }
    void move(TracedFailure& failure) const {
        move(failure.state.moment);
        if (failure.stateIfAwake) move(failure.stateIfAwake->moment);
    }
    void move(StepSummary& step) const {
        if (step.recording != from || step.events.empty() || !covers(step.events.first) || !covers(step.events.last()))
            return;
        step.recording = to;
        step.events = {of(step.events.first), of(step.events.limit)};
        step.peakAt = of(std::clamp(step.peakAt, idAt<EventId>(skipped), idAt<EventId>(skipped + events)));
        if (step.failedAt) step.failedAt = covers(*step.failedAt) ? std::optional(of(*step.failedAt)) : std::nullopt;
    }
};

} // namespace

std::string encodeBundle(const BundleFile& bundle) {
    return fmt::format("{}{} {} {} {} {} {} {}\n", bundleSignature, bundleVersion, bundle.workspace.size(),
                       bundle.digest.size(), bundle.history.size(), bundle.skippedEvents, bundle.events,
                       bundle.gpuSize.value_or(Bytes()).count) +
           bundle.workspace + bundle.digest + bundle.history;
}

BundleFile readBundle(ByteStream& stream) {
    static const Pattern header = R"(^(\d{1,9}) (\d{1,9}) (\d{1,9}) (\d{1,9}) (\d{1,9}) (\d{1,9}) (\d{1,15})\n)";
    constexpr std::size_t longestHeader = 100;
    const std::string bytes = readUpTo(stream, mostDigestBytes);
    std::string_view rest = std::string_view(bytes).substr(std::min(bytes.size(), bundleSignature.size()));
    if (!rest.starts_with(fmt::format("{} ", bundleVersion)))
        throw BadInput("a bundle of a version that this release does not read");
    const auto fields = header.find(rest.substr(0, longestHeader));
    if (!fields) throw BadInput("a damaged bundle: its first line is not whole");
    const auto number = [&](std::size_t field) { return std::stoull(std::string((*fields)[field])); };
    rest.remove_prefix(fields->front().size());
    if (rest.size() != number(2) + number(3) + number(4))
        throw BadInput("a damaged bundle: it is cut off, or has been changed");
    return {std::string(rest.substr(0, number(2))),
            std::string(rest.substr(number(2), number(3))),
            std::string(rest.substr(number(2) + number(3))),
            number(5),
            number(6),
            number(7) > 0 ? std::optional(Bytes(static_cast<std::int64_t>(number(7)))) : std::nullopt};
}

Source sourceOfMember(const Source& bundle, std::string bytes) {
    const auto held = std::make_shared<const std::string>(std::move(bytes));
    return {bundle.name, std::ssize(*held), [held] { return openMemory(*held); }, true, bundle.stamp};
}

Moment focusOfVerdict(const Analysis& analysis) {
    const DeviceDigest& device = *analysis.device();
    return device.failures.empty() ? device.atPeak.moment : device.decidingFailure()->state.moment;
}

void addHistoryOfBundle(Run& run, const Source& bundle, const BundleFile& file) {
    for (Run::Input& input : run.inputs)
        if (input.source.name == bundle.name) input.fingerprint = bundleFingerprint;
    if (file.history.empty() || run.analysis.device() == nullptr) return;
    const Moment focus = focusOfVerdict(run.analysis);
    Renumbering renumbering{focus.recording, {}, file.skippedEvents, file.events};
    if (run.inputs[run.recordings[focus.recording].input].source.name != bundle.name ||
        !renumbering.covers(focus.event))
        return;
    run.inputs.push_back({sourceOfMember(bundle, file.history), "snapshot", bundleHistoryFingerprint});
    renumbering.to = run.recordings.add({run.inputs.size() - 1, 0, file.events, false});

    DeviceDigest& device = run.analysis.devices[*run.analysis.deviceIndex];
    for (StepSummary& step : device.steps) renumbering.move(step);
    for (TracedFailure& failure : device.failures) renumbering.move(failure);
    for (Failure& failure : run.analysis.failures)
        if (failure.traced) renumbering.move(*failure.traced);
    renumbering.move(device.atPeak.moment);
    // The rest of that recording has nothing to show, though its steps stay.
    std::erase_if(device.recordings,
                  [&](const DeviceDigest::Part& part) { return part.peak.recording == focus.recording; });
    device.recordings.push_back(
        {device.atPeak.moment.recording == renumbering.to ? device.atPeak.moment : focusOfVerdict(run.analysis),
         file.events});
}

} // namespace hw
