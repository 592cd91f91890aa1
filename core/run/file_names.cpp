#include "core/run/file_names.h"

#include "core/model/numbers.h"
#include "core/readers/log/log_line.h"
#include "core/text/pattern.h"
#include "core/text/text.h"

#include <algorithm>
#include <map>

namespace hw {
namespace {

const Pattern& recorderFolder() {
    static const Pattern folder = R"((?:^|/)(process\d+/)?(rank\d+)/[^/]*$)";
    return folder;
}

} // namespace

std::optional<int> rankInPath(std::string_view path) {
    static const Pattern inName = R"((?i)rank[_\-=]?(\d{1,6})|^(\d{6})_step_|-TP-(\d+)-|^snapshot_(\d{1,4})\.pickle)";
    static const Pattern inFolder = R"((?i).*[/_\-]rank[_\-=]?(\d{1,6})/(?:[^/]*/)?[^/]*$)";
    static const Pattern ofMatrix = R"((?i)(?:low|lora)[_\-]?rank[_\-=]?\d+)";
    std::string_view name = baseName(path);
    if (const auto match = ofMatrix.find(name)) name = {match->front().end(), name.end()};
    const std::optional<int> rank = smallNumber(inName.capture(name));
    return rank ? rank : smallNumber(inFolder.capture("/" + std::string(path)));
}

bool namesEvaluation(std::string_view path) {
    static const Pattern word = R"((?i)(?:^|[_\-.])(?:eval|evaluation|val|valid|validation)[_\-.\d])";
    return word.foundIn(baseName(path));
}

bool namesNotes(std::string_view path) {
    static const Pattern name =
        R"((?i)\.(?:md|markdown|rst|org|tex|py|sh|sbatch|cpp|cu|h|patch|diff)$|(?:^|[_\-. ])(?:notes?|readme|todo|faq|troubleshooting)(?:$|[_\-. ]))";
    return name.foundIn(baseName(path));
}

std::string processInPath(std::string_view path) {
    const auto match = recorderFolder().find(path);
    return match ? std::string((*match)[1]) : "";
}

std::optional<std::string> findSecondProcess(const std::vector<std::string_view>& paths) {
    std::map<std::string_view, std::string_view> processOfRank;
    for (const std::string_view path : paths) {
        const auto match = recorderFolder().find(path);
        if (!match) continue;
        const std::string_view first = processOfRank.try_emplace((*match)[2], (*match)[1]).first->second;
        if (first != (*match)[1]) return std::string(std::max(first, (*match)[1])) + std::string((*match)[2]);
    }
    return std::nullopt;
}

bool namesTwoLaunches(std::string_view first, std::string_view second) {
    static const Pattern partOfJob =
        R"((?i)(?:^|/)\d{1,3}/|(?:rank|node|host|worker|pod|gpu|process|task|attempt|restart|resume|retry)[^/]*/)";
    // From the first folder in which they differ.
    const auto same = static_cast<std::size_t>(std::ranges::mismatch(first, second).in1 - first.begin());
    const std::size_t own = first.substr(0, same).rfind('/') + 1;
    return first != second && baseName(first) == baseName(second) && !partOfJob.foundIn(first.substr(own)) &&
           !partOfJob.foundIn(second.substr(own));
}

std::optional<StepNumber> lastStepInPath(std::string_view path) {
    static const Pattern named = R"((?i)(?:^|[/_\-])(?:step|iter|iteration)[_\-=]?(\d{1,12})(_exit)?[^/]*(?:/[^/]*)?$)";
    const auto match = named.find(path);
    const std::optional<StepNumber> step = match ? stepNumberIn((*match)[1]) : std::nullopt;
    // torchtitan's "_exit" marks a failure, in the step after the one that it names.
    return step && !(*match)[2].empty() ? *step + 1 : step;
}

} // namespace hw
