#include "core/output/code/code.h"

#include "core/analysis/diagnosis/advice/advice.h"
#include "core/frameworks/memory_settings.h"
#include "core/frameworks/optimizers.h"
#include "core/output/code/recipes.h"
#include "core/output/wording/names.h"
#include "core/text/text.h"

#include <fmt/format.h>

#include <algorithm>

namespace hw {
namespace {

using Fields = CodeWriter::Fields;

void setIf(Fields& fields, std::string_view name, bool holds, std::string_view text = {}) {
    if (holds) fields[std::string(name)] = text;
}

std::vector<std::string_view> partsOf(std::string_view text, char separator) {
    std::vector<std::string_view> parts;
    while (!text.empty()) {
        parts.push_back(text.substr(0, text.find(separator)));
        text.remove_prefix(std::min(text.size(), parts.back().size() + 1));
    }
    return parts;
}

bool holds(std::string_view condition, const Fields& fields) {
    return std::ranges::all_of(partsOf(condition, ' '), [&](std::string_view word) {
        return word.starts_with('!') ? !fields.contains(word.substr(1)) : fields.contains(word);
    });
}

/// Nothing if a field is missing. A field's text is never read as a template.
std::optional<std::string> filled(std::string_view text, const Fields& fields) {
    static const Pattern field = R"(\$([a-z]+))";
    std::string result;
    while (const auto match = field.find(text)) {
        const auto value = fields.find((*match)[1]);
        if (value == fields.end()) return std::nullopt;
        result.append(text.begin(), match->front().begin()).append(value->second);
        text = {match->front().end(), text.end()};
    }
    return result.append(text);
}

/// What each change of a set knows of the others.
void addChanges(std::span<const Change> changes, Fields& fields) {
    for (const Change& change : changes) {
        const std::string name = nameOf(change);
        fields[name.substr(0, name.find('='))];
        if (change.kind == Change::Kind::Optimizer) fields[std::string(optimizerKeyOf(change.amount))];
    }
    setIf(fields, "slices", holds("plain split_batch !packing", fields));
    setIf(fields, "unsure_optimizer", holds("optimizer", fields) || holds("!fuses !cannot_fuse", fields));
}

Fields withValuesOf(const Advice& advice, Fields fields) {
    const Values& values = advice.values;
    for (const char* name : {"amount", "samples", "accumulation", "layers"})
        setIf(fields, name, values[name].whole > 0, std::to_string(values[name].whole));
    for (const char* flag : {"math", "own"}) setIf(fields, flag, static_cast<bool>(values[flag]));
    setIf(fields, "fraction", values["fraction"].real > 0, fmt::format("{:g}", values["fraction"].real));
    const std::optional<std::string> conf = plainAllocatorConf(values["conf"].text);
    setIf(fields, "conf", conf.has_value(), conf.value_or(""));

    // Advice that no trace has sized starts from a usual amount.
    const std::int64_t amount = values["amount"].whole;
    const std::int64_t usual = advice.kind == AdviceKind::ChunkLoss ? 8 : 2;
    fields["parts"] = std::to_string(amount > 0 ? amount : usual);
    fields["size"] = fields.contains("samples") ? fields["samples"] : "(batch_rows - 1) // " + fields["parts"] + " + 1";

    // Where the layers are found by their shape, a front end such as a vision tower may come before them.
    const std::int64_t layers = values["layers"].whole;
    const bool stops = advice.kind == AdviceKind::StopCheckpointing;
    const std::int64_t first = stops ? layers - amount : amount;
    const std::string last = layers > 0 && !fields.contains("class") ? fmt::format("[-{}:]", layers) : "";
    setIf(fields, "slice", amount == 0 || first > 0, amount == 0 ? "" : fmt::format("{}[:{}]", last, first));
    return fields;
}

AdviceKind recipeKindOf(AdviceKind kind) {
    using enum AdviceKind;
    if (kind == SetAllocator || kind == SetAllocatorAgainstRetries || kind == ExpandAgainstPieces)
        return AddAllocatorSetting;
    if (kind == GuardBatches) return SplitLongBatch;
    return kind == CapLengths || kind == CapBeforeLimit ? CapLengthsAt : kind;
}

class Sections {
public:
    explicit Sections(bool ofTrainer) : m_ofTrainer(ofTrainer) {}

    void add(Spot spot, const std::string& text) {
        // The Trainer makes its own optimizer, so that is changed once the trainer is there.
        if (m_ofTrainer && (spot == Spot::NewOptimizer || spot == Spot::Optimizer)) spot = Spot::AfterTrainer;
        std::vector<std::string>& blocks = m_blocks[spot];
        if (spot == Spot::Imports || spot == Spot::Arguments || spot == Spot::Loader)
            for (const std::string_view line : partsOf(text, '\n')) addLine(blocks, line);
        else if (std::ranges::count(blocks, text) == 0)
            blocks.push_back(text);
    }

