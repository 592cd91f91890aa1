#include "widgets/views/segments/segment_view.h"

#include "core/analysis/trace/backward_ties.h"
#include "core/model/format.h"
#include "core/output/wording/names.h"
#include "widgets/controls/block_colours.h"
#include "widgets/controls/theme.h"
#include "widgets/notes/anchors.h"
#include "widgets/views/timeline/scrubber.h"

namespace hw {

SegmentView::SegmentView(Selection& selection, Of of)
    : PlotView(selection, of == Of::Run ? "segments" : "rival-segments", "Segments", {}), m_of(of) {
    auto* scrubber = new Scrubber(selection);
    onScreenOnly(*scrubber);
    addBody(scrubber, 0);
    for (const auto signal : {&Selection::detailsChanged, &Selection::otherRunChanged})
        connect(&selection, signal, this, &SegmentView::reset);
    connect(&selection, &Selection::blockChanged, this, &SegmentView::redrawOverlay);
    connect(&selection.lookup(), &BlockLookup::highlightChanged, this, &SegmentView::redraw);
    connect(&selection.lookup(), &BlockLookup::blameChanged, this, [this] {
        if (m_details && m_details == this->selection().details()) reset();
    });
}

void SegmentView::pairWith(SegmentView& other) {
    m_partner = &other;
    other.m_partner = this;
}

void SegmentView::reset() {
    const Selection* source = m_of == Of::Run ? &selection() : selection().otherRun();
    m_details = source != nullptr ? source->details() : nullptr;
    m_placement = {};
    const bool hasSegments = m_details && m_details->history->recording.has.segments;
    setNote(hasSegments ? toQt(formatBytes(map().reserved, 1) + (selection().otherRun() != nullptr ? "" : " reserved"))
                        : QString());
    if (source != nullptr && (source->device() == nullptr || (m_details && !hasSegments)))
        setRecordingHint(m_details ? "A profiler trace has no segments. A snapshot has them."
                                   : "This run has no snapshot.");
    else if (!m_details)
        setPlaceholder(source != nullptr ? source->whyNoDetails() : " ");
    else
        setPlaceholder(map().segments.empty() && !map().failedRequest ? "No memory is reserved at this moment." : "");
    describeMarks();
    redraw();
    if (m_partner != nullptr && selection().otherRun() != nullptr) m_partner->redraw();
}

void SegmentView::describeMarks() {
    using enum Legend::Mark;
    std::vector<Legend::Entry> entries;
    const auto hasPending = [](const SegmentMap::Entry& entry) {
        return std::ranges::any_of(entry.pieces, &SegmentMap::Piece::pendingFree);
    };
    if (placeholder().isEmpty()) {
        const bool blamesFree = blame() != nullptr && blame()->kind == Blame::Kind::FreePieces;
        entries = {{Square,
                    blamesFree           ? colourOfBlame(*blame())
                    : blame() != nullptr ? theme::band
                                         : theme::cached,
                    toQt("Free " + formatBytes(map().free, 1))},
                   {Box, theme::ink, toQt("Largest " + formatBytes(map().largestFree, 1))}};
        if (blame() != nullptr && blame()->isOfBlocks())
            entries.push_back({Square, colourOfBlame(*blame()), labelOfBlame(*blame())});
        // In the window, the budget bar explains them.
        for (const CategoryName& each :
             isStatic() ? std::span<const CategoryName>(categories) : std::span<const CategoryName>())
            if (m_details->history->categoryBytesAt(m_details->event)[each.category] * 200 > map().reserved)
                entries.push_back(
                    {Square,
                     blame() != nullptr ? besideBlame(theme::colourOf(each.category)) : theme::colourOf(each.category),
                     toQt(each.label)});
        if (selection().otherRun() != nullptr)
            entries.insert(entries.begin(), {None, {}, m_of == Of::Run ? "A:" : "B:"});
        if (map().pinnedFree > Bytes())
            entries.push_back({Triangle, theme::warning,
                               toQt("Small blocks keep " + formatBytes(map().pinnedFree, 1) + " from being released")});
        if (std::ranges::any_of(map().segments, hasPending))
            entries.push_back({Square, theme::pendingFrees, "Pending"});
    }
    legend().setEntries(std::move(entries));
}

void SegmentView::prepare() {
    const bool paired = m_partner != nullptr && selection().otherRun() != nullptr && m_partner->placeholder().isEmpty();
    // Both work it out alike, for the space that both have.
    const QSizeF space = paired ? area().size().boundedTo(m_partner->area().size()) : area().size();
    const std::optional<double> scale =
        paired ? commonScale(map(), m_partner->map(), space.width(), space.height()) : std::nullopt;
    m_placement = layoutSegments(map(), space.width(), space.height(), scale);
    // It may have been drawn before this one had its size.
    if (scale && m_partner->m_placement.pixelsPerByte != *scale) m_partner->redraw();
}

const SegmentLayout::Cell* SegmentView::cellAt(QPointF position) const {
    // A block that pins a segment may be a pixel wide, so it is hit from a little way off.
    for (const SegmentLayout::Cell& cell : m_placement.cells)
        if (map().segments[cell.segment].pinned && pieceOf(cell).block != noAllocation &&
            toRect(cell.box, {}).adjusted(-3, 0, 3, 0).contains(position))
            return &cell;
    const auto cell = std::ranges::find_if(m_placement.cells, [&](const SegmentLayout::Cell& each) {
        return each.box.contains(position.x(), position.y());
    });
    return cell == m_placement.cells.end() ? nullptr : &*cell;
}

void SegmentView::clickAt(QPointF position) {
    const SegmentLayout::Cell* cell = cellAt(position);
    if (m_of == Of::Run)
        selection().selectBlock(cell != nullptr && pieceOf(*cell).block != noAllocation
                                    ? std::optional(pieceOf(*cell).block)
                                    : std::nullopt);
}

bool SegmentView::handleOwnKey(int key) {
    if ((key != Qt::Key_A && key != Qt::Key_D) || m_of != Of::Run) return false;
    std::vector<AllocId> blocks;
    for (const SegmentLayout::Cell& cell : m_placement.cells)
        if (pieceOf(cell).block != noAllocation && (blocks.empty() || blocks.back() != pieceOf(cell).block))
            blocks.push_back(pieceOf(cell).block);
    if (key == Qt::Key_A) std::ranges::reverse(blocks);
    const auto current = std::ranges::find(blocks, selection().block());
    if (!blocks.empty()) selection().selectBlock(blocks.end() - current <= 1 ? blocks.front() : *std::next(current));
    return true;
}

QPointF SegmentView::cursorPlace() const {
    const auto cell = std::ranges::find(m_placement.cells, selection().block(),
                                        [this](const SegmentLayout::Cell& each) { return pieceOf(each).block; });
    return m_placement.cells.empty()
               ? area().center()
               : toRect((cell != m_placement.cells.end() ? *cell : m_placement.cells.front()).box, {}).center();
}

std::optional<Anchor> SegmentView::anchorAt(QPointF position) const {
    const SegmentLayout::Cell* cell = m_of == Of::Run ? cellAt(position) : nullptr;
    if (cell == nullptr) return std::nullopt;
    Anchor anchor = anchorIn(selection(), key());
    anchor.event = m_details->event;
    if (selection().step() != nullptr) anchor.step = selection().step()->number;
    anchor.address = map().segments[cell->segment].segment.address + pieceOf(*cell).offset;
    return anchor;
}

std::optional<QPointF> SegmentView::placeOf(const Anchor& anchor) const {
    if (anchor.event != m_details->event || !anchor.address) return std::nullopt;
    std::optional<QPointF> place;
    std::optional<Bytes> offset;
    // Its own cell or, where it is too narrow to have one, the one before it.
    for (const SegmentLayout::Cell& cell : m_placement.cells) {
        const Segment& segment = map().segments[cell.segment].segment;
        if (*anchor.address < segment.address || *anchor.address >= segment.end()) continue;
        if (place && (pieceOf(cell).offset == offset || segment.address + pieceOf(cell).offset > *anchor.address))
            continue;
        place = toRect(cell.box, {}).center();
        offset = pieceOf(cell).offset;
    }
    return place;
}

QString SegmentView::describeAt(QPointF position) const {
    const SegmentLayout::Cell* cell = cellAt(position);
    if (cell == nullptr) return {};
    const auto& [segment, pieces, pinned] = map().segments[cell->segment];
    const SegmentMap::Piece& piece = pieceOf(*cell);
    std::string text = formatBytes(piece.size);
    if (piece.block == noAllocation)
        text += " free";
    else
        text += " · " + std::string(nameOf(piece.category).label) +
                (piece.pendingFree ? ", freed but in use on another stream" : "") + "\n" +
                describe(tiedSiteOf(*m_details->history, piece.block));
    text +=
        "\nIn " + std::string(segment.expandable ? "an expandable" : "a") + " segment of " + formatBytes(segment.size);
    if (segment.stream != StreamId{}) text += ", on side stream " + std::to_string(indexOf(segment.stream));
    if (segment.isPrivate()) text += ", in a private pool";
    if (m_details->history->sleeps(segment)) text += " that sleeps while the trainer runs (inferred)";
    if (pinned) text += "\nThe segment is mostly free, but its blocks keep it from going back to the driver";
    return toQt(text);
}

} // namespace hw
