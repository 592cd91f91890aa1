#include "app/report/report_page.h"

#include "core/output/wording/hidden_names.h"
#include "core/readers/own_output.h"
#include "core/text/text.h"
#include "widgets/controls/code_box.h"
#include "widgets/controls/fact_list.h"
#include "widgets/controls/plot_view.h"
#include "widgets/controls/theme_parts.h"
#include "widgets/shell/view_kinds.h"
#include "widgets/views/verdict/verdict_panel.h"

#include <QBoxLayout>
#include <QCoreApplication>
#include <QHeaderView>
#include <QLabel>
#include <QPainter>
#include <QTreeWidget>

namespace hw {
namespace {

constexpr int pageMargin = 26;

void hideNames(ReportSubject& subject) {
    std::vector<RunPtr> runs{subject.run};
    if (subject.otherRun) runs.push_back(subject.otherRun);
    const HiddenNames hidden(runs);
    subject.run = hidden.copyOf(*subject.run, subject.otherRun ? "the first run" : "a run");
    if (subject.otherRun) subject.otherRun = hidden.copyOf(*subject.otherRun, "the second run");
    for (Note& note : subject.notes)
        std::tie(note.text, note.at.input) = std::pair(hidden.inNote(note.text), "its input");
    subject.view.options.erase("whatif.dataset");
    subject.view.options["timeline.scopes"] = "hidden"; // a program may name them after its samples
}

/// The number of a call-out, as its plot has it.
class CalloutNumber final : public QWidget {
public:
    explicit CalloutNumber(std::size_t number) : m_number(number) { setFixedSize(20, 19); }

protected:
    void paintEvent(QPaintEvent* /*event*/) override {
        QPainter painter(this);
        drawCalloutNumber(painter, m_number, {9.5, 9.5});
    }

private:
    std::size_t m_number;
};

} // namespace

ReportPage::ReportPage(ReportSubject subject, ReportOptions options)
    : m_options(std::move(options)), m_theme(m_options.dark ? theme::Mode::Dark : theme::Mode::Light) {
    if (m_options.panels.empty()) m_options.panels = defaultPanels(subject);
    if (m_options.hideNames) hideNames(subject);
    subject.view.options.erase("model.filter"); // its field is not on the page
    const QString name =
        toQt(subject.run->name + (subject.otherRun ? " (A) against " + subject.otherRun->name + " (B)" : ""));
    m_title = !m_options.title.empty() ? toQt(printable(m_options.title))
                                       : toQt(reportSignature) + (m_options.hideNames ? "" : ": " + name);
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
        layout.addSpacing(14);
        layout.addWidget(paragraph(toQt(section.heading), theme::font(16, QFont::DemiBold)));
    }
    if (section.figure == "budget") {
        auto* bar = new BudgetBar;
        m_figures[section.figure] = bar;
        layout.addWidget(bar);
        bar->setBudget(m_selection.run()->analysis.budget);
    } else if (!section.figure.empty()) {
        QWidget& view = figure(section.figure);
        layout.addWidget(&view);
        auto* plot = qobject_cast<PlotView*>(&view);
        if (plot == nullptr) plot = view.findChild<PlotView*>();
        if (plot != nullptr && !section.items.empty()) plot->makeRoomForCallouts();
    }
    const bool isFinePrint = &section == &m_contents.sections.back();
    bool showsCode = false;
    std::size_t number = section.firstNumber;
    for (const std::string& item : section.items) {
        using enum ReportSection::Marks;
        const QFont font = theme::font(isFinePrint ? 12 : 14);
        auto* row = new QHBoxLayout;
        layout.addLayout(row);
        QWidget* mark = nullptr;
        if (section.marks == Callouts)
            mark = new CalloutNumber(number);
        else
            mark = plainLabel(section.marks == Numbers ? QString("%1.").arg(number) : "•", font, theme::quietInk);
        if (section.marks == Numbers) mark->setFixedWidth(20);
        row->addWidget(mark, 0, Qt::AlignTop);
        row->addWidget(paragraph(toQt(item), font), 1);
        // Nobody can copy from a picture, so it has only the first fix's code.
        if (!showsCode && number - section.firstNumber < section.code.size()) {
            const std::string& code = section.code[number - section.firstNumber];
            showsCode = !code.empty();
            if (showsCode) layout.addWidget(codeBox(toQt(code)));
        }
        ++number;
    }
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
