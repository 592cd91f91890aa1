#include "core/analysis/compare/parts.h"

namespace hw::comparing {
namespace {

std::string_view lastParts(std::string_view path, int count) {
    std::size_t start = path.size();
    for (; count > 0 && start != std::string_view::npos; --count)
        start = start == 0 ? std::string_view::npos : path.find_last_of("/\\", start - 1);
    return start == std::string_view::npos ? path : path.substr(start + 1);
}

} // namespace

std::map<std::string, std::string> pairPaths(std::set<std::string> base, std::set<std::string> head) {
    constexpr int deepest = 16;
    std::map<std::string, std::string> pairs;
    for (const std::string& path : base)
        if (head.erase(path) > 0) pairs.emplace(path, path);
    for (int parts = deepest; parts > 0; --parts) {
        std::erase_if(base, [&](const std::string& path) { return pairs.contains(path); });
        std::map<std::string, Both<std::vector<std::string>>> byEnding;
        const auto ending = [parts](const std::string& path) {
            std::string text(lastParts(path, parts));
            std::ranges::replace(text, '\\', '/');
            return text;
        };
        for (const std::string& path : base) byEnding[ending(path)].base.push_back(path);
        for (const std::string& path : head) byEnding[ending(path)].head.push_back(path);
        for (const auto& [text, paths] : byEnding) {
            if (paths.base.size() != 1 || paths.head.size() != 1) continue;
            pairs.emplace(paths.base.front(), paths.head.front());
            head.erase(paths.head.front());
        }
    }
    return pairs;
}

} // namespace hw::comparing
