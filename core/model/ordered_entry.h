#pragma once

#include <iterator>

namespace hw {

// For maps whose keys come in rising order, as a log's steps do. These then need no search.

template <class Map> auto findLatest(Map& map, const typename Map::key_type& key) {
    return !map.empty() && std::prev(map.end())->first == key ? std::prev(map.end()) : map.find(key);
}

/// As `map[key]`.
template <class Map> auto& orderedEntry(Map& map, const typename Map::key_type& key) {
    if (!map.empty() && std::prev(map.end())->first == key) return std::prev(map.end())->second;
    return map.try_emplace(map.end(), key)->second;
}

} // namespace hw
