#include "widgets/views/what_if/change_list.h"

#include "core/analysis/changes/rewrites.h"
#include "core/analysis/plan/what_if.h"
#include "core/model/format.h"
#include "core/output/wording/fix_table.h"
#include "core/output/wording/names.h"
#include "core/output/wording/remarks.h"
#include "core/output/wording/verdict.h"
#include "core/text/text.h"
#include "widgets/controls/choice.h"
#include "widgets/controls/panel.h"
#include "widgets/controls/theme.h"
#include "widgets/state/chosen_changes.h"

#include <QApplication>
#include <QBoxLayout>
#include <QCheckBox>
#include <QComboBox>
#include <QLabel>
#include <QSpinBox>

namespace hw {

ChangeList::ChangeList(Selection& selection)
    : m_selection(selection),
      m_choicesJob(selection.newJob(this)),
      m_searchJob(selection.newJob(this)),
      m_found(paragraph({}, theme::smallFont())) {
    QToolButton* find = linkButton("Find the cheapest fit");
    find->setObjectName("whatif.search");
    m_found->setObjectName("whatif.found");
    auto* buttons = new QHBoxLayout;
    buttons->addWidget(find);
    buttons->addStretch();
    auto* layout = new QVBoxLayout(this);
    layout->setContentsMargins({});
    layout->setSpacing(2);
    layout->addLayout(buttons);
    layout->addWidget(m_found);
    m_found->hide();
    connect(find, &QToolButton::clicked, this, &ChangeList::search);
    connect(&selection, &Selection::historyChanged, this, [this] {
        m_searchJob.cancel();
        m_found->hide();
        showChoices({});
        fetch();
    });
    connect(&selection, &Selection::optionChanged, this, [this](const QString& key) {
        if (key.startsWith("whatif.")) m_found->hide();
        if (key == "whatif.changes") fetch();
    });
}

void ChangeList::showEvent(QShowEvent* event) {
    QWidget::showEvent(event);
    if (m_stale) fetch();
}

bool ChangeList::canSimulate() const {
    const DeviceDigest* device = m_selection.device();
    return device != nullptr && m_selection.history() && device->events > 1 && device->has.totals &&
           m_selection.historyId() == recordingToSimulate(*device);
}

void ChangeList::fetch() {
    m_choicesJob.cancel();
    m_stale = !isVisible();
    setEnabled(canSimulate());
    if (m_stale || !canSimulate()) return;
    m_choicesJob.start(
        [run = m_selection.run(), device = m_selection.device(), history = m_selection.history(),
         chosen = chosenChanges(m_selection)](Progress& progress) {
            return choicesFor(run->analysis, *device, *history, chosen, progress);
        },
        [this](const std::vector<Advice>& choices) { showChoices(choices); });
}

void ChangeList::showChoices(std::vector<Advice> choices) {
    // Rows keep their places while the user ticks them.
    const auto placeOf = [this](const Advice& choice) {
        return std::ranges::find(m_choices, choice.changes.front().kind,
                                 [](const Advice& each) { return each.changes.front().kind; });
    };
    std::ranges::stable_sort(choices, {}, placeOf);
    m_choices = std::move(choices);
    const QWidget* focused = QApplication::focusWidget();
    const QString focus = m_rows != nullptr && m_rows->isAncestorOf(focused) ? focused->objectName() : QString();
    delete std::exchange(m_rows, new QWidget);
    m_rows->setFont(theme::smallFont());
    auto* grid = new QGridLayout(m_rows);
    grid->setContentsMargins({});
    grid->setVerticalSpacing(1);
    grid->setHorizontalSpacing(4);
    grid->setColumnStretch(0, 1);
    if (!m_choices.empty()) {
        grid->addWidget(plainLabel("Needs alone", theme::smallFont(), theme::quietInk), 0, 2, Qt::AlignRight);
    }
    for (const Advice& choice : m_choices) addRow(choice, *grid);
    static_cast<QBoxLayout*>(layout())->insertWidget(0, m_rows);
    if (auto* again = focus.isEmpty() ? nullptr : m_rows->findChild<QWidget*>(focus)) again->setFocus();
}

void ChangeList::addRow(const Advice& choice, QGridLayout& grid) {
    const Change change = choice.changes.front();
    const Rewrite& rewrite = *rewriteOf(change.kind);
    const int row = grid.rowCount();
    auto* box = new QCheckBox(toQt(plainNameOf(change, Wording(m_selection.run()->analysis.facts), false)));
    const QString key = toQt(rewrite.name);
    box->setObjectName("change." + key);
    box->setChecked(std::ranges::count(chosenChanges(m_selection), change) > 0);
    box->setToolTip(plainTip(toQt(sentence(choice, Wording(m_selection.run()->analysis.facts)))));
    connect(box, &QCheckBox::toggled, this, [this, change](bool made) { choose(change, made); });
    grid.addWidget(box, row, 0);
    if (rewrite.choices != nullptr) {
        auto* names = new QComboBox;
        names->setObjectName("amount." + key);
        names->setAccessibleName("The value of " + box->text());
        for (const std::string_view name : rewrite.choices()) names->addItem(toQt(name));
        names->setCurrentIndex(static_cast<int>(change.amount) - 1);
        names->setFixedHeight(20);
        connect(names, &QComboBox::activated, this,
                [this, change](int index) { choose({change.kind, index + 1}, true); });
        grid.addWidget(names, row, 0, 1, 2, Qt::AlignRight);
    } else if (rewrite.amount != Rewrite::Amount::Absent) {
        auto* amount = new QSpinBox;
        amount->setObjectName("amount." + key);
        amount->setAccessibleName("The value of " + box->text());
        amount->setRange(rewrite.amount == Rewrite::Amount::Optional ? 0 : 1, 99'999);
        if (rewrite.amount == Rewrite::Amount::Optional) amount->setSpecialValueText("all");
        amount->setValue(static_cast<int>(change.amount));
        amount->setKeyboardTracking(false);
        amount->setFixedSize(46, 20);
        connect(amount, &QSpinBox::valueChanged, this,
                [this, change](int value) { choose({change.kind, value}, true); });
        grid.addWidget(amount, row, 1);
    }
    QLabel* peak =
        plainLabel(toQt(formatBytes(choice.outcome.peak.value_or(Bytes()), 1)), theme::smallFont(), theme::ink);
    peak->setObjectName("peak." + key);
    grid.addWidget(peak, row, 2, Qt::AlignRight);
}

void ChangeList::choose(Change change, bool made) {
    Changes changes = chosenChanges(m_selection);
    std::erase_if(changes, [&](const Change& other) { return other.kind == change.kind; });
    if (made) changes.push_back(std::move(change));
    chooseChanges(m_selection, changes);
}

void ChangeList::search() {
    using Found = std::pair<std::optional<Changes>, std::string>;
    const FitQuestion question{.gpuSize = m_selection.whatIf().asked().value_or(WhatIf()).gpuSize};
    // On the run's own GPU, the verdict has searched already.
    const std::vector<Advice>& advice = m_selection.run()->analysis.verdict.advice;
    const auto first = std::ranges::find(advice, Fits::Yes, [](const Advice& each) { return each.outcome.fits; });
    if (!question.gpuSize && m_selection.run()->analysis.failure() != nullptr && first != advice.end() &&
        !first->changes.empty())
        return m_selection.whatIf().chooseFix(static_cast<std::size_t>(first - advice.begin()));
    const auto work = [run = m_selection.run(), question](Progress& progress) -> Found {
        const auto historyOf = [&](const DeviceDigest& device) {
            const RecordingId recording = recordingToSimulate(device);
            return run->recordings[recording].digested ? nullptr : run->history(recording, progress);
        };
        try {
            const FitAnswer answer = fit(run->analysis, historyOf, question, progress);
            return {answer.options.empty() ? std::nullopt : std::optional(answer.options.front().changes),
                    headlineOf(answer, run->analysis)};
        } catch (const NoAnswer& refusal) {
            return {std::nullopt, refusal.reason.kind == RemarkKind::NeedsGpuSize
                                      ? "No input states the GPU's size. Choose one above."
                                      : capitalized(sentence(refusal.reason))};
        }
    };
    m_found->setText("Searching…");
    m_found->show();
    m_searchJob.start(work, [this](const Found& found) {
        if (found.first) tryChanges(m_selection, *found.first);
        m_found->setText(toQt(found.second));
        m_found->show();
    });
}

} // namespace hw
