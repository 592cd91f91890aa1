#pragma once

#include "core/model/warning.h"
#include "core/readers/format.h"
#include "core/readers/log/log_parser.h"
#include "core/readers/table/cell_number.h"
#include "core/readers/table/columns.h"

namespace hw {

/// Turns rows into a log, whatever file they come from. Their columns tell whether they are metrics, samples or polls.
class TableImporter {
public:
    struct Cell {
        const ColumnInfo* column = nullptr;
        std::string text;
        std::optional<double> number; ///< where the file says that it is one
    };

    explicit TableImporter(const LogOptions& options, DecimalMark mark = DecimalMark::Point);

    /// Valid while the importer lives.
    const ColumnInfo* column(std::string_view header);

    /// Returns false, and adds nothing, for a row without a step.
    bool addRow(std::span<const Cell> row);
    /// A line that is no row, such as a traceback printed after the table.
    void addOtherLine(std::string_view line);
    /// What a program printed. If it is `inLastRow`, a failure in it is of that row's step.
    void addMessage(std::string_view text, bool inLastRow);
    [[nodiscard]] bool lastRowIsSample() const { return m_lastRowIsSample; }
    void countSkipped() { ++m_skipped; }

    RunFacts& facts() { return m_log; }
    /// Throws UnknownColumns if no row had a step.
    Contents finish();

private:
    [[nodiscard]] const Cell* find(std::span<const Cell> row, ColumnRole role) const;
    [[nodiscard]] std::optional<Metric> numberOf(const Cell* cell, bool whole) const;
    [[nodiscard]] std::optional<int> smallIndexOf(const Cell* cell) const;
    std::optional<Time> timeOf(const Cell* cell);
    bool addPoll(std::span<const Cell> row, const Cell& used);
    bool addGpuColumns(std::span<const Cell> row);
    bool addMetrics(StepNumber step, std::span<const Cell> row);
    void addSample(StepNumber step, Sample sample);
    void settleSamples(std::vector<Warning>& warnings);
    void settleUnnamedLengths();

    const LogOptions& m_options;
    DecimalMark m_mark;
    TrainingLog m_log;
    SeriesWriter m_series;
    LogParser m_otherLines;
    std::map<std::string, ColumnInfo, std::less<>> m_columns;
    std::optional<std::string> m_run; ///< the first of those in an export
    std::set<std::string> m_otherRuns;
    /// A relaunched job appends to its file, so each sample is kept with the attempt that wrote it.
    struct Attempts {
        int current = 0;
        StepNumber lastStep = 0;
    };
    std::map<std::optional<int>, Attempts> m_attemptsByRank;
    std::map<StepNumber, std::vector<std::pair<int, Sample>>> m_samples;
    /// Lengths in rows without an id. They are samples if steps have several, and else each step's own metric.
    std::map<StepNumber, std::vector<Sample>> m_unnamed;
    const ColumnInfo* m_unnamedColumn = nullptr;
    std::size_t m_skipped = 0;
    std::optional<StepNumber> m_lastStep;
    double m_sumOfSteps = 0;
    bool m_lastRowIsSample = false;
    bool m_hasGpuColumns = false;
};

} // namespace hw
