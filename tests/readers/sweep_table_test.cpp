#include "core/analysis/plan/sweep_plan.h"
#include "core/readers/table/side_tables.h"
#include "tests/support/files.h"

using namespace hw;

namespace {

/// 4 GiB and 1.5 GiB for each sample, so by the line 24 fit in 40 GiB.
SweepPlan planOf(const QString& column, const QString& good, const QString& lastRow) {
    const std::string table =
        QString("batch,peak_gib,%1\n2,7,%2\n4,10,%2\n%3\n").arg(column, good, lastRow).toStdString();
    return planFromTable(readSweepTable(*openMemory(table)).value(), {gibibyte * 40});
}

void addColumns() {
    for (const char* name : {"column", "good", "lastRow"}) QTest::addColumn<QString>(name);
}

void addRow(const char* column, const char* good, const char* lastRow) {
    QTest::addRow("%s: %s: %s", column, good, lastRow) << column << good << lastRow;
}

} // namespace

class SweepTableTest : public QObject {
    Q_OBJECT
private slots:
    void aFailedRowBoundsTheAnswer_data() {
        addColumns();
        for (const char* word : {"OOM", "failed", "CUDA out of memory", "OutOfMemoryError", "OUT_OF_MEMORY", "cuda_oom",
                                 "OOMKilled", "crashed", "Killed", "did not fit", "doesn't fit", "False", "\u274C"})
            addRow("status", "ok", qPrintable(QString("8,16,") + word));
        for (const char* column : {"oom", "is_oom", "hitOOM", "OOM?", "out_of_memory", "failed"})
            addRow(column, "False", "8,16,True");
        for (const char* column : {"success", "fits", "ok", "completed", "no_oom"}) addRow(column, "yes", "8,16,no");
        for (const char* column : {"exit_code", "returncode", "rc", "Exit status"}) addRow(column, "0", "8,16,137");
        for (const char* peak : {"OOM", "", "-", "\u2014", "n/a", "NaN", "0", "16 (OOM)", ">40"})
            addRow("seconds", "1.5", qPrintable(QString("8,%1,").arg(peak)));
        addRow("oom", "0", "8,16,1");
        addRow("oom", "", "8,16,yes");
        addRow("ExitCode", "0:0", "8,16,0:9");
        addRow("fits", "\u2713", "8,16,\u2717");
        addRow("notes", "", "8,16,ran out of memory in step 3");
        addRow("notes", "fine", "8");
    }

    void aFailedRowBoundsTheAnswer() {
        QFETCH(QString, column);
        QFETCH(QString, good);
        QFETCH(QString, lastRow);
        QCOMPARE(planOf(column, good, lastRow).largest, 7);
    }

    void aRowThatFinishedDoesNot_data() {
        addColumns();
        addRow("status", "ok", "8,16,PASS (tight)");
        addRow("status", "ok", "8,,ok");
        addRow("notes", "", "8,16,no OOM");
        addRow("notes", "oom=False", "8,16,oom=False");
        addRow("error", "", "8,16,None");
        addRow("checkpointing", "True", "8,16,False");
        addRow("val_error", "0.3", "8,16,1");
    }

    void aRowThatFinishedDoesNot() {
        QFETCH(QString, column);
        QFETCH(QString, good);
        QFETCH(QString, lastRow);
        QCOMPARE(planOf(column, good, lastRow).largest, 24);
    }

    void anUnclearRowIsRefused_data() {
        addColumns();
        addRow("status", "ok", "8,16,running");
        addRow("status", "ok", "8,16,");
        addRow("status", "0", "8,16,1");
        addRow("oom", "", "8,16,x");
        addRow("notes", "", "8 OOM,,");
    }

    void anUnclearRowIsRefused() {
        QFETCH(QString, column);
        QFETCH(QString, good);
        QFETCH(QString, lastRow);
        QVERIFY_THROWS_EXCEPTION(BadInput, planOf(column, good, lastRow));
    }

    void aFailureInLessMemoryIsNamedButSetsNoBound() {
        const SweepPlan plan = planOf("status", "ok", "8,>15,OOM");
        QCOMPARE(plan.largest, 24);
        QCOMPARE(plan.warnings.at(0).kind, RemarkKind::FailedWithLess);
    }
};

QTEST_APPLESS_MAIN(SweepTableTest)
#include "sweep_table_test.moc"
