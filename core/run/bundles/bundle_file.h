#pragma once

#include "core/run/run.h"

namespace hw {

/// A run in one file: its digest, a part of one history, and a workspace. The format is in docs/formats.md.
struct BundleFile {
    std::string workspace;
    std::string digest;
    /// A compressed snapshot of some steps of the verdict's device. It may be empty.
    std::string history;
    std::size_t skippedEvents = 0; ///< of the recording, before those steps
    std::size_t events = 0;
    std::optional<Bytes> gpuSize; ///< as the user gave it
};

std::string encodeBundle(const BundleFile& bundle);
/// Throws BadInput.
BundleFile readBundle(ByteStream& stream);

/// What notes in a bundle are attached to: its digest, and its history.
constexpr const char* bundleFingerprint = "bundle";
constexpr const char* bundleHistoryFingerprint = "bundle history";

/// A member of a bundle, as an input under the bundle's own name.
Source sourceOfMember(const Source& bundle, std::string bytes);

/// The recording of which a bundle holds some steps. The run must have a device.
Moment focusOfVerdict(const Analysis& analysis);

/// Makes the history a recording of the analysed run, and moves the steps that it covers there.
void addHistoryOfBundle(Run& run, const Source& bundle, const BundleFile& file);

} // namespace hw
