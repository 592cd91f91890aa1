#include "tests/support/open_window.h"
#include "widgets/views/blocks/blocks_panel.h"
#include "widgets/views/events/events_panel.h"
#include "widgets/views/inspector/inspector.h"
#include "widgets/views/model/model_panel.h"
#include "widgets/views/segments/segment_view.h"
#include "widgets/views/sites/sites_panel.h"

#include <QClipboard>
#include <QHeaderView>
#include <QLineEdit>
#include <QTableView>

using namespace hw;

/// Model, Sites, Events and Blocks, on the demo. Its model has 4 layers, and its failed step has 75,000 tokens.
class TableViewsTest : public test::OpenWindow {
    Q_OBJECT

    static constexpr Bytes logits{75'000LL * 151'936 * 2};

    static QString cell(const TablePanel& panel, int row, int column) {
        return panel.table().model()->index(row, column).data().toString();
    }
    static int rows(const TablePanel& panel) { return panel.table().model()->rowCount(); }
    void clickHeading(const QHeaderView& header, int column) {
        QTest::mouseClick(header.viewport(), Qt::LeftButton, {}, {header.sectionViewportPosition(column) + 20, 8});
        settle();
    }
    void clickRow(QTreeWidget& tree, const QString& start) {
        const QTreeWidgetItem* item = tree.findItems(start, Qt::MatchStartsWith | Qt::MatchRecursive).value(0);
        QVERIFY2(item != nullptr, qPrintable(start));
        tree.scrollToItem(item);
        QTest::mouseClick(tree.viewport(), Qt::LeftButton, {}, tree.visualItemRect(item).center());
        settle();
    }
    void filter(const QString& text) {
        press(Qt::Key_F, Qt::ControlModifier);
        type(m_window->focusWidget(), text);
    }
    Bytes litInFlame() { return view<FlameView>().flame().nodes.front().lit; }

private slots:
    void init() { start(); }
    void cleanup() { stop(); }

    void theModelGivesBytesInAllAndForOneLayer() {
        press(Qt::Key_1, Qt::AltModifier);
        filter("modeling_qwen2.py:47");
        // Each MLP keeps two projections, an activation and a product, all 8,960 wide in bfloat16.
        const Bytes each(75'000LL * 8'960 * 2);
        const QString text = view<ModelPanel>().text();
        VERIFY_CONTAINS(text.toStdString(), "\n  4 layers\t");
        VERIFY_CONTAINS(text.toStdString(), "\n    MLP\t" + formatBytes(each * 16) + "\t" + formatBytes(each * 4) +
                                                "\t16 × " + formatBytes(each, 1));
        view<ModelPanel>().setFocus();
        press(Qt::Key_C, Qt::ControlModifier);
        QCOMPARE(QApplication::clipboard()->text(), text);
    }

    void theModelSortsAndARowLightsUpItsBlocks() {
        press(Qt::Key_1, Qt::AltModifier);
        QTreeWidget& tree = view<ModelPanel>().tree();
        QCOMPARE(tree.topLevelItem(1)->text(0), "Logits and loss");
        QVERIFY(view<ModelPanel>().note().startsWith("54.73 GiB"));
        clickRow(tree, "Logits and loss");
        QVERIFY(litInFlame() >= logits && litInFlame() < logits + mebibyte * 4);
        clickHeading(*tree.header(), 0);
        QCOMPARE(tree.topLevelItem(2)->text(0), "Optimizer state");
        clickHeading(*tree.header(), 0);
        QCOMPARE(tree.topLevelItem(0)->text(0), "Temporaries");
    }

    void sitesAddUpBySiteOrOperator() {
        press(Qt::Key_2, Qt::AltModifier);
        const SitesPanel& sites = view<SitesPanel>();
        QCOMPARE(cell(sites, 0, 0), "modeling_qwen2.py:475");
        QCOMPARE(cell(sites, 0, 1), toQt(formatBytes(logits)));
        press(Qt::Key_Down);
        press(Qt::Key_Up);
        QCOMPARE(formatBytes(litInFlame()), formatBytes(logits));
        press(Qt::Key_C, Qt::ControlModifier);
        QVERIFY(QApplication::clipboard()->text().startsWith("modeling_qwen2.py:475\t21.23 GiB\t1\t"));
        choose("sites.by", "by operator");
        QCOMPARE(cell(sites, 0, 0), "linear");
        choose("sites.by", "by site");
        choose("sites.scope", "all ever allocated");
        bringUp("sites");
        filter("modeling_qwen2.py:475 >100MiB");
        QCOMPARE(cell(sites, 0, 2), "19"); // once in each step
    }

