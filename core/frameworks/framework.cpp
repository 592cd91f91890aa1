#include "core/frameworks/framework.h"

#include "core/text/text.h"

#include <algorithm>
#include <array>

namespace hw {

std::string_view Framework::nameOf(Setting setting) const {
    const auto found = std::ranges::find(settings, setting, &std::pair<Setting, std::string_view>::first);
    return found == settings.end() ? "" : found->second;
}

const Framework& frameworkOf(const RunFacts& facts) {
    const Framework* found = &frameworks().back();
    for (const Framework& each : frameworks())
        if (each.name == facts.framework && (each.version == nullptr || loggedSetting(facts, each.version)))
            found = &each;
    return *found;
}

const Framework* frameworkOfFrames(std::span<const Frame> frames, bool engine) {
    std::string paths;
    for (const Frame& frame : frames) paths.append("/").append(frame.file).append("\n");
    std::ranges::replace(paths, '\\', '/');
    const auto found = std::ranges::find_if(frameworks(), [&](const Framework& each) {
        return !paths.empty() && each.paths != nullptr && (each.isEngine || !engine) &&
               Pattern(each.paths).foundIn(paths);
    });
    return found == frameworks().end() ? nullptr : &*found;
}

bool refusesPacking(const Frame& frame) {
    static const Pattern trainers =
        R"((?:^|[/\\])trl[/\\].*(?:dpo|grpo|rloo|kto|orpo|cpo|ppo|reward)_trainer\.py$|Unsloth(?:DPO|GRPO)Trainer)";
    return trainers.foundIn(frame.file);
}

NamedPhase phaseNamed(std::string name) {
    for (const Framework& framework : frameworks())
        for (const FrameworkPhase& phase : framework.phases)
            if (phase.name == name) return {std::move(name), phase.kind};
    // People name their own phases through the recorder. Whole words count, so that "generator" is no generation.
    static const std::array<std::pair<Pattern, Phase>, 7> words{{
        {"(?i)^(?:eval(?:uat(?:e|ion|ing))?|val(?:id(?:at(?:e|ion|ing))?)?)(?:$|[_ ])", Phase::Evaluation},
        {"(?i)^sav(?:e|ing)(?:$|[_ ])", Phase::Save},
        {"(?i)^(?:weight[_ ]sync|update_weights|refit)$", Phase::WeightSync},
        {"(?i)^gen(?:erat(?:e|ion|ing))?(?:$|[_ ])", Phase::Generation},
        {"(?i)^init$", Phase::Init},
        {"(?i)^load$", Phase::Load},
        {"(?i)^optimizer$", Phase::Optimizer},
    }};
    const auto* known = std::ranges::find_if(words, [&](const auto& word) { return word.first.foundIn(name); });
    return {std::move(name), known == words.end() ? Phase::Unknown : known->second};
}

std::optional<std::string> loggedSetting(const RunFacts& facts, const Pattern& path) {
    for (const auto& [name, value] : facts.settings)
        if (path.foundIn(name)) return value;
    return std::nullopt;
}

bool isSwitchedOn(const RunFacts& facts, const Pattern& path) {
    return std::ranges::any_of(facts.settings, [&](const auto& setting) {
        const std::string value = lowercase(setting.second);
        return path.foundIn(setting.first) && (value == "true" || value == "full");
    });
}

} // namespace hw
