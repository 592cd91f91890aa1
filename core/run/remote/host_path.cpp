#include "core/run/remote/host_path.h"

#include "core/text/pattern.h"

#include <filesystem>

namespace hw {

std::optional<HostPath> hostPathOf(const std::string& text) {
    // ssh puts the names into its ProxyCommand, so they have nothing that a shell or ssh itself would act on.
    static const Pattern form = R"((?s)^(\w[\w.+\-@]*@)?(?:(\w[\w.+\-]*)|\[([\w:][\w:.%]*)\]):(.*)$)";
    const auto match = form.find(text);
    std::error_code ignored;
    if (!match || std::filesystem::exists(std::filesystem::symlink_status(text, ignored))) return std::nullopt;
    return HostPath{std::string((*match)[1]).append((*match)[2]).append((*match)[3]), std::string((*match)[4])};
}

} // namespace hw
