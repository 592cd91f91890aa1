#include "core/readers/own_output.h"

#include "core/io/platform.h"
#include "core/readers/format.h"
#include "core/text/pattern.h"
#include "core/text/text.h"

namespace hw {

bool isOwnOutput(std::string_view head) {
    static const Pattern commandJson =
        R"re(^\{\s*"format":\s*\d+,\s*"(?:fits|largest_that_fits|verdict|peak_allocated_delta_bytes|state)":|^\{\s*"highwater_limits":|^[\d :\-]{20}highwater\| )re";
    static const Pattern exported =
        R"(^(?:\{"otherData":\{"highwater_trace":|rank,device,[a-z_,]+,highwater_csv\r?\n|allocated memory;.* \d+\n))";
    const bool isDocument = head.starts_with("\x89PNG") || head.starts_with("<!-- ");
    // A PDF names its creator in UTF-16.
    static const Pattern pdf = R"(^%PDF(?s:.)*/Creator \(..\x00H\x00i\x00g\x00h\x00w\x00a\x00t\x00e\x00r)";
    return head.starts_with(reportSignature) || head.starts_with(bundleSignature) || pdf.foundIn(head) ||
           (isDocument && contains(head, reportSignature)) || commandJson.foundIn(head) || isWorkspace(head) ||
           exported.foundIn(head);
}

bool isWorkspace(std::string_view head) {
    // With the keys sorted, the compared run comes first, and its paths can push the mark out of the head.
    static const Pattern workspace =
        R"(^(?:\xEF\xBB\xBF)?\s*\{(?:(?s:.)*"highwater_workspace"\s*:|\s*"compared":\s*\{\s*"card_bytes":))";
    return workspace.foundIn(head);
}

std::string headOfFile(const std::string& path) {
    std::error_code ignored;
    try {
        return std::filesystem::is_regular_file(path, ignored) ? readUpTo(*openFile(path), sniffedBytes) : "";
    } catch (const BadInput&) {
        return {}; // opening it as a run will say why
    }
}

void refuseToOverwriteWorkspace(const std::string& path) {
    if (isWorkspace(headOfFile(path))) throw FileError(path, "is a workspace, and only a workspace may replace one");
}

} // namespace hw
