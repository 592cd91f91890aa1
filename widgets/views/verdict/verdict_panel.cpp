#include "widgets/views/verdict/verdict_panel.h"

#include "core/output/wording/comparison.h"
#include "core/output/wording/source_lines.h"
#include "core/output/wording/verdict.h"
#include "widgets/controls/choice.h"
#include "widgets/controls/rows_model.h"
#include "widgets/controls/theme.h"
#include "widgets/views/verdict/evidence_links.h"

#include <QBoxLayout>
#include <QLabel>
#include <QPainter>
#include <QSpinBox>
#include <QTableView>

namespace hw {
namespace {

/// Rows are used again, since each new label has the whole window laid out.
void fillGrid(QGridLayout& grid, const QString& title, std::span<const std::string> items) {
    const auto labelAt = [&grid](int row, int column) {
        QLayoutItem* item = grid.itemAtPosition(row, column);
        return item != nullptr ? static_cast<QLabel*>(item->widget()) : nullptr;
    };
    const int rows = items.empty() ? 0 : static_cast<int>(items.size()) + 1;
    for (int row = 0; row < grid.rowCount(); ++row) {
        grid.setRowStretch(row, 0);
        for (int column = row >= rows ? 0 : 2; column < 4; ++column)
            if (const QLayoutItem* item = grid.itemAtPosition(row, column)) delete item->widget();
    }
    if (items.empty()) return;
    if (labelAt(0, 0) == nullptr)
        grid.addWidget(plainLabel({}, theme::smallFont(QFont::DemiBold), theme::quietInk), 0, 0, 1, 2);
    labelAt(0, 0)->setText(title);
    int row = 1;
    for (const std::string& item : items) {
        if (labelAt(row, 1) == nullptr) {
            grid.addWidget(plainLabel("•", theme::font(), theme::quietInk), row, 0, Qt::AlignTop);
            grid.addWidget(paragraph({}, theme::font()), row, 1);
        }
        labelAt(row++, 1)->setText(toQt(item));
    }
    grid.setRowStretch(row, 1);
}

} // namespace

QColor colourOfVerdict(const Selection& selection) {
    const Analysis& analysis = selection.run()->analysis;
    if (selection.comparison() != nullptr) return theme::otherRun;
    if (analysis.failure() != nullptr) return theme::failure;
    if (analysis.verdict.cause != cause::none || analysis.isAtRisk()) return theme::warning;
    return analysis.verdict.confidence == Confidence::Low ? theme::bar : theme::healthy;
}

VerdictPanel::VerdictPanel(Selection& selection)
    : m_selection(selection),
      m_headline(paragraph({}, theme::font(18, QFont::DemiBold))),
      m_cause(plainLabel({}, theme::font(13, QFont::DemiBold), theme::ink)),
      m_status(plainLabel({}, theme::smallFont(), theme::quietInk)),
      m_more(linkButton({})),
      m_evidence(new QGridLayout),
      m_advice(new QGridLayout),
      m_columns(new QHBoxLayout),
      m_comparisonBar(makeComparisonBar()) {
    setProperty("role", "panel");
    setAccessibleName("Verdict");
    auto* top = new QHBoxLayout;
    top->setSpacing(14);
    top->addWidget(m_headline, 1);
    top->addWidget(m_cause, 0, Qt::AlignTop);
    top->addWidget(m_more, 0, Qt::AlignTop);
    m_more->setObjectName("more");
    m_more->setMinimumHeight(24);
    m_cause->setContentsMargins(0, 4, 0, 0);

    m_columns->setSpacing(28);
    for (QGridLayout* grid : {m_evidence, m_advice}) {
        grid->setHorizontalSpacing(6);
        grid->setVerticalSpacing(2);
        grid->setColumnStretch(1, 1);
        m_columns->addLayout(grid, 1);
    }
    m_columns->addWidget(m_fixes, 0, Qt::AlignTop);
    auto* layout = new QVBoxLayout(this);
    layout->setContentsMargins(20, 10, 14, 8);
    layout->setSpacing(6);
    layout->addLayout(top);
    layout->addWidget(m_status);
    m_status->setObjectName("status");
    m_status->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Fixed);
    m_status->hide();
    layout->addLayout(m_columns);
    layout->addWidget(m_budget);
    layout->addWidget(m_comparisonBar);
    connect(&selection, &Selection::runChanged, this, &VerdictPanel::reset);
    connect(&selection, &Selection::stepsChanged, this, &VerdictPanel::reset);
    connect(&selection.lookup(), &BlockLookup::blameChanged, this, &VerdictPanel::showBudget);
    connect(m_fixes, &FixTableView::chosen, this, [this](std::optional<std::size_t> advice) {
        m_selection.whatIf().chooseFix(advice);
        m_fixes->table().setFocus(); // Up and Down go on through the fixes
    });
    connect(&selection.whatIf(), &WhatIfState::changed, this,
            [this] { m_fixes->pointAt(m_selection.whatIf().chosenFix()); });
    connect(m_more, &QToolButton::clicked, this, [this] {
        m_selection.setOption("verdict", m_selection.option("verdict") == "whole" ? "short" : "whole");
        reset();
    });
}

