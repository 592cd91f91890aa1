#pragma once

#include "core/readers/log/failure_collector.h"
#include "core/readers/log/headed_table.h"
#include "core/readers/log/line_filter.h"
#include "core/readers/log/listings.h"
#include "core/readers/log/settings.h"

namespace hw {

/// Applies the dialects' rules and the failures' signatures to a log, a line at a time.
class LogParser {
public:
    /// Throws BadInput if the user's pattern is not valid.
    explicit LogParser(const LogOptions& options);

    void take(const SiftedLine& sifted);
    /// For the few lines that a table holds as messages. A failure in them is of `step`, if that is given.
    void take(std::string_view text, std::optional<StepNumber> step = std::nullopt);
    [[nodiscard]] const StepTracker& steps() const { return m_steps; }
    TrainingLog finish(std::vector<Warning>& warnings);

private:
    bool admits(const Framework& framework, const LineRule& rule);
    void applyRules(std::span<const Trigger> triggers, const LogLine& line, bool hasRule);
    [[nodiscard]] bool userTellsSteps() const { return m_userPattern || !m_options.stepColumn.empty(); }
    void apply(const LineRule& rule, const LogLine& line);
    void takeNumbers(const LineRule& rule, const LogLine& line);
    void takeFreeMemory(const LineRule& rule, const LogLine& line);
    void takeSetting(const LineRule& rule, const LogLine& line);
    void takeAsTheUserSays(const LogLine& line);
    void noteColumns(std::string_view text);

    const LogOptions& m_options;
    std::optional<Pattern> m_userPattern;
    TrainingLog m_log;
    StepTracker m_steps;
    FailureCollector m_failures;
    Listings m_listings{m_log};
    HeadedTable m_table;
    std::set<const Framework*> m_identified; ///< in the table's order
    const Framework* m_tellsSteps = nullptr;
    bool m_countsBatches = false; ///< for want of steps
    std::optional<SettingsTree> m_tree;
    std::optional<int> m_treePid;
    std::map<std::string, int, std::less<>> m_columnCounts;
    std::size_t m_lines = 0;
    std::size_t m_lineOfLastStep = 0;
    LineFilter m_filter;
};

} // namespace hw
