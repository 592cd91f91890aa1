#include "core/allocator/address_space.h"

#include <QTest>

#include <algorithm>
#include <random>

using namespace hw;

namespace {

/// Knows of each byte whether it is taken, and tries every address.
class PlainSpace {
public:
    explicit PlainSpace(std::size_t top) : m_taken(top) {}

    std::optional<std::size_t> take(std::size_t size, std::optional<std::size_t> preferred) {
        if (preferred && isFree(*preferred, size)) return mark(*preferred, size, true);
        for (std::size_t start = m_taken.size(); start-- > 0;)
            if (isFree(start, size)) return mark(start, size, true);
        return std::nullopt;
    }

    std::size_t mark(std::size_t start, std::size_t size, bool taken) {
        for (std::size_t i = start; i < start + size; ++i) m_taken[i] = taken;
        return start;
    }

private:
    [[nodiscard]] bool isFree(std::size_t start, std::size_t size) const {
        for (std::size_t i = start; i < start + size; ++i)
            if (i >= m_taken.size() || m_taken[i]) return false;
        return true;
    }

    std::vector<bool> m_taken;
};

Bytes bytes(std::size_t count) { return Bytes(static_cast<std::int64_t>(count)); }

} // namespace

class AddressSpaceTest : public QObject {
    Q_OBJECT
private slots:
    void placesAsASearchOfEveryAddressDoes() {
        for (unsigned seed = 1; seed <= 40; ++seed) {
            std::mt19937 random(seed);
            const std::size_t top = 16 + random() % 2000;
            const std::size_t largest = 1 + random() % 40;
            AddressSpace space(Address{top});
            PlainSpace plain(top);
            std::vector<std::pair<std::size_t, std::size_t>> held;
            for (int turn = 0; turn < 3000; ++turn) {
                const bool fills = turn / 500 % 2 == 0;
                if (!held.empty() && random() % 4 < (fills ? 1U : 3U)) {
                    std::swap(held[random() % held.size()], held.back());
                    const auto [start, size] = held.back();
                    held.pop_back();
                    space.giveBack(Address{plain.mark(start, size, false)}, bytes(size));
                    continue;
                }
                const std::size_t size = 1 + random() % largest;
                const auto wish = random() % 3 == 0 ? std::optional<std::size_t>(random() % (top + 8)) : std::nullopt;
                const std::optional<std::size_t> expected = plain.take(size, wish);
                const Address taken = space.take(bytes(size), wish ? std::optional(Address{*wish}) : std::nullopt);
                QCOMPARE(static_cast<std::size_t>(taken), expected.value_or(0));
                if (expected) held.emplace_back(*expected, size);
            }
        }
    }

    void passesOverManyGapsThatAreTooSmall() {
        constexpr std::uint64_t count = 200'000;
        constexpr std::uint64_t floor = 10 * count;
        AddressSpace space(Address{floor + 2 * count});
        for (std::uint64_t i = 0; i < count; ++i) space.take(Bytes(1), Address{floor + 2 * i});
        for (std::uint64_t i = 1; i <= count; ++i) QCOMPARE(space.take(Bytes(2)), Address{floor - 2 * i});
    }
};

QTEST_APPLESS_MAIN(AddressSpaceTest)
#include "address_space_test.moc"
