#include "widgets/views/what_if/fix_card.h"

#include "core/output/code/code.h"
#include "core/output/wording/verdict.h"
#include "widgets/controls/choice.h"
#include "widgets/controls/code_box.h"
#include "widgets/controls/theme.h"

#include <QApplication>
#include <QClipboard>
#include <QLabel>
#include <QVBoxLayout>

namespace hw {

FixCard::FixCard(Selection& selection)
    : m_selection(selection), m_sentence(paragraph({}, theme::font())), m_code(codeBox({})) {
    QToolButton* copy = linkButton("Copy the code");
    m_copy = copy;
    copy->setObjectName("whatif.copy");
    m_sentence->setObjectName("whatif.fix");
    auto* layout = new QVBoxLayout(this);
    layout->setContentsMargins({});
    layout->setSpacing(2);
    layout->addWidget(m_sentence);
    layout->addWidget(copy, 0, Qt::AlignRight);
    // A line that wrapped would look like two.
    m_code->setWordWrap(false);
    m_code->setMinimumWidth(0);
    m_lines = scrolled(m_code);
    layout->addWidget(m_lines);
    connect(copy, &QToolButton::clicked, this, [this] { QApplication::clipboard()->setText(m_code->text() + '\n'); });
    connect(&selection.whatIf(), &WhatIfState::changed, this, &FixCard::refresh);
    hide();
}

void FixCard::refresh() {
    const Analysis& analysis = m_selection.run()->analysis;
    const std::optional<std::size_t> fix = m_selection.whatIf().chosenFix();
    const std::optional<WhatIf> asked = m_selection.whatIf().asked();
    const Advice* advice = fix ? &analysis.verdict.advice[*fix] : nullptr;
    m_sentence->setText(advice != nullptr ? toQt(sentence(*advice, Wording(analysis.facts))) : QString());
    m_code->setText(toQt(advice != nullptr ? CodeWriter(analysis).codeOf(*advice)
                         : asked           ? codeOf(*asked, analysis)
                                           : ""));
    m_sentence->setVisible(advice != nullptr);
    for (QWidget* part : {m_copy, m_lines}) part->setHidden(m_code->text().isEmpty());
    constexpr int scrollBar = 16;
    m_code->ensurePolished();
    m_lines->setFixedHeight(m_code->sizeHint().height() + scrollBar);
    setVisible(advice != nullptr || !m_code->text().isEmpty());
}

} // namespace hw
