#include "app/commands/change_names.h"

#include "app/commands/flags.h"
#include "core/analysis/changes/rewrites.h"
#include "core/model/allocator_conf.h"
#include "core/model/numbers.h"
#include "core/run/remote/host_path.h"
#include "core/text/pattern.h"

#include <fmt/format.h>

#include <cmath>
#include <filesystem>

namespace hw {
namespace {

const Rewrite* rewriteNamed(std::string_view word) {
    const auto found = std::ranges::find(rewrites(), word.substr(0, word.find_first_of("=+,")), &Rewrite::name);
    return found == rewrites().end() ? nullptr : &*found;
}

Change parseChange(std::string_view flag, std::string_view word, Amounts amounts) {
    const Rewrite* rewrite = rewriteNamed(word);
    if (rewrite == nullptr)
        throw UsageError(fmt::format("{}: \"{}\" is no change. There are {}", flag, word, listChanges()));
    const bool hasAmount = word.size() > rewrite->name.size();
    if (amounts == Amounts::Ignored || (!hasAmount && rewrite->amount != Rewrite::Amount::Needed))
        return {rewrite->kind};
    if (rewrite->amount == Rewrite::Amount::Absent)
        throw UsageError(fmt::format("{}: {} takes no value", flag, rewrite->name));
    if (rewrite->choices != nullptr) {
        const std::vector<std::string_view> names = rewrite->choices();
        const auto named = std::ranges::find(names, hasAmount ? word.substr(rewrite->name.size() + 1) : "");
        if (named == names.end())
            throw UsageError(fmt::format("{}: {} needs one of {}, as in {}={}", flag, rewrite->name,
                                         fmt::join(names, ", "), rewrite->name, names.back()));
        return {rewrite->kind, named - names.begin() + 1};
    }
    constexpr double most = 1e9;
    const double amount = hasAmount ? wholeNumber(word.substr(rewrite->name.size() + 1)).value_or(0) : 0;
    if (amount < 1 || amount > most || amount != std::floor(amount))
        throw UsageError(fmt::format("{0}: {1} needs a whole number above 0, as in {1}=4", flag, rewrite->name));
    return {rewrite->kind, static_cast<std::int64_t>(amount)};
}

AllocatorSettings settingsOf(const std::string& conf) {
    try {
        return parseAllocatorConf(conf);
    } catch (const BadInput& error) {
        throw UsageError(std::string("--conf: ") + error.what());
    }
}

void checkConf(std::string conf) {
    static const Pattern entry = R"(([a-z]\w*):(?:\[[^\]]*\]|[^,]+))";
    settingsOf(conf);
    std::erase(conf, ' ');
    std::map<std::string_view, std::string_view> entries;
    for (std::string_view rest = conf; const auto match = entry.find(rest);) {
        const std::string_view whole = match->front();
        if (const std::string_view first = entries.try_emplace((*match)[1], whole).first->second; first != whole)
            throw contradiction(first, whole);
        rest.remove_prefix(static_cast<std::size_t>(whole.data() - rest.data()) + whole.size());
    }
}

bool isSame(const Change& a, const Change& b) {
    return a.kind == b.kind && a.amount == b.amount && settingsOf(a.conf) == settingsOf(b.conf);
}

/// To stop it in all layers and start it in some is to keep it in those alone.
bool undoes(const Change& stop, const Change& start) {
    return stop.kind == Change::Kind::NoCheckpointing && start.kind == Change::Kind::Checkpointing &&
           (stop.amount > 0 || start.amount == 0);
}

} // namespace

Changes withoutRepeats(std::span<const GivenChange> given) {
    Changes changes;
    for (std::size_t i = 0; i < given.size(); ++i) {
        const Change& change = given[i].change;
        checkConf(change.conf);
        for (const auto& [earlier, typed] : given.first(i))
            if (earlier.kind == change.kind ? !isSame(earlier, change)
                                            : undoes(earlier, change) || undoes(change, earlier))
                throw contradiction(typed, given[i].typed);
        if (std::ranges::count(changes, change.kind, &Change::kind) == 0) changes.push_back(change);
    }
    return changes;
}

std::vector<GivenChange> parseChanges(std::string_view flag, const std::vector<std::string>& words, Amounts amounts,
                                      std::vector<std::string>& paths) {
    constexpr std::string_view conf = "conf=";
    std::vector<GivenChange> changes;
    for (const std::string& word : words) {
        if (std::error_code ignored; rewriteNamed(word) == nullptr &&
                                     (word == "-" || hostPathOf(word) || std::filesystem::exists(word, ignored))) {
            paths.push_back(word);
            continue;
        }
        for (std::string_view rest = word; !rest.empty();) {
            // An allocator's settings have commas of their own.
            const bool isConf = rest.starts_with(conf) || rest == "conf";
            const std::string_view one = rest.substr(0, rest.find_first_of(isConf ? "+" : "+,"));
            rest.remove_prefix(std::min(rest.size(), one.size() + 1));
            const Change change = isConf ? Change{Change::Kind::AllocatorConf, 0,
                                                  std::string(one.substr(std::min(one.size(), conf.size())))}
                                         : parseChange(flag, one, amounts);
            changes.push_back({change, fmt::format("{} {}", flag, one)});
        }
    }
    return changes;
}

std::string listChanges() {
    std::set<std::string> names;
    for (const Rewrite& rewrite : rewrites())
        names.insert(std::string(rewrite.name) +
                     (rewrite.choices != nullptr
                          ? "=NAME"
                          : std::array{"", "[=N]", "=N"}.at(static_cast<std::size_t>(rewrite.amount))));
    std::string list;
    for (const std::string& name : names) list += (list.empty() ? "" : ", ") + name;
    return list;
}

} // namespace hw
