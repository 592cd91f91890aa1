#include "core/base/parallel.h"
#include "core/frameworks/framework.h"
#include "core/run/gather.h"
#include "tests/support/files.h"
#include "tests/support/worded.h"

#include <QDir>
#include <QTest>
#include <fmt/core.h>

using namespace hw;

namespace {

/// A recorded run, read once, so that it can be analysed again with something changed.
struct Fixture {
    std::string name;
    std::string folder;
    Gathered gathered;
    std::vector<HistoryPtr> histories;

    [[nodiscard]] std::vector<DeviceDigest> digests() const {
        std::vector<DeviceDigest> all;
        all.reserve(gathered.records.size());
        for (const DigestRecord& record : gathered.records) all.push_back(record.digest);
        return all;
    }
    [[nodiscard]] std::vector<DeviceDigest> digestsOf(const std::vector<HistoryPtr>& recorded,
                                                      const TrainingLog& log) const {
        std::vector<DeviceDigest> all;
        for (std::size_t i = 0; i < recorded.size(); ++i) {
            const DigestRecord& record = gathered.records[i];
            all.push_back(digest(*recorded[i], idAt<RecordingId>(i), {log, gathered.logged, {}, record.lastStepByName},
                                 Progress()));
            all.back().rank = record.digest.rank;
            all.back().rankInferred = record.digest.rankInferred;
        }
        return all;
    }
    [[nodiscard]] Verdict verdictOf(std::vector<DeviceDigest> devices, const TrainingLog& log) const {
        return analyze(std::move(devices), log, gathered.logged, gathered.doubts).verdict;
    }
    [[nodiscard]] Verdict verdict() const { return verdictOf(digests(), gathered.log); }
};

const std::vector<Fixture>& fixtures() {
    static const std::vector<Fixture> all = [] {
        std::vector<Fixture> found{{"demo", test::runFolder("demo")}};
        for (const std::string kind : {"runs/", "loops/"})
            for (const QString& name :
                 QDir(QString::fromStdString(test::fixture(kind))).entryList(QDir::Dirs | QDir::NoDotAndDotDot))
                found.push_back({name.toStdString(), test::fixture(kind + name.toStdString())});
        for (Fixture& fixture : found) {
            Progress progress;
            fixture.gathered = gather({fixture.folder}, {}, progress);
            for (const RecordingId id : fixture.gathered.run->recordings.ids())
                fixture.histories.push_back(fixture.gathered.run->history(id, progress));
        }
        return found;
    }();
    return all;
}

void addEachFixture() {
    QTest::addColumn<std::size_t>("index");
    for (std::size_t i = 0; i < fixtures().size(); ++i) QTest::newRow(fixtures()[i].name.c_str()) << i;
}

const Fixture& currentFixture() {
    QFETCH(const std::size_t, index);
    return fixtures()[index];
}

/// Python and PyTorch fix a few names. A user chooses all others outside the installed packages.
Frame renamed(Frame frame) {
    const bool fixed = frame.function == "forward" || frame.function == "backward" ||
                       frame.function.starts_with("__") || frame.function.starts_with('<');
    if (!fixed && frame.file.ends_with(".py") && rolesOf(frame).isUserCode() &&
        frame.file.find("-packages/") == std::string::npos)
        frame.function = fmt::format("f{}", std::hash<std::string>()(frame.function));
    return frame;
}

HistoryPtr withRenamedFunctions(Recording recording) {
    const Stacks& old = *recording.stacks;
    auto stacks = std::make_shared<Stacks>();
    for (const FrameId frame : old.frameIds()) stacks->intern(renamed(old.frame(frame)));
    for (const StackId stack : old.stackIds()) stacks->intern(old.frames(stack));
    recording.stacks = std::move(stacks);
    return std::make_shared<const History>(std::move(recording), Progress());
}

/// The fixtures whose causes differ from these, by their names.
std::string flipped(const std::vector<Cause>& usual, Threshold::Stage stage) {
    std::vector<Cause> causes(usual.size());
    std::atomic<std::size_t> next = 0;
    onEachCore(usual.size(), [&] {
        for (std::size_t i = next++; i < usual.size(); i = next++) {
            const Fixture& each = fixtures()[i];
            causes[i] =
                stage == Threshold::Stage::InVerdict
                    ? each.verdict().cause
                    : each.verdictOf(each.digestsOf(each.histories, each.gathered.log), each.gathered.log).cause;
        }
    });
    std::string names;
    for (std::size_t i = 0; i < usual.size(); ++i)
        if (causes[i] != usual[i]) names += fmt::format(" {} ({})", fixtures()[i].name, causes[i].key);
    return names;
}

} // namespace

