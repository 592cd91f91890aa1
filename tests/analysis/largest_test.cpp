#include "core/analysis/changes/search.h"

#include <QTest>

#include <random>

using namespace hw;

class LargestTest : public QObject {
    Q_OBJECT
private slots:
    void findsALimitFromAnyStart() {
        std::mt19937 random(21);
        for (int round = 0; round < 500; ++round) {
            const auto limit = std::uniform_int_distribution<std::int64_t>(0, round % 2 == 0 ? 200 : 60'000)(random);
            const auto start = std::uniform_int_distribution<std::int64_t>(1, 100'000)(random);
            const Holds fits = [limit](std::int64_t value) { return value <= limit; };
            const std::int64_t found = largestThatFits(start, fits, fits).value();
            QVERIFY2(found <= limit && (limit - found) * 200 <= limit, qPrintable(QString::number(limit)));
        }
    }

    void staysBelowAValueThatFailsThoughLargerOnesFit() {
        const Holds mayFit = [](std::int64_t value) { return value <= 110; };
        const Holds fits = [](std::int64_t value) { return value <= 100 && (value < 88 || value > 92); };
        QCOMPARE(largestThatFits(64, mayFit, fits).value(), 87);
    }

    void inventsNoLimitWhereNoValueIsTooLarge() {
        const Holds always = [](std::int64_t) { return true; };
        QVERIFY(!largestThatFits(16, always, always));
    }
};

QTEST_APPLESS_MAIN(LargestTest)
#include "largest_test.moc"