    void eventsStepTheMapThroughTime() {
        press(Qt::Key_3, Qt::AltModifier);
        const EventsPanel& events = view<EventsPanel>();
        QVERIFY(view<SegmentView>().isVisible());
        QCOMPARE(static_cast<std::size_t>(rows(events)), selection().device()->events);
        const int failure = events.table().currentIndex().row();
        QCOMPARE(cell(events, failure, 1), "oom");
        QCOMPARE(cell(events, failure, 2), toQt(formatBytes(logits * 2)));
        press(Qt::Key_Up);
        QCOMPARE(indexOf(selection().moment()->event), static_cast<std::size_t>(failure));
        const SegmentMap& map = view<SegmentView>().map();
        QVERIFY(!map.failedRequest);
        QCOMPARE(cell(events, failure - 1, 5), toQt(formatBytes(map.reserved)));
        press(Qt::Key_Down);
        QVERIFY(view<SegmentView>().map().failedRequest);
    }

    void aLongTableOfEventsMovesWithTheSelectedOne() {
        EventsPanel& events = view<EventsPanel>();
        events.mostRows = 10;
        press(Qt::Key_3, Qt::AltModifier);
        QCOMPARE(rows(events), 10);
        QCOMPARE(cell(events, events.table().currentIndex().row(), 1), "oom");
        const std::size_t failure = indexOf(selection().moment()->event);
        for (std::size_t back = 1; back <= 25; ++back) {
            press(Qt::Key_Up);
            QCOMPARE(indexOf(selection().moment()->event), failure - back);
            QCOMPARE(cell(events, events.table().currentIndex().row(), 0),
                     toQt(formatCount(static_cast<std::int64_t>(failure - back))));
        }
        for (int i = 0; i < 2; ++i) clickHeading(*events.table().horizontalHeader(), 2);
        QCOMPARE(cell(events, 0, 1), "oom"); // the largest
    }

    void eventsSortAndFilter() {
        press(Qt::Key_3, Qt::AltModifier);
        const EventsPanel& events = view<EventsPanel>();
        for (int i = 0; i < 2; ++i) clickHeading(*events.table().horizontalHeader(), 2);
        QCOMPARE(cell(events, 0, 1), "oom");
        filter("free_requested >20GiB");
        QCOMPARE(rows(events), 1);
        QCOMPARE(cell(events, 0, 4), "modeling_qwen2.py:475");
    }

    void blocksAreFoundByAnyFrameOfTheirStack() {
        press(Qt::Key_5, Qt::ControlModifier);
        filter("train.py:94 >20GiB");
        QCOMPARE(rows(view<BlocksPanel>()), 1);
        QCOMPARE(cell(view<BlocksPanel>(), 0, 2), "forward (modeling_qwen2.py:475)");
    }

    void theFlameIsLabelledByModule() {
        QStringList labels;
        for (const FlameBox& box : view<FlameView>().boxes()) labels.append(view<FlameView>().labelOfBox(box, 1000));
        VERIFY_CONTAINS(labels.join('\n').toStdString(), "MLP  modeling_qwen2.py:47  ·  20.03 GiB");
        VERIFY_CONTAINS(labels.join('\n').toStdString(), "Logits and loss  modeling_qwen2.py:475");
    }

    void aStackCanBeSeenWholeAndItsRowsLeadOn() {
        QTreeWidget& list = *view<Inspector>().findChild<QTreeWidget*>();
        QVERIFY(!view<Inspector>().text().contains("_call_impl"));
        clickRow(list, "Show all");
        QVERIFY(view<Inspector>().text().contains("_call_impl"));
        clickRow(list, "modeling_qwen2.py:475");
        QCOMPARE(formatBytes(litInFlame()), formatBytes(logits));
    }

    void aFrameShowsItsLineIfTheFileIsHere() {
        const std::string source = m_home.write("net.py", "import torch\n    y = <b>self.fc</b>(x)\n");
        const std::string secret = m_home.write("key.txt", "secret\n");
        std::string snapshot = "{'segments': [{'device': 0, 'address': 4096, 'total_size': 2097152, 'stream': 0, "
                               "'segment_type': 'small', 'blocks': [{'address': 4096, 'size': 2097152, "
                               "'requested_size': 2097152, 'state': 'active_allocated', 'frames': [{'filename': '" +
                               source + "', 'line': 2, 'name': 'forward'}, {'filename': '" + secret +
                               "', 'line': 1, 'name': 'main'}]}]}], 'device_traces': [[]]}";
        std::ranges::replace(snapshot, '\'', '"');
        open(m_home.write("snapshot.json", snapshot));
        click(view<SegmentView>(), {12, 6});
        VERIFY_CONTAINS(view<Inspector>().text().toStdString(), "net.py:2\tforward\n  y = <b>self.fc</b>(x)");
        QVERIFY(!view<Inspector>().text().contains("secret"));
    }
};

QTEST_MAIN(TableViewsTest)
#include "table_views_test.moc"
