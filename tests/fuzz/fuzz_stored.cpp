#include "core/output/json/json_report.h"
#include "core/output/json/workspace.h"
#include "core/output/text/text_report.h"
#include "core/readers/format.h"

#include <protozero/pbf_reader.hpp>
#include <protozero/pbf_writer.hpp>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <unistd.h>

// What Highwater itself stores. The program's name tells which.
namespace {

constexpr protozero::pbf_tag_type fieldOfRecords = 2;
constexpr protozero::pbf_tag_type fieldOfExtracts = 3;

void (*openInput)(std::string_view bytes) = nullptr;

/// Whatever opens must be the same after it has been saved.
void openWorkspace(std::string_view bytes) {
    const std::string path = std::filesystem::temp_directory_path() / ("fuzz-" + std::to_string(::getpid()));
    std::ofstream(path, std::ios::binary) << bytes;
    const hw::Workspace opened = hw::readWorkspace(path);
    hw::writeWorkspace(opened, path);
    if (hw::readWorkspace(path).notes.size() != opened.notes.size()) std::abort();
}

void addExtract(std::string& digest, const std::string& bytes) {
    protozero::pbf_writer file(digest);
    protozero::pbf_writer entry(file, fieldOfExtracts);
    entry.add_string(1, "train.log");
    entry.add_bytes(2, "\x89Highwater extract log\n" + bytes);
}

void analyze(const std::vector<hw::Source>& sources) {
    hw::Progress progress;
    const hw::RunPtr run = hw::loadRun("fuzz", sources, {}, progress);
    hw::jsonReport(*run);
    hw::textReport(*run);
}

/// A digest's checksum would keep most changes from its records, so the input is the records alone.
void openRecords(std::string_view records) {
    std::string digest = std::string(hw::digestSignature) + "3\n";
    protozero::pbf_writer(digest).add_bytes(fieldOfRecords, records.data(), records.size());
    analyze({hw::memorySource("input", digest)});
}

/// The input is what a digest has of one log. It is joined with a real trace's steps, and compared with that digest's
/// own copy of the log.
void openExtract(std::string_view extract) {
    static const std::string whole = [] {
        std::ifstream file(HIGHWATER_FIXTURES "/digests/version-3/rank2.digest", std::ios::binary);
        return std::string(std::istreambuf_iterator<char>(file), {});
    }();
    std::string alone = whole.substr(0, whole.find('\n') + 1);
    protozero::pbf_reader fields(whole.data() + alone.size(), whole.size() - alone.size());
    if (fields.next(fieldOfRecords)) protozero::pbf_writer(alone).add_bytes(fieldOfRecords, fields.get_view());
    addExtract(alone, std::string(extract));
    analyze({hw::memorySource("input", alone)});
    analyze({hw::memorySource("input", alone), hw::memorySource("other", whole)});
}

} // namespace

extern "C" int LLVMFuzzerInitialize(int* /*count*/, char*** arguments) {
    const std::string_view name = **arguments;
    openInput = name.ends_with("workspace") ? openWorkspace : name.ends_with("extract") ? openExtract : openRecords;
    return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    try {
        openInput({reinterpret_cast<const char*>(data), size});
    } catch (const hw::FileError&) {
        return 0;
    }
    return 0;
}
