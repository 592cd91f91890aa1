#include "core/readers/own_output.h"

#include "core/io/pattern.h"
#include "core/io/text.h"

namespace hw {

bool isOwnOutput(std::string_view head) {
    static const Pattern commandJson =
        R"re(^\{\s*"format":\s*\d+,\s*"(?:fits|largest_that_fits|verdict|peak_allocated_delta_bytes)":)re";
    return head.starts_with(reportSignature) || (head.starts_with("\x89PNG") && contains(head, reportSignature)) ||
           commandJson.foundIn(head);
}

} // namespace hw
