#include "core/readers/log/line_filter.h"

#include "core/base/pipeline.h"
#include "core/io/line_reader.h"
#include "core/readers/log/failure_collector.h"
#include "core/readers/log/unwrap.h"
#include "core/text/text.h"

namespace hw {
namespace {

struct AllTriggers {
    AllTriggers() {
        add(FailureCollector::tracebackLines(), {});
        for (const FailureSignature& signature : failureSignatures()) add(signature.pattern, {.signature = &signature});
        for (const Framework& framework : frameworks())
            for (const LineRule& rule : framework.dialect) add(rule.pattern, {.framework = &framework, .rule = &rule});
    }
    void add(const Pattern& pattern, Trigger trigger) {
        patterns.push_back(pattern);
        triggers.push_back(trigger);
        if (trigger.rule == nullptr || !trigger.rule->fewWords) withWords.push_back(pattern);
    }

    std::vector<Pattern> patterns;
    std::vector<Trigger> triggers;
    std::vector<Pattern> withWords;
};

const AllTriggers& allTriggers() {
    static const AllTriggers all;
    return all;
}

/// Counts only whole runs of bytes, which compilers do with vector instructions.
bool mayHaveFewWords(std::string_view text) {
    constexpr std::size_t run = 16;
    std::uint8_t laterWords = 0;
    for (; text.size() > run && laterWords < 4; text.remove_prefix(run))
        for (std::size_t i = 0; i < run; ++i)
            laterWords +=
                static_cast<std::uint8_t>(static_cast<int>(text[i] == ' ') & static_cast<int>(text[i + 1] > ' '));
    return laterWords < 4;
}

} // namespace

std::span<const SiftedLine> LineFilter::sift(std::string_view lines, bool taskLabels, Patterns patterns) {
    static const PatternSet shared(allTriggers().patterns);
    if (patterns == Patterns::Own && !m_ownPatterns) {
        m_ownPatterns.emplace(allTriggers().patterns);
        constexpr std::size_t sampleBytes = 8192;
        m_prefilter.emplace(allTriggers().withWords, lines.substr(0, sampleBytes));
    }
    const PatternSet& set = m_ownPatterns ? *m_ownPatterns : shared;
    m_lines.clear();
    m_triggers.clear();
    m_triggerEnds.clear();
    m_changedLines.clear();
    m_changedLines.reserve(lines.size()); // a line only gets shorter, so this never moves

    const bool mayHaveBars = contains(lines, "<");
    m_mayBePasted = contains(lines, "\u00A0");
    while (!lines.empty()) {
        // A progress bar ends no line, so whatever is printed next is glued to it.
        static const Pattern bar = R"(\d \[[\d:]+<[^\]]*\])";
        const std::string_view raw = takeLine(lines);
        const auto match = mayHaveBars && contains(raw, "<") ? bar.find(raw) : std::nullopt;
        const std::size_t end = match ? static_cast<std::size_t>(match->front().end() - raw.begin()) : raw.size();
        if (end > 0) add(raw.substr(0, end), taskLabels, set);
        if (end < raw.size()) add(raw.substr(end), taskLabels, set);
    }
    for (std::size_t i = 0, first = 0; i < m_lines.size(); first = m_triggerEnds[i++])
        m_lines[i].triggers = std::span(m_triggers).subspan(first, m_triggerEnds[i] - first);
    return m_lines;
}

void LineFilter::add(std::string_view raw, bool taskLabels, const PatternSet& patterns) {
    const std::string pasted = m_mayBePasted && contains(raw, "\u00A0") ? withPlainCharacters(raw) : std::string();
    std::string_view plain = withoutColours(pasted.empty() ? raw : pasted, m_buffer);
    if (plain.begin() != raw.begin()) {
        m_changedLines += plain;
        plain = std::string_view(m_changedLines).substr(m_changedLines.size() - plain.size());
    }
    LogLine& line = m_lines.emplace_back().line; // filled where it stays, since a copy costs as much
    line.text = m_lines.back().plain = plain;
    peelPrefixes(line, taskLabels);
    m_hits.clear();
    if (!m_prefilter || m_prefilter->mayMatch(line.text) || mayHaveFewWords(line.text))
        patterns.find(line.text, m_hits);
    if (!m_hits.empty()) line.stamp = findStamp(plain);
    if (m_lines.size() > 1) {
        const LogLine& before = m_lines[m_lines.size() - 2].line;
        const bool saysNothing = before.text.empty() || before.text.ends_with('^') || before.text.ends_with('~') ||
                                 before.text.ends_with('+') || before.text.starts_with("```");
        line.above = saysNothing ? before.above : before.text;
    }
    for (const int hit : m_hits) m_triggers.push_back(allTriggers().triggers[static_cast<std::size_t>(hit)]);
    m_triggerEnds.push_back(m_triggers.size());
}

std::int64_t siftLog(ByteStream& stream, const std::function<void(const SiftedLine&)>& take) {
    struct Piece {
        std::string text;
        LineFilter::Patterns patterns = LineFilter::Patterns::Shared;
        LineFilter filter;
        std::span<const SiftedLine> lines;
    };
    LineReader reader(stream);
    const bool taskLabels = hasTaskLabels(reader.preview());
    const std::optional<std::size_t> width = wrapWidthOf(reader.preview());
    runPipeline<Piece>(
        [&](Piece& piece) {
            if (!piece.text.empty()) piece.patterns = LineFilter::Patterns::Own; // its second turn: the log is large
            return reader.nextLines(piece.text);
        },
        [taskLabels, width](Piece& piece) {
            if (width) piece.text = unwrapped(piece.text, *width);
            piece.lines = piece.filter.sift(piece.text, taskLabels, piece.patterns);
        },
        [&](const Piece& piece) { std::ranges::for_each(piece.lines, take); });
    return reader.cutLines();
}

} // namespace hw
