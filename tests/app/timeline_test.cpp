#include "tests/support/open_window.h"
#include "widgets/controls/block_colours.h"
#include "widgets/views/inspector/inspector.h"
#include "widgets/views/segments/segment_view.h"
#include "widgets/views/timeline/timeline_view.h"

#include <QLineEdit>
#include <QToolButton>

using namespace hw;

/// On the demo. Its model has 4 layers, and the logits of its failed step are the last of 54.73 GiB.
class TimelineTest : public test::OpenWindow {
    Q_OBJECT

    TimelineView& timeline() { return view<TimelineView>(); }
    /// Marks the failed step, and fills the plot with it.
    void showLastStep() {
        const EventRange events = selection().step()->traced->events;
        dragOver(events.first, selection().moment()->event, 12);
        press(Qt::Key_F);
        press(Qt::Key_Escape);
    }
    void dragOver(EventId from, EventId to, int beyond = 0) {
        QWidget* canvas = timeline().canvas();
        canvas->setFocus();
        QTest::mousePress(canvas, Qt::LeftButton, Qt::ShiftModifier, timeline().positionOf(from));
        QTest::mouseMove(canvas, timeline().positionOf(to) + QPoint(beyond, 0));
        QTest::mouseRelease(canvas, Qt::LeftButton, Qt::ShiftModifier, timeline().positionOf(to) + QPoint(beyond, 0));
        settle();
    }
    QPoint placeAtFailure(double gibibytes) {
        return timeline()
                   .placeOf({.event = selection().device()->failures.back().state.moment.event,
                             .height = Bytes::from(gibibytes * gibibyte.real())})
                   ->toPoint() +
               QPoint(4, 0);
    }
    static int pixelsOf(const PlotView& plot, QColor colour) {
        const QImage picture = plot.canvas()->grab().toImage();
        int count = 0;
        for (int y = 0; y < picture.height(); ++y)
            for (int x = 0; x < picture.width(); ++x) count += picture.pixel(x, y) == colour.rgb() ? 1 : 0;
        return count;
    }
    std::string legend() {
        std::string text;
        for (const Legend::Entry& entry : timeline().legend().entries()) text += entry.text.toStdString() + ";";
        return text;
    }
    void turnWheel(QPoint at, Qt::KeyboardModifiers modifiers) {
        QWheelEvent wheel(at, timeline().canvas()->mapToGlobal(at), {}, {0, 480}, Qt::NoButton, modifiers,
                          Qt::NoScrollPhase, false);
        QApplication::sendEvent(timeline().canvas(), &wheel);
    }

private slots:
    void init() { start(); }
    void cleanup() { stop(); }

    void aBandTellsItsStoryAndAClickSelectsIt() {
        showLastStep();
        const std::string story = timeline().describeAt(placeAtFailure(45)).toStdString();
        for (const char* part : {"21.23 GiB · Logits and loss (inferred)", "75,000 × 151,936", "Operator: linear",
                                 "Allocated: step 19", "forward (modeling_qwen2.py:475)", "more frames"})
            VERIFY_CONTAINS(story, part);
        VERIFY_CONTAINS(timeline().describeAt(placeAtFailure(0.3)).toStdString(), "Parameters");
        const int inked = pixelsOf(timeline(), theme::ink);
        click(timeline(), placeAtFailure(45));
        VERIFY_CONTAINS(view<Inspector>().text().toStdString(), "Size\t21.23 GiB");
        QVERIFY(pixelsOf(timeline(), theme::ink) > inked + 100);
    }

    void bothAxesZoom() {
        const Span events = timeline().visibleSpan();
        const Span all = timeline().visibleHeights();
        const QPoint at = placeAtFailure(20);
        turnWheel(at, Qt::ControlModifier);
        const Span zoomed = timeline().visibleHeights();
        QVERIFY(zoomed.length() < all.length() / 3);
        QVERIFY(std::abs(placeAtFailure(20).y() - at.y()) <= 2);
        QCOMPARE(timeline().visibleSpan(), events);

        QTest::mousePress(timeline().canvas(), Qt::LeftButton, {}, at);
        QTest::mouseMove(timeline().canvas(), at + QPoint(0, 30));
        QTest::mouseRelease(timeline().canvas(), Qt::LeftButton, {}, at + QPoint(0, 30));
        QCOMPARE(std::max(std::abs(placeAtFailure(20).y() - at.y() - 30), 2), 2);
        press(Qt::Key_4, Qt::ControlModifier);
        const Span moved = timeline().visibleHeights();
        press(Qt::Key_D, Qt::ControlModifier); // the window is built anew, as from a workspace
        QCOMPARE(timeline().visibleHeights(), moved);
        press(Qt::Key_4, Qt::ControlModifier);
        press(Qt::Key_Plus);
        QVERIFY(timeline().visibleHeights().length() < moved.length());
        press(Qt::Key_F);
        QCOMPARE(timeline().visibleHeights(), all);
    }

