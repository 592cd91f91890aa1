#include "widgets/notes/note_book.h"

namespace hw {

class NoteBook::Edit final : public QUndoCommand {
public:
    Edit(const QString& name, NoteBook& book, std::vector<Note> other)
        : QUndoCommand(name), m_book(book), m_other(std::move(other)) {}

    void redo() override {
        std::swap(m_book.m_notes, m_other);
        emit m_book.changed();
    }
    void undo() override { redo(); }

private:
    NoteBook& m_book;
    std::vector<Note> m_other;
};

void NoteBook::change(const QString& name, std::vector<Note> notes) {
    if (notes != m_notes) m_history.push(new Edit(name, *this, std::move(notes)));
}

void NoteBook::add(Note note) {
    std::vector<Note> notes = m_notes;
    notes.push_back(std::move(note));
    change("adding a note", std::move(notes));
}

void NoteBook::replace(std::size_t index, Note note) {
    std::vector<Note> notes = m_notes;
    notes.at(index) = std::move(note);
    change("changing a note", std::move(notes));
}

void NoteBook::remove(std::size_t index) {
    std::vector<Note> notes = m_notes;
    notes.erase(notes.begin() + static_cast<std::ptrdiff_t>(index));
    change("deleting a note", std::move(notes));
}

void NoteBook::load(std::vector<Note> notes, bool saved) {
    m_history.clear();
    m_notes = std::move(notes);
    m_saved = saved ? m_notes : std::vector<Note>();
    emit changed();
}

void NoteBook::markSaved() {
    m_saved = m_notes;
    emit changed();
}

} // namespace hw
