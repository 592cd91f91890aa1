#include "core/output/wording/hidden_names.h"

#include "core/text/pattern.h"
#include "core/text/text.h"

#include <algorithm>

namespace hw {
namespace {

constexpr const char* hiddenText = "…";

/// A number, a switch or one word stays.
void hideValues(Settings& settings) {
    for (auto& [name, value] : settings)
        if (value.find_first_of("/\\ ") != std::string::npos) value = hiddenText;
}

} // namespace

HiddenNames::HiddenNames(std::span<const RunPtr> runs) {
    for (const RunPtr& run : runs)
        for (const auto& [number, step] : run->analysis.logged.steps)
            for (const Sample& sample : step.samples)
                if (!sample.id.empty())
                    m_standIns.try_emplace(sample.id, "hidden-" + std::to_string(m_standIns.size() + 1));
}

std::string HiddenNames::standInOf(const std::string& id) const {
    const auto found = m_standIns.find(id);
    return found != m_standIns.end() ? found->second : "hidden";
}

void HiddenNames::hideId(std::string& id) const {
    if (!id.empty()) id = m_standIns.at(id);
}

void HiddenNames::hide(Value& value) const {
    if (value.type == Value::Type::SampleId) hideId(value.text);
    if (value.type == Value::Type::Path || value.type == Value::Type::Message) value.text = hiddenText;
    for (Value& item : value.items) hide(item);
}

void HiddenNames::hide(Values& values) const {
    for (Values::Entry& entry : values.entries) hide(entry.value);
}

RunPtr HiddenNames::copyOf(const Run& run, std::string name) const {
    auto copy = std::make_shared<Run>(run);
    copy->name = std::move(name);
    copy->lines = {};
    Analysis& analysis = copy->analysis;
    Verdict& verdict = analysis.verdict;
    const auto hideInEach = [this](auto& statements) {
        for (auto& statement : statements) hide(statement.values);
    };
    hide(verdict.reason.values);
    if (verdict.runnerUp) hide(verdict.runnerUp->reason.values);
    hideInEach(verdict.evidence);
    hideInEach(verdict.doubts);
    hideInEach(verdict.advice);
    hideInEach(verdict.cautions);
    hideInEach(copy->warnings);
    for (DeviceDigest& device : analysis.devices)
        if (device.model) device.model->layerClass.clear(); // code then finds the layers by their shape
    if (verdict.sample) hideId(verdict.sample->id);
    for (Failure& failure : analysis.failures)
        if (!failure.message.empty()) failure.message = hiddenText;
    for (auto& [number, step] : analysis.logged.steps)
        for (Sample& sample : step.samples) hideId(sample.id);

    hideValues(analysis.facts.settings);
    std::map<std::string, Settings> configs;
    for (auto& [path, settings] : analysis.facts.configs) {
        hideValues(settings);
        configs["config " + std::to_string(configs.size() + 1)] = std::move(settings);
    }
    analysis.facts.configs = std::move(configs);
    return copy;
}

std::string HiddenNames::inNote(std::string_view text) const {
    // A bare number is an id only after a #, as the verdict writes it.
    static const Pattern word = R"re([^\s,;()"']*[^\s,;()"'.:!?])re";
    std::string result;
    while (const auto match = word.find(text)) {
        const std::string_view found = match->front();
        const auto standIn = std::ranges::all_of(found, isDigit)
                                 ? m_standIns.end()
                                 : m_standIns.find(found.substr(found.starts_with('#') ? 1 : 0));
        result.append(text.begin(), found.begin());
        result += standIn != m_standIns.end()                            ? std::string_view(standIn->second)
                  : found.find_first_of("/\\") != std::string_view::npos ? hiddenText
                                                                         : found;
        text = {found.end(), text.end()};
    }
    return result.append(text);
}

} // namespace hw
