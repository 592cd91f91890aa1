#include "core/frameworks/vocabularies.h"

#include "core/base/embedded.h"
#include "core/model/numbers.h"
#include "core/text/pattern.h"
#include "core/text/text.h"

#include <cmath>

namespace hw {

std::span<const Vocabulary> vocabularies() {
    static const std::vector<Vocabulary> rows = [] {
        const Pattern row = R"(\n(\d+)\t[^\t\n]*\t?([^\t\n]*))";
        std::vector<Vocabulary> result;
        std::string_view text = embeddedFile("vocabularies.tsv");
        while (const auto match = row.find(text)) {
            result.push_back({std::llround(*wholeNumber((*match)[1])), (*match)[2]});
            text = {match->front().end(), text.end()};
        }
        return result;
    }();
    return rows;
}

std::optional<double> vocabularyOf(std::string_view model) {
    const std::string name = lowercase(model);
    std::optional<double> size;
    std::size_t longest = 0;
    for (const Vocabulary& each : vocabularies()) {
        if (name.empty() || each.modelNames.empty()) continue;
        const auto named = Pattern(std::string(each.modelNames).c_str()).find(name);
        if (!named || named->front().size() <= longest) continue;
        longest = named->front().size();
        size = static_cast<double>(each.size);
    }
    return size;
}

} // namespace hw
