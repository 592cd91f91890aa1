#include "core/readers/log/text_log.h"

#include "core/io/error.h"
#include "core/io/line_reader.h"
#include "core/io/text.h"
#include "core/model/format.h"
#include "core/readers/log/failure_collector.h"

#include <algorithm>

namespace hw {
namespace {

/// Every pattern that a line can match, so that one pass finds the few lines that matter.
struct Triggers {
    struct Trigger {
        const FailureSignature* signature = nullptr;
        const Dialect* dialect = nullptr;
        const LineRule* rule = nullptr;
    };
    std::vector<Trigger> triggers;
    PatternSet patterns{collect()};

private:
    std::vector<Pattern> collect() {
        std::vector<Pattern> all{FailureCollector::tracebackLines()};
        triggers.emplace_back();
        for (const FailureSignature& signature : failureSignatures()) {
            all.push_back(signature.pattern);
            triggers.push_back({&signature, nullptr, nullptr});
        }
        for (const Dialect& dialect : dialects())
            for (const LineRule& rule : dialect.rules) {
                all.push_back(rule.pattern);
                triggers.push_back({nullptr, &dialect, &rule});
            }
        return all;
    }
};

class LogParser {
public:
    explicit LogParser(TrainingLog& log) : m_log(log), m_steps(log), m_failures(log, m_steps) {}

    void take(std::string_view raw) {
        static const Triggers all;
        const LogLine line = peelPrefixes(withoutColours(raw, m_buffer));
        all.patterns.find(line.text, m_hits);
        if (m_hits.empty() && !m_failures.expectsLine()) return;

        const FailureSignature* signature = nullptr;
        const LineRule* rule = nullptr;
        for (const int hit : m_hits) {
            const Triggers::Trigger& trigger = all.triggers[static_cast<std::size_t>(hit)];
            if (signature == nullptr) signature = trigger.signature;
            if (rule == nullptr && trigger.rule != nullptr && applies(*trigger.dialect, *trigger.rule))
                rule = trigger.rule;
        }
        const std::optional<Stamp> stamp = findStamp(line.text);
        if (!m_failures.take(line, signature, stamp) && rule != nullptr) m_steps.take(*rule, line, stamp);
    }

    void finish() {
        m_failures.finish();
        if (m_dialect == nullptr) return;
        m_log.framework = m_dialect->framework;
        m_log.stepNoun = m_dialect->stepNoun;
        for (LoggedFailure& failure : m_log.failures)
            for (const PhaseHint& hint : m_dialect->phaseHints)
                if (failure.phase.empty() && std::ranges::count(failure.traceback, hint.function, &Frame::function) > 0)
                    failure.phase = hint.phase;
    }

private:
    bool applies(const Dialect& dialect, const LineRule& rule) {
        if (m_dialect == nullptr && rule.identifies) m_dialect = &dialect;
        if (!dialect.framework.empty()) return m_dialect == &dialect;
        // A framework's own rules say what a step is. Other lines that mention one may count something else.
        return m_dialect == nullptr || rule.kind == LineKind::Setting;
    }

    TrainingLog& m_log;
    StepTracker m_steps;
    FailureCollector m_failures;
    const Dialect* m_dialect = nullptr;
    std::string m_buffer;
    std::vector<int> m_hits;
};

} // namespace

bool isTextLog(std::string_view head) {
    // Scripts and documents in a run's folder quote step lines and errors that never happened.
    static const Pattern script =
        R"(^#!|(?m:^(?:import [\w.]+(?: as \w+)?|from [\w.]+ import .*|#include [<"].*)\r?$))";
    static const Pattern document = R"(^\s*(?:[{\[]\s*\n\s*["{\[]|<!DOCTYPE|<html|<\?xml))";
    constexpr std::size_t opening = 2000;
    return looksLikeText(head) && !script.foundIn(head.substr(0, opening)) &&
           !document.foundIn(head.substr(0, opening));
}

Contents readTextLog(ByteStream& stream) {
    Contents contents;
    LogParser parser(contents.log);
    LineReader lines(stream);
    while (const auto line = lines.next()) parser.take(*line);
    parser.finish();
    if (contents.log.empty()) throw BadInput("text, but with no training steps and no failure in it");
    if (lines.cutLines() > 0)
        contents.warnings.push_back("read only the start of " +
                                    counted(static_cast<std::size_t>(lines.cutLines()), "very long line"));
    return contents;
}

} // namespace hw
