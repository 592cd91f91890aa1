#include "core/output/text/limits_report.h"

#include "core/model/format.h"
#include "core/output/text/text_writer.h"
#include "core/output/wording/remarks.h"
#include "core/readers/own_output.h"

#include <fmt/core.h>

namespace hw {

std::string limitsText(const Run& run, const BatchLimits& limits) {
    TextWriter out;
    out.line(fmt::format("{}: {}", reportSignature, run.name));
    out.heading(
        fill("The [{?packed}most {unit} that fit in a packed batch|longest samples that fit in a padded batch, in "
             "{unit}], with {headroom} of {available:1} left unused (simulated)",
             {{"packed", limits.packed}, {"headroom", Value::share(limits.headroom)}, {"available", limits.available}},
             Wording(run.analysis.facts)));
    std::vector<Row> rows{{limits.packed ? "" : "Samples", "As a whole batch", "After splitting"}};
    for (const BatchLimits::Limit& limit : limits.limits)
        rows.push_back({limits.packed ? "" : formatCount(limit.samples), formatCount(limit.whole.count),
                        formatCount(limit.part.count)});
    out.table(rows, "rrr");
    out.list("Notes", sentences(limits.notes));
    return out.take();
}

} // namespace hw
