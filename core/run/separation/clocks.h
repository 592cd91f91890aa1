#pragma once

#include "core/run/separation/witness.h"

/// Compares the times of two inputs. A log's time zone is unknown. Each test is false for an input without times.
namespace hw::separation {

/// The time between the end of one and the start of the other, by the clocks as they are. Below 0 if they overlap.
std::optional<Time> gapBetween(const Witness& a, const Witness& b);

/// They overlap, or lie minutes apart as the ranks or the phases of one job may.
bool areNearInTime(const Witness& a, const Witness& b);

/// No time zone brings them near each other.
bool areFarInTime(const Witness& a, const Witness& b);

bool mayOverlapInSomeZone(const Witness& a, const Witness& b);

/// Whether a time of each may be one moment, within a step or two and in some time zone.
bool coincide(const Witness& a, Time ofA, const Witness& b, Time ofB);
bool endTogether(const Witness& a, const Witness& b);

} // namespace hw::separation
