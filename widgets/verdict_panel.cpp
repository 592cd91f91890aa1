#include "widgets/verdict_panel.h"

#include "core/output/text_report.h"
#include "widgets/theme.h"

#include <QBoxLayout>
#include <QLabel>
#include <QPainter>

namespace hw {
namespace {

QLabel* paragraph(const QString& text, const QFont& font) {
    QLabel* label = plainLabel(text, font, theme::ink);
    label->setWordWrap(true);
    label->setAlignment(Qt::AlignTop);
    label->setTextInteractionFlags(Qt::TextSelectableByMouse);
    label->setMinimumWidth(1); // a long word in a file must not widen the window
    return label;
}

void fill(QGridLayout& grid, const QString& title, const std::vector<std::string>& items) {
    while (QLayoutItem* item = grid.takeAt(0)) {
        delete item->widget();
        delete item;
    }
    if (items.empty()) return;
    grid.addWidget(plainLabel(title, theme::smallFont(QFont::DemiBold), theme::quietInk), 0, 0, 1, 2);
    int row = 1;
    for (const std::string& item : items) {
        grid.setRowStretch(row, 0);
        grid.addWidget(plainLabel("•", theme::font(), theme::quietInk), row, 0, Qt::AlignTop);
        grid.addWidget(paragraph(toQt(item), theme::font()), row++, 1);
    }
    grid.setRowStretch(row, 1);
}

} // namespace

VerdictPanel::VerdictPanel(Selection& selection)
    : m_selection(selection),
      m_headline(paragraph({}, theme::font(18, QFont::DemiBold))),
      m_cause(plainLabel({}, theme::font(13, QFont::DemiBold), theme::ink)),
      m_evidence(new QGridLayout),
      m_advice(new QGridLayout) {
    setProperty("role", "card");
    setAccessibleName("Verdict");
    auto* top = new QHBoxLayout;
    top->setSpacing(24);
    top->addWidget(m_headline, 1);
    top->addWidget(m_cause, 0, Qt::AlignTop);
    m_cause->setContentsMargins(0, 4, 0, 0);

    auto* columns = new QHBoxLayout;
    columns->setSpacing(28);
    for (QGridLayout* grid : {m_evidence, m_advice}) {
        grid->setHorizontalSpacing(6);
        grid->setVerticalSpacing(2);
        grid->setColumnStretch(1, 1);
        columns->addLayout(grid, grid == m_evidence ? 11 : 9);
    }
    auto* layout = new QVBoxLayout(this);
    layout->setContentsMargins(20, 10, 14, 8);
    layout->setSpacing(6);
    layout->addLayout(top);
    layout->addLayout(columns);
    layout->addWidget(m_budget);
    connect(&selection, &Selection::runChanged, this, &VerdictPanel::reset);
}

void VerdictPanel::reset() {
    const Analysis& analysis = m_selection.run()->analysis;
    const Verdict& verdict = analysis.verdict;
    m_colour = analysis.failure() != nullptr  ? theme::failure
               : verdict.cause == cause::none ? theme::healthy
                                              : theme::quietInk;
    m_headline->setText(toQt(verdict.headline));
    m_cause->setText(toQt(causeLine(verdict)));
    setTextColour(*m_cause, m_colour);
    std::vector<std::string> evidence = verdict.evidence;
    evidence.insert(evidence.end(), verdict.cautions.begin(), verdict.cautions.end());
    fill(*m_evidence, "Evidence", evidence);
    fill(*m_advice, "What to do", verdict.advice);
    m_budget->setBudget(analysis.budget);
    update();
}

QString VerdictPanel::text() const {
    QStringList lines;
    for (const QLabel* label : findChildren<QLabel*>()) lines.append(label->text());
    return lines.join('\n');
}

void VerdictPanel::paintEvent(QPaintEvent* event) {
    QFrame::paintEvent(event);
    QPainter painter(this);
    painter.setRenderHint(QPainter::Antialiasing);
    painter.setClipRect(0, 0, 5, height());
    painter.setPen(Qt::NoPen);
    painter.setBrush(m_colour);
    painter.drawRoundedRect(rect(), 6, 6);
}

} // namespace hw