class RobustnessTest : public QObject {
    Q_OBJECT

private slots:
    void droppingAFileNeverRaisesConfidence_data() { addEachFixture(); }
    void droppingAFileNeverRaisesConfidence() {
        const Fixture& fixture = currentFixture();
        const Verdict whole = fixture.verdict();
        const std::vector<Run::Input>& inputs = fixture.gathered.run->inputs;
        for (const Run::Input& dropped : inputs.size() > 1 ? std::span(inputs) : std::span<const Run::Input>()) {
            std::vector<std::string> paths;
            for (const Run::Input& input : inputs)
                if (&input != &dropped) paths.push_back(input.source.name);
            const test::Worded less = test::load(paths);
            // What is left may not show the failure at all, and is then judged as a run that has none.
            if (less.cause == cause::none && less.confidence < Confidence::High) continue;
            QVERIFY2(less.confidence <= whole.confidence, (dropped.source.name + ": " + less.text.headline).c_str());
        }
    }

    void droppingAFigureNeverRaisesConfidence_data() { addEachFixture(); }
    void droppingAFigureNeverRaisesConfidence() {
        const Fixture& fixture = currentFixture();
        using Figures = MemoryFigures;
        for (const auto figure : {&Figures::requested, &Figures::capacity, &Figures::free, &Figures::allocated,
                                  &Figures::reservedUnallocated, &Figures::thisProcess, &Figures::allowed}) {
            TrainingLog log = fixture.gathered.log;
            for (LoggedFailure& failure : log.failures) (failure.figures.*figure).reset();
            for (const bool traced : {true, false}) {
                const Verdict whole = traced ? fixture.verdict() : fixture.verdictOf({}, fixture.gathered.log);
                const Verdict less = fixture.verdictOf(
                    traced ? fixture.digestsOf(fixture.histories, log) : std::vector<DeviceDigest>(), log);
                QVERIFY2(less.confidence <= whole.confidence,
                         fmt::format("{}, traced: {}", less.cause.key, traced).c_str());
            }
        }
    }

    void renamingChangesNoCause_data() { addEachFixture(); }
    void renamingChangesNoCause() {
        const Fixture& fixture = currentFixture();
        std::vector<HistoryPtr> histories;
        histories.reserve(fixture.histories.size());
        for (const HistoryPtr& history : fixture.histories)
            histories.push_back(withRenamedFunctions(history->recording));
        for (const char* phase : {"generator", "validator", "saver", "part_b"}) {
            TrainingLog log = fixture.gathered.log;
            for (LoggedFailure& failure : log.failures) {
                failure.phase = phaseNamed(phase);
                std::ranges::transform(failure.traceback, failure.traceback.begin(), renamed);
            }
            QEXPECT_FAIL("resume-at-start", "Before the first step, only a name tells loading from building the model",
                         Abort);
            QCOMPARE(fixture.verdictOf(fixture.digestsOf(histories, log), log).cause.key, fixture.verdict().cause.key);
        }
    }

    void aQuarterMoreOrLessFlipsNoVerdict_data() {
        QTest::addColumn<Threshold*>("threshold");
        for (Threshold* each = Threshold::last; each != nullptr; each = each->previous)
            if (each->stage == Threshold::Stage::InDigest || each->stage == Threshold::Stage::InVerdict)
                QTest::addRow("thresholds.h:%u", each->line) << each;
    }
    void aQuarterMoreOrLessFlipsNoVerdict() {
        QFETCH(Threshold*, threshold);
        std::vector<Cause> usual;
        for (const Fixture& fixture : fixtures()) usual.push_back(fixture.verdict().cause);
        const double value = threshold->value;
        std::string flips;
        for (const double factor : {0.75, 1.25}) {
            threshold->value = value * factor;
            if (const std::string names = flipped(usual, threshold->stage); !names.empty())
                flips += fmt::format("×{}:{} ", factor, names);
        }
        threshold->value = value;
        QVERIFY2(flips.empty() == (threshold->edge == Threshold::Edge::Broad), flips.c_str());
    }
};

QTEST_APPLESS_MAIN(RobustnessTest)
#include "robustness_test.moc"