    void theColoursAreChosenAndExplained() {
        showLastStep();
        QCOMPARE(pixelsOf(timeline(), colourOfPart(ModelPart::Mlp)), 0);
        choose("timeline.colour", "colour: module");
        VERIFY_CONTAINS(legend(), "Attention;MLP;");
        QVERIFY(pixelsOf(timeline(), colourOfPart(ModelPart::Mlp)) > 2000);
        choose("timeline.colour", "colour: site");
        QVERIFY2(legend().starts_with("modeling_qwen2.py:475;modeling_qwen2.py:47;"), legend().c_str());
        QVERIFY(pixelsOf(timeline(), colourOfRank(1)) > 2000);
        choose("timeline.stack", "totals");
        VERIFY_CONTAINS(timeline().describeAt(placeAtFailure(45)).toStdString(), "modeling_qwen2.py:475: 21.23 GiB");
        open(test::runFolder("streams-stranded"));
        bringUp("timeline");
        choose("timeline.colour", "colour: stream");
        VERIFY_CONTAINS(legend(), "Stream 0;");
        VERIFY_CONTAINS(legend(), "Stream 1;");
    }

    void anEarlyWorkspaceStillStacksBySite() {
        writeWorkspace({.run = {.demo = true}, .view = {.options = {{"timeline.stack", "site"}}}},
                       m_home.path("site.highwater"));
        open(m_home.path("site.highwater"));
        VERIFY_CONTAINS(timeline().describeAt(placeAtFailure(45)).toStdString(), "modeling_qwen2.py:47: ");
    }

    void layersAndAnnotationsHaveBands() {
        QStringList named;
        const auto readLanes = [&] {
            for (int y = 0; y < timeline().area().top(); y += 7)
                for (int x = 60; x < timeline().area().right(); x += 3)
                    named.append(timeline().describeAt(QPoint(x, y)).section('\n', 0, 0));
        };
        readLanes();
        QVERIFY(named.filter("Scope").isEmpty()); // too narrow for a label
        choose("timeline.axis", "axis: events");
        readLanes();
        QVERIFY(named.contains("Scope Optimizer.step#AdamW.step"));
        showLastStep();
        readLanes();
        QVERIFY(named.contains("Phase forward") && named.contains("Layer 1") && !named.contains("Layer 0"));
        QCOMPARE(std::ranges::max(named.filter("Layer ")),
                 "Layer " + QString::number(*selection().device()->model->layers));
    }

    void aMarkedRangeGivesItsFiguresAndItsFlame() {
        const EventId failure = selection().moment()->event;
        dragOver(selection().step()->traced->events.first, failure);
        const EventRange range = *selection().range();
        const History& history = *selection().history();
        Bytes made;
        for (const EventId event : range)
            if (history.events().action[event] == Action::Alloc)
                made += history.replay.allocated[event] - history.replay.allocated[before(event)];
        QCOMPARE(drawnBytesAt("all"), made);
        const std::string note = timeline().note().toStdString();
        VERIFY_CONTAINS(note, counted(range.size(), "event") + " in ");
        VERIFY_CONTAINS(note, "s: " + formatChange(history.replay.allocated[range.last()] -
                                                   history.replay.allocated[before(range.first)]));
        press(Qt::Key_Escape);
        QCOMPARE(timeline().note(), "");
        QCOMPARE(view<FlameView>().note(), "step 19 · at the failure");
    }

    void oneSearchLightsUpTheTimelineTheFlameAndTheMap() {
        choose("timeline.colour", "colour: category");
        showLastStep();
        const QColor pale = dimmed(theme::colourOf(Category::Activations));
        QCOMPARE(pixelsOf(timeline(), pale) + pixelsOf(view<SegmentView>(), pale), 0);
        press(Qt::Key_F, Qt::ControlModifier);
        type(m_window->focusWidget(), "QWEN2.py:475");
        QVERIFY(pixelsOf(timeline(), pale) > 2000 && pixelsOf(view<SegmentView>(), pale) > 2000);
        QVERIFY(pixelsOf(view<SegmentView>(), theme::colourOf(Category::LogitsAndLoss)) > 2000);
        QCOMPARE(view<FlameView>().legend().entries().front().text, "Lit up: 21.23 GiB, 39%");
        press(Qt::Key_Escape);
        QCOMPARE(pixelsOf(timeline(), pale), 0);
    }

