#include "core/analysis/explore/flame.h"
#include "core/analysis/explore/module_index.h"
#include "core/analysis/plan/what_if.h"
#include "core/output/wording/verdict.h"
#include "core/run/gather.h"
#include "tests/support/command.h"
#include "tests/support/files.h"

#include <QDir>
#include <QJsonArray>

using namespace hw;

namespace {

std::string currentRun() {
    QFETCH(const QString, run);
    return test::fixture(run.toStdString());
}

/// Of the current run. Empty if the command has no answer.
QJsonValue ask(const std::string& command, std::vector<std::string> flags = {}) {
    flags.insert(flags.begin(), {command, currentRun(), "--json"});
    return test::run(flags).json();
}

void checkTheLongestThatFits(const QJsonValue& analysis) {
    const QJsonValue longest = ask("whatif")["longest_that_fits"];
    QCOMPARE(analysis["verdict"]["longest_that_fits"].toInt(longest.toInt()), longest.toInt());
    QCOMPARE(ask("fit", {"--headroom", "0%"})["longest_that_fits"].toInt(), longest.toInt());
    for (const int tenths : {10, 9})
        QVERIFY(!longest.isDouble() ||
                ask("whatif", {"--length", std::to_string(longest.toInt() * tenths / 10)})["fits"].toBool(true));
}

void checkTheAdvice(const QJsonValue& analysis) {
    for (const QJsonValue item : analysis["verdict"]["advice_items"].toArray()) {
        const QString changes = item["changes"].toVariant().toStringList().join('+');
        if (changes.isEmpty() || !item["demand_bytes"].isDouble()) continue;
        const QJsonValue tried = ask("whatif", {"--change", changes.toStdString()});
        QVERIFY2(std::abs(tried["demand_bytes"].toDouble() / item["demand_bytes"].toDouble() - 1) <= 0.005,
                 qPrintable(changes));
        QVERIFY2(!item["fits"].toBool() || tried["fits"].toBool(), qPrintable(changes));
    }
    const QString advice = analysis["verdict"]["advice"].toVariant().toStringList().join(' ');
    QVERIFY2(!advice.contains("  "), "a sentence lacks a value");
    for (const QRegularExpressionMatch& match : QRegularExpression(R"(of the (\d+) layers)").globalMatch(advice))
        QCOMPARE(match.captured(1).toInt(), analysis["model"]["layers"].toInt());
}

/// The timeline's lane and the inspector read a ModuleIndex, and What if lists `choicesFor`.
void checkTheViews(const QJsonValue& analysis) {
    Progress progress;
    const RunPtr run = test::load({currentRun()});
    const DeviceDigest& device = *run->analysis.device();
    const HistoryPtr history = run->history(recordingToSimulate(device), progress);
    const ModuleIndex modules(run->analysis, recordingToSimulate(device), *history, progress);
    const ModelSummary* model = run->analysis.model();
    if (model == nullptr || !device.remedies) return;
    if (model->layers && !model->completesFirstStep)
        QVERIFY(std::ranges::count(modules.layers(), analysis["model"]["layers"].toInteger(), &Layer::number) > 0);
    for (const Advice& choice : choicesFor(run->analysis, device, *history, {}, progress))
        for (const Prediction& option : device.remedies->options)
            QVERIFY(option.changes != choice.changes || option.demand == choice.outcome.peak);
}

/// The window shows a verdict before it searches for the fixes.
void checkTheVerdictWithoutFixes() {
    Progress progress;
    Gathered gathered = gather({currentRun()}, {}, progress);
    if (gathered.records.size() != 1) return;
    const VerdictText whole(analyzed(gathered)->analysis);
    const History& history = *gathered.run->kept;
    DeviceDigest& device = gathered.records.front().digest;
    const StepContext context{gathered.log, gathered.logged, gathered.run->options.steps,
                              gathered.records.front().lastStepByName};
    const auto rank = std::pair(device.rank, device.rankInferred);
    device = digest(history, {}, context, progress, Fixes::Later);
    std::tie(device.rank, device.rankInferred) = rank;
    const VerdictText first(analyzed(gathered)->analysis);
    QCOMPARE(first.headline, whole.headline);
    QCOMPARE(first.cause, whole.cause);
    QCOMPARE(first.evidence, whole.evidence);
    QCOMPARE(first.cautions, whole.cautions);
    if (!device.awaitsFixes) return;
    QVERIFY(first.advice.empty());
    addFixes(device, Predictor(*tableOf(device, {}, history, gathered.logged), progress));
    QCOMPARE(VerdictText(analyzed(gathered)->analysis).advice, whole.advice);
}

} // namespace

class AgreementTest : public QObject {
    Q_OBJECT
private slots:
    void aRunThatFitsHasNoLimitBelowItsOwnValues() {
        const QJsonValue fit = test::run({"fit", test::runFolder("sweep-batch24"), "--card", "H100", "--json"}).json();
        QCOMPARE(fit["fits"], true);
        QCOMPARE(fit["largest_batch"], 24);
        QVERIFY(fit["longest_that_fits"].toInt() >= 1024);
    }

    void compareTakesTheGpuForManyRuns() {
        const QJsonValue table =
            test::run({"compare", test::runFolder("sweep-batch8"), test::runFolder("sweep-batch16"),
                       test::runFolder("sweep-batch24"), "--card", "H100", "--json"})
                .json();
        QVERIFY(table["largest_that_fits"].toInt() > 16);
    }

    void aLateStartIsNotBlamedForARegression() {
        const QJsonValue result = test::run({"compare", test::fixture("changes/late-one-step-fused"),
                                             test::fixture("changes/late-one-step"), "--json"})
                                      .json();
        QVERIFY(result["headline"].toString().contains("the largest increase is at eager_attention_forward"));
    }

    void aFlameHasEveryBlockOfAJob_data() {
        QTest::addColumn<QString>("run");
        for (const QString& name :
             QDir(QString::fromStdString(test::fixture("jobs"))).entryList(QDir::Dirs | QDir::NoDotAndDotDot))
            QTest::newRow(qPrintable(name)) << "jobs/" + name;
    }
    void aFlameHasEveryBlockOfAJob() {
        const HistoryPtr history = test::load({currentRun()})->kept;
        const BlockSet made = allocatedIn(*history, history->events().ids());
        Bytes bytes;
        for (const AllocId block : made.blocks) bytes += history->blocks().size[block];
        QCOMPARE(flameOf(made).nodes.front().bytes, bytes);
    }

    void commandsAndViewsGiveOneAnswer_data() {
        QTest::addColumn<QString>("run");
        for (const QString kind : {"runs/", "loops/", "changes/"})
            for (const QString& name : QDir(QString::fromStdString(test::fixture(kind.toStdString())))
                                           .entryList(QDir::Dirs | QDir::NoDotAndDotDot))
                QTest::newRow(qPrintable(kind + name)) << kind + name;
    }
    void commandsAndViewsGiveOneAnswer() {
        const QJsonValue analysis = ask("analyze");
        checkTheLongestThatFits(analysis);
        checkTheAdvice(analysis);
        checkTheViews(analysis);
        checkTheVerdictWithoutFixes();

        const std::string snapshot = currentRun() + "/snapshot.pickle.zst";
        if (!QFile::exists(QString::fromStdString(snapshot))) return;
        const QJsonValue comparison = ask("compare", {snapshot});
        QCOMPARE(comparison["changes"], QJsonArray());
        QCOMPARE(comparison["changes_undone"], QJsonArray());
    }
};

QTEST_GUILESS_MAIN(AgreementTest)
#include "agreement_test.moc"
