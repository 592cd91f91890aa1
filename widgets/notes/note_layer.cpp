#include "widgets/notes/note_layer.h"

#include "core/text/text.h"
#include "widgets/controls/plot_view.h"
#include "widgets/controls/theme.h"
#include "widgets/notes/anchors.h"

#include <QLineEdit>
#include <QMenu>
#include <QMouseEvent>
#include <QPainter>
#include <QShortcut>

#include <ranges>

namespace hw {
namespace {

constexpr double widestLabel = 280;
constexpr double calloutRadius = 9;

void drawArrow(QPainter& painter, QPointF from, QPointF to) {
    painter.drawLine(from, to);
    for (const double turn : {-25.0, 25.0}) {
        QLineF barb(to, from);
        barb.setLength(9);
        barb.setAngle(barb.angle() + turn);
        painter.drawLine(barb);
    }
}

} // namespace

void drawCalloutNumber(QPainter& painter, std::size_t number, bool automatic, QPointF centre) {
    painter.setRenderHint(QPainter::Antialiasing);
    painter.setPen(Qt::NoPen);
    painter.setBrush(automatic ? theme::ink : theme::accent);
    const double corner = automatic ? calloutRadius : 2;
    painter.drawRoundedRect(
        QRectF(centre, centre).adjusted(-calloutRadius, -calloutRadius, calloutRadius, calloutRadius), corner, corner);
    painter.setFont(theme::font(11, QFont::Bold));
    painter.setPen(theme::paper);
    painter.drawText(QRectF(centre - QPointF(10, 10), QSizeF(20, 20)), Qt::AlignCenter, QString::number(number));
}

/// As near to its place as the numbers before it allow.
void NoteLayer::drawCallout(QPainter& painter, QPointF place, std::size_t index) {
    const QRectF row = m_view.calloutRow();
    QRectF disc(0, 0, 2 * calloutRadius + 2, 2 * calloutRadius + 2);
    for (int attempt = 0; attempt <= 2 * std::ssize(m_handles) + 2; ++attempt) {
        const int steps = (attempt + 1) / 2 * (attempt % 2 == 1 ? -1 : 1);
        disc.moveCenter({std::clamp(place.x(), disc.width() / 2, row.right() - disc.width() / 2) + steps * disc.width(),
                         row.center().y()});
        const auto isInTheWay = [&](const Handle& other) {
            return other.part == Part::Label && other.rect.intersects(disc);
        };
        if (row.contains(disc) && std::ranges::none_of(m_handles, isInTheWay)) break;
    }
    QLineF leader(disc.center(), place);
    leader.setLength(leader.length() - 4);
    painter.setPen(QPen(theme::ink, 1, Qt::DotLine));
    painter.drawLine(leader);
    drawCalloutNumber(painter, index + 1, m_view.selection().notes().all()[index].automatic, disc.center());
    m_handles.push_back({index, Part::Label, disc});
}

void NoteLayer::draw(QPainter& painter) {
    m_handles.clear();
    const std::vector<Note>& notes = m_view.selection().notes().all();
    if (m_chosen >= notes.size()) m_chosen.reset();
    painter.setRenderHint(QPainter::Antialiasing);
    painter.setFont(theme::smallFont(QFont::DemiBold));
    for (std::size_t index = 0; index < notes.size(); ++index)
        if (notes[index].at.view == m_view.key() &&
            attachmentOf(m_view.selection(), notes[index].at) == Attachment::Here &&
            !(m_draft && m_draft->replaces == index))
            drawNote(painter, notes[index], index);
    if (m_draft) drawNote(painter, m_draft->note, m_draft->replaces.value_or(notes.size()));
}

QRectF NoteLayer::placeLabel(QSizeF size, QPointF beside) const {
    const QRectF space = m_view.area();
    const bool onLeft = beside.x() + 10 + size.width() > space.right();
    QRectF rect({std::max(space.left(), beside.x() + (onLeft ? -10 - size.width() : 10)),
                 std::max(space.top(), beside.y() - size.height() - 4)},
                size);
    for (std::size_t tries = 0; tries < m_handles.size(); ++tries)
        for (const Handle& other : m_handles)
            if (other.part == Part::Label && other.rect.intersects(rect)) rect.moveTop(other.rect.bottom() + 2);
    rect.moveBottom(std::min(rect.bottom(), space.bottom()));
    return rect;
}

void NoteLayer::drawNote(QPainter& painter, const Note& note, std::size_t index) {
    std::optional<QPointF> start = m_view.placeOf(note.at);
    const std::optional<QPointF> end = note.to ? m_view.placeOf(*note.to) : start;
    const QRectF space = m_view.area();
    if (!start || !end || std::max(start->x(), end->x()) < space.left() ||
        std::min(start->x(), end->x()) > space.right())
        return;
    const QColor colour = m_chosen == index ? theme::accent : theme::ink;
    painter.save();
    painter.setClipRect(space.adjusted(-4, -4, 4, 4));
    painter.setPen(QPen(colour, 1.5));
    if (note.kind == Note::Kind::Range) {
        const QRectF corners = QRectF(*start, *end).normalized();
        painter.fillRect(m_view.hasAxis() ? QRectF(corners.left(), space.top(), corners.width(), space.height())
                                          : corners.adjusted(-4, -8, 4, 8),
                         theme::translucent(colour, 0.1));
        painter.drawLine(*start, m_view.hasAxis() ? QPointF(end->x(), start->y()) : *end);
    }
    if (note.kind == Note::Kind::Arrow) drawArrow(painter, *start, *end);
    painter.setBrush(theme::paper);
    for (const Part part : {Part::Start, Part::End}) {
        if (part == Part::End && !note.to) continue;
        const QPointF point = part == Part::Start                                  ? *start
                              : note.kind == Note::Kind::Range && m_view.hasAxis() ? QPointF(end->x(), start->y())
                                                                                   : *end;
        if (part == Part::Start || note.kind == Note::Kind::Range) painter.drawEllipse(point, 3.5, 3.5);
        m_handles.push_back({index, part, QRectF(point - QPointF(6, 6), QSizeF(12, 12))});
    }
    painter.restore();
    if (!m_view.calloutRow().isEmpty())
        return drawCallout(painter, {std::clamp(start->x(), space.left(), space.right()), start->y()}, index);
    if (note.text.empty()) return;

    constexpr int flags = Qt::TextWordWrap | Qt::AlignVCenter;
    const QString text = toQt(note.text);
    const QSizeF size = QFontMetricsF(painter.font())
                            .boundingRect(QRectF(0, 0, widestLabel, 1000), flags, text)
                            .size()
                            .boundedTo({widestLabel, 48}) +
                        QSizeF(12, 4);
    // An arrow's label keeps out of its way.
    if (note.kind == Note::Kind::Arrow && end->x() > start->x() && start->x() - size.width() - 10 > space.left())
        start->rx() -= size.width() + 18;
    const QRectF label = placeLabel(size, {std::clamp(start->x(), space.left(), space.right()), start->y()});
    painter.setPen(QPen(colour, 1));
    painter.setBrush(theme::paper);
    painter.drawRoundedRect(label, 4, 4);
    painter.drawText(label.adjusted(6, 0, -5, 0), flags, text);
    m_handles.push_back({index, Part::Label, label});
}

std::optional<QRectF> NoteLayer::labelOf(std::size_t note) const {
    for (const Handle& handle : m_handles)
        if (handle.note == note && handle.part == Part::Label) return handle.rect;
    return std::nullopt;
}

const NoteLayer::Handle* NoteLayer::handleAt(QPointF position) const {
    for (const Handle& handle : m_handles | std::views::reverse)
        if (handle.rect.contains(position) && handle.note < m_view.selection().notes().all().size()) return &handle;
    return nullptr;
}

void NoteLayer::begin(Note::Kind kind, QPointF position) {
    finishDraft(true);
    const std::optional<Anchor> anchor = m_view.anchorAt(position);
    if (!anchor) return;
    m_draft = Draft{{kind, {}, *anchor, kind == Note::Kind::Pin ? std::nullopt : anchor}, std::nullopt, Part::End, {}};
    m_view.canvas()->setFocus();
    m_view.canvas()->setCursor(Qt::CrossCursor);
    if (kind == Note::Kind::Pin) askForText();
    m_view.redrawOverlay();
}

void NoteLayer::addRange(QPointF from, QPointF to) {
    begin(Note::Kind::Range, from);
    if (!m_draft) return;
    moveDraft(to);
    askForText();
}

void NoteLayer::moveDraft(QPointF position) {
    const QRectF space = m_view.area().adjusted(1, 1, -1, -1);
    position += m_draft->grip;
    if (const auto anchor = m_view.anchorAt({std::clamp(position.x(), space.left(), space.right()),
                                             std::clamp(position.y(), space.top(), space.bottom())}))
        (m_draft->part == Part::End ? *m_draft->note.to : m_draft->note.at) = *anchor;
    m_view.redrawOverlay();
}

void NoteLayer::askForText() {
    m_view.canvas()->unsetCursor();
    m_editor = new QLineEdit(toQt(m_draft->note.text), m_view.canvas());
    m_editor->setObjectName("note");
    m_editor->setAccessibleName("The note's text");
    m_editor->setPlaceholderText("Type a note, then Enter");
    m_editor->setMaxLength(300);
    const std::optional<QRectF> label = m_draft->replaces ? labelOf(*m_draft->replaces) : std::nullopt;
    const QPointF beside = label ? label->bottomLeft() + QPointF(-10, 6)
                                 : m_view.placeOf(m_draft->note.at).value_or(m_view.area().center());
    m_handles.clear();
    m_editor->setGeometry(placeLabel({widestLabel, 24}, beside).toRect());
    m_editor->show();
    m_editor->setFocus();
    connect(m_editor, &QLineEdit::editingFinished, this, [this] { finishDraft(true); });
    new QShortcut(Qt::Key_Escape, m_editor, [this] { finishDraft(false); }, Qt::WidgetShortcut);
}

void NoteLayer::finishDraft(bool keep) {
    std::optional<Draft> draft = std::exchange(m_draft, std::nullopt);
    if (!draft) return;
    if (QLineEdit* editor = std::exchange(m_editor, nullptr)) {
        draft->note.text = printable(editor->text().trimmed().toStdString());
        if (editor->hasFocus()) m_view.canvas()->setFocus();
        editor->hide();
        editor->deleteLater();
    }
    m_view.canvas()->unsetCursor();
    NoteBook& book = m_view.selection().notes();
    // An arrow or a range can speak for itself.
    const bool saysSomething = !draft->note.text.empty() || (draft->note.to && draft->note.to != draft->note.at);
    if (keep && saysSomething && draft->replaces && *draft->replaces < book.all().size())
        book.replace(*draft->replaces, draft->note);
    if (keep && saysSomething && !draft->replaces) book.add(draft->note);
    m_view.redrawOverlay();
}

bool NoteLayer::handleMouse(const QMouseEvent& event) {
    const bool presses = event.type() == QEvent::MouseButtonPress || event.type() == QEvent::MouseButtonDblClick;
    if (m_editor && presses) finishDraft(true);
    if (m_editor) return false;
    if (m_draft) {
        if (event.type() == QEvent::MouseMove || !m_draft->replaces) moveDraft(event.position());
        if (event.type() == QEvent::MouseButtonRelease && event.button() == Qt::LeftButton)
            m_draft->replaces ? finishDraft(true) : askForText();
        return true;
    }
    if (!presses || event.button() != Qt::LeftButton) return false;
    const Handle* handle = handleAt(event.position());
    m_chosen = handle != nullptr ? std::optional(handle->note) : std::nullopt;
    if (handle == nullptr) return false;
    const Note& note = m_view.selection().notes().all()[handle->note];
    const QPointF grip =
        handle->part == Part::Label ? m_view.placeOf(note.at).value_or(event.position()) - event.position() : QPointF();
    m_draft = Draft{note, handle->note, handle->part, grip};
    if (event.type() == QEvent::MouseButtonDblClick) askForText();
    m_view.redrawOverlay();
    return true;
}

bool NoteLayer::handleKey(int key) {
    if (key == Qt::Key_Escape && m_draft) {
        finishDraft(false);
    } else if (m_draft && !m_editor && (key == Qt::Key_Return || key == Qt::Key_Enter)) {
        moveDraft(m_view.cursorPlace());
        askForText();
    } else if (key == Qt::Key_Delete && m_chosen && *m_chosen < m_view.selection().notes().all().size()) {
        m_view.selection().notes().remove(*std::exchange(m_chosen, std::nullopt));
    } else {
        return false;
    }
    return true;
}

void NoteLayer::addActions(QMenu& menu, QPointF position) {
    if (const Handle* handle = handleAt(position)) {
        const std::size_t index = handle->note;
        menu.addAction("&Edit this note", this, [this, index] {
            m_draft = Draft{m_view.selection().notes().all().at(index), index, Part::Label, {}};
            askForText();
        });
        menu.addAction("&Delete this note", this, [this, index] { m_view.selection().notes().remove(index); });
    } else if (m_view.anchorAt(position)) {
        menu.addAction("Add a &note here", this, [this, position] { begin(Note::Kind::Pin, position); });
        menu.addAction("Draw an &arrow from here", this, [this, position] { begin(Note::Kind::Arrow, position); });
        menu.addAction("Mark a &range from here", this, [this, position] { begin(Note::Kind::Range, position); });
    }
}

} // namespace hw
