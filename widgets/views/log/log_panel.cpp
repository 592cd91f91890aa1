#include "widgets/views/log/log_panel.h"

#include "core/model/format.h"
#include "core/text/text.h"
#include "widgets/controls/choice.h"
#include "widgets/controls/search_field.h"
#include "widgets/controls/theme.h"

#include <QHeaderView>
#include <QLabel>
#include <QLineEdit>
#include <QScopedValueRollback>
#include <QScrollBar>
#include <QTableView>

namespace hw {

LogPanel::LogPanel(Selection& selection)
    : Panel("Log"),
      m_selection(selection),
      m_find(addControl(searchField(selection, "log.find", "Find", "Find in the log"))),
      m_file(addControl(new Choice(selection, "log.file", "Which log to show"))),
      m_job(selection.newJob(this)),
      m_model(new RowsModel({"Step>", "Line"}, std::bind_front(&LogPanel::cell, this), this)),
      m_view(tableOf(*m_model, "Log lines", 1)),
      m_leftBehind(paragraph("The text of this log was left behind when the digest was made. Drop the log on the "
                             "window to read it, or make the digest with --whole-logs.",
                             font())) {
    m_view->setFont(theme::fixedFont());
    m_view->horizontalHeader()->hide();
    m_view->horizontalHeader()->resizeSection(0, 56);
    addBody(m_view);
    m_leftBehind->setAlignment(Qt::AlignCenter);
    setTextColour(*m_leftBehind, theme::quietInk);
    addBody(m_leftBehind);
    m_leftBehind->hide();
    setFocusProxy(m_view);
    connect(&selection, &Selection::runEnding, this, [this] {
        // The panel can come into view before `runChanged`, and these are the former run's.
        const QSignalBlocker quiet(m_file);
        m_file->setItems({});
        m_model->setRowCount(0);
        m_text.reset();
    });
    connect(&selection, &Selection::runChanged, this, &LogPanel::reset);
    connect(&selection, &Selection::stepsChanged, this, &LogPanel::fetchMore);
    connect(&selection, &Selection::momentChanged, this, &LogPanel::follow);
    connect(m_file, &Choice::chosen, this, &LogPanel::reset);
    connect(m_find, &QLineEdit::textEdited, this, [this] { findNext(m_view->currentIndex().row()); });
    connect(m_find, &QLineEdit::returnPressed, this, [this] { findNext(m_view->currentIndex().row() + 1); });
    connect(m_view->selectionModel(), &QItemSelectionModel::currentRowChanged, this, [this](const QModelIndex& index) {
        if (m_leading || !index.isValid()) return;
        const QScopedValueRollback leading(m_leading, true);
        if (const std::optional<StepNumber> step = m_text->lines[static_cast<std::size_t>(index.row())].step)
            m_selection.selectStepNumber(*step);
    });
}

void LogPanel::reset() {
    m_job.cancel();
    m_model->setRowCount(0);
    m_text.reset();
    sayLeftBehind(false);
    std::vector<Choice::Item> files;
    const std::vector<Run::Input>& inputs = m_selection.run()->inputs;
    for (std::size_t index = 0; index < inputs.size(); ++index)
        if (inputs[index].format == "log")
            files.push_back({QString::number(index), toQt(printable(baseName(inputs[index].source.name)))});
    setNote(files.empty() ? "This run has no text log. Drop its console output on the window to add it." : "");
    m_file->setItems(std::move(files));
    fetch();
}

void LogPanel::showEvent(QShowEvent* /*event*/) {
    m_text ? follow() : fetch();
    fetchMore();
}

void LogPanel::fetch() {
    if (!isVisible() || m_job.busy() || m_file->value().isEmpty()) return;
    m_job.start([run = m_selection.run(), input = m_file->value().toULong()](
                    Progress& progress) { return std::make_shared<LogText>(readLogText(*run, input, progress)); },
                [this, source = inputSource().stamp](const std::shared_ptr<LogText>& text) {
                    m_text = text;
                    m_read = source;
                    if (text->leftBehind) return sayLeftBehind(true);
                    m_model->setRowCount(text->lines.size());
                    countLines();
                    follow();
                    fetchMore();
                });
}

const Source& LogPanel::inputSource() const { return m_selection.run()->inputs[m_file->value().toULong()].source; }

void LogPanel::countLines() {
    setNote(toQt((m_text->dropped > 0 ? "the last " : "") + counted(m_text->lines.size(), "line")));
}

void LogPanel::fetchMore() {
    constexpr std::size_t mostLines = 1'000'000;
    if (!m_text || m_job.busy() || !isVisible() || inputSource().stamp == m_read) return;
    const FileStamp stamp = inputSource().stamp;
    if (m_text->wholeBytes == 0 || stamp.inode != m_read.inode || stamp.bytes <= m_read.bytes ||
        m_text->lines.size() > mostLines)
        return reset();
    m_job.start([run = m_selection.run(), input = m_file->value().toULong(),
                 from = m_text->wholeBytes](Progress& progress) { return readLogText(*run, input, progress, from); },
                [this, stamp](const LogText& more) {
                    const QScrollBar* bar = m_view->verticalScrollBar();
                    const bool wasAtEnd = bar->value() == bar->maximum();
                    std::deque<LogText::Line>& lines = m_text->lines;
                    if (m_text->endsInPart && !lines.empty() && !more.lines.empty()) lines.pop_back();
                    for (LogText::Line line : more.lines) {
                        if (!line.step && !lines.empty()) line.step = lines.back().step;
                        lines.push_back(std::move(line));
                    }
                    std::tie(m_text->wholeBytes, m_text->endsInPart, m_read) =
                        std::tuple(more.wholeBytes, more.endsInPart, stamp);
                    m_model->growTo(lines.size());
                    countLines();
                    if (wasAtEnd) m_view->scrollToBottom();
                    fetchMore();
                });
}

void LogPanel::sayLeftBehind(bool leftBehind) {
    // Hiding the table would pass the keyboard on to another view.
    if (leftBehind && m_view->hasFocus()) m_file->setFocus();
    setFocusProxy(leftBehind ? static_cast<QWidget*>(m_file) : m_view);
    m_view->setHidden(leftBehind);
    m_leftBehind->setHidden(!leftBehind);
    m_find->setDisabled(leftBehind);
}

void LogPanel::follow() {
    if (!m_text || m_leading || m_text->lines.empty() || !isVisible()) return;
    const QScopedValueRollback leading(m_leading, true);
    // The step's failure, else the line that names it, else the nearest before it.
    const std::optional<StepNumber> step =
        m_selection.step() != nullptr ? std::optional(m_selection.step()->number) : std::nullopt;
    const bool failed = m_selection.step() == nullptr || m_selection.step()->failure != nullptr;
    const auto fitness = [&](const LogText::Line& line) {
        const bool isIt = line.step == step;
        return std::tuple(failed && line.reportsFailure && (isIt || !step || line.step < step), isIt && line.namesStep,
                          line.step <= step ? line.step : std::nullopt);
    };
    const auto row = static_cast<int>(std::ranges::max_element(m_text->lines, {}, fitness) - m_text->lines.begin());
    m_view->selectRow(row);
    m_view->scrollTo(m_model->index(row, 0), QAbstractItemView::PositionAtCenter);
}

void LogPanel::findNext(int from) {
    const std::string wanted = lowercase(m_find->text().toStdString());
    const int count = wanted.empty() ? 0 : m_model->rowCount();
    for (int i = 0; i < count; ++i)
        if (const int row = (std::max(0, from) + i) % count;
            contains(lowercase(m_text->lines[static_cast<std::size_t>(row)].text), wanted))
            return m_view->selectRow(row);
}

QVariant LogPanel::cell(std::size_t row, int column, int role) const {
    const LogText::Line& line = m_text->lines[row];
    if (role == Qt::ForegroundRole)
        return column == 0 ? theme::quietInk : line.reportsFailure ? theme::failure : theme::ink;
    if (role != Qt::DisplayRole) return {};
    const bool beginsStep = line.step && (row == 0 || m_text->lines[row - 1].step != line.step);
    return column == 1 ? toQt(line.text) : beginsStep ? QString::number(*line.step) : QString();
}

} // namespace hw
