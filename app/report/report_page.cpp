#include "app/report/report_page.h"

#include "core/readers/own_output.h"
#include "core/text/text.h"
#include "widgets/controls/code_box.h"
#include "widgets/controls/fact_list.h"
#include "widgets/controls/plot_view.h"
#include "widgets/controls/theme_parts.h"
#include "widgets/shell/view_kinds.h"
#include "widgets/views/verdict/fix_table_view.h"
#include "widgets/views/verdict/verdict_panel.h"

#include <QBoxLayout>
#include <QCoreApplication>
#include <QHeaderView>
#include <QLabel>
#include <QPainter>
#include <QTreeWidget>
#include <fmt/format.h>

namespace hw {
namespace {

constexpr int pageMargin = 26;

/// The number of a call-out, as its plot has it.
class CalloutNumber final : public QWidget {
public:
    CalloutNumber(std::size_t number, bool isAutomatic) : m_number(number), m_automatic(isAutomatic) {
        setFixedSize(20, 19);
    }

protected:
    void paintEvent(QPaintEvent* /*event*/) override {
        QPainter painter(this);
        drawCalloutNumber(painter, m_number, m_automatic, {9.5, 9.5});
    }

private:
    std::size_t m_number;
    bool m_automatic;
};

} // namespace

ReportPage::ReportPage(ReportSubject subject, ReportOptions options)
    : m_options(std::move(options)), m_theme(m_options.dark ? theme::Mode::Dark : theme::Mode::Light) {
    if (m_options.panels.empty()) m_options.panels = defaultPanels(subject);
    if (m_options.hideNames) hideNames(subject);
    subject.view.options.erase("model.filter"); // its field is not on the page
    m_title = toQt(titleOfReport(subject, m_options));
    connect(&m_selection, &Selection::failed, this, [this](const QString& message) { m_error = message; });

    stage([this] {
        m_page = std::make_unique<QWidget>();
        m_page->setAttribute(Qt::WA_DontShowOnScreen);
        m_page->setAttribute(Qt::WA_QuitOnClose, false);
        m_page->setStyleSheet(theme::styleSheet());
        m_page->setFixedWidth(width);
    });
    for (const std::string& key : m_options.panels) stage([&] { makeFigure(key); });
    stage([&] {
        m_selection.show(subject.run, subject.otherRun, subject.view);
        for (JobRunner* job : m_selection.jobs()) job->installEventFilter(this);
    });
    waitForJobs();
    stage([&] {
        m_contents = reportContentsOf(m_selection, subject.notes, m_options);
        m_contents.title = m_title.toStdString();
        m_selection.notes().load(m_contents.callouts);
        auto* layout = new QVBoxLayout(m_page.get());
        layout->setContentsMargins(pageMargin, 20, pageMargin, 22);
        layout->setSpacing(5);
        addHeading(*layout);
        for (const ReportSection& section : m_contents.sections) addSection(*layout, section);
        layout->addStretch();
    });
    stage([this] { m_page->show(); });
    waitForJobs(); // tables are filled once they are shown
    stage([this] { fitFigures(); });
    for (PlotView* plot : m_page->findChildren<PlotView*>()) stage([&] { plot->setPixelRatio(m_options.scale); });
    stage([this] { fitFigures(); }); // a legend may have got another row
    stage([this] { keepToOnePage(); });
    if (!m_error.isEmpty()) throw std::runtime_error(m_error.toStdString());
}

void ReportPage::stage(const std::function<void()>& work) const {
    {
        const theme::Scope own(m_theme);
        work();
    }
    QCoreApplication::processEvents();
}

// A job's result is taken in between the stages, and views keep the colours that they find then.
bool ReportPage::eventFilter(QObject* watched, QEvent* event) {
    if (event->type() != QEvent::MetaCall) return false;
    const theme::Scope own(m_theme);
    return watched->event(event);
}

void ReportPage::waitForJobs() {
    while (!m_selection.settled()) QCoreApplication::processEvents(QEventLoop::WaitForMoreEvents);
}

void ReportPage::makeFigure(const std::string& key) {
    if (key == "notes" || key == "verdict" || m_figures.contains(key)) return; // these are text
    const ViewKind& kind = *findViewKind(key);
    QWidget* view = m_figures[key] = kind.make(m_selection);
    view->setParent(m_page.get());
    view->setFixedHeight(kind.heightInReport);
    if (view->findChild<FactList*>() != nullptr) view->setMaximumWidth(520); // or names and values are far apart
    QList<Panel*> panels = view->findChildren<Panel*>();
    if (auto* panel = qobject_cast<Panel*>(view)) panels.append(panel);
    for (Panel* panel : panels) panel->makeStatic();
    if (auto* tree = view->findChild<QTreeWidget*>())
        tree->setStyleSheet("QTreeView::branch { image: none; border: none; }");
}

void ReportPage::addHeading(QBoxLayout& layout) {
    QLabel* title = paragraph(m_title, theme::font(m_contents.headline.empty() ? 20 : 13, QFont::DemiBold));
    layout.addWidget(title);
    if (m_contents.headline.empty()) return;
    setTextColour(*title, theme::quietInk);
    layout.addWidget(paragraph(toQt(m_contents.headline), theme::font(20, QFont::DemiBold)));
    layout.addWidget(
        plainLabel(toQt(m_contents.cause), theme::font(14, QFont::DemiBold), colourOfVerdict(m_selection)));
}

void ReportPage::addSection(QBoxLayout& layout, const ReportSection& section) {
    if (!section.heading.empty()) {
        layout.addSpacing(8);
        layout.addWidget(paragraph(toQt(section.heading), theme::font(16, QFont::DemiBold)));
    }
    if (section.figure == "budget") {
        auto* bar = new BudgetBar;
        m_figures[section.figure] = bar;
        layout.addWidget(bar);
        bar->setBudget(m_selection.run()->analysis.budget, m_selection.lookup().shownBlame());
    } else if (section.figure == "fixes") {
        auto* table = new FixTableView;
        layout.addWidget(table);
        table->setFixes(m_contents.fixes, section.items, m_contents.fixes.rows.size());
        table->pointAt(m_selection.whatIf().chosenFix());
        return layout.addWidget(
            paragraph(toQt("The first fix: " + section.items[*m_contents.fixes.rows[1].advice]), theme::font()));
    } else if (!section.figure.empty()) {
        QWidget& view = figure(section.figure);
        layout.addWidget(&view);
        auto* plot = qobject_cast<PlotView*>(&view);
        if (plot == nullptr) plot = view.findChild<PlotView*>();
        if (plot != nullptr && !section.items.empty()) plot->makeRoomForCallouts();
    }
    addItems(layout, section);
}

void ReportPage::addItems(QBoxLayout& layout, const ReportSection& section) const {
    using enum ReportSection::Marks;
    if (section.marks == Frames || &section == &m_contents.sections.back()) {
        const QString text = toQt(fmt::format("{}", fmt::join(section.items, section.marks == Frames ? "\n" : " ")));
        return layout.addWidget(section.marks == Frames ? codeBox(text) : paragraph(text, theme::smallFont()));
    }
    for (std::size_t i = 0; i < section.items.size(); ++i) {
        const bool isNote = i >= section.firstNote;
        const QFont font = theme::font(13, isNote ? QFont::DemiBold : QFont::Normal);
        const std::size_t number = section.firstNumber + i;
        QWidget* mark = nullptr;
        if (section.marks == Callouts)
            mark = new CalloutNumber(number, !isNote);
        else
            mark = plainLabel(section.marks == Numbers ? QString("%1.").arg(number) : "•", font, theme::quietInk);
        if (section.marks == Numbers) mark->setFixedWidth(20);
        QLabel* text = paragraph(toQt(section.items[i]), font);
        if (isNote) setTextColour(*text, theme::accent);
        auto* row = new QHBoxLayout;
        layout.addLayout(row);
        row->addWidget(mark, 0, Qt::AlignTop);
        row->addWidget(text, 1);
    }
}

/// A long verdict takes its room from the plot.
void ReportPage::keepToOnePage() {
    constexpr int lowestPlot = 220;
    const int over = m_page->height() - width * 3 / 2;
    const QList<PlotView*> plots = m_page->findChildren<PlotView*>(Qt::FindDirectChildrenOnly);
    if (over <= 0 || plots.size() != 1) return;
    plots.front()->setFixedHeight(std::max(lowestPlot, plots.front()->height() - over));
    fitFigures();
}

void ReportPage::fitFigures() {
    for (const auto& [key, view] : m_figures)
        if (const auto* list = view->findChild<QTreeWidget*>()) {
            int height = list->isHeaderHidden() ? 2 : list->header()->height() + 2;
            for (QTreeWidgetItem* row = list->topLevelItem(0); row != nullptr; row = list->itemBelow(row))
                height += list->visualItemRect(row).height();
            view->setFixedHeight(view->height() - list->height() + height);
        }
    QCoreApplication::sendPostedEvents(nullptr, QEvent::LayoutRequest);
    m_page->setFixedHeight(m_page->layout()->totalHeightForWidth(width));
    QCoreApplication::sendPostedEvents(nullptr, QEvent::LayoutRequest);
}

QImage ReportPage::pictureOf(QWidget& widget) const {
    constexpr int stripHeight = 400;
    QImage picture(widget.size() * m_options.scale, QImage::Format_RGB32);
    picture.setDevicePixelRatio(m_options.scale);
    stage([&] { picture.fill(theme::paper); });
    for (int top = 0; top < widget.height(); top += stripHeight)
        stage([&] {
            widget.render(&picture, {0, top}, QRect(0, top, widget.width(), stripHeight), QWidget::DrawChildren);
        });
    picture.setText("Software", toQt(reportSignature));
    return picture;
}

void ReportPage::paintOn(QPainter& painter) const {
    stage([&] {
        painter.fillRect(m_page->rect(), theme::paper);
        m_page->render(&painter, {}, {}, QWidget::DrawChildren);
    });
}

} // namespace hw
