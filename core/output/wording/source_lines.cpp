#include "core/output/wording/source_lines.h"

#include "core/model/format.h"

namespace hw {

std::vector<std::string> withSourceLine(std::vector<std::string> evidence, const Run& run) {
    const std::optional<Frame>& site = run.analysis.verdict.site;
    if (site && !run.lines.at(*site).source.empty())
        evidence.push_back(locationOf(*site) + " reads: " + run.lines.at(*site).source);
    return evidence;
}

std::string describeCall(const Frame& site, const StatedLines& lines) {
    std::string names;
    // The tree shows the rest of a module's path.
    for (const std::string& path : lines.at(site).modules) {
        const std::size_t own = path.find_last_not_of(".*");
        names += (names.empty() ? "" : ", ") + path.substr(path.rfind('.', own) + 1);
    }
    return names.empty() ? describe(site) : describe(site) + ": " + names;
}

} // namespace hw
