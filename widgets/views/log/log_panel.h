#pragma once

#include "core/run/log_text.h"
#include "widgets/controls/panel.h"
#include "widgets/controls/rows_model.h"
#include "widgets/state/selection.h"

class QLabel;
class QLineEdit;

namespace hw {

class Choice;

/// The run's text logs. It scrolls to the selected step, and a line selects its step.
class LogPanel final : public Panel {
    Q_OBJECT
public:
    explicit LogPanel(Selection& selection);
    [[nodiscard]] QTableView& table() const { return *m_view; }

protected:
    void showEvent(QShowEvent* event) override;

private:
    void reset();
    void fetch();
    /// The lines that a running job has added.
    void fetchMore();
    [[nodiscard]] const Source& inputSource() const;
    void countLines();
    void sayLeftBehind(bool leftBehind);
    void follow();
    void findNext(int from);
    [[nodiscard]] QVariant cell(std::size_t row, int column, int role) const;

    Selection& m_selection;
    QLineEdit* m_find;
    Choice* m_file;
    JobRunner& m_job;
    RowsModel* m_model;
    QTableView* m_view;
    QLabel* m_leftBehind;
    std::shared_ptr<LogText> m_text;
    FileStamp m_read;       ///< the file as it was for that
    bool m_leading = false; ///< a line is moving the selection, or the selection the line
};

} // namespace hw
