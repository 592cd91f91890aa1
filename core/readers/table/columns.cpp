#include "core/readers/table/columns.h"

#include "core/readers/log/log_line.h"
#include "core/readers/table/cell_number.h"
#include "core/text/pattern.h"
#include "core/text/text.h"

#include <algorithm>

namespace hw {

ColumnInfo describeColumn(std::string_view header, const LogOptions& options) {
    using enum ColumnRole;
    // Plain names, best first. Weights & Biases' own "_step" counts logging calls, so a framework's comes before it.
    static const std::vector<std::pair<ColumnRole, std::vector<std::string_view>>> roles{
        {Step,
         {"trainglobalstep", "trainingglobalstep", "rolloutstep", "globalstep", "trainerglobalstep", "trainstep",
          "step", "iteration", "iter", "rolloutid", "stepnumber", "stepid"}},
        {SampleId, {"sampleid", "docid", "exampleid", "id", "uid", "uuid", "sample", "idx"}},
        {Length,
         {"seqlen", "seqlength", "sequencelength", "numtokens", "ntokens", "totallength", "inputlengths", "inputlength",
          "tokens", "length", "len", "inputids", "numframes", "nframes", "frames", "numpatches", "npatches",
          "patches"}},
        {Rank, {"rank", "globalrank"}},
        {Stamp, {"timestamp", "walltime", "datetime", "time"}},
        {Elapsed, {"relativetime", "runtime"}},
        {Device, {"index", "gpu"}},
        {DeviceUsed, {"memoryused"}},
        {Preview, {"status", "finishreason", "text", "prompt", "question", "response", "completion"}},
        {DeviceTotal, {"memorytotal"}},
    };
    const std::string plainHeader = withPlainCharacters(header);
    header = trimmed(plainHeader);
    const std::size_t dash = header.rfind(" - ");
    ColumnInfo column{.name = boundedName(dash == std::string_view::npos ? header : header.substr(dash + 3)),
                      .run = dash == std::string_view::npos ? "" : boundedName(header.substr(0, dash))};
    column.ignored = column.name.empty() || column.name.ends_with("__MIN") || column.name.ends_with("__MAX");
    column.meaning = meaningOf(column.name);

    const std::string plain = plainName(column.name);
    for (const auto& [role, names] : roles)
        if (const auto found = std::ranges::find(names, plain); found != names.end()) {
            column.role = role;
            column.preference =
                1 + 2 * static_cast<std::size_t>(found - names.begin()) + (column.name.starts_with('_') ? 1 : 0);
        }
    static const Pattern ofGpu = R"((?i)^(?:system[/.])?gpu\.(?:process\.)?(\d{1,3})\.memoryAllocated(Bytes)?$)";
    if (const auto match = ofGpu.find(column.name)) {
        column.role = (*match)[2].empty() ? GpuPercent : GpuBytes;
        column.gpu = smallNumber((*match)[1]).value_or(0);
    }
    for (const auto& [role, chosen] : {std::pair(Step, options.stepColumn), std::pair(Length, options.lengthColumn)})
        if (!chosen.empty() && lowercase(column.name) == lowercase(chosen)) {
            column.role = role;
            column.preference = 0;
        }
    return column;
}

} // namespace hw
