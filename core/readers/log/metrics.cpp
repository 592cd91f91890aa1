#include "core/readers/log/metrics.h"

#include "core/base/large_vector.h"
#include "core/base/limits.h"
#include "core/model/numbers.h"
#include "core/text/pattern.h"
#include "core/text/text.h"

#include <algorithm>
#include <array>

namespace hw {
namespace {

bool startsKey(char c) { return isLetter(c) || c == '_'; }
bool continuesKey(char c) { return startsKey(c) || isDigit(c) || c == '/' || c == '.' || c == '-'; }

template <char... Skipped> void skip(std::string_view& text) {
    while (!text.empty() && ((text.front() == Skipped) || ...)) text.remove_prefix(1);
}

template <bool (*Accepts)(char)> std::string_view takeWhile(std::string_view& text) {
    const std::string_view taken = text.substr(
        0, static_cast<std::size_t>(std::ranges::find_if_not(text, [](char c) { return Accepts(c); }) - text.begin()));
    text.remove_prefix(taken.size());
    return taken;
}

/// "1.234,5" and "90.000" as they are meant where the decimal mark is a comma.
std::optional<double> takeNumberWithComma(std::string_view& text) {
    static const Pattern number = R"(^-?(?:[1-9]\d{0,2}(?:\.\d{3})+(?:,\d+)?|\d+,\d+(?:[eE][-+]?\d+)?)\b)";
    const auto match = number.find(text);
    if (!match) return takeNumber(text);
    std::string plain(match->front());
    text.remove_prefix(plain.size());
    std::erase(plain, '.');
    std::ranges::replace(plain, ',', '.');
    return wholeNumber(plain);
}

/// A loss is never a list, nor in the thousands.
bool hasDecimalCommas(std::string_view line) {
    static const Pattern loss = R"((?i)loss\W{1,3}\d{1,2},\d+(?:[\s;|]|$))";
    for (std::size_t at = line.find(',', 1); at < line.size() - 1; at = line.find(',', at + 1))
        if (isDigit(line[at - 1]) && isDigit(line[at + 1])) return loss.foundIn(line);
    return false;
}

/// Takes the value that follows a key, if there is one.
std::optional<Metric> takeValue(std::string_view name, std::string_view& text, bool decimalCommas) {
    std::string_view rest = text;
    skip<'\'', '"'>(rest);
    skip<' ', '\t'>(rest);
    const bool assigned = rest.starts_with(':') || rest.starts_with('=');
    if (!assigned && (rest.size() == text.size() || text.front() == '\'' || text.front() == '"')) return std::nullopt;
    if (assigned) {
        rest.remove_prefix(1);
        skip<' ', '\t', '\'', '"'>(rest);
    }
    static constexpr std::array<std::string_view, 5> wrappers{"np.float64(", "np.float32(", "np.int64(", "np.int32(",
                                                              "tensor("};
    for (const std::string_view wrapper : wrappers)
        if (!rest.empty() && isLetter(rest.front()) && rest.starts_with(wrapper)) rest.remove_prefix(wrapper.size());

    const std::optional<double> value = decimalCommas ? takeNumberWithComma(rest) : takeNumber(rest);
    const bool partOfDate = rest.size() > 1 && (rest[0] == ':' || rest[0] == '-' || rest[0] == '.') && isDigit(rest[1]);
    if (!value || partOfDate || name.ends_with(".py")) return std::nullopt;

    Metric metric{name, *value, std::nullopt};
    text = rest;
    skip<' '>(rest);
    if (const std::string_view unit = takeWhile<isLetter>(rest); unit.size() > 1 && !rest.starts_with('=')) {
        metric.bytesPerUnit = bytesPerUnit(unit);
        if (metric.bytesPerUnit) text = rest;
    }
    return metric;
}

/// Takes a unit in brackets, as in `memory (GiB):`, which is then a part of the name.
void takeBracketedUnit(std::string_view& text) {
    std::string_view rest = text;
    skip<' '>(rest);
    if (!rest.starts_with('(') && !rest.starts_with('[')) return;
    rest.remove_prefix(1);
    const std::string_view unit = takeWhile<isLetter>(rest);
    if (unit.size() > 1 && (rest.starts_with(')') || rest.starts_with(']')) && bytesPerUnit(unit))
        text = rest.substr(1);
}

/// Only names that are about memory may have several words: in any other line, the words before a name are prose.
bool isWordOfMemory(std::string_view word) {
    constexpr auto words = std::to_array<std::string_view>({"gpu", "cuda", "vram", "cpu", "host", "peak", "max", "free",
                                                            "total", "mem", "memory", "active", "allocated", "alloc",
                                                            "reserved", "cached", "used", "usage"});
    word = word.substr(word.rfind('/') + 1);
    const auto lower = [](char c) { return static_cast<char>(c | 0x20); };
    return std::ranges::any_of(words, [&](std::string_view each) { return std::ranges::equal(word, each, {}, lower); });
}

std::optional<double> unitInName(std::string_view name) {
    static const Pattern unit = R"((?i)[_\-(\[. /](bytes|[kmg]i?b)\b)";
    return bytesPerUnit(unit.capture(name).value_or(""));
}

/// No GPU has more GiB than this, and no training run fewer MiB.
double unitOfBareSize(double value) {
    constexpr double mostGibibytes = 300;
    const double mostMebibytes = mostGibibytes * (gibibyte / mebibyte);
    return value <= mostGibibytes ? gibibyte.real() : value <= mostMebibytes ? mebibyte.real() : 1;
}

} // namespace

[[gnu::flatten]] std::vector<Metric> findMetrics(std::string_view text) {
    std::vector<Metric> metrics;
    metrics.reserve(8);
    const bool decimalCommas = !text.empty() && hasDecimalCommas(text);
    const char* phrase = nullptr; // where the words of memory just before this one start
    while (!text.empty()) {
        if (!startsKey(text.front())) {
            if (text.front() != ' ' || text.starts_with("  ")) phrase = nullptr;
            text.remove_prefix(1);
            continue;
        }
        const std::string_view word = takeWhile<continuesKey>(text);
        takeBracketedUnit(text);
        const char* start = phrase != nullptr && isWordOfMemory(word) ? phrase : word.begin();
        const std::optional<Metric> metric = takeValue({start, text.begin()}, text, decimalCommas);
        if (metric) metrics.push_back(*metric);
        phrase = !metric && isWordOfMemory(word) ? start : nullptr;
    }
    return metrics;
}

Meaning SeriesWriter::add(StepNumber step, const Metric& metric) {
    auto known = m_known.find(metric.name);
    if (known == m_known.end()) {
        if (m_known.size() == limits::metricNames) return Meaning::Other;
        Series& series = m_log.series[boundedName(metric.name)];
        series.meaning = meaningOf(metric.name);
        if (!m_lengthColumn.empty() && series.meaning == Meaning::LongestSample) series.meaning = Meaning::Other;
        if (!m_lengthColumn.empty() && plainName(metric.name) == m_lengthColumn)
            series.meaning = Meaning::LongestSample;
        m_log.columns.insert(boundedName(metric.name));
        known = m_known.emplace(metric.name, Known{&series, unitInName(metric.name)}).first;
    }
    const auto [series, namedUnit] = known->second;
    double value = metric.value;
    if (isSize(series->meaning)) {
        const std::optional<double> unit = metric.bytesPerUnit ? metric.bytesPerUnit : namedUnit;
        // A bare "memory" may as well be the length of a replay buffer.
        if (!unit && series->meaning == Meaning::Memory && !contains(lowercase(metric.name), "gpu"))
            return Meaning::Other;
        value *= unit.value_or(unitOfBareSize(value));
    }
    if (std::vector<Series::Point>& points = series->points; points.size() == points.capacity())
        reserveLarge(points, 2 * points.size());
    series->points.push_back({step, value});
    return series->meaning;
}

} // namespace hw