QWidget* VerdictPanel::makeComparisonBar() {
    auto* bar = new QWidget;
    auto* layout = new QHBoxLayout(bar);
    layout->setContentsMargins({});
    const auto addButton = [&](const QString& text, auto act) {
        QToolButton* button = linkButton(text);
        button->setObjectName(text);
        // The views are reset by it, and this button may be among them.
        connect(button, &QToolButton::clicked, this, act, Qt::QueuedConnection);
        layout->addWidget(button);
    };
    m_offset = new QSpinBox;
    m_offset->setObjectName("offset");
    m_offset->setAccessibleName("The offset of B's steps");
    m_offset->setFont(theme::smallFont());
    m_offset->setRange(-1'000'000'000, 1'000'000'000);
    m_offset->setKeyboardTracking(false);
    m_offset->setMaximumSize(90, 20);
    connect(m_offset, &QSpinBox::valueChanged, this, [this](int offset) {
        m_selection.setOffset(offset);
        reset();
    });
    layout->addWidget(plainLabel("Step n of A is beside B's step n +", theme::smallFont(), theme::quietInk));
    layout->addWidget(m_offset);
    addButton("Align the first steps", [this] {
        if (m_selection.otherRun() != nullptr && !m_selection.steps().empty() &&
            !m_selection.otherRun()->steps().empty())
            m_offset->setValue(
                static_cast<int>(m_selection.otherRun()->steps().front().number - m_selection.steps().front().number));
    });
    layout->addStretch();
    addButton("Swap A and B", [this] { emit swapWanted(); });
    addButton("Close A", [this] { emit closeWanted(0); });
    addButton("Close B", [this] { emit closeWanted(1); });
    return bar;
}

void VerdictPanel::setStatus(const QString& status) {
    m_status->setText(status);
    m_status->setHidden(status.isEmpty());
}

void VerdictPanel::showBudget() {
    if (!m_selection.run()) return;
    m_budget->setBudget(m_selection.comparison() != nullptr ? Budget() : m_selection.run()->analysis.budget,
                        m_selection.lookup().shownBlame());
    m_budget->showNotes(m_selection.option("verdict") == "whole" || !m_compact);
}

void VerdictPanel::setCompact(bool compact) {
    if (std::exchange(m_compact, compact) != compact && m_selection.run()) reset();
}

void VerdictPanel::fillLists(const QString& leftTitle, const std::vector<std::string>& left, const QString& rightTitle,
                             const std::vector<std::string>& right) {
    m_headline->setFont(theme::font(m_compact ? 15 : 18, QFont::DemiBold));
    const bool whole = m_selection.option("verdict") == "whole";
    // In a low window, as many items as fit in about three lines, less those that the headline takes besides its first.
    const std::size_t lineLength = m_fixes->isHidden() ? 85 : 65;
    const auto few = [&](const std::vector<std::string>& items) {
        std::size_t count = 0;
        auto lines = static_cast<std::size_t>(m_headline->text().size()) / (lineLength * 4 / 3);
        while (count < std::min<std::size_t>(3, items.size())) {
            lines += items[count].size() / lineLength + 1;
            if (m_compact && count > 0 && lines > (m_fixes->isHidden() ? 3U : 5U)) break;
            ++count;
        }
        return count;
    };
    const auto shown = [&](const std::vector<std::string>& items) {
        return std::span(items).first(whole ? items.size() : few(items));
    };
    const std::size_t more =
        left.size() + right.size() - few(left) - few(right) + (m_compact ? m_budget->noteCount() : 0);
    fillGrid(*m_evidence, leftTitle, shown(left));
    fillGrid(*m_advice, rightTitle, shown(right));
    m_more->setText(whole ? "Show less" : QString("Show %1 more").arg(more));
    m_more->setVisible(more > 0);
}