    void evidenceLeadsToItsBlocksAndItsStep() {
        const auto follow = [this](const QString& text) {
            const QList<QToolButton*> links = view<VerdictPanel>().findChildren<QToolButton*>();
            const auto link = std::ranges::find(links, text, &QToolButton::text);
            QVERIFY(link != links.end());
            QTest::mouseClick(*link, Qt::LeftButton);
            settle();
        };
        press(Qt::Key_Left);
        follow("Show step");
        QCOMPARE(selection().step()->number, 19);
        open(test::runFolder("leak"));
        press(Qt::Key_Left);
        follow("Show blocks");
        QCOMPARE(view<FlameView>().note().section(' ', -3), "at the failure");
        const Bytes leaked = view<FlameView>().flame().nodes.front().lit;
        QVERIFY(leaked > gibibyte && leaked < drawnBytesAt("all"));
    }

    /// By the CIE 1976 difference, as seen with each cone missing (Machado, Oliveira and Fernandes, 2009).
    void huesStayApartForColourBlindReadersInBothThemes() {
        using Triple = std::array<double, 3>;
        constexpr std::array<std::array<Triple, 3>, 4> visions{
            {{{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}},
             {{{0.152286, 1.052583, -0.204868}, {0.114503, 0.786281, 0.099216}, {-0.003882, -0.048116, 1.051998}}},
             {{{0.367322, 0.860646, -0.227968}, {0.280085, 0.672501, 0.047413}, {-0.011820, 0.042940, 0.968881}}},
             {{{1.255528, -0.076749, -0.178779}, {-0.078411, 0.930809, 0.147602}, {0.004733, 0.691367, 0.303900}}}}};
        const auto labOf = [](QColor colour, const std::array<Triple, 3>& vision) {
            const auto linear = [](double value) {
                return value <= 0.04045 ? value / 12.92 : std::pow((value + 0.055) / 1.055, 2.4);
            };
            const auto mix = [](const Triple& a, const Triple& b) {
                return std::clamp(a[0] * b[0] + a[1] * b[1] + a[2] * b[2], 0.0, 1.1);
            };
            const auto curve = [](double value) {
                return value > 0.008856 ? std::cbrt(value) : 7.787 * value + 16.0 / 116;
            };
            const Triple light{linear(colour.redF()), linear(colour.greenF()), linear(colour.blueF())};
            const Triple seen{mix(vision[0], light), mix(vision[1], light), mix(vision[2], light)};
            const double y = curve(mix({0.2126, 0.7152, 0.0722}, seen));
            return Triple{116 * y - 16, 500 * (curve(mix({0.4124, 0.3576, 0.1805}, seen) / 0.9505) - y),
                          200 * (y - curve(mix({0.0193, 0.1192, 0.9505}, seen) / 1.089))};
        };
        for (const theme::Mode mode : {theme::Mode::Light, theme::Mode::Dark}) {
            theme::apply(mode);
            std::vector<QColor> ofModules{theme::paper};
            std::vector<QColor> ofSites{theme::paper};
            for (const CategoryName& each : categories) ofModules.push_back(theme::colourOf(each.category));
            for (const ModelPart part :
                 {ModelPart::Norm, ModelPart::Attention, ModelPart::AttentionScores, ModelPart::Mlp})
                ofModules.push_back(colourOfPart(part));
            for (std::size_t rank = 0; rank <= BlockGroups::mostRanked; ++rank) ofSites.push_back(colourOfRank(rank));
            for (const std::vector<QColor>& palette : {ofModules, ofSites})
                for (const auto& vision : visions)
                    for (std::size_t i = 0; i < palette.size(); ++i)
                        for (std::size_t j = 0; j < i; ++j) {
                            const Triple a = labOf(palette[i], vision);
                            const Triple b = labOf(palette[j], vision);
                            QVERIFY2(std::hypot(a[0] - b[0], a[1] - b[1], a[2] - b[2]) > 10,
                                     qPrintable(palette[i].name() + " and " + palette[j].name()));
                        }
        }
    }
};

QTEST_MAIN(TimelineTest)
#include "timeline_test.moc"
