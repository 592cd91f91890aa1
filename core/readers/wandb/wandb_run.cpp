#include "core/readers/wandb/wandb_run.h"

#include "core/base/limits.h"
#include "core/model/numbers.h"
#include "core/readers/table/table_importer.h"
#include "core/readers/wandb/record_log.h"

#include <protozero/pbf_reader.hpp>

#include <algorithm>

namespace hw {
namespace {

using protozero::pbf_reader;
using protozero::tag_and_type;
using Wire = protozero::pbf_wire_type;
using Cell = TableImporter::Cell;

// The fields' numbers are those of wandb_internal.proto.
constexpr std::uint32_t field(std::uint32_t number) { return tag_and_type(number, Wire::length_delimited); }

struct Item {
    std::string key;
    std::string json;
};

Item itemOf(pbf_reader message, char separator) {
    Item item;
    while (message.next()) switch (message.tag_and_type()) {
        case field(1): item.key = message.get_string(); break;
        case field(2): item.key += (item.key.empty() ? "" : std::string(1, separator)) + message.get_string(); break;
        case field(16): item.json = message.get_string(); break;
        default: message.skip();
        }
    item.key.resize(std::min(item.key.size(), limits::nameBytes));
    return item;
}

std::int64_t firstNumberOf(pbf_reader message) { return message.next(1, Wire::varint) ? message.get_int64() : 0; }

bool logsMemory(const TrainingLog& log) {
    return std::ranges::any_of(log.series, [](const auto& each) { return isSize(each.second.meaning); });
}

void dropSteps(TrainingLog& log) {
    log.steps.clear();
    log.series.clear();
    log.lastTabledStep = log.endOfLastAttempt = std::nullopt;
    log.whereItEnds.reset();
    for (LoggedFailure& failure : log.failures) failure.step = failure.latestStep = std::nullopt;
}

class RunReader {
public:
    explicit RunReader(const LogOptions& options) : m_importer(options), m_console(options) {}

    void take(pbf_reader record) {
        while (record.next()) switch (record.tag_and_type()) {
            case field(2): takeHistory(record.get_message()); break;
            case field(4):
            case field(13): takeOutput(record.get_message()); break;
            case field(5): takeConfig(record.get_message()); break;
            case field(7): takeSystemMetrics(record.get_message()); break;
            case field(17):
                for (pbf_reader run = record.get_message(); run.next(4, Wire::length_delimited);)
                    takeConfig(run.get_message());
                break;
            case field(18): m_exitCode = firstNumberOf(record.get_message()); break;
            default: record.skip();
            }
    }

    Contents finish() {
        for (const std::string& rest : m_unfinishedLines) m_console.take(rest);
        Contents contents = m_hasRows ? m_importer.finish() : Contents();
        if (!m_hasRows) static_cast<RunFacts&>(contents.log) = m_importer.facts();
        TrainingLog& history = contents.log;
        TrainingLog printed = m_console.finish(contents.warnings);
        // Unless the framework numbers the rows, they count its calls of log(), and the console may count otherwise.
        if (!m_ownStep && !history.steps.empty() && !printed.steps.empty() &&
            std::abs(history.steps.rbegin()->first - printed.steps.rbegin()->first) > 1)
            dropSteps(logsMemory(history) && !logsMemory(printed) ? printed : history);
        history.merge(std::move(printed));
        constexpr std::int64_t interrupted = 255;
        if (m_exitCode == 0) history.endedAfter = RunFacts::anyStep;
        if (m_exitCode.value_or(0) != 0 && m_exitCode != interrupted && history.failures.empty())
            history.failures.push_back({.symptom = Symptom::WorkerFailed, .certainty = Certainty::LastResort});
        return contents;
    }

private:
    /// Media and histograms are left out.
    void addCell(const Item& item, std::vector<Cell>& cells) {
        if (const std::optional<double> number = wholeNumber(item.json))
            cells.push_back({m_importer.column(item.key), "", number});
    }

