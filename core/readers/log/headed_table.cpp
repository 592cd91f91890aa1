#include "core/readers/log/headed_table.h"

#include "core/base/limits.h"
#include "core/model/numbers.h"
#include "core/text/text.h"

namespace hw {
namespace {

constexpr std::size_t mostColumns = 64;

std::vector<std::string_view> cellsOf(std::string_view line, const Pattern& cell) {
    std::vector<std::string_view> cells;
    for (auto match = cell.find(line); match && cells.size() < mostColumns; match = cell.find(line)) {
        cells.push_back(match->front());
        line = {match->front().end(), line.end()};
    }
    return cells;
}

} // namespace

void HeadedTable::takeHeading(std::string_view line) {
    static const Pattern words = R"([^\s|]+(?: [^\s|]+)*)";
    static const Pattern word = R"([^\s|]+(?: [(\[]\w+[)\]])?)";
    // Where columns are set apart, a name may have several words.
    std::vector<std::string_view> names = cellsOf(line, words);
    if (names.empty() || contains(names.front(), " ")) names = cellsOf(line, word);
    m_columns.clear();
    for (const std::string_view name : names) m_columns.push_back(boundedName(name));
}

bool HeadedTable::mayBeRow(std::string_view line) const {
    const std::size_t start = m_columns.empty() ? std::string_view::npos : line.find_first_not_of(" \t|");
    return start != std::string_view::npos && isDigit(line[start]);
}

bool HeadedTable::takeRow(const LogLine& line, StepTracker& steps) const {
    static const Pattern cell = R"([^\s|]+(?: [KMG]i?B\b)?)";
    static const Pattern counter = R"(^(\d+)(?:/\d+)?$)";
    static const Pattern bar = R"(: +\d+%.*?[\s|](\d+)/(\d+))";
    const auto progress = bar.find(line.text);
    const std::vector<std::string_view> cells =
        cellsOf({line.text.begin(), progress ? progress->front().begin() : line.text.end()}, cell);
    const std::optional<int> number = cells.empty() ? std::nullopt : smallNumber(counter.capture(cells.front()));
    // The figures of an evaluation may follow an epoch's own.
    if (!number || cells.size() < m_columns.size() || (cells.size() > m_columns.size() && !contains(cells[0], "/")))
        return false;
    std::vector<Metric> metrics;
    for (std::size_t i = 1; i < m_columns.size(); ++i) {
        std::string_view rest = cells[i];
        if (const std::optional<double> value = takeNumber(rest))
            metrics.push_back({m_columns[i], *value, bytesPerUnit(trimmed(rest))});
    }
    if (2 * metrics.size() < m_columns.size() - 1) return false;
    if (progress && lowercase(m_columns.front()) == "epoch")
        steps.takeEpochRow(*number, smallNumber((*progress)[1]).value_or(0), smallNumber((*progress)[2]).value_or(0),
                           std::move(metrics), line);
    else
        steps.takeStepLine(LineKind::StepEnds, *number, std::move(metrics), line);
    return true;
}

} // namespace hw
