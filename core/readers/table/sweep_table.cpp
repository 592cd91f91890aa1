#include "core/base/error.h"
#include "core/model/numbers.h"
#include "core/readers/table/columns.h"
#include "core/readers/table/delimited_text.h"
#include "core/readers/table/row_outcome.h"
#include "core/readers/table/side_tables.h"
#include "core/text/pattern.h"
#include "core/text/text.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <span>

namespace hw {
namespace {

using namespace delimited;

/// The last resort is GiB, which is what a training log means by a bare number.
std::optional<Bytes> sizeIn(std::string_view cell, std::string_view header, DecimalMark mark) {
    static const Pattern unitInName = R"((?i)[(\[_ ]([kmgt]i?b|bytes)[)\]]?\s*$)";
    static const Pattern bound = R"(^\s*[>~]=?)";
    if (const auto match = bound.find(cell)) cell.remove_prefix(match->front().size());
    const std::optional<Metric> number = numberInCell(cell, mark, false);
    if (!number) return std::nullopt;
    const std::optional<double> unit =
        number->bytesPerUnit ? number->bytesPerUnit : bytesPerUnit(unitInName.capture(header).value_or("?"));
    constexpr double mostGibibytes = 1024;
    if (!unit && number->value > mostGibibytes)
        throw BadInput(fmt::format("the peak {} has no unit; add one to it or to the header, as in \"Peak (MiB)\"",
                                   boundedName(cell)));
    return Bytes::from(number->value * unit.value_or(gibibyte.real()));
}

std::optional<std::size_t> columnNamed(const Fields& header, std::initializer_list<Pattern> patterns,
                                       std::optional<std::size_t> except) {
    for (const Pattern& pattern : patterns)
        for (std::size_t i = 0; i < header.size(); ++i)
            if (i != except && !namesOutcome(header[i]) && pattern.foundIn(withPlainCharacters(header[i]))) return i;
    return std::nullopt;
}

/// A row of a sweep's table, with as many cells as the header.
struct SweepRow {
    std::string record;
    Fields cells;
    bool shifted = false; ///< it had more
};

class SweepReader {
public:
    SweepReader(Fields header, std::size_t setting, std::size_t peak, DecimalMark mark)
        : m_header(std::move(header)), m_setting(setting), m_peak(peak), m_mark(mark) {}

    /// Else it is a title, a note or the header again. The value alone is a run that gave no peak.
    [[nodiscard]] bool isRun(const SweepRow& row) const {
        const std::string_view value = trimmedCell(row.cells[m_setting]);
        if (std::ranges::count_if(row.cells, isFilled) > 1) return row.cells != m_header;
        return valueOf(row) || (!value.empty() && isDigit(value.front()) && outcomeIn(value, "") == RowOutcome::Failed);
    }

    [[nodiscard]] SweepPoint pointOf(const SweepRow& row, std::span<const SweepRow> all) const {
        // The bytes are those of the two long dashes.
        static const Pattern noFigure =
            R"((?i)^(?:[-?.]*|\xE2\x80[\x93\x94]|#?n/?a|nan|none|null|inf|x|-1|0(?:[.,]0+)?)$)";
        const std::string_view peak = trimmedCell(row.cells[m_peak]);
        const bool lacksPeak = noFigure.foundIn(peak);
        const std::optional<Bytes> size = lacksPeak ? std::nullopt : sizeIn(peak, m_header[m_peak], m_mark);
        const bool statesLimit = peak.starts_with('>');
        const RowOutcome outcome = statesLimit ? RowOutcome::Failed : outcomeOf(row, all, lacksPeak);
        const bool failed = outcome == RowOutcome::Failed || (lacksPeak && outcome == RowOutcome::Unstated);
        const std::optional<std::int64_t> value = valueOf(row);
        if (row.shifted || !value || !(size || lacksPeak || failed))
            throw BadInput(fmt::format("the row \"{}\" needs a whole number under \"{}\" and a size under \"{}\"",
                                       boundedName(row.record), boundedName(m_header[m_setting]),
                                       boundedName(m_header[m_peak])));
        return {*value, failed, size, failed && !statesLimit};
    }

private:
    [[nodiscard]] std::optional<std::int64_t> valueOf(const SweepRow& row) const {
        const std::optional<Metric> number = numberInCell(row.cells[m_setting], m_mark, true);
        if (!number || !(number->value >= 1 && number->value < 1e9) || number->value != std::floor(number->value))
            return std::nullopt;
        return static_cast<std::int64_t>(number->value);
    }

