#include "core/analysis/diagnosis/advice/advice.h"
#include "core/analysis/diagnosis/judge.h"

#include <algorithm>

namespace hw {

void addSavings(const Analysis& analysis, Verdict& verdict) {
    const DeviceDigest* device = analysis.device();
    if (device == nullptr || !device->remedies) return;
    constexpr std::size_t most = 4;
    const std::vector<Prediction>& options = device->remedies->options;
    for (const Prediction& option : std::span(options).first(std::min(most, options.size())))
        verdict.advice.push_back(adviceFor(analysis, *device, *device->remedies, option));
}

void addWaste(const Analysis& analysis, Verdict& verdict) {
    const DeviceDigest* device = analysis.device();
    if (device == nullptr || !device->model) return;
    for (const Waste& waste : device->model->waste) {
        verdict.add(EvidenceKind::Wasted, valuesOf(waste), Basis::Inferred);
        const Change cure{cureOf(waste.kind)};
        if (std::ranges::any_of(verdict.advice,
                                [&](const Advice& each) { return std::ranges::count(each.changes, cure) > 0; }))
            continue;
        Advice advice = adviceFor(analysis, device, cure);
        advice.outcome = savingOf(waste.bytes);
        const auto isWarning = [](const Advice& each) { return each.kind >= AdviceKind::ExpandableWillNotHelp; };
        verdict.advice.insert(std::ranges::find_if(verdict.advice, isWarning), std::move(advice));
    }
}

} // namespace hw
