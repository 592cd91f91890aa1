#include "core/analysis/diagnosis/advice/advice.h"
#include "core/text/text.h"

#include <algorithm>

namespace hw {
namespace {

bool isExpandableOn(const FailureContext& context) {
    if (context.device != nullptr && context.device->siteSummary.settings.stated)
        return context.device->siteSummary.settings.expandableSegments;
    return context.figures.expandable ||
           contains(loggedSetting(context.analysis.facts, "ALLOC_CONF").value_or(""), expandableConf);
}

Advice settingAdvice(const FailureContext& context, AdviceKind kind, const std::string& conf) {
    const Change change{Change::Kind::AllocatorConf, 0, conf};
    Advice advice{kind,
                  {{"conf", Value::term(conf)}},
                  context.framework.nameOf(Setting::Environment),
                  {change},
                  testChange(context.step, change)};
    if (conf == expandableConf) addExpandableConflict(context.analysis, advice.values);
    return advice;
}

} // namespace

bool refusesExpandable(const Analysis& analysis) {
    const char* implying = frameworkOf(analysis.facts).memorySaverSettings;
    return isSwitchedOn(analysis.facts, "memory_saver") ||
           (implying != nullptr && isSwitchedOn(analysis.facts, implying)) ||
           std::ranges::count(analysis.failures, Symptom::MemorySaverOom, &Failure::symptom) > 0;
}

bool addExpandableConflict(const Analysis& analysis, Values& values) {
    const RunFacts& facts = analysis.facts;
    const bool sleeps =
        isSwitchedOn(facts, "sleep|free_cache_engine") || facts.figures.contains("freed_by_sleep_bytes");
    const char* conflict = refusesExpandable(analysis)          ? "memory_saver"
                           : frameworkOf(facts).setsAllocator   ? "sets_allocator"
                           : sleeps                             ? "sleep_mode"
                           : frameworkOf(facts).colocatesEngine ? "colocated"
                           : frameworkOf(facts).name == "vLLM"  ? "kv_connector"
                                                                : nullptr;
    if (conflict != nullptr) values.add(conflict, true);
    return conflict != nullptr;
}

void addAllocatorSettings(const FailureContext& context, std::vector<Advice>& advice) {
    const bool refused = refusesExpandable(context.analysis);
    const bool offerable = !isExpandableOn(context);
    if (context.excess() > Bytes()) {
        if (!offerable) return;
        Values& values =
            advice.emplace_back(settingAdvice(context, AdviceKind::ExpandableWillNotHelp, expandableConf)).values;
        values.add("excess", context.excess());
        return values.add("full", context.step.ending() != Ending::Unknown);
    }
    if (context.trials() == nullptr) {
        if (offerable)
            advice.push_back(
                settingAdvice(context, AdviceKind::SetAllocator, refused ? "max_split_size_mb:512" : expandableConf));
        if (offerable && refused) advice.push_back({AdviceKind::ExpandableRefused});
        return;
    }
    std::size_t offered = 0;
    for (const Prediction& trial : context.trials()->settings) {
        const std::string& conf = trial.changes.front().conf;
        if (!trial.finishes || (conf == expandableConf && refused) || offered == 2) continue;
        Values& values = advice.emplace_back(settingAdvice(context, AdviceKind::SetAllocator, conf)).values;
        values.add("second", offered++ > 0);
        if (trial.peakReserved > Bytes()) values.add("reserved", trial.peakReserved);
        values.add("retries", trial.retries);
    }
    const Prediction* expandable = context.trials()->find({Change::Kind::AllocatorConf, 0, expandableConf});
    if (expandable == nullptr) return;
    if (!expandable->finishes)
        advice.push_back(settingAdvice(context, AdviceKind::ExpandableWillNotHelp, expandableConf));
    else if (refused)
        advice.push_back({AdviceKind::ExpandableRefused});
}

} // namespace hw
