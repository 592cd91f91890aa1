#include "core/output/wording/phrase.h"

#include "core/frameworks/framework.h"
#include "core/model/format.h"
#include "core/output/wording/symptoms.h"
#include "core/text/text.h"

#include <fmt/core.h>

#include <algorithm>

namespace hw {
namespace {

std::string heldAs(Category category) {
    if (category == Category::Unknown) return "unknown use";
    return category == Category::KvCache ? std::string(nameOf(category).label) : lowercase(nameOf(category).label);
}

std::string countOf(std::int64_t count, std::string_view noun, const Wording& wording) {
    if (noun.empty() || noun == "n") return noun.empty() ? formatCount(count) : std::to_string(count);
    if (noun == "noun") noun = wording.stepNoun;
    if (noun == "logged") return counted(static_cast<std::size_t>(count), fmt::format("logged {}", wording.stepNoun));
    const std::size_t slash = noun.find('/');
    if (slash == std::string_view::npos) return counted(static_cast<std::size_t>(count), noun);
    return fmt::format("{} {}", formatCount(count), count == 1 ? noun.substr(0, slash) : noun.substr(slash + 1));
}

/// "85,600 tokens × 151,936 × 2 B"
std::string factorsOf(const Value& factoring, const Wording& wording) {
    const std::int64_t each = factoring.items.at(1).whole;
    const std::int64_t width = factoring.items.at(2).whole;
    const std::int64_t otherWidth = factoring.items.at(3).whole;
    const auto product = [each](std::int64_t elements) {
        return fmt::format("{} × {} B", formatCount(elements), each / elements);
    };
    return fmt::format("{} × {}{}", wording.length(Tokens(factoring.items.front().whole)),
                       width > 0 ? product(width) : formatCount(each) + " B",
                       otherWidth > 0 ? " (or " + product(otherWidth) + ")" : "");
}

std::string shown(const Value& value, std::string_view how, const Wording& wording);

std::string listed(const Value& list, std::string_view how, const Wording& wording) {
    constexpr std::size_t most = 8;
    std::vector<std::string> texts;
    for (const Value& item : std::span(list.items).first(std::min(most, list.items.size())))
        texts.push_back(shown(item, {}, wording));
    if (list.items.size() > most) texts.push_back(fmt::format("{} more", list.items.size() - most));
    if (how != "or") return listOf(texts);
    std::string text;
    for (const std::string& each : texts) text += (text.empty() ? "" : texts.size() > 2 ? ", or " : " or ") + each;
    return text;
}

std::string shown(const Value& value, std::string_view how, const Wording& wording) {
    using Type = Value::Type;
    switch (value.type) {
    case Type::Absent:
    case Type::Flag: return {};
    case Type::Count: return countOf(value.whole, how, wording);
    case Type::Number: return fmt::format("{:g}", value.real);
    case Type::Size: return formatBytes(value.bytes(), how.empty() ? 2 : how.front() - '0');
    case Type::Length: return how == "n" ? formatCount(value.whole) : wording.length(Tokens(value.whole));
    case Type::Times: return formatTimes(value.real);
    case Type::Share: return how.empty() ? formatShare(value.real) : fmt::format("{:.1f}%", 100 * value.real);
    case Type::Step: return wording.step(value.whole);
    case Type::Category: return std::string(nameOf(static_cast<Category>(value.whole)).label);
    case Type::Phase: return std::string(nameOf(static_cast<Phase>(value.whole)));
    case Type::Symptom: return std::string(describe(static_cast<Symptom>(value.whole)));
    case Type::Site:
        return how == "at" ? locationOf(value.site) : how == "function" ? value.site.function : describe(value.site);
    case Type::Holding:
        return formatBytes(value.items.at(1).bytes()) + " of " + heldAs(static_cast<Category>(value.items.at(0).whole));
    case Type::SampleId: return sampleName(value.text);
    case Type::Term:
    case Type::Path:
    case Type::Message: return printable(value.text);
    case Type::Factoring: return factorsOf(value, wording);
    case Type::List: return listed(value, how, wording);
    }
    return {};
}

class Filler {
public:
    Filler(std::string_view sentence, const Values& values, const Wording& wording)
        : m_rest(sentence), m_values(values), m_wording(wording) {}

    struct Text {
        std::string text;
        bool whole = true;
    };

    /// Up to a closing bracket or the end: the first alternative that is whole, else the last.
    Text alternatives() {
        Text chosen = sequence();
        while (take() == '|')
            if (Text next = sequence(); !chosen.whole) chosen = std::move(next);
        return chosen;
    }

private:
    char take() {
        const char next = m_rest.empty() ? '\0' : m_rest.front();
        m_rest.remove_prefix(m_rest.empty() ? 0 : 1);
        return next;
    }

    Text sequence() {
        Text result;
        while (!m_rest.empty() && m_rest.front() != '|' && m_rest.front() != ']') {
            const char next = take();
            if (next == '{') {
                addValue(result);
            } else if (next != '[') {
                result.text += next == '\\' ? take() : next;
            } else if (const Text inner = alternatives(); inner.whole) {
                result.text += inner.text;
            }
        }
        return result;
    }

    void addValue(Text& result) {
        const std::string_view field = m_rest.substr(0, m_rest.find('}'));
        m_rest.remove_prefix(std::min(m_rest.size(), field.size() + 1));
        const std::size_t colon = std::min(field.find(':'), field.size());
        const std::string_view name =
            field.substr(0, colon).substr(field.starts_with('?') || field.starts_with('^') ? 1 : 0);
        const Value& value = name == "noun"   ? Value::term(m_wording.stepNoun)
                             : name == "unit" ? Value::term(m_wording.lengthUnit)
                                              : m_values[name];
        result.whole = result.whole && value;
        if (field.starts_with('?')) return;
        const std::string text = value ? shown(value, field.substr(std::min(colon + 1, field.size())), m_wording)
                                       : "{" + std::string(name) + "}";
        result.text += field.starts_with('^') ? capitalized(text) : text;
    }

    std::string_view m_rest;
    const Values& m_values;
    const Wording& m_wording;
};

} // namespace

Wording::Wording(const RunFacts& facts) : stepNoun(frameworkOf(facts).stepNoun), lengthUnit(facts.lengthUnit) {}

std::string Wording::unitName() const {
    return lengthUnit.substr(0, lengthUnit.size() - (lengthUnit.ends_with("ches") ? 2 : 1));
}

std::string Wording::length(Tokens count) const {
    return formatCount(count.count) + " " + (count.count == 1 ? unitName() : lengthUnit);
}

std::string Wording::step(StepNumber number) const { return fmt::format("{} {}", stepNoun, number); }

std::string sampleName(const std::string& id) { return (std::ranges::all_of(id, isDigit) ? "#" : "") + id; }

std::string fill(std::string_view sentence, const Values& values, const Wording& wording) {
    return Filler(sentence, values, wording).alternatives().text;
}

} // namespace hw
