#pragma once

#include "core/model/note.h"

#include <QObject>
#include <QUndoStack>

namespace hw {

/// The user's notes. Each change can be undone.
class NoteBook final : public QObject {
    Q_OBJECT
public:
    [[nodiscard]] const std::vector<Note>& all() const { return m_notes; }

    void add(Note note);
    void replace(std::size_t index, Note note);
    void remove(std::size_t index);
    /// Starts afresh, with nothing to undo.
    void load(std::vector<Note> notes, bool saved = true);

    [[nodiscard]] bool hasUnsavedChanges() const { return m_notes != m_saved; }
    void markSaved();
    QUndoStack& history() { return m_history; }

signals:
    void changed();

private:
    class Edit;
    void change(const QString& name, std::vector<Note> notes);

    std::vector<Note> m_notes;
    std::vector<Note> m_saved;
    QUndoStack m_history;
};

} // namespace hw
