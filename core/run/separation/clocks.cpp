#include "core/run/separation/clocks.h"

namespace hw::separation {
namespace {

using namespace std::chrono_literals;

constexpr Time withinOneJob = 10min;
constexpr Time widestZone = 14h;
/// A job may load, compile or evaluate for this long without a line.
constexpr Time longestSilence = 1h;
/// Between nodes' clocks, and for stamps in whole seconds.
constexpr Time clockError = 2s;
/// More would make any two times coincide in one zone or another.
constexpr Time mostErrorAcrossZones = 20s;

Time slackOf(const Witness& a, const Witness& b) { return clockError + 2 * std::max(a.span->tick, b.span->tick); }

} // namespace

std::optional<Time> gapBetween(const Witness& a, const Witness& b) {
    if (!a.span || !b.span) return std::nullopt;
    return std::max(a.span->first, b.span->first) - std::min(a.span->last, b.span->last);
}

bool areNearInTime(const Witness& a, const Witness& b) {
    const std::optional<Time> gap = gapBetween(a, b);
    return gap && *gap < withinOneJob;
}

bool areFarInTime(const Witness& a, const Witness& b) {
    const std::optional<Time> gap = gapBetween(a, b);
    return gap && *gap > widestZone + longestSilence + slackOf(a, b);
}

bool mayOverlapInSomeZone(const Witness& a, const Witness& b) {
    const std::optional<Time> gap = gapBetween(a, b);
    if (!gap || *gap > widestZone) return false;
    // The zones that make them overlap lie within this much of the one that lays their middles together.
    const Time reach = (a.span->last - a.span->first + b.span->last - b.span->first) / 2 + slackOf(a, b);
    const Time middles = (a.span->first - b.span->first + a.span->last - b.span->last) / 2;
    return abs(middles - nearestTimeZone(middles)) <= reach;
}

bool coincide(const Witness& a, Time ofA, const Witness& b, Time ofB) {
    if (!a.span || !b.span) return false;
    const Time zone = nearestTimeZone(ofA - ofB);
    return abs(ofA - ofB) <= slackOf(a, b) ||
           (abs(zone) <= widestZone && abs(ofA - ofB - zone) <= std::min(slackOf(a, b), mostErrorAcrossZones));
}

bool endTogether(const Witness& a, const Witness& b) {
    return a.span && b.span && coincide(a, a.span->last, b, b.span->last);
}

} // namespace hw::separation
