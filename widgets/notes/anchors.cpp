#include "widgets/notes/anchors.h"

#include "core/model/format.h"
#include "core/output/wording/phrase.h"
#include "core/text/text.h"
#include "widgets/controls/theme.h"

namespace hw {
namespace {

const Run::Input& inputOf(const Run& run, RecordingId recording) { return run.inputs[run.recordings[recording].input]; }

bool hasInput(const Run& run, const Anchor& anchor) {
    // A step is the same step in a later snapshot of its job, which an event or a block is not.
    if (!anchor.event && !anchor.address && run.formerFingerprints.contains(anchor.fingerprint)) return true;
    return std::ranges::find(run.inputs, anchor.fingerprint, &Run::Input::fingerprint) != run.inputs.end();
}

} // namespace

Anchor anchorIn(const Selection& selection, std::string view) {
    if (selection.device() != nullptr)
        return anchorIn(selection, std::move(view), *selection.device(), selection.historyId());
    const Run::Input& input = selection.run()->inputs.front();
    return {std::move(view), printable(baseName(input.source.name)), input.fingerprint};
}

Anchor anchorIn(const Selection& selection, std::string view, const DeviceDigest& device, RecordingId recording) {
    const Run::Input& input = inputOf(*selection.run(), recording);
    return {std::move(view), printable(baseName(input.source.name)), input.fingerprint, device.rank, device.device};
}

Attachment attachmentOf(const Selection& selection, const Anchor& anchor) {
    if (!selection.run() || !hasInput(*selection.run(), anchor))
        return selection.otherRun() != nullptr && hasInput(*selection.otherRun()->run(), anchor) ? Attachment::OtherRun
                                                                                                 : Attachment::Detached;
    const DeviceDigest* device = selection.device();
    if (!anchor.rank || anchor.view == "ranks") return Attachment::Here;
    const bool here =
        device != nullptr && anchor.rank == device->rank && anchor.device == device->device &&
        (!anchor.event || inputOf(*selection.run(), selection.historyId()).fingerprint == anchor.fingerprint);
    return here ? Attachment::Here : Attachment::Elsewhere;
}

QString describeAnchor(const Selection& selection, const Anchor& anchor) {
    QStringList parts{toQt(printable(anchor.view))};
    if (anchor.step)
        parts.append(toQt(stepNounOf(selection.run()->analysis.facts)) + " " + QString::number(*anchor.step));
    if (anchor.event && !anchor.step)
        parts.append(toQt("event " + formatCount(static_cast<std::int64_t>(indexOf(*anchor.event)))));
    if (anchor.rank && selection.run()->analysis.devices.size() > 1) parts.append(QString("rank %1").arg(*anchor.rank));
    const Attachment attachment = attachmentOf(selection, anchor);
    if (attachment == Attachment::OtherRun) parts.append("on the other run");
    if (attachment == Attachment::Detached) parts.append("detached: " + toQt(anchor.input) + " has changed or is gone");
    return parts.join(" · ");
}

void goTo(Selection& selection, const Anchor& anchor) {
    if (attachmentOf(selection, anchor) > Attachment::Elsewhere) return;
    const Run& run = *selection.run();
    for (std::size_t index = 0; index < run.analysis.devices.size(); ++index) {
        const DeviceDigest& device = run.analysis.devices[index];
        if (anchor.rank != device.rank || anchor.device != device.device) continue;
        selection.selectDevice(index);
        for (const DeviceDigest::Part& part : device.recordings)
            if (anchor.event && indexOf(*anchor.event) <= part.events &&
                inputOf(run, part.peak.recording).fingerprint == anchor.fingerprint)
                return selection.selectMoment({part.peak.recording, *anchor.event});
    }
    if (anchor.step) selection.selectStepNumber(*anchor.step);
}

} // namespace hw
