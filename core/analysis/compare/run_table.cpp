#include "core/analysis/compare/run_table.h"

#include "core/analysis/diagnosis/memory_need.h"
#include "core/analysis/diagnosis/step_rows.h"
#include "core/frameworks/memory_settings.h"
#include "core/model/numbers.h"
#include "core/text/pattern.h"

#include <algorithm>
#include <cmath>

namespace hw {
namespace {

using SettingValues = std::vector<std::optional<std::string>>;

struct SettingColumn {
    RunTable::Setting setting;
    SettingValues values;
    bool shapesMemory = true;

    [[nodiscard]] bool differs() const {
        std::set<std::string> distinct;
        for (const std::optional<std::string>& value : values)
            if (value) distinct.insert(*value);
        return distinct.size() > 1 || (!setting.inferred && !distinct.empty());
    }
};

/// A comparison with the first run lists only what differs, so any other run has the first one's value.
void addStated(std::span<const Comparison> comparisons, std::vector<SettingColumn>& columns) {
    for (std::size_t run = 0; run < comparisons.size(); ++run)
        for (const SettingChange& change : comparisons[run].settings) {
            auto column =
                std::ranges::find(columns, change.name, [](const SettingColumn& each) { return each.setting.name; });
            if (column == columns.end())
                column = columns.insert(column, {{change.name},
                                                 SettingValues(comparisons.size(), change.value.base),
                                                 change.source == "allocator" || shapesMemory(change.name)});
            column->values[run] = change.value.head;
        }
}

template <class ValueOf>
SettingColumn inferred(const char* name, std::span<const NamedAnalysis> runs, ValueOf valueOf) {
    SettingColumn column{{name, true}, {}};
    for (const auto& [runName, analysis] : runs) {
        const DeviceDigest* device = analysis->device();
        const bool isKnown = device != nullptr && device->remedies && device->remedies->habits.microBatches > 0;
        column.values.push_back(isKnown ? valueOf(device->remedies->habits) : std::nullopt);
    }
    return column;
}

/// A name such as "sft-batch16" fills a gap, unless some run's tensors contradict its name.
void fillFromNames(SettingColumn& column, std::span<const NamedAnalysis> runs, const Pattern& number) {
    SettingValues values;
    for (const NamedAnalysis& run : runs) {
        const std::optional<std::string_view> found = number.capture(run.name);
        const std::optional<std::string>& known = column.values[values.size()];
        if (!found || (known && known != found)) return;
        values.emplace_back(*found);
    }
    column.values = std::move(values);
}

void addInferred(std::span<const NamedAnalysis> runs, std::vector<SettingColumn>& columns) {
    using Text = std::optional<std::string>;
    const auto onOrOff = [](bool on) { return Text(on ? "on" : "off"); };
    std::vector<SettingColumn> found{
        inferred("batch size", runs,
                 [](const StepHabits& it) { return it.samples ? std::to_string(*it.samples) : Text(); }),
        {{"length", true}, SettingValues(runs.size())},
        inferred("checkpointing", runs, [&](const StepHabits& it) { return onOrOff(it.checkpointedLayers > 0); }),
        inferred("compiled", runs, [&](const StepHabits& it) { return onOrOff(it.compiled); }),
        inferred("16-bit weights", runs, [&](const StepHabits& it) { return onOrOff(it.halfPrecision); }),
    };
    fillFromNames(found[0], runs, R"((?i)(?:^|[^a-z])(?:batch(?:[-_]?size)?|m?bsz?|b)[-_=]?([1-9]\d{0,8})(?:\D|$))");
    fillFromNames(found[1], runs,
                  R"((?i)(?:^|[^a-z])(?:(?:seq|max)[-_]?)?(?:len|length|seq|ctx)[-_=]?([1-9]\d{0,8})(?:\D|$))");
    // A stated setting with the same values says it better.
    const auto isStated = [&](const SettingColumn& column) {
        return std::ranges::any_of(columns, [&](const SettingColumn& stated) {
            return std::ranges::equal(column.values, stated.values,
                                      [](const Text& a, const Text& b) { return !a || a == b; });
        });
    };
    std::erase_if(found, isStated);
    std::ranges::move(found, std::back_inserter(columns));
}

std::vector<std::int64_t> distinctNumbersIn(const SettingValues& values) {
    constexpr double most = 1e9;
    std::vector<std::int64_t> numbers;
    for (const std::optional<std::string>& value : values) {
        const double number = wholeNumber(value.value_or("")).value_or(0);
        if (number < 1 || number > most || std::floor(number) < number) return {};
        numbers.push_back(std::llround(number));
    }
    return std::set(numbers.begin(), numbers.end()).size() == numbers.size() ? numbers : std::vector<std::int64_t>();
}

/// Memory must rise with it. The accumulation that makes up for a smaller batch differs too, but saves nothing.
void findSweep(std::span<const SettingColumn> columns, RunTable& table) {
    static const Pattern rises = R"((?i)batch|tokens|len(?:gth)?$|seqs$|num_generations)";
    static const Pattern follows = R"((?i)accumulation|global|eval|total)";
    for (std::size_t i = 0; i < columns.size(); ++i) {
        const std::string& name = columns[i].setting.name;
        if (!columns[i].shapesMemory || follows.foundIn(name)) continue;
        std::vector<std::int64_t> numbers = distinctNumbersIn(columns[i].values);
        if (table.swept && numbers == table.sweptValues) continue;
        if (table.swept || numbers.empty() || !rises.foundIn(name)) {
            table.sweptValues.clear();
            return table.swept.reset();
        }
        std::tie(table.swept, table.sweptValues) = std::pair(i, std::move(numbers));
    }
}

RunTable::Row rowOfRun(const Analysis& analysis, const Comparison& withFirst) {
    const MemoryNeed need = memoryNeedOf(analysis);
    RunTable::Row row{std::nullopt, need.bytes, need.isLowerBound, need.available, withFirst.stepSeconds.head, {}, {}};
    for (const StepRow& step : stepRows(analysis, analysis.device()))
        if (step.peakAllocated) {
            row.peaks.emplace_back(step.number, *step.peakAllocated);
            row.peakAllocated = std::max(row.peakAllocated, step.peakAllocated);
        }
    for (const DeviceDigest& device : analysis.devices)
        if (device.has.totals)
            row.peakAllocated = std::max<std::optional<Bytes>>(row.peakAllocated, device.peaks.allocated);
    if (!row.needed) row.needed = row.peakAllocated;
    return row;
}

} // namespace

RunTable tableOfRuns(std::span<const NamedAnalysis> runs) {
    RunTable table;
    std::vector<Comparison> comparisons;
    for (const NamedAnalysis& run : runs) {
        Comparison comparison = compare(*runs.front().analysis, *run.analysis);
        table.rows.push_back(rowOfRun(*run.analysis, comparison));
        comparisons.push_back({.settings = std::move(comparison.settings)});
    }
    std::vector<SettingColumn> columns;
    addStated(comparisons, columns);
    addInferred(runs, columns);
    std::erase_if(columns, [](const SettingColumn& column) { return !column.differs(); });
    std::ranges::stable_partition(columns, &SettingColumn::shapesMemory);
    for (const SettingColumn& column : columns) {
        table.settings.push_back(column.setting);
        for (std::size_t run = 0; run < runs.size(); ++run) table.rows[run].values.push_back(column.values[run]);
    }
    findSweep(columns, table);
    return table;
}

} // namespace hw