void VerdictPanel::reset() {
    const Analysis& analysis = m_selection.run()->analysis;
    const Comparison* comparison = m_selection.comparison();
    m_colour = colourOfVerdict(m_selection);
    const VerdictText words(analysis);
    m_cause->setText(comparison != nullptr ? "Comparison" : toQt(words.cause));
    setTextColour(*m_cause, m_colour);
    showBudget();
    const FixTable fixes = comparison != nullptr ? FixTable() : FixTable(analysis, words);
    const bool hasTable = !fixes.rows.empty();
    m_fixes->setFixes(fixes, words.advice,
                      m_selection.option("verdict") == "whole" ? fixes.rows.size()
                      : m_compact                              ? 4
                                                               : 5);
    m_fixes->pointAt(m_selection.whatIf().chosenFix());
    for (const auto& [column, stretch] : {std::pair(0, 4), {1, hasTable ? 0 : 4}, {2, 6}})
        m_columns->setStretch(column, stretch);
    m_comparisonBar->setVisible(comparison != nullptr);
    if (comparison != nullptr) {
        const QSignalBlocker quiet(m_offset);
        m_offset->setValue(static_cast<int>(comparison->offset));
        const Run& otherRun = *m_selection.otherRun()->run();
        const ComparisonText changes(*comparison, analysis, otherRun.analysis);
        m_headline->setText(toQt(changes.headline));
        std::vector<std::string> runs{"A, " + m_selection.run()->name + ": " + words.headline,
                                      "B, " + otherRun.name + ": " + headlineOf(otherRun.analysis)};
        runs.insert(runs.end(), changes.caveats.begin(), changes.caveats.end());
        fillLists("The runs", runs, "What changed", changes.findings);
    } else {
        m_headline->setText(toQt(words.headline));
        std::vector<std::string> evidence = withSourceLine(words.evidence, *m_selection.run());
        const bool cautionsLead = analysis.failure() == nullptr && !analysis.isAtRisk();
        evidence.insert(cautionsLead ? evidence.begin() : evidence.end(), words.cautions.begin(), words.cautions.end());
        evidence.insert(evidence.end(), fixes.remarks.begin(), fixes.remarks.end());
        std::vector<std::string> advice = hasTable ? std::vector<std::string>() : words.advice;
        if (analysis.awaitsFixes()) advice = {"Searching for the fixes…"};
        fillLists("Evidence", evidence, "What to do", advice);
        addLinks(cautionsLead ? words.cautions.size() : 0);
        addCodeButtons(words.code);
    }
    update();
}

void VerdictPanel::addLinks(std::size_t firstLine) {
    auto row = static_cast<int>(firstLine) + 1;
    for (const EvidenceLine& line : evidenceLinesOf(m_selection.run()->analysis)) {
        if (m_evidence->itemAtPosition(row, 1) == nullptr) break;
        if (const EvidenceLink link = linkOf(m_selection, *line.values);
            !link.text.isEmpty() && line.key != "runner_up") {
            QToolButton* button = linkButton(link.text);
            button->setObjectName("evidence." + toQt(line.key));
            button->setFixedHeight(17);
            connect(button, &QToolButton::clicked, this, link.follow);
            m_evidence->addWidget(button, row, 2, Qt::AlignTop | Qt::AlignRight);
        }
        ++row;
    }
}

void VerdictPanel::addCodeButtons(const std::vector<std::string>& code) {
    int row = 0;
    for (const std::string& lines : code) {
        if (m_advice->itemAtPosition(++row, 1) == nullptr) break;
        if (lines.empty()) continue;
        QToolButton* button = linkButton("Code");
        button->setObjectName(QString("code.%1").arg(row));
        button->setFixedHeight(17);
        connect(button, &QToolButton::clicked, this,
                [this, row] { m_selection.whatIf().chooseFix(static_cast<std::size_t>(row - 1)); });
        m_advice->addWidget(button, row, 3, Qt::AlignTop | Qt::AlignRight);
    }
}

QString VerdictPanel::text() const {
    QStringList lines;
    for (const QLabel* label : findChildren<QLabel*>()) lines.append(label->text());
    lines.append(textOf(*m_fixes->table().model(), 0, m_fixes->table().model()->rowCount()));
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
