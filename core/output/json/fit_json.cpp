#include "core/output/json/fit_json.h"

#include "core/output/code/code.h"
#include "core/output/json/verdict_json.h"
#include "core/output/wording/remarks.h"
#include "core/output/wording/warnings.h"

namespace hw {

std::string fitJson(const Run& run, const FitAnswer& answer) {
    const Wording wording(run.analysis.facts);
    const CodeWriter writer(run.analysis);
    const auto optionJson = [&](const Advice& option) {
        return adviceJson(option, sentence(option, wording), writer.codeOf(option));
    };
    // `isOwnOutput` knows this by its first two keys.
    return dumpJson({{"format", jsonFormatVersion},
                     {"fits", answer.fitsAsItIs == Fits::Unknown ? Json() : Json(answer.fitsAsItIs == Fits::Yes)},
                     {"headline", headlineOf(answer, run.analysis)},
                     {"rank", answer.rank},
                     {"capacity_bytes", toJson(answer.available)},
                     {"headroom", answer.headroom},
                     {"demand_bytes", toJson(answer.demand)},
                     {"options", arrayOf(answer.options, optionJson)},
                     {"batch_size", toJson(answer.habits.samples)},
                     {"largest_batch", toJson(answer.largestBatch)},
                     {"longest_that_fits", toJson(answer.longestSample)},
                     {"less_checkpointing", toJson(answer.lessCheckpointing, optionJson)},
                     {"notes", sentences(answer.notes)},
                     {"warnings", sentences(run.warnings)}});
}

} // namespace hw
