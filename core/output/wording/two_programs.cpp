#include "core/output/wording/two_programs.h"

#include "core/run/separation/witness.h"

namespace hw {

std::vector<std::string> warningsOfUnlikeCode(const Analysis& base, const Analysis& head) {
    if (base.device() == nullptr || head.device() == nullptr ||
        !separation::shareNoCode(separation::codeOf(*base.device()), separation::codeOf(*head.device())))
        return {};
    return {"A and B have no source file in common, so they may be different programs."};
}

} // namespace hw
