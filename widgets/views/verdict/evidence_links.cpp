#include "widgets/views/verdict/evidence_links.h"

#include "core/model/format.h"
#include "core/output/wording/model.h"
#include "core/output/wording/phrase.h"
#include "widgets/controls/theme.h"

namespace hw {

EvidenceLink linkOf(Selection& selection, const Values& values) {
    const Analysis& analysis = selection.run()->analysis;
    const auto first = [&](Value::Type type) -> const Value* {
        for (const Values::Entry& entry : values.entries)
            if (entry.value.type == type) return &entry.value;
        return nullptr;
    };
    const auto toMoment = [&selection](const QString& search) {
        return [&selection, search] {
            selection.selectVerdict();
            if (search.isEmpty()) selection.setOption(searchOption, {});
            if (const std::optional<Moment> moment = selection.moment(); search.isEmpty() && moment)
                emit selection.lookup().zoomWanted({moment->event, after(moment->event)});
            else
                selection.lookup().reveal(search);
            emit selection.viewWanted(selection.device()->events > 1 ? "timeline" : "segments");
        };
    };
    const Value* site = first(Value::Type::Site);
    const Value* category = first(Value::Type::Category);
    const std::string blocks = values[keyOf(WasteKind::LateZeroGrad)] ? std::string(nameOf(Category::Gradients).label)
                               : values[keyOf(WasteKind::UnfusedAttention)]
                                   ? std::string(labelOf(ModelPart::AttentionScores))
                               : site != nullptr && !site->site.file.empty() ? locationOf(site->site)
                               : category != nullptr ? std::string(nameOf(static_cast<Category>(category->whole)).label)
                                                     : "";
    const bool traced = analysis.device() != nullptr;
    if (traced && !blocks.empty()) return {"Show blocks", toMoment(toQt(blocks))};

    const Value* step = first(Value::Type::Step);
    const std::optional<StepNumber> failed = analysis.failure() != nullptr ? analysis.failure()->step : std::nullopt;
    const bool isOfSamples = first(Value::Type::Length) != nullptr || first(Value::Type::SampleId) != nullptr;
    const std::optional<StepNumber> number = step != nullptr ? step->whole : isOfSamples ? failed : std::nullopt;
    if (number && selection.steps().size() > 1 && selection.findStep(*number) != nullptr)
        return {"Show " + toQt(stepNounOf(analysis.facts)), [&selection, number] {
                    selection.selectStepNumber(*number);
                    emit selection.viewWanted("steps");
                }};
    // A leak's bytes are those of the site that the headline names.
    if (traced && analysis.verdict.cause == cause::leak && analysis.verdict.site && first(Value::Type::Size) != nullptr)
        return {"Show blocks", toMoment(toQt(locationOf(*analysis.verdict.site)))};
    if (traced && (first(Value::Type::Size) != nullptr || first(Value::Type::Phase) != nullptr))
        return {analysis.failure() != nullptr ? "Show failure" : "Show peak", toMoment({})};
    return {};
}

} // namespace hw
