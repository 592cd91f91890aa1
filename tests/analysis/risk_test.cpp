#include "core/output/wording/verdict.h"
#include "tests/support/files.h"

#include <fmt/format.h>

#include <random>

using namespace hw;

namespace {

struct Step {
    double heldGib = 10;
    double length = 2000;
};

/// The log of a run whose peak is what it holds and 4 MiB a token. It ends where that passes `endGib`, or at `steps`.
struct Job {
    std::vector<std::string> lines;

    template <class Plan> Job(int steps, double noise, unsigned seed, Plan plan, double endGib = 37.5) {
        std::mt19937 random(seed);
        std::lognormal_distribution<double> scatter(0, noise);
        for (int number = 1; number <= steps; ++number) {
            const Step step = plan(number);
            const double length = std::round(step.length * scatter(random));
            const double peak = step.heldGib + length / 256;
            if (peak > endGib) break;
            lines.push_back(fmt::format("2027-01-01 {:02}:{:02}:00 step {} loss 1.0 max_len {} peak_mem {:.2f} GiB\n",
                                        number / 60, number % 60, number, length, peak));
        }
    }

    [[nodiscard]] StepNumber failsIn() const { return std::ssize(lines) + 1; }
    [[nodiscard]] RunPtr after(double share, const std::string& head = {}, bool knowsGpu = true) const {
        test::Scratch scratch;
        const auto shown = std::span(lines).first(static_cast<std::size_t>(share * static_cast<double>(lines.size())));
        return test::load({scratch.write("train.log", fmt::format("{}{}", head, fmt::join(shown, "")))},
                          {.gpuSize = knowsGpu ? std::optional(gibibyte * 40) : std::nullopt});
    }
};

Step leaking(int step) { return {10 + 0.04 * step}; }

} // namespace

class RiskTest : public QObject {
    Q_OBJECT
private slots:
    void theRangeHoldsTheRealEnd() {
        for (unsigned seed = 0; seed < 10; ++seed)
            for (const auto& [job, cause] :
                 {std::pair(Job(1400, 0.1, seed, leaking), cause::leak),
                  std::pair(Job(1400, 0.1, seed, [](int step) { return Step{10, 2000.0 + 10 * step}; }),
                            cause::lengthGrowth)}) {
                const Risk risk = *job.after(0.6)->analysis.risk;
                QVERIFY(risk.atRisk);
                QCOMPARE(risk.cause, cause);
                QVERIFY(risk.forecast.earliest <= job.failsIn() && job.failsIn() <= risk.forecast.latest);
                QVERIFY(risk.forecast.latest < 2 * job.failsIn());
                const auto left = static_cast<double>(60 * (job.failsIn() - risk.lastStep));
                QVERIFY(risk.earliestSeconds <= left && left <= risk.latestSeconds);
            }
    }

    void aFullOrSettledRunIsNotAtRisk() {
        for (unsigned seed = 0; seed < 10; ++seed)
            for (const Job& job :
                 {Job(
                      400, 0.001, seed, [](int) { return Step{30}; }, 40),
                  Job(400, 0.1, seed, [](int step) { return leaking(std::min(step, 200)); }),
                  Job(400, 0.05, seed, [](int step) { return Step{10, 1000.0 + 10 * std::min(step, 200)}; }),
                  Job(400, 0.1, seed, [](int step) { return Step{step < 300 ? 10.0 : 18.0}; }),
                  Job(400, 0.1, seed, [](int step) { return leaking(step % 100); })}) {
                QCOMPARE(job.failsIn(), 401);
                QVERIFY(!job.after(1)->analysis.risk->atRisk);
            }
    }

    void aTailThatNearsTheLimitIsARiskUnlessTheScriptSplits() {
        int warned = 0;
        int jobs = 0;
        for (unsigned seed = 0; jobs < 10; ++seed) {
            const Job job(1400, 0.45, seed, [](int) { return Step(); });
            if (job.failsIn() < 150 || job.failsIn() > 1400) continue;
            ++jobs;
            warned += job.after(0.9)->analysis.risk->cause == cause::outlierSample ? 1 : 0;
            QVERIFY(!job.after(0.9, "highwater_splits_batches=True\n")->analysis.risk->atRisk);
        }
        QVERIFY(warned >= 8);
    }

    void growingPiecesAreFragmentation() {
        std::string log;
        for (int step = 1; step <= 100; ++step)
            log += fmt::format("step {} loss 1 peak_mem 20 GiB inactive_split {:.1f} GiB\n", step, 0.1 * step);
        test::Scratch scratch;
        const RunPtr run = test::load({scratch.write("train.log", log)}, {.gpuSize = gibibyte * 40});
        QCOMPARE(run->analysis.risk->cause, cause::fragmentation);
        VERIFY_CONTAINS(VerdictText(run->analysis).advice.front(), "expandable_segments");
    }

    void aRunThatEndsFirstIsNotAtRisk() {
        const Job job(1400, 0.02, 1, leaking);
        QVERIFY(job.after(0.2, "highwater: the job plans 2000 steps\n")->analysis.risk->atRisk);
        QVERIFY(!job.after(0.2, "highwater: the job plans 120 steps\n")->analysis.risk->atRisk);
    }

    void theHeadlineLeadsWithItAndAnUnknownGpuLeavesItUnknown() {
        const Job job(1400, 0.1, 1, leaking);
        VERIFY_CONTAINS(VerdictText(job.after(0.6)->analysis).headline,
                        "will probably run out of memory between steps");
        QVERIFY(!job.after(0.6, "", false)->analysis.risk);
        QVERIFY(!test::load({test::runFolder("demo")})->analysis.risk);
    }
};

QTEST_GUILESS_MAIN(RiskTest)
#include "risk_test.moc"
