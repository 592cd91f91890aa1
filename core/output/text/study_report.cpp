#include "core/output/text/study_report.h"

#include "core/model/format.h"
#include "core/output/text/text_writer.h"
#include "core/output/wording/remarks.h"
#include "core/readers/own_output.h"

namespace hw {

std::string studyText(const Study& study) {
    TextWriter out;
    out.line(std::string(reportSignature) + ": " + counted(study.runs.size(), "run"));
    out.line("");
    std::vector<Row> rows{study.titles()};
    std::string alignment;
    for (std::string& title : rows.front()) {
        alignment += title.ends_with('>') ? 'r' : 'l';
        if (title.ends_with('>')) title.pop_back();
    }
    for (std::size_t run = 0; run < study.runs.size(); ++run) rows.push_back(study.cellsOf(run));
    out.table(rows, alignment);
    if (!study.summary().empty()) out.heading(study.summary());
    if (study.plan) out.list("Warnings", sentences(study.plan->warnings));
    return out.take();
}

} // namespace hw