    void takeHistory(pbf_reader history) {
        std::vector<Cell> cells;
        std::optional<double> call;
        while (history.next()) switch (history.tag_and_type()) {
            case field(1): addCell(itemOf(history.get_message(), '/'), cells); break;
            case field(2): call = static_cast<double>(firstNumberOf(history.get_message())); break;
            default: history.skip();
            }
        const auto own = std::ranges::find_if(cells, [](const Cell& cell) {
            return cell.column->role == ColumnRole::Step && cell.column->name != "_step";
        });
        // A row without the framework's step belongs to the last that had it.
        if (own != cells.end())
            m_ownStep = *own;
        else if (m_ownStep)
            cells.push_back(*m_ownStep);
        if (call) cells.push_back({m_importer.column("_step"), "", call});
        m_hasRows = m_importer.addRow(cells) || m_hasRows;
    }

    void takeSystemMetrics(pbf_reader metrics) {
        std::vector<Cell> cells;
        while (metrics.next()) switch (metrics.tag_and_type()) {
            case field(2):
                cells.push_back(
                    {m_importer.column("_timestamp"), "", static_cast<double>(firstNumberOf(metrics.get_message()))});
                break;
            case field(3):
                if (const Item item = itemOf(metrics.get_message(), '.'); item.key.starts_with("gpu."))
                    addCell(item, cells);
                break;
            default: metrics.skip();
            }
        m_hasRows = m_importer.addRow(cells) || m_hasRows;
    }

    void takeConfig(pbf_reader config) {
        while (config.next(1, Wire::length_delimited)) {
            const Item item = itemOf(config.get_message(), '.');
            SettingsTree(m_importer.facts()).take("{\"" + item.key + "\":" + item.json + "}");
        }
    }

    /// A record is one write to standard error or output, which may be a part of a line.
    void takeOutput(pbf_reader output) {
        bool isStandardOutput = false;
        std::string written;
        while (output.next()) switch (output.tag_and_type()) {
            case tag_and_type(1, Wire::varint): isStandardOutput = output.get_bool(); break;
            case field(3): written = output.get_string(); break;
            default: output.skip();
            }
        std::string& text = m_unfinishedLines.at(isStandardOutput ? 1 : 0);
        // A progress bar ends no line, and must still come before what the other stream prints next.
        const bool endsBar = written.ends_with(']') && written.starts_with('\r');
        const std::size_t whole = endsBar ? written.size() : written.find_last_of("\r\n") + 1;
        if (whole > 0 || text.size() > limits::lineBytes) {
            m_console.take(text.append(written, 0, whole));
            text.clear();
        }
        text.append(written, whole);
    }

    TableImporter m_importer;
    LogParser m_console;
    std::array<std::string, 2> m_unfinishedLines;
    std::optional<Cell> m_ownStep;
    std::optional<std::int64_t> m_exitCode;
    bool m_hasRows = false;
};

} // namespace

bool isWandbRun(std::string_view head) { return head.starts_with(wandb::signature.substr(0, 6)); }

Contents readWandbRun(ByteStream& stream, const LogOptions& options) {
    RunReader reader(options);
    std::size_t malformed = 0;
    const wandb::Scan scan = wandb::scanRecords(stream, [&](std::string_view record) {
        try {
            reader.take({record.data(), record.size()});
        } catch (const protozero::exception&) {
            ++malformed;
        }
    });
    Contents contents = reader.finish();
    if (contents.log.empty())
        throw UnknownColumns("a Weights & Biases run with no steps, no GPU memory and no failure in it", {});
    if (scan.cut) contents.warnings.push_back({WarningKind::RecordsCut, {{"count", scan.records}}});
    if (const std::size_t damaged = scan.damaged + malformed; damaged > 0)
        contents.warnings.push_back({WarningKind::DamagedRecords, {{"count", damaged}}});
    return contents;
}

} // namespace hw
