#include "core/analysis/explore/tables.h"

#include "core/analysis/diagnosis/step_rows.h"
#include "core/analysis/structure/sites.h"
#include "core/model/format.h"
#include "core/output/export/csv_writer.h"
#include "core/output/export/writers.h"
#include "core/output/wording/model.h"
#include "core/output/wording/names.h"

#include <fmt/format.h>

#include <cmath>
#include <set>

namespace hw::exports {
namespace {

/// `device` is null for a run that has only logs.
void addStep(const CsvWriter& table, const DeviceDigest* device, const StepRow& row) {
    static const StepSummary untraced;
    static const LoggedStep unlogged;
    const bool isTraced = row.traced != nullptr;
    const StepSummary& traced = isTraced ? *row.traced : untraced;
    const LoggedStep& logged = row.logged != nullptr ? *row.logged : unlogged;
    const Capabilities has = device != nullptr ? device->has : Capabilities();
    const std::optional<double> seconds = traced.complete && traced.start && traced.end
                                              ? std::chrono::duration<double>(*traced.end - *traced.start).count()
                                              : logged.seconds;
    Cell duration;
    if (seconds && std::isfinite(*seconds)) duration.text = fmt::format("{:.6f}", *seconds);
    table.row(
        {device != nullptr ? Cell(device->rank) : Cell(), device != nullptr ? Cell(device->device) : Cell(), row.number,
         std::string_view(isTraced ? "trace" : "log"), cellIf(isTraced, traced.complete), remarkOf(row), row.longest,
         cellIf(row.longest.has_value(), logged.longest ? logged.lengthIsInferred() : traced.longestInferred),
         logged.samples.empty() ? Cell() : Cell(logged.samples.front().id), traced.batchTokens,
         cellIf(isTraced && has.requestedSizes, traced.peaks.requested), row.peakAllocated, row.peakReserved,
         cellIf(isTraced && has.segments, traced.retries),
         row.failure != nullptr ? Cell(row.failure->figures.requested) : Cell(), traced.start, traced.end, duration});
}

} // namespace

Exported writeStepTable(const Job& job) {
    const Analysis& analysis = job.run.analysis;
    const bool onlyLogs = analysis.devices.empty() && !job.request.rank && !job.request.device;
    std::vector<std::pair<const DeviceDigest*, StepRow>> rows;
    std::set<StepNumber> known;
    for (const DeviceDigest* device :
         onlyLogs ? std::vector<const DeviceDigest*>{nullptr} : chosenDevices(job.run, job.request))
        for (const StepRow& row : stepRows(analysis, device)) {
            known.insert(row.number);
            if (job.request.steps.contains(row.number)) rows.emplace_back(device, row);
        }
    if (known.empty()) throw BadInput("no steps were found in it");
    if (rows.empty())
        throw BadInput("it has none of these steps, only " + describeSteps(*known.begin(), *known.rbegin()));

    const CsvWriter table(job.out, "rank,device,step,source,complete,remark,max_len,max_len_inferred,longest_sample,"
                                   "batch_tokens,peak_requested_bytes,peak_allocated_bytes,peak_reserved_bytes,"
                                   "retries,failed_request_bytes,start_us,end_us,seconds");
    for (const auto& [device, row] : rows) addStep(table, device, row);
    return {counted(rows.size(), "row") + " of steps", {}};
}

Exported writeBlockTable(const Job& job) {
    const Instant instant = job.instant();
    const HistoryPtr held = job.historyAt(instant);
    const History& history = *held;
    const Allocations& blocks = history.blocks();
    const BlockTable live = blockTableAt(held, instant.moment.event, {{}, BlockTable::Order::Size, true});
    const std::vector<const StepSummary*> steps = stepsOf(*instant.device, instant.moment.recording);
    const auto stepCell = [&steps](EventId event) {
        const StepSummary* step = stepAt(steps, event);
        return step != nullptr ? Cell(step->number) : Cell();
    };
    const auto timeCell = [&history](EventId event) {
        const bool known = history.recording.has.times && event != startOfRecording && event != never;
        return known ? Cell(history.events().time[event]) : Cell();
    };

    const CsvWriter table(job.out, "rank,device,bytes,requested_bytes,category,function,file,line,site_inferred,"
                                   "address,allocated_step,freed_step,allocated_us,freed_us");
    for (const auto& [block, siteIndex] : live.rows) {
        const Site& site = live.sites[siteIndex];
        const EventId made = blocks.allocatedAt[block];
        table.row({instant.device->rank, instant.device->device, blocks.size[block],
                   cellIf(history.recording.has.requestedSizes, blocks.requested[block]),
                   nameOf(history.categories[block]).key, site.frame.function, site.frame.file,
                   cellIf(site.frame.line > 0, site.frame.line), site.inferred,
                   fmt::format("{:#x}", fmt::underlying(blocks.address[block])),
                   made == startOfRecording ? Cell() : stepCell(made), stepCell(blocks.freedAt[block]), timeCell(made),
                   timeCell(blocks.freedAt[block])});
    }
    return {counted(live.rows.size(), "block") + " of " + instant.description, {}};
}

Exported writeSiteTable(const Job& job) {
    const Instant instant = job.instant();
    const DeviceDigest& device = *instant.device;
    // The size model is fitted at one moment only, and the digest keeps what it says of the largest sites.
    const bool modelled =
        instant.moment == (device.failures.empty() ? device.atPeak : device.decidingFailure()->state).moment;
    std::vector<SiteUsage> sites = modelled ? device.sites : std::vector<SiteUsage>();
    std::vector<std::string> warnings;
    if (modelled && job.run.recordings[instant.moment.recording].digested) {
        warnings.emplace_back("a digest keeps only the largest sites");
    } else {
        const std::vector<SiteUsage> all = sitesAt(*job.historyAt(instant), instant.moment.event, nullptr);
        for (std::size_t i = sites.size(); i < all.size(); ++i) sites.push_back(all[i]);
    }

    constexpr std::array<std::string_view, 4> growths{"", "constant", "linear", "quadratic"};
    const CsvWriter table(job.out,
                          "rank,device,bytes,blocks,category,function,file,line,site_inferred,growth,bytes_per_token");
    for (const SiteUsage& usage : sites)
        table.row({device.rank, device.device, usage.bytes, usage.blocks, nameOf(usage.category).key,
                   usage.site.function, usage.site.file, cellIf(usage.site.line > 0, usage.site.line),
                   usage.siteInferred, growths.at(static_cast<std::size_t>(usage.growth)), usage.bytesPerToken});
    return {counted(sites.size(), "site") + " of " + instant.description, std::move(warnings)};
}

Exported writeModelTable(const Job& job) {
    if (!job.request.steps.isWhole()) throw BadInput("the model's table is of one pass, so it takes no range of steps");
    std::vector<const DeviceDigest*> devices = chosenDevices(job.run, job.request);
    std::erase_if(devices, [](const DeviceDigest* device) { return !device->model || device->model->calls.empty(); });
    if (devices.empty()) throw BadInput("no forward pass with Python stacks was found in it");
    const CsvWriter table(job.out,
                          "rank,device,depth,function,file,line,part,saved_bytes,layers,saved_bytes_per_layer");
    std::size_t rows = 0;
    for (const DeviceDigest* device : devices) {
        rows += device->model->calls.size();
        for (const ModuleCall& call : device->model->calls)
            table.row({device->rank, device->device, call.depth, call.site.function, call.site.file,
                       cellIf(call.site.line > 0, call.site.line), call.part ? Cell(keyOf(*call.part)) : Cell(),
                       call.saved, cellIf(call.layers > 0, call.layers),
                       call.layers > 0 ? Cell(call.saved / call.layers) : Cell()});
    }
    return {counted(rows, "call") + " of the model", {}};
}

} // namespace hw::exports
