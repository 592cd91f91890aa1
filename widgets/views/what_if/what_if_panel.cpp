#include "widgets/views/what_if/what_if_panel.h"

#include "core/frameworks/gpu_models.h"
#include "core/model/format.h"
#include "core/output/text/what_if_report.h"
#include "core/output/wording/phrase.h"
#include "core/output/wording/remarks.h"
#include "core/run/side_files.h"
#include "widgets/controls/choice.h"
#include "widgets/controls/theme.h"
#include "widgets/views/what_if/change_list.h"
#include "widgets/views/what_if/fix_card.h"

#include <QApplication>
#include <QBoxLayout>
#include <QComboBox>
#include <QFileDialog>
#include <QFormLayout>
#include <QLabel>
#include <QLineEdit>
#include <QScrollArea>
#include <QSpinBox>

namespace hw {
namespace {

constexpr std::array optionNames{"whatif.changes", "whatif.conf", "whatif.card", "whatif.length", "whatif.dataset"};

} // namespace

WhatIfPanel::WhatIfPanel(Selection& selection)
    : Panel("What if"),
      m_selection(selection),
      m_job(selection.newJob(this)),
      m_headline(paragraph({}, theme::font(13, QFont::DemiBold))),
      m_details(paragraph({}, theme::smallFont())) {
    auto* more = new QWidget;
    auto* choices = new QVBoxLayout(more);
    choices->setContentsMargins({});
    choices->addWidget(makeForm());
    choices->addWidget(new ChangeList(selection));
    QToolButton* combine = linkButton("Combine with other changes, a GPU or a length…");
    combine->setObjectName("whatif.combine");
    auto* card = new FixCard(selection);
    auto* answer = new QWidget;
    auto* layout = new QVBoxLayout(answer);
    layout->setContentsMargins({});
    // What can change its height comes last, so that no control moves under the pointer.
    for (QWidget* part : std::initializer_list<QWidget*>{combine, more, m_headline, card, m_details})
        layout->addWidget(part);
    layout->addStretch();
    for (QWidget* part : std::initializer_list<QWidget*>{combine, more}) onScreenOnly(*part);
    addBody(scrolled(answer));
    setFocusProxy(m_conf);
    combine->hide();
    connect(combine, &QToolButton::clicked, this, [this] { m_selection.setOption("whatif.fix", {}); });
    connect(&selection.whatIf(), &WhatIfState::changed, this, [this, more, combine] {
        const bool showsFix = m_selection.whatIf().chosenFix().has_value();
        combine->setVisible(showsFix && !isStatic());
        // Hiding the field that has the keyboard would pass it on, and scroll down to the code.
        setFocusProxy(showsFix ? static_cast<QWidget*>(combine) : m_conf);
        if (showsFix && more->isAncestorOf(QApplication::focusWidget())) combine->setFocus();
        more->setVisible(!showsFix && !isStatic());
    });
    connect(&selection.whatIf(), &WhatIfState::changed, this, [this] {
        readOptions();
        loadDataset();
        explain();
    });
}

QComboBox* WhatIfPanel::makeBox(const char* option, const QString& name, const QStringList& choices) {
    auto* box = new QComboBox;
    box->setObjectName(option);
    box->setAccessibleName(name);
    box->setEditable(true);
    box->setInsertPolicy(QComboBox::NoInsert);
    box->setSizeAdjustPolicy(QComboBox::AdjustToMinimumContentsLengthWithIcon);
    box->addItems(choices);
    box->setCurrentIndex(-1);
    box->lineEdit()->setPlaceholderText("as recorded");
    const auto take = [this, box, option] { m_selection.setOption(option, box->currentText().trimmed()); };
    connect(box, &QComboBox::activated, this, take);
    connect(box->lineEdit(), &QLineEdit::editingFinished, this, take);
    return box;
}

QWidget* WhatIfPanel::makeForm() {
    QStringList gpus;
    for (const GpuModel& model : gpuModels()) gpus.append(toQt(model.name));
    m_conf = makeBox("whatif.conf", "Allocator settings",
                     {"expandable_segments:True", "expandable_segments:False", "max_split_size_mb:512",
                      "max_split_size_mb:128", "roundup_power2_divisions:4"});
    m_gpuSize = makeBox("whatif.card", "GPU, by name or size", gpus);
    m_length = new QSpinBox;
    m_length->setObjectName("whatif.length");
    m_length->setAccessibleName("Cap on lengths");
    m_length->setRange(0, 100'000'000);
    m_length->setSingleStep(512);
    m_length->setSpecialValueText("no cap");
    m_length->setKeyboardTracking(false);
    connect(m_length, &QSpinBox::valueChanged, this, [this](int length) {
        m_selection.setOption("whatif.length", length > 0 ? QString::number(length) : QString());
    });
    QToolButton* dataset = linkButton("Check a dataset's lengths…");
    connect(dataset, &QToolButton::clicked, this, [this] {
        if (const QString path = QFileDialog::getOpenFileName(this, "The dataset's lengths"); !path.isEmpty())
            m_selection.setOption("whatif.dataset", path);
    });
    QToolButton* clear = linkButton("Clear");
    connect(clear, &QToolButton::clicked, this, [this] {
        for (const char* option : optionNames) m_selection.setOption(option, {});
    });

    auto* form = new QWidget;
    form->setFont(theme::smallFont());
    auto* layout = new QFormLayout(form);
    layout->setContentsMargins(0, 4, 0, 4);
    layout->setVerticalSpacing(4);
    layout->addRow(plainLabel("Settings", theme::smallFont(), theme::quietInk), m_conf);
    layout->addRow(plainLabel("GPU", theme::smallFont(), theme::quietInk), m_gpuSize);
    layout->addRow(plainLabel("Length", theme::smallFont(), theme::quietInk), m_length);
    layout->addRow(clear, dataset);
    return form;
}

void WhatIfPanel::readOptions() {
    const QSignalBlocker quiet(m_length);
    m_conf->setEditText(m_selection.option("whatif.conf"));
    m_gpuSize->setEditText(m_selection.option("whatif.card"));
    m_length->setValue(m_selection.option("whatif.length").toInt());
}

void WhatIfPanel::loadDataset() {
    if (std::exchange(m_datasetPath, m_selection.option("whatif.dataset")) == m_selection.option("whatif.dataset"))
        return;
    m_job.cancel();
    m_dataset.reset();
    if (m_datasetPath.isEmpty()) return;
    const auto read = [path = QFile::encodeName(m_datasetPath).toStdString(),
                       options = m_selection.run()->options.log](Progress& progress) {
        std::vector<Warning> warnings;
        return std::make_shared<const std::vector<Sample>>(loadDatasetLengths(path, options, warnings, progress));
    };
    m_job.start(read, [this](const std::shared_ptr<const std::vector<Sample>>& samples) {
        m_dataset = samples;
        explain();
    });
}

QStringList WhatIfPanel::datasetLines(const Simulated& result) const {
    if (!m_dataset) return {};
    return {toQt(describeDataset(fitDataset(*m_dataset, result.longestThatFits, m_selection.whatIf().asked()->length),
                                 Wording(m_selection.run()->analysis.facts)))
                .trimmed()};
}

void WhatIfPanel::explain() {
    const Simulated* result = m_selection.whatIf().simulated();
    // A fix's own sentence says what it does.
    const bool showsFix = m_selection.whatIf().chosenFix().has_value();
    m_headline->setVisible(!showsFix && (m_selection.whatIf().asked() || !m_selection.whatIf().problem().isEmpty()));
    m_details->setVisible(!showsFix);
    setTextColour(*m_headline, result == nullptr || !result->fits ? theme::ink
                               : *result->fits                    ? theme::healthy
                                                                  : theme::failure);
    if (result == nullptr) {
        const bool asked = m_selection.whatIf().asked().has_value();
        m_headline->setText(!m_selection.whatIf().problem().isEmpty()
                                ? toQt(capitalized(m_selection.whatIf().problem().toStdString()))
                            : asked && m_selection.device() != nullptr ? "Simulating…"
                                                                       : "");
        return m_details->setText(
            m_selection.device() == nullptr ? "A what-if needs a memory snapshot with its history."
            : asked                         ? ""
                    : "Choose changes, a setting, a GPU or a cap. The run is simulated with them, and "
                      "drawn over the steps and the timeline.");
    }
    const Analysis& analysis = m_selection.run()->analysis;
    m_headline->setText(toQt(headlineOf(*result, analysis)));
    QStringList lines{
        toQt("Simulated with " + describeChange(*m_selection.whatIf().asked(), Wording(analysis.facts)) +
             (analysis.devices.size() > 1 ? ", for this rank alone." : ".")),
        toQt(std::string(result->outcome.failed ? "Only up to the simulated failure:\n" : "") + "Peak allocated: " +
             formatBytes(result->recorded.allocated) + " → " + formatBytes(result->outcome.peakAllocated) +
             "\nPeak reserved: " + formatBytes(result->recorded.reserved) + " → " +
             formatBytes(result->outcome.peakReserved) + "\nRetries: " + std::to_string(result->outcome.retries) +
             (result->longestThatFits ? "\nLongest that fits: " + formatCount(result->longestThatFits->count) + " " +
                                            analysis.facts.lengthUnit
                                      : ""))};
    for (const std::string& note : sentences(result->notes)) lines.append(toQt(note));
    m_details->setText((lines + datasetLines(*result)).join("\n\n"));
}

QString WhatIfPanel::text() const { return m_headline->text() + '\n' + m_details->text(); }

} // namespace hw
