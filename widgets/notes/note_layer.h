#pragma once

#include "core/model/note.h"

#include <QObject>
#include <QPointer>
#include <QRectF>

class QLineEdit;
class QMenu;
class QMouseEvent;
class QPainter;

namespace hw {

class PlotView;

void drawCalloutNumber(QPainter& painter, std::size_t number, bool automatic, QPointF centre);

/// Draws the notes that are pinned in one view, and lets the user add, move and edit them there.
class NoteLayer final : public QObject {
public:
    explicit NoteLayer(PlotView& view) : m_view(view) {}

    void draw(QPainter& painter);
    /// Each returns whether the event was about a note.
    bool handleMouse(const QMouseEvent& event);
    bool handleKey(int key);
    void addActions(QMenu& menu, QPointF position);

    /// An arrow or a range waits for a click on its other end. Then the text is asked for.
    void begin(Note::Kind kind, QPointF position);
    void addRange(QPointF from, QPointF to);
    /// The label of a note as it was last drawn.
    [[nodiscard]] std::optional<QRectF> labelOf(std::size_t note) const;

private:
    enum class Part : std::uint8_t { Label, Start, End };
    struct Handle {
        std::size_t note = 0;
        Part part = Part::Label;
        QRectF rect;
    };
    /// A note that is being drawn, dragged or written, and is not in the book as such.
    struct Draft {
        Note note;
        std::optional<std::size_t> replaces;
        Part part = Part::End;
        QPointF grip; ///< from the pointer to the anchor that it moves
    };

    void drawNote(QPainter& painter, const Note& note, std::size_t index);
    void drawCallout(QPainter& painter, QPointF place, std::size_t index);
    [[nodiscard]] QRectF placeLabel(QSizeF size, QPointF beside) const;
    [[nodiscard]] const Handle* handleAt(QPointF position) const;
    void moveDraft(QPointF position);
    void askForText();
    void finishDraft(bool keep);

    PlotView& m_view;
    std::vector<Handle> m_handles;
    std::optional<Draft> m_draft;
    std::optional<std::size_t> m_chosen;
    QPointer<QLineEdit> m_editor;
};

} // namespace hw