    /// Where a column marks only the runs that finished, an empty cell may be a failure.
    [[nodiscard]] bool marksOnlySuccess(std::size_t column, std::span<const SweepRow> all) const {
        const auto [known, isNew] = m_marksOnlySuccess.try_emplace(column);
        const auto anyIs = [&](RowOutcome outcome) {
            return std::ranges::any_of(
                all, [&](const SweepRow& row) { return outcomeIn(row.cells[column], m_header[column]) == outcome; });
        };
        if (isNew)
            known->second = namesOutcome(m_header[column]) && anyIs(RowOutcome::Finished) && !anyIs(RowOutcome::Failed);
        return known->second;
    }

    /// Refuses a row that may or may not have failed.
    [[nodiscard]] RowOutcome outcomeOf(const SweepRow& row, std::span<const SweepRow> all, bool lacksPeak) const {
        RowOutcome heaviest = RowOutcome::Unstated;
        std::size_t deciding = 0;
        for (std::size_t i = 0; i < m_header.size(); ++i) {
            RowOutcome outcome = i == m_peak && lacksPeak ? RowOutcome::Unstated : outcomeIn(row.cells[i], m_header[i]);
            if (outcome == RowOutcome::Unstated && !lacksPeak && marksOnlySuccess(i, all))
                outcome = RowOutcome::Unclear;
            if (outcome > heaviest) deciding = i;
            heaviest = std::max(heaviest, outcome);
        }
        if (heaviest != RowOutcome::Unclear) return heaviest;
        throw BadInput(fmt::format("cannot tell whether the run in the row \"{}\" finished: write ok or OOM in place "
                                   "of \"{}\" under \"{}\"",
                                   boundedName(row.record), boundedName(trimmedCell(row.cells[deciding])),
                                   boundedName(m_header[deciding])));
    }

    Fields m_header;
    std::size_t m_setting;
    std::size_t m_peak;
    DecimalMark m_mark;
    mutable std::map<std::size_t, bool> m_marksOnlySuccess; ///< by column
};

} // namespace

std::optional<std::vector<SweepPoint>> readSweepTable(ByteStream& stream) {
    LineReader lines(stream);
    const std::optional<Layout> layout = looksLikeText(lines.preview()) ? layoutOf(lines.preview()) : std::nullopt;
    if (!layout) return std::nullopt;
    const Fields header = readHeader(lines, *layout);
    if (std::ranges::any_of(header,
                            [](const std::string& name) { return describeColumn(name, {}).role == ColumnRole::Step; }))
        return std::nullopt;
    const auto peak = columnNamed(header, {"(?i)(?:peak|max).*reserved", "(?i)peak|max.*(?:mem|alloc)", "(?i)mem|vram"},
                                  std::nullopt);
    const auto setting = columnNamed(header, {R"((?i)batch|^\s*m?bsz?\s*$)", R"((?i)len|tokens|size)", R"(\S)"}, peak);
    if (!peak || !setting) return std::nullopt;

    constexpr std::size_t mostRows = 10'000;
    const SweepReader reader(header, *setting, *peak, layout->mark);
    std::vector<SweepRow> rows;
    while (const auto record = nextRecord(lines, layout->delimiter)) {
        SweepRow row{*record, split(*record, layout->delimiter)};
        row.shifted = row.cells.size() > header.size() && isFilled(row.cells.back());
        row.cells.resize(header.size());
        if (!reader.isRun(row)) continue;
        if (rows.size() == mostRows) throw BadInput("a sweep of too many rows");
        rows.push_back(std::move(row));
    }
    std::vector<SweepPoint> points;
    points.reserve(rows.size());
    for (const SweepRow& row : rows) points.push_back(reader.pointOf(row, rows));
    return points;
}

} // namespace hw
