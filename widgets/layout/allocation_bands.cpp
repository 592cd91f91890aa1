#include "widgets/layout/allocation_bands.h"

#include "core/analysis/explore/flame.h"
#include "core/base/parallel.h"

#include <cmath>

namespace hw {
namespace {

std::vector<AllocId> stackedAt(const History& history, EventId moment) {
    const Allocations& blocks = history.blocks();
    std::vector<AllocId> live = liveAt(history, moment).blocks;
    const auto firstNew = std::ranges::partition_point(
        live, [&](AllocId block) { return blocks.allocatedAt[block] == startOfRecording; });
    std::stable_sort(live.begin(), firstNew, [&](AllocId a, AllocId b) {
        return std::pair(blocks.freedAt[b], history.categories[a]) <
               std::pair(blocks.freedAt[a], history.categories[b]);
    });
    return live;
}

/// The stack of bands in one column of pixels, which moves through time.
class BandColumn {
public:
    BandColumn(const BandRequest& request, EventId moment)
        : m_request(request),
          m_blocks(request.history.blocks()),
          m_bytesPerRow(request.bytes.length() / request.rows),
          m_moment(moment),
          m_pixels(static_cast<std::size_t>(request.rows)) {
        for (const AllocId block : stackedAt(request.history, moment)) push(block);
        paintFrom(0);
    }

    void moveTo(EventId moment) {
        if (moment <= m_moment) return;
        const auto kept = static_cast<std::size_t>(
            std::ranges::partition_point(m_bands, [moment](const Band& band) { return band.earliestFree > moment; }) -
            m_bands.begin());
        // The first band is the ground, which is never freed.
        Band* last = &m_bands[kept - 1];
        for (const Band& band : std::span(m_bands).subspan(kept))
            if (band.freedAt > moment) {
                const Band sunk{band.block,  band.freedAt, std::min(band.freedAt, last->earliestFree),
                                band.colour, band.size,    last->top + band.size};
                *++last = sunk;
            }
        m_bands.resize(static_cast<std::size_t>(last - m_bands.data()) + 1);
        const AllocRange made = m_blocks.madeIn({after(m_moment), after(moment)});
        for (const AllocId block : m_request.history.replay.activeAmong(made, moment))
            if (m_blocks.freedAt[block] > moment) push(block);
        m_moment = moment;
        paintFrom(kept - 1);
    }

    /// From the bottom.
    [[nodiscard]] const std::vector<std::uint32_t>& pixels() const { return m_pixels; }

    [[nodiscard]] std::optional<Span> selected() const {
        if (!m_request.selected || !m_blocks.allocatedAtMoment(*m_request.selected, m_moment)) return std::nullopt;
        // Only the blocks from before the trace are out of order.
        const AllocId block = *m_request.selected;
        const auto bands = std::span(m_bands).subspan(1);
        const auto band = m_blocks.allocatedAt[block] == startOfRecording
                              ? std::ranges::find(bands, block, &Band::block)
                              : std::ranges::lower_bound(bands, block, {}, &Band::block);
        return band != bands.end() ? std::optional(Span{band->top - band->size, band->top}) : std::nullopt;
    }

private:
    struct Band {
        AllocId block = noAllocation;
        EventId freedAt = never;
        EventId earliestFree = never; ///< of it and all below it
        std::uint32_t colour = 0;     ///< 0 until it covers the middle of a pixel
        double size = 0;
        double top = 0;
    };

    void push(AllocId block) {
        const EventId freedAt = m_blocks.freedAt[block];
        const double size = m_blocks.size[block].real();
        m_bands.push_back(
            {block, freedAt, std::min(freedAt, m_bands.back().earliestFree), 0, size, m_bands.back().top + size});
    }

