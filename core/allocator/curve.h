#pragma once

#include "core/model/packed_column.h"
#include "core/model/units.h"

#include <functional>
#include <span>

namespace hw {

/// A counter's value after each event. The peak of any range costs a few dozen steps, however long it is.
class Curve {
public:
    Curve() = default;
    explicit Curve(std::span<const Bytes> values);
    /// Asks `fill(events, values)` for the values of one short range after another.
    Curve(std::size_t count, const std::function<void(EventRange, std::span<Bytes>)>& fill);

    Bytes operator[](EventId id) const { return m_values[id]; }

    /// The first event of a range, which must not be empty, at which the counter is highest.
    [[nodiscard]] EventId peakAt(EventRange range) const;
    [[nodiscard]] Bytes peak(EventRange range) const { return (*this)[peakAt(range)]; }

private:
    void addHigherLevels();
    [[nodiscard]] EventId higher(EventId a, EventId b) const;

    PackedColumn<EventId, Bytes> m_values;
    /// Level k holds the peak of each run of 32^(k+1) events.
    std::vector<std::vector<EventId>> m_levels;
};

/// A counter that few events change, kept as its changes alone.
class SparseCurve {
public:
    SparseCurve() = default;
    /// Each value holds from its event on. The first is at the start of the recording.
    SparseCurve(std::vector<EventId> changes, std::span<const Bytes> values);

    Bytes operator[](EventId id) const { return m_values[changeAt(id)]; }
    [[nodiscard]] Bytes peak(EventRange range) const;

private:
    /// The last change up to the event, as an index into the values.
    [[nodiscard]] EventId changeAt(EventId id) const;

    std::vector<EventId> m_changes;
    Curve m_values;
};

} // namespace hw
