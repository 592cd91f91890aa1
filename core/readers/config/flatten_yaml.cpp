#include "core/readers/config/flatten.h"

#include <algorithm>
#include <map>
#include <set>
#include <sstream>
#include <utility>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/parser.h>

namespace hw::config {
namespace {

struct NotOneMap : std::exception {};

/// Takes the parser's events, so that no tree is built. An alias copies entries, which count against their limit.
class Flattener final : public YAML::EventHandler {
public:
    void OnDocumentStart(const YAML::Mark& /*mark*/) override {}
    void OnDocumentEnd() override {}
    void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override {
        if (!m_open.empty()) OnScalar(mark, "", anchor, "null");
    }

    void OnScalar(const YAML::Mark& /*mark*/, const std::string& /*tag*/, YAML::anchor_t anchor,
                  const std::string& value) override {
        if (!m_open.empty() && m_open.back().isMap && !m_open.back().key) {
            if (!m_open.back().keys.insert(value).second && value != mergeKey) throw NotOneMap();
            m_open.back().key = value;
            return;
        }
        const Place place = nextPlace();
        add(place, "", value);
        m_anchors[anchor] = {m_entries.size() - 1, m_entries.size(), place.path.size()};
    }

    void OnAlias(const YAML::Mark& /*mark*/, YAML::anchor_t anchor) override {
        const Place place = nextPlace();
        const Anchored anchored = m_anchors[anchor]; // empty while it is still open, so a cycle ends here
        for (std::size_t i = anchored.first; i < anchored.limit; ++i) {
            const Entry entry = m_entries[i];
            std::string_view rest =
                std::string_view(entry.path).substr(std::min(anchored.pathLength, entry.path.size()));
            if (rest.starts_with('.')) rest.remove_prefix(1);
            add({place.path, place.merges + m_merges[i]}, rest, entry.value);
        }
    }

    void OnSequenceStart(const YAML::Mark& /*mark*/, const std::string& /*tag*/, YAML::anchor_t anchor,
                         YAML::EmitterStyle::value /*style*/) override {
        open(nextPlace(), false, anchor);
    }
    void OnMapStart(const YAML::Mark& /*mark*/, const std::string& /*tag*/, YAML::anchor_t anchor,
                    YAML::EmitterStyle::value /*style*/) override {
        open(m_open.empty() && m_entries.empty() ? Place() : nextPlace(), true, anchor);
    }
    void OnSequenceEnd() override { close(); }
    void OnMapEnd() override { close(); }

    /// A map's own values come before those merged into it, wherever they were written.
    Entries take() {
        std::multimap<std::size_t, Entry> byMerges;
        for (std::size_t i = 0; i < m_entries.size(); ++i) byMerges.emplace(m_merges[i], std::move(m_entries[i]));
        Entries entries;
        for (auto& [merges, entry] : byMerges) entries.push_back(std::move(entry));
        return entries;
    }

private:
    static constexpr std::string_view mergeKey = "<<";

    struct Place {
        std::string path;
        std::size_t merges = 0;  ///< through which it is reached
        bool isMergeKey = false; ///< then the items of a list here are all merged
    };
    struct Open {
        Place place;
        bool isMap = false;
        YAML::anchor_t anchor = YAML::NullAnchor;
        std::size_t firstEntry = 0;
        std::size_t items = 0;
        std::optional<std::string> key; ///< that waits for its value
        std::set<std::string> keys;
    };
    struct Anchored {
        std::size_t first = 0;
        std::size_t limit = 0;
        std::size_t pathLength = 0;
    };

    Place nextPlace() {
        if (m_open.empty() || (m_open.back().isMap && !m_open.back().key)) throw NotOneMap();
        Open& parent = m_open.back();
        if (!parent.isMap && parent.place.isMergeKey) return {parent.place.path, parent.place.merges};
        const std::string key = parent.isMap ? *std::exchange(parent.key, {}) : std::to_string(parent.items++);
        if (key == mergeKey) return {parent.place.path, parent.place.merges + 1, true};
        return {pathOf(parent.place.path, key), parent.place.merges};
    }

    void add(const Place& place, std::string_view rest, std::string_view value) {
        addEntry(m_entries, pathOf(place.path, rest), value);
        m_merges.push_back(place.merges);
    }

    void open(Place place, bool isMap, YAML::anchor_t anchor) {
        checkNesting(m_open.size());
        m_open.push_back({std::move(place), isMap, anchor, m_entries.size()});
    }

    void close() {
        const Open& last = m_open.back();
        m_anchors[last.anchor] = {last.firstEntry, m_entries.size(), last.place.path.size()};
        m_open.pop_back();
    }

    Entries m_entries;
    std::vector<std::size_t> m_merges; ///< of each entry
    std::vector<Open> m_open;
    std::map<YAML::anchor_t, Anchored> m_anchors;
};

} // namespace

std::optional<Entries> flattenYaml(std::string_view text) {
    std::istringstream stream{std::string(text)};
    Flattener flattener;
    try {
        YAML::Parser parser(stream);
        // After the first, only an empty document passes the flattener.
        constexpr int mostDocuments = 2;
        for (int count = 1; parser.HandleNextDocument(flattener); ++count)
            if (count > mostDocuments) return std::nullopt;
    } catch (const YAML::Exception&) {
        return std::nullopt;
    } catch (const NotOneMap&) {
        return std::nullopt;
    }
    return flattener.take();
}

} // namespace hw::config