    [[nodiscard]] std::string text() {
        const auto usesTorch = [](const auto& section) {
            return section.first != Spot::Imports && std::ranges::any_of(section.second, [](const std::string& block) {
                       return contains(block, "torch.");
                   });
        };
        // A script for the Trainer often has no need of it.
        if (m_ofTrainer && std::ranges::any_of(m_blocks, usesTorch)) add(Spot::Imports, "import torch");
        std::vector<std::string> sections;
        for (auto& [spot, blocks] : m_blocks) {
            if (spot == Spot::Imports)
                std::ranges::sort(blocks, {}, [](const std::string& line) { return std::pair(line[0] == 'f', line); });
            sections.push_back(fmt::format("# {}\n{}", commentOn(spot), fmt::join(blocks, "\n")));
        }
        return fmt::format("{}", fmt::join(sections, "\n\n"));
    }

private:
    /// A later value of an argument replaces an earlier one.
    static void addLine(std::vector<std::string>& lines, std::string_view line) {
        const auto keyOf = [](std::string_view each) { return each.substr(0, each.find('=')); };
        std::erase_if(lines, [&](const std::string& other) { return keyOf(other) == keyOf(line); });
        lines.emplace_back(line);
    }

    bool m_ofTrainer;
    std::map<Spot, std::vector<std::string>> m_blocks;
};

} // namespace

CodeWriter::CodeWriter(const Analysis& analysis) {
    static const Pattern identifier = R"(\A[A-Za-z_][A-Za-z0-9_]{0,79}\z)";
    const Script script(analysis, analysis.device());
    const Framework& framework = *script.framework;
    const DeviceDigest* device = analysis.device();
    const StepHabits habits = device != nullptr && device->remedies ? device->remedies->habits : StepHabits();
    const auto set = [this](std::string_view name, bool holds) { setIf(m_fields, name, holds); };
    // A framework goes by the last word of its name.
    set(framework.name.empty() ? "plain" : framework.name.substr(framework.name.rfind(' ') + 1), true);
    set("python", !holds("!plain !Trainer !Lightning !DeepSpeed", m_fields));
    set("megatron", !holds("!Megatron-LM !slime", m_fields));
    set("ray", framework.colocatesEngine || !framework.usesPyTorch);
    set("on_megatron", script.onMegatron);
    set("transformers", script.usesTransformers);
    // A step that ends before its loss does not show which it is, so the code checks that itself.
    const bool sawLoss = device != nullptr && device->siteSummary.computesLoss;
    set("causal_loss", script.usesModelsLoss || (script.usesTransformers && !sawLoss && m_fields.contains("Trainer")));
    set("zero", script.usesDeepSpeed);
    set("fully_shard", script.usesFullyShard);
    set("trl", script.usesTrl);
    set("packs", script.canPack);
    set("infers", script.infers);
    set("sharded", script.shards);
    set("fuses", script.optimizerFuses == true);
    set("cannot_fuse", script.optimizerFuses == false);
    set("adam", habits.optimizers.empty() || habits.optimizers == std::vector<std::string>{"AdamW"});
    set("padded", habits.padded);
    set("autocasts", habits.autocasts);
    set("compiled", habits.compiled);
    set("clips", habits.clipsGradients);
    set("traced", device != nullptr);
    set("tokens", analysis.facts.lengthUnit == "tokens");
    setIf(m_fields, "class", identifier.foundIn(script.layerClass), script.layerClass);
    m_fields["model"] = m_fields.contains("Lightning") ? "self" : "model";
    m_fields["lr"] = m_fields.contains("Trainer") ? "trainer.args.learning_rate" : "learning_rate";
    m_fields["lightning"] = script.usesOldLightning ? "pytorch_lightning" : "lightning.pytorch";
}

std::string CodeWriter::codeOf(const Advice& advice) const {
    Fields shared = m_fields;
    addChanges(advice.changes, shared);
    std::vector<const Advice*> parts{&advice};
    for (const Advice& other : advice.together) parts.push_back(&other);

    std::map<const Recipe*, Fields> chosen; // in the table's order
    std::vector<std::string_view> contexts;
    for (const Advice* part : parts) {
        Fields fields = withValuesOf(*part, shared);
        const auto recipe = std::ranges::find_if(recipes(), [&](const Recipe& each) {
            return each.advice == recipeKindOf(part->kind) && holds(each.when, fields);
        });
        if (recipe == recipes().end()) return {};
        chosen[&*recipe] = std::move(fields);
        for (const Piece& piece : recipe->pieces)
            if (piece.spot == Spot::Context) contexts.push_back(piece.text);
    }

    Sections sections(m_fields.contains("Trainer"));
    for (auto& [recipe, fields] : chosen) {
        setIf(fields, "contexts", !contexts.empty(), fmt::format("{}", fmt::join(contexts, ", ")));
        for (const Piece& piece : recipe->pieces) {
            if (piece.spot == Spot::Context || !holds(piece.when, fields)) continue;
            const std::optional<std::string> text = filled(piece.text, fields);
            if (!text) return {};
            sections.add(piece.spot, *text);
        }
    }
    return sections.text();
}

std::string codeOf(const WhatIf& asked, const Analysis& analysis) {
    Changes changes = asked.changes;
    if (asked.conf) changes.push_back({Change::Kind::AllocatorConf, 0, *asked.conf});
    if (asked.length) changes.push_back({Change::Kind::LengthCap, asked.length->count});
    if (includes(changes, Change::Kind::Packing) && !Script(analysis, analysis.device()).canPack) return {};
    return CodeWriter(analysis).codeOf(adviceForAll(analysis, analysis.device(), changes));
}

} // namespace hw
