#include "widgets/views/samples/samples_panel.h"

#include "core/model/format.h"
#include "core/output/wording/phrase.h"
#include "widgets/controls/rows_model.h"
#include "widgets/controls/theme.h"

#include <QHeaderView>
#include <QLabel>
#include <QPlainTextEdit>
#include <QTableView>

namespace hw {
namespace {

std::span<const Sample> samplesOf(const Selection& selection) {
    const StepRow* step = selection.step();
    return step != nullptr && step->logged != nullptr ? step->logged->samples : std::span<const Sample>();
}

QVariant cellOf(const Selection& selection, std::size_t row, int column, int role) {
    if (row >= samplesOf(selection).size()) return {};
    const Sample& sample = samplesOf(selection)[row];
    const std::optional<BlamedSample>& blamed = selection.run()->analysis.verdict.sample;
    if (role == Qt::ForegroundRole && blamed && selection.step()->failure != nullptr && blamed->id == sample.id &&
        blamed->tokens == sample.tokens)
        return theme::failure;
    if (role == Qt::ToolTipRole && sample.toolTokens)
        return toQt(sample.id +
                    "\nOf which tool output: " + Wording(selection.run()->analysis.facts).length(*sample.toolTokens));
    if (role != Qt::DisplayRole) return {};
    if (column == 0)
        return toQt(sample.id.empty() ? "no id" : sample.id) +
               (sample.rank ? QString(" (rank %1)").arg(*sample.rank) : QString());
    return toQt(formatCount(sample.tokens.count) + " " + selection.run()->analysis.facts.lengthUnit);
}

} // namespace

SamplesPanel::SamplesPanel(Selection& selection) : Panel("Samples") {
    auto* model = new RowsModel({"Sample", "Length>"}, std::bind_front(cellOf, std::cref(selection)), this);
    QTableView* view = tableOf(*model, "Samples", 0);
    view->setTextElideMode(Qt::ElideMiddle);
    view->horizontalHeader()->resizeSection(1, 112);
    QLabel* summary = plainLabel({}, theme::smallFont(), theme::quietInk);
    summary->setWordWrap(true);
    summary->setTextInteractionFlags(Qt::TextSelectableByMouse);
    addBody(summary, 0);
    addBody(view);
    auto* preview = new QPlainTextEdit;
    preview->setObjectName("preview");
    preview->setAccessibleName("The start of the sample");
    preview->setReadOnly(true);
    preview->setFont(theme::smallFont());
    preview->setMinimumHeight(40);
    preview->hide();
    addBody(preview);
    setFocusProxy(view);
    const auto showPreview = [&selection, preview](int row) {
        const std::span<const Sample> samples = samplesOf(selection);
        const auto index = static_cast<std::size_t>(std::max(0, row));
        preview->setPlainText(index < samples.size() ? toQt(samples[index].preview) : QString());
        preview->setHidden(std::ranges::all_of(samples, [](const Sample& sample) { return sample.preview.empty(); }));
    };
    connect(view->selectionModel(), &QItemSelectionModel::currentRowChanged, this,
            [showPreview](const QModelIndex& index) { showPreview(index.row()); });
    const auto fill = [&selection, model, summary, showPreview] {
        const std::size_t count = samplesOf(selection).size();
        model->setRowCount(count);
        showPreview(0);
        summary->setText(count > 0
                             ? toQt(counted(count, "sample") + " in " + stepNounOf(selection.run()->analysis.facts) +
                                    " " + std::to_string(selection.step()->number))
                             : "No input has this step's samples. Before each step, call highwater_recorder.step() "
                               "with their ids and lengths, or write them to a file, a line each:\n"
                               "{\"step\": 7, \"sample_id\": \"a1\", \"seq_len\": 812}");
    };
    connect(&selection, &Selection::momentChanged, this, fill);
    connect(&selection, &Selection::stepsChanged, this, [&selection, model, fill] {
        if (model->rowCount() != std::ssize(samplesOf(selection))) fill();
    });
}

} // namespace hw
