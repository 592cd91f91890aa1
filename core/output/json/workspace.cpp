#include "core/output/json/workspace.h"

#include "core/base/error.h"
#include "core/io/platform.h"
#include "core/output/json/json_values.h"
#include "core/readers/own_output.h"
#include "core/run/remote/host_path.h"
#include "core/text/text.h"

#include <fmt/core.h>

#include <charconv>
#include <set>

namespace hw {
namespace {

namespace fs = std::filesystem;

constexpr int workspaceVersion = 1;
constexpr std::size_t largestWorkspace = std::size_t{16} << 20;
constexpr std::array<std::string_view, 3> kindNames{"pin", "arrow", "range"};

template <class T> std::optional<T> optionalIn(const Json& json, const char* key) {
    if (!json.contains(key) || json[key].is_null()) return std::nullopt;
    using Stored = std::conditional_t<std::is_same_v<T, int>, int, std::int64_t>;
    constexpr std::int64_t largest =
        std::is_same_v<T, int> || std::is_same_v<T, EventId> ? INT32_MAX : std::int64_t{1} << 53;
    if (!json[key].is_number_integer() || std::abs(json[key].get<double>()) > largest)
        throw BadInput(fmt::format("\"{}\" is no whole number in range", key));
    return T(json[key].get<Stored>());
}

Json eventJson(std::optional<EventId> event) { return event ? Json(indexOf(*event)) : Json(); }

Json anchorJson(const Anchor& anchor) {
    // An address is text, as many readers of JSON would round it.
    return {
        {"view", anchor.view},
        {"input", anchor.input},
        {"fingerprint", anchor.fingerprint},
        {"rank", toJson(anchor.rank)},
        {"device", toJson(anchor.device)},
        {"step", toJson(anchor.step)},
        {"event", eventJson(anchor.event)},
        {"address", anchor.address ? Json(fmt::format("{:x}", static_cast<std::uint64_t>(*anchor.address))) : Json()},
        {"frames", anchor.frames},
        {"height_bytes", toJson(anchor.height)}};
}

Anchor anchorIn(const Json& json) {
    Anchor anchor{json.at("view"),
                  printable(json.at("input").get<std::string>()),
                  json.at("fingerprint"),
                  optionalIn<int>(json, "rank"),
                  optionalIn<int>(json, "device"),
                  optionalIn<StepNumber>(json, "step"),
                  optionalIn<EventId>(json, "event"),
                  std::nullopt,
                  json.value("frames", std::vector<std::string>()),
                  optionalIn<Bytes>(json, "height_bytes")};
    if (json.contains("address") && !json["address"].is_null()) {
        const std::string text = json["address"];
        std::uint64_t address = 0;
        if (std::from_chars(text.data(), text.data() + text.size(), address, 16).ec != std::errc())
            throw BadInput("an address is not hexadecimal");
        anchor.address = Address{address};
    }
    return anchor;
}

Json noteJson(const Note& note) {
    return {{"kind", kindNames[static_cast<std::size_t>(note.kind)]},
            {"text", note.text},
            {"at", anchorJson(note.at)},
            {"to", toJson(note.to, anchorJson)}};
}

Note noteIn(const Json& json) {
    const auto* kind = std::ranges::find(kindNames, json.at("kind").get<std::string>());
    if (kind == kindNames.end()) throw BadInput("a note is of no known kind");
    Note note{static_cast<Note::Kind>(kind - kindNames.begin()), printable(json.at("text").get<std::string>()),
              anchorIn(json.at("at")), std::nullopt};
    if (note.kind != Note::Kind::Pin) note.to = anchorIn(json.at("to"));
    return note;
}

Json runJson(const RunInputs& run, const fs::path& folder) {
    if (run.empty()) return {};
    const auto pathJson = [&](const std::string& path) {
        if (path == "-") throw BadInput("a run from standard input cannot be opened again; save the log to a file");
        if (hostPathOf(path)) return Json{{"relative", path}, {"absolute", path}, {"on_host", true}};
        const fs::path full = fs::absolute(path).lexically_normal();
        return Json{{"relative", full.lexically_relative(folder).string()}, {"absolute", full.string()}};
    };
    const RunOptions& options = run.options;
    return {{"paths", arrayOf(run.paths, pathJson)},
            {"demo", run.demo},
            {"step_column", options.log.stepColumn},
            {"length_column", options.log.lengthColumn},
            {"pattern", options.log.pattern},
            {"step_marker", options.steps.marker},
            {"step_offset", toJson(options.steps.offset)},
            {"card_bytes", toJson(options.gpuSize)}};
}

RunInputs runIn(const Json& json, const fs::path& folder) {
    if (json.is_null()) return {};
    RunInputs run{{},
                  json.value("demo", false),
                  {{json.value("step_column", ""), json.value("length_column", ""), json.value("pattern", "")},
                   {json.value("step_marker", ""), optionalIn<StepNumber>(json, "step_offset")},
                   optionalIn<Bytes>(json, "card_bytes")}};
    for (const Json& path : json.at("paths")) {
        if (const std::string text = path.at("absolute"); path.value("on_host", false) && hostPathOf(text)) {
            run.paths.push_back(text);
            continue;
        }
        fs::path beside = (folder / path.at("relative").get<std::string>()).lexically_normal();
        if (!beside.has_filename()) beside = beside.parent_path();
        const fs::path full = folder / path.at("absolute").get<std::string>();
        std::error_code ignored;
        run.paths.push_back(fs::exists(beside, ignored) || !fs::exists(full, ignored) ? beside : full);
    }
    return run;
}

fs::path folderOf(const std::string& path) { return fs::absolute(path).lexically_normal().parent_path(); }

FileError unreadable(const std::string& path, const BadInput& error) {
    return {path, std::string("this workspace cannot be opened: ") + error.what()};
}

Workspace workspaceIn(const std::string& text, const fs::path& folder) {
    const auto shallow = [](int depth, Json::parse_event_t, Json&) {
        return depth <= 8 ? true : throw BadInput("it is nested too deeply");
    };
    const Json json = Json::parse(text, shallow);
    if (const int version = json.at(workspaceKey); version != workspaceVersion)
        throw BadInput(
            fmt::format("it is of version {}, and this release reads version {}", version, workspaceVersion));
    const Json& view = json.at("view");
    Workspace workspace{runIn(json.at("run"), folder),
                        runIn(json.value("compared", Json()), folder),
                        {optionalIn<int>(view, "rank"),
                         optionalIn<int>(view, "device"),
                         optionalIn<StepNumber>(view, "step"),
                         optionalIn<EventId>(view, "event"),
                         optionalIn<int>(view, "offset").value_or(0),
                         {}},
                        {}};
    for (const auto& [name, value] : view.at("options").items()) workspace.view.options[name] = value;
    for (const Json& note : json.at("notes")) workspace.notes.push_back(noteIn(note));
    for (const Json& run : json.value("listed", Json::array())) workspace.listed.push_back(runIn(run, folder));
    if (workspace.run.empty() || std::ranges::any_of(workspace.listed, &RunInputs::empty))
        throw BadInput("it names no run");
    return workspace;
}

} // namespace

std::vector<std::string> hostsOf(const Workspace& workspace) {
    std::vector<std::string> paths = workspace.run.paths;
    paths.insert(paths.end(), workspace.compared.paths.begin(), workspace.compared.paths.end());
    for (const RunInputs& run : workspace.listed) paths.insert(paths.end(), run.paths.begin(), run.paths.end());
    if (const auto dataset = workspace.view.options.find("whatif.dataset"); dataset != workspace.view.options.end())
        paths.push_back(dataset->second);
    std::set<std::string> hosts;
    for (const std::string& path : paths)
        if (const std::optional<HostPath> remote = hostPathOf(path)) hosts.insert(remote->host);
    return {hosts.begin(), hosts.end()};
}

bool isWorkspaceFile(const std::string& path) { return isWorkspace(headOfFile(path)); }

Workspace workspaceOfText(const std::string& text, const std::string& path) {
    try {
        if (text.size() > largestWorkspace) throw BadInput("it is over 16 MiB");
        return workspaceIn(text, folderOf(path));
    } catch (const Json::exception&) {
        throw FileError(path, "a damaged workspace: it is cut off, or a part of it is missing or of the wrong type");
    } catch (const BadInput& error) {
        throw unreadable(path, error);
    }
}

Workspace readWorkspace(const std::string& path) {
    try {
        return workspaceOfText(readUpTo(*openFile(path), largestWorkspace + 1), path);
    } catch (const BadInput& error) {
        throw unreadable(path, error);
    }
}

std::string textOfWorkspace(const Workspace& workspace, const std::string& path) {
    const ViewState& view = workspace.view;
    const auto inFolder = [folder = folderOf(path)](const RunInputs& run) { return runJson(run, folder); };
    try {
        Json json{{workspaceKey, workspaceVersion},
                  {"run", inFolder(workspace.run)},
                  {"compared", inFolder(workspace.compared)},
                  {"view",
                   {{"rank", toJson(view.rank)},
                    {"device", toJson(view.device)},
                    {"step", toJson(view.step)},
                    {"event", eventJson(view.event)},
                    {"offset", view.offset},
                    {"options", view.options}}},
                  {"notes", arrayOf(workspace.notes, noteJson)}};
        if (!workspace.listed.empty()) json["listed"] = arrayOf(workspace.listed, inFolder);
        return dumpJson(json);
    } catch (const BadInput& error) {
        throw FileError(path, error.what());
    }
}

void writeWorkspace(const Workspace& workspace, const std::string& path) {
    writeAtomically(path, textOfWorkspace(workspace, path));
}

} // namespace hw
