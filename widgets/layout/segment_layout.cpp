#include "widgets/layout/segment_layout.h"

#include <cmath>

namespace hw {
namespace {

constexpr double preferredRow = 18;
constexpr double rowGap = 3;

/// Puts each segment, largest first, in the first row with room; one longer than a row wraps. Tops are row numbers.
/// Returns the rows used.
std::size_t pack(const SegmentMap& map, double width, SegmentLayout& layout) {
    std::vector<double> used;
    for (std::size_t index = 0; index < map.segments.size(); ++index) {
        const double length = map.segments[index].segment.size.real() * layout.pixelsPerByte;
        auto row = std::ranges::find_if(used, [&](double taken) { return taken + length <= width; });
        for (double done = 0; done < length; row = used.end()) {
            if (row == used.end()) row = used.insert(row, 0);
            const double part = std::min(length - done, width);
            layout.strips.push_back({{*row, static_cast<double>(row - used.begin()), part, 1},
                                     index,
                                     Bytes::from(done / layout.pixelsPerByte).value_or(Bytes())});
            *row += part;
            done += width;
        }
    }
    std::size_t rows = used.size();
    const double request = map.failedRequest.value_or(Bytes()).real() * layout.pixelsPerByte;
    for (int row = 0; row * width < request; ++row)
        layout.request.push_back({0, static_cast<double>(rows++), std::min(request - row * width, width), 1});
    return rows;
}

void addCells(const SegmentMap& map, const SegmentLayout::Strip& strip, SegmentLayout& layout) {
    const std::vector<SegmentMap::Piece>& pieces = map.segments[strip.segment].pieces;
    const auto pixelOf = [&](Bytes offset) {
        return std::clamp((offset - strip.offset).real() * layout.pixelsPerByte, 0.0, strip.box.width);
    };
    double left = 0;
    std::optional<std::size_t> largest;
    for (std::size_t i = 0; i < pieces.size() && left < strip.box.width; ++i) {
        const double right = pixelOf(pieces[i].offset + pieces[i].size);
        if (right <= left) continue;
        if (!largest || pieces[i].size > pieces[*largest].size) largest = i;
        if (right - left < 1 && i + 1 < pieces.size()) continue;
        layout.cells.push_back(
            {{strip.box.left + left, strip.box.top, right - left, strip.box.height}, strip.segment, *largest});
        left = right;
        largest.reset();
    }
}

} // namespace

SegmentLayout layoutSegments(const SegmentMap& map, double width, double height) {
    double total = map.failedRequest.value_or(Bytes()).real();
    for (const SegmentMap::Entry& entry : map.segments) total += entry.segment.size.real();
    if (total <= 0 || width < 1 || height < preferredRow) return {};

    const auto mostRows = static_cast<std::size_t>(std::max(2.0, std::floor(height / preferredRow)));
    SegmentLayout layout;
    std::size_t rows = mostRows + 1;
    for (double scale = static_cast<double>(mostRows) * width / total; rows > mostRows; scale *= 0.96) {
        layout = {.pixelsPerByte = scale};
        rows = pack(map, width, layout);
    }
    const double pitch = std::min(std::floor(height / static_cast<double>(rows)), 2 * preferredRow);
    const auto toPixels = [pitch](PixelBox& box) { box = {box.left, box.top * pitch, box.width, pitch - rowGap}; };
    for (PixelBox& box : layout.request) toPixels(box);
    for (SegmentLayout::Strip& strip : layout.strips) {
        toPixels(strip.box);
        addCells(map, strip, layout);
    }
    return layout;
}

} // namespace hw
