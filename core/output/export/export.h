#pragma once

#include "core/io/sink.h"
#include "core/run/run.h"

/// A run, or some of its steps, in the formats of other tools. docs/formats.md describes them.
namespace hw {

enum class ExportFormat : std::uint8_t { Perfetto, Folded, Csv, Snapshot };
inline constexpr std::array exportFormatKeys{"perfetto", "folded", "csv", "snapshot"};

enum class ExportTable : std::uint8_t { Steps, Blocks, Sites, Model };
inline constexpr std::array exportTableKeys{"steps", "blocks", "sites", "model"};

/// Both ends are included, and either may be open.
struct StepRange {
    std::optional<StepNumber> first;
    std::optional<StepNumber> last;

    [[nodiscard]] bool isWhole() const { return !first && !last; }
    [[nodiscard]] bool contains(StepNumber step) const {
        return first.value_or(step) <= step && step <= last.value_or(step);
    }
};

struct ExportRequest {
    ExportFormat format = ExportFormat::Perfetto;
    ExportTable table = ExportTable::Steps;
    StepRange steps;
    /// With neither: every device if the format holds several, else the verdict's.
    std::optional<int> rank;
    std::optional<int> device;
    /// For an export of one moment. By default it is the last failure within the steps, else their peak.
    std::optional<Moment> moment;
    bool atPeak = false;
    bool allFrames = false;
    bool hideNames = false; ///< a snapshot then has no annotations, and none of the user's folders

    [[nodiscard]] bool isOfMoment() const {
        return format == ExportFormat::Folded ||
               (format == ExportFormat::Csv && (table == ExportTable::Blocks || table == ExportTable::Sites));
    }
    [[nodiscard]] bool holdsSeveralDevices() const { return !isOfMoment() && format != ExportFormat::Snapshot; }
};

struct Exported {
    std::string what; ///< "steps 18 to 19 of rank 0, GPU 0"
    std::vector<std::string> warnings;
};

// Both throw FileError or Cancelled.
Exported exportRun(const Run& run, const ExportRequest& request, const Sink& sink, Progress& progress);
/// Replaces the file atomically, unless it is an input.
Exported exportToFile(const Run& run, const ExportRequest& request, const std::string& path, Progress& progress);

} // namespace hw
