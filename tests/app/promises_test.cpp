#include "app/commands/change_names.h"
#include "core/analysis/plan/what_if.h"
#include "core/analysis/trace/thresholds.h"
#include "tests/support/files.h"

#include <QTest>

#include <fstream>

using namespace hw;

namespace {

struct Recorded {
    explicit Recorded(const std::string& name) : run(test::load({test::fixture("changes/" + name)})) {}

    Progress progress;
    RunPtr run;
    const DeviceDigest& device = *run->analysis.device();
    std::unique_ptr<const StepTable> table = tableToSimulate(run->analysis, device, *run->kept);
    Predictor predictor{*table, progress};
};

/// Of the reruns that ran out of memory on a GPU that was only just too small, those that are said to fit on it.
std::string brokenPromises() {
    static std::map<std::string, Recorded> runs;
    std::ifstream edges(test::fixture("changes/edges.tsv"));
    std::string broken;
    std::string name;
    std::string words;
    for (std::int64_t mebibytes = 0; edges >> name >> words >> mebibytes;) {
        const Recorded& recorded = runs.try_emplace(name, name).first->second;
        std::vector<std::string> paths;
        std::vector<Remark> notes;
        const Machine machine =
            machineFor(recorded.run->analysis, recorded.device, {.available = mebibyte * mebibytes}, notes);
        if (recorded.predictor.isSure(withoutRepeats(parseChanges("", {words}, Amounts::Checked, paths)), machine))
            broken.append(name).append(" ").append(words).append("; ");
    }
    return broken;
}

std::string brokenWith(Threshold& threshold, double factor) {
    const double usual = std::exchange(threshold.value, threshold.value * factor);
    std::string broken = brokenPromises();
    threshold.value = usual;
    return broken;
}

} // namespace

class PromisesTest : public QObject {
    Q_OBJECT
private slots:
    void noneFailsAtTheEdge() { QCOMPARE(brokenPromises().c_str(), ""); }

    void someFailWithoutAMargin_data() {
        QTest::addColumn<Threshold*>("margin");
        QTest::newRow("for the layout") << &threshold::unluckyLayout;
        QTest::newRow("of other layouts") << &threshold::otherLayouts;
        QTest::newRow("for a first step") << &threshold::completedStepError;
    }
    void someFailWithoutAMargin() {
        QFETCH(Threshold*, margin);
        QVERIFY(!brokenWith(*margin, 0).empty());
    }

    void aQuarterMoreOrLessBreaksNone_data() {
        QTest::addColumn<Threshold*>("margin");
        for (Threshold* each = Threshold::last; each != nullptr; each = each->previous)
            if (each->stage == Threshold::Stage::InPromise) QTest::addRow("thresholds.h:%u", each->line) << each;
    }
    void aQuarterMoreOrLessBreaksNone() {
        QFETCH(Threshold*, margin);
        const std::string broken = brokenWith(*margin, 0.75) + brokenWith(*margin, 1.25);
        QVERIFY2(broken.empty() == (margin->edge == Threshold::Edge::Broad), broken.c_str());
    }
};

QTEST_APPLESS_MAIN(PromisesTest)
#include "promises_test.moc"
