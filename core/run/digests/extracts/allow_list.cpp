#include "core/run/digests/extracts/allow_list.h"

#include "core/analysis/steps/logged_steps.h"
#include "core/frameworks/memory_settings.h"
#include "core/frameworks/vocabularies.h"
#include "core/run/digests/extracts/kept_failures.h"
#include "core/text/pattern.h"
#include "core/text/text.h"

namespace hw {
namespace {

/// Any word before a number becomes a metric, so the others' names and numbers may be anything.
bool isReadMetric(const std::string& name, const Series& series) {
    if (series.points.empty()) return false;
    if (series.meaning != Meaning::Other) return true;
    TrainingLog probe;
    probe.series[name].points = {{0, 1}};
    const LoggedPace pace = paceOf(probe);
    return pace.retries || !pace.phaseSeconds.empty();
}

void keepMemorySettings(Settings& settings) {
    // In a dump that is no tree of settings, a key can be a whole command line.
    static const Pattern names = R"(^\w{1,80}(?:[.\-]\w{1,80})*$)";
    std::erase_if(settings,
                  [](const auto& entry) { return !names.foundIn(entry.first) || !shapesMemory(entry.first); });
    for (auto& [path, value] : settings) value = plainValueOf(path, value).value_or(leftBehind);
}

/// A column named "sample" or "id" may hold the sample itself. Stand-ins still tell such samples apart.
void keepIds(std::map<StepNumber, LogStep>& steps) {
    static const Pattern anId = R"(^(?:[\w.:/#+\-]{0,128}|[\w\-]{1,32} #?\d{1,20})$)";
    std::map<std::string, std::size_t> standIns;
    for (auto& [number, step] : steps)
        for (Sample& sample : step.samples)
            if (!anId.foundIn(sample.id))
                sample.id =
                    "unnamed-" + std::to_string(standIns.try_emplace(sample.id, standIns.size() + 1).first->second);
}

/// Only its vocabulary is asked of a model's name, whose end is often the experiment's.
std::string familyOfModel(const std::string& name) {
    const std::optional<double> vocabulary = vocabularyOf(name);
    std::size_t length = 0;
    while (vocabularyOf(name.substr(0, length)) != vocabulary) ++length;
    return name.substr(0, length);
}

} // namespace

void keepWhatIsRead(Contents& contents, const LogOptions& options) {
    TrainingLog& log = contents.log;
    std::erase_if(log.series, [](const auto& entry) { return !isReadMetric(entry.first, entry.second); });
    // The advice asks whether a log without steps has columns that might be the step, but not for their names.
    const bool mayHideSteps = log.steps.empty() && !log.columns.empty();
    std::erase_if(log.columns, [&](const std::string& name) {
        return lowercase(name) != lowercase(options.stepColumn) && lowercase(name) != lowercase(options.lengthColumn);
    });
    if (mayHideSteps) log.columns.insert(leftBehind);
    keepMemorySettings(log.settings);
    for (auto& [file, settings] : log.configs) keepMemorySettings(settings);
    keepIds(log.steps);
    for (auto& [index, device] : log.polledDevices)
        for (PolledDevice::Process& process : device.processes) process.name.clear(); // a path, or a command line
    log.modelName = familyOfModel(log.modelName);
    keepWhatIsRead(log.failures);
    if (log.whereItEnds) keepWhatIsRead({&*log.whereItEnds, 1});
}

void keepWhatIsRead(DigestRecord& record) {
    for (std::vector<Warning>* warnings : {&record.fileWarnings, &record.digest.warnings}) {
        std::erase_if(*warnings, [](const Warning& each) { return each.kind == WarningKind::DigestRemark; });
        for (Warning& warning : *warnings)
            for (auto& [name, value] : warning.values.entries)
                // The marker is from the command that made the digest.
                if (!value.text.empty() && name != "marker")
                    value.text = plainAllocatorConf(value.text).value_or(leftBehind);
    }
}

std::string keptLabel(const std::string& label) {
    static const Pattern fewWords =
        R"(^(?:[\w.,:#<>()\[\]\-]{1,100}(?: [\w.,:#<>()\[\]\-]{1,100}){0,5}(?: ?\d+/\d+)?|<built-in [\w ]+>)?$)";
    return fewWords.foundIn(label) ? label : leftBehind;
}

} // namespace hw
