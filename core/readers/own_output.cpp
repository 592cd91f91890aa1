#include "core/readers/own_output.h"

#include "core/io/pattern.h"
#include "core/io/text.h"

namespace hw {

bool isOwnOutput(std::string_view head) {
    static const Pattern analysisJson = R"(^\{\s*"format":\s*\d+,\s*"verdict":)";
    return head.starts_with(reportSignature) || (head.starts_with("\x89PNG") && contains(head, reportSignature)) ||
           analysisJson.foundIn(head);
}

} // namespace hw
