#pragma once

#include "core/output/export/scope.h"

namespace hw::exports {

/// Over all devices. Chrome's viewers stop at a few hundred megabytes, and a sample takes about 300 bytes.
constexpr std::size_t mostSamples = 200'000;

/// How many events must share a piece for these many to fit in a trace.
std::size_t pieceEventsFor(std::size_t events);

/// Of each piece of so many events: the peak of each counter, the lowest point and the end. A piece ends with its
/// step, so that each step's peaks stay exact.
std::vector<EventId> samplesOf(const Replay& replay, const Stretch& stretch, std::size_t pieceEvents);

} // namespace hw::exports
