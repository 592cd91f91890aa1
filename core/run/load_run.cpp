#include "core/analysis/diagnosis/risk/memory_trend.h"
#include "core/base/embedded.h"
#include "core/run/gather.h"

namespace hw {

std::shared_ptr<Run> analyzed(Gathered gathered) {
    std::vector<DeviceDigest> digests;
    digests.reserve(gathered.records.size());
    for (DigestRecord& record : gathered.records) digests.push_back(std::move(record.digest));
    Run& run = *gathered.run;
    run.analysis = analyze(std::move(digests), std::move(gathered.log), std::move(gathered.logged), gathered.doubts);
    if (run.analysis.doubts.logOutrunsTrace) run.warnings.push_back({WarningKind::LogOutrunsTrace, {}});
    if (run.analysis.facts.droppedSteps > 0)
        run.warnings.push_back({WarningKind::OldStepsDropped, {{"count", stepsOfTrend}}});
    for (const auto& [source, bundle] : gathered.bundles) addHistoryOfBundle(run, source, bundle);
    return gathered.run;
}

RunPtr loadRun(const std::vector<std::string>& paths, const RunOptions& options, Progress& progress) {
    return analyzed(gather(paths, options, progress));
}

RunPtr loadRun(const std::string& name, const std::vector<Source>& sources, const RunOptions& options,
               Progress& progress) {
    return analyzed(gather(name, sources, options, progress));
}

RunPtr loadDemoRun(const RunOptions& options, Progress& progress) {
    std::vector<Source> sources;
    for (const EmbeddedFile& file : embeddedFiles())
        if (file.path.starts_with("demo/")) sources.push_back(memorySource(std::string(file.path), file.bytes));
    return loadRun("demo", sources, options, progress);
}

} // namespace hw