    [[nodiscard]] std::uint32_t colourOf(const Band& band) const {
        constexpr double thinnestShaded = 2.5;
        const BandColours& colours = m_request.colours[m_request.groups.groupOf(band.block)];
        if (m_request.highlight != nullptr && !m_request.highlight->contains(band.block)) return colours.dimmed;
        return colours
            .shades[band.size < thinnestShaded * m_bytesPerRow ? 0 : (indexOf(band.block) * 2'654'435'761U >> 12U) % 3];
    }

    /// All rows above this band.
    void paintFrom(std::size_t unchanged) {
        const double first = (m_bands[unchanged].top - m_request.bytes.low) / m_bytesPerRow - 0.5;
        auto row = static_cast<std::size_t>(std::ceil(std::clamp(first, 0.0, static_cast<double>(m_request.rows))));
        double middle = m_request.bytes.low + (static_cast<double>(row) + 0.5) * m_bytesPerRow;
        for (Band& band : std::span(m_bands).subspan(unchanged + 1))
            for (; middle < band.top && row < m_pixels.size(); middle += m_bytesPerRow) {
                if (band.colour == 0) band.colour = colourOf(band);
                m_pixels[row++] = band.colour;
            }
        std::fill(m_pixels.begin() + static_cast<std::ptrdiff_t>(row), m_pixels.end(), 0);
    }

    const BandRequest& m_request;
    const Allocations& m_blocks;
    double m_bytesPerRow;
    EventId m_moment;
    std::vector<Band> m_bands{Band()};
    std::vector<std::uint32_t> m_pixels;
};

void paintColumns(const BandRequest& request, std::size_t first, std::size_t limit, BandPicture& picture) {
    // The picture goes row by row, so columns are written to it a cache line at a time.
    constexpr std::size_t together = 16;
    const auto rows = static_cast<std::size_t>(request.rows);
    std::vector<std::array<std::uint32_t, together>> strip(rows);
    BandColumn column(request, request.columns[first].peak);
    for (std::size_t left = first; left < limit; left += together) {
        const std::size_t count = std::min(together, limit - left);
        for (std::size_t x = 0; x < count; ++x) {
            column.moveTo(request.columns[left + x].peak);
            for (std::size_t row = 0; row < rows; ++row) strip[row][x] = column.pixels()[row];
            picture.selected[left + x] = column.selected();
        }
        for (std::size_t row = 0; row < rows; ++row)
            std::copy_n(strip[row].begin(), count, &picture.pixels[(rows - 1 - row) * request.columns.size() + left]);
    }
}

} // namespace

BandPicture paintBands(const BandRequest& request, BandPicture picture) {
    const std::size_t width = request.columns.size();
    if (width == 0 || request.rows <= 0) return {};
    picture.pixels.resize(width * static_cast<std::size_t>(request.rows));
    picture.selected.resize(width);
    constexpr std::size_t eventsForAThread = 100'000;
    const std::size_t events = EventRange{request.columns.front().peak, request.columns.back().peak}.size();
    const std::size_t parts =
        std::clamp<std::size_t>(std::min<std::size_t>({events / eventsForAThread, coreCount(), width}), 1, 4);
    std::vector<std::future<void>> others;
    for (std::size_t part = 1; part < parts; ++part)
        others.push_back(std::async(
            [&, part] { paintColumns(request, width * part / parts, width * (part + 1) / parts, picture); }));
    paintColumns(request, 0, width / parts, picture);
    for (std::future<void>& other : others) other.get();
    return picture;
}

Span bandOf(const History& history, EventId moment, AllocId block) {
    double below = 0;
    for (const AllocId each : stackedAt(history, moment)) {
        if (each == block) break;
        below += history.blocks().size[each].real();
    }
    return {below, below + history.blocks().size[block].real()};
}

std::optional<AllocId> blockAtHeight(const History& history, EventId moment, double bytes) {
    if (bytes < 0) return std::nullopt;
    for (const AllocId block : stackedAt(history, moment)) {
        bytes -= history.blocks().size[block].real();
        if (bytes < 0) return block;
    }
    return std::nullopt;
}

} // namespace hw
