#include "app/window/banner.h"
#include "core/analysis/explore/event_alignment.h"
#include "tests/support/open_window.h"
#include "widgets/views/lengths/lengths_view.h"
#include "widgets/views/segments/segment_view.h"
#include "widgets/views/steps/steps_view.h"
#include "widgets/views/timeline/timeline_view.h"

using namespace hw;

class TwoRunsTest : public test::OpenWindow {
    Q_OBJECT

    void compare(const std::string& first, const std::string& second) {
        m_window->session().open(openingOf({}, {first, second}));
        settle();
    }
    static std::string model(const std::string& name) { return test::fixture("models/" + name + ".pickle.zst"); }
    static std::string legendOf(const Panel& panel) {
        std::string text;
        for (const Legend::Entry& entry : panel.legend().entries()) text += entry.text.toStdString() + ";";
        return text;
    }
    /// All that the tooltips say along the middle of a plot.
    static std::string tipsAcross(const PlotView& plot) {
        std::string text;
        for (int x = 0; x < plot.area().width(); ++x)
            text += plot.describeAt(plot.area().topLeft() + QPointF(x, 2)).toStdString() + "\n";
        return text;
    }

private slots:
    void init() { start(); }
    void cleanup() { stop(); }

    void runsWithoutCommonStepsAreBothOnTheTimeline() {
        compare(model("gpt-late"), model("forward-with-grad"));
        VERIFY_CONTAINS(legendOf(view<TimelineView>()), "B: allocated, by phase and layer");
        VERIFY_CONTAINS(tipsAcross(view<TimelineView>()),
                        "B: allocated, by phase and layer: " +
                            formatBytes(selection().otherRun()->device()->peaks.allocated));
    }

    void eachLayerAndPhaseIsBesideItsLike() {
        const RunPtr first = test::load({model("gpt-late")});
        const RunPtr second = test::load({model("vit-late")});
        const History& own = *first->kept;
        const History& other = *second->kept;
        const ModuleIndex ownModules(first->analysis, first->keptId, own, Progress());
        const ModuleIndex otherModules(second->analysis, second->keptId, other, Progress());
        const EventAlignment alignment({own, ownModules, own.events().ids()},
                                       {other, otherModules, other.events().ids()});
        const auto across = [&](AllocId block) {
            return alignment.across({own.blocks().allocatedAt[block], after(own.blocks().allocatedAt[block])}).first;
        };
        for (std::size_t layer = 0; layer < 3; ++layer)
            QCOMPARE(across(ownModules.layers().at(layer).blocks.first),
                     other.blocks().allocatedAt[otherModules.layers().at(layer).blocks.first]);
        const auto firstOfBackward = [](const History& history) {
            AllocId block = history.blocks().madeIn(history.events().ids()).first;
            while (history.phaseOfBlock(block) != Phase::Backward) block = after(block);
            return block;
        };
        QCOMPARE(across(firstOfBackward(own)), other.blocks().allocatedAt[firstOfBackward(other)]);
    }

    void theMapsShareOneScaleAtAnySize() {
        compare(test::runFolder("sweep-batch8"), test::runFolder("fragmentation"));
        bringUp("segments");
        const QList<SegmentView*> maps = m_window->findChildren<SegmentView*>();
        for (int width = 1300; width <= 1900; width += 75) {
            m_window->resize(width, 900 + width / 10);
            settle();
            QVERIFY(maps[0]->placement().pixelsPerByte > 0);
            QCOMPARE(maps[0]->placement().pixelsPerByte, maps[1]->placement().pixelsPerByte);
        }
    }

    void theOtherRunsCapacityLengthsAndFailureAreShown() {
        compare(test::runFolder("leak"), test::runFolder("demo"));
        VERIFY_CONTAINS(legendOf(view<StepsView>()), "B's;");
        VERIFY_CONTAINS(legendOf(view<StepsView>()), "B: Capacity 79.2 GiB");
        const std::string tip = view<StepsView>().describeAt(view<StepsView>().positionOf(19)).toStdString();
        VERIFY_CONTAINS(tip, "    Longest sample: 18,750 tokens");
        VERIFY_CONTAINS(tip, "    Failed request: 42.45 GiB");
        VERIFY_CONTAINS(legendOf(view<LengthsView>()), "in run B");
        press(Qt::Key_T, Qt::ControlModifier); // the leak fails in a step that the demo has
        press(Qt::Key_4, Qt::ControlModifier);
        press(Qt::Key_F);
        VERIFY_CONTAINS(tipsAcross(view<TimelineView>()),
                        "B fails: it asks for " +
                            formatBytes(*selection().otherRun()->run()->analysis.failure()->figures.requested));
    }

    void runsThatShareNoCodeGetAWarning() {
        const Banner& banner = *m_window->findChild<Banner*>("warning");
        compare(model("resnet-late"), test::runFolder("leak"));
        VERIFY_CONTAINS(banner.text().toStdString(), "no source file in common");
        compare(test::runFolder("growth"), test::runFolder("leak"));
        QVERIFY(!banner.isVisible());
    }
};

QTEST_MAIN(TwoRunsTest)
#include "two_runs_test.moc"
