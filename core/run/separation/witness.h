#pragma once

#include "core/run/digests/record.h"

/// What one input tells of the run that it comes from. Nothing in it depends on the other inputs.
namespace hw::separation {

/// The names of source files, without their folders.
using Code = std::set<std::string, std::less<>>;

struct Span {
    Time first;
    Time last;
    Time tick; ///< the usual time from one step, or one step's line, to the next
};

/// Of a snapshot or a profile.
struct Traced {
    struct Request {
        Bytes size;
        std::optional<Bytes> deviceFree;
        std::optional<Time> time;
    };
    int rank = 0; ///< given or guessed
    int device = 0;
    std::string process; ///< the recorder's folder for a further process of the rank
    bool isSnapshot = true;
    bool startsLate = false;
    bool trains = false;
    std::optional<StepNumber> firstStep; ///< if its annotations or its name tell
    std::vector<Time> stepStarts;
    std::vector<Bytes> stepPeaks; ///< of the complete steps
    std::optional<Bytes> heldAtFirst;
    std::optional<Bytes> heldLater; ///< the least at the start of any further step
    std::optional<Bytes> mostOnGpu; ///< unknown where reserved memory may be asleep
    std::vector<Request> failures;  ///< the last few
};

/// Of a log or a table.
struct Logged {
    using Figures = std::map<StepNumber, double>;
    struct Steps {
        StepNumber first = 0;
        StepNumber last = 0;
        StepNumber interval = 1;
    };
    std::string_view format;
    bool usesPyTorch = true;
    std::optional<Steps> steps;
    // These two cover the first steps only, which is where two logs are compared.
    std::map<StepNumber, Time> stamps;
    std::map<std::string, Figures> figures;       ///< peaks, lengths and losses, by name
    std::optional<std::pair<Bytes, Bytes>> peaks; ///< the lowest and the highest
    std::vector<LoggedFailure> ooms;              ///< of a GPU's memory, without their texts
};

struct Witness {
    std::string file;
    std::optional<int> rank; ///< only if it is stated
    bool serves = false;     ///< it may be an inference engine's, which runs beside a trainer
    bool failed = false;     ///< it ends in a failure
    Code code;
    std::set<Bytes> gpuSizes;
    std::optional<Span> span;
    // A file such as a config has neither.
    std::optional<Traced> traced;
    std::optional<Logged> logged;
};

/// Its steps may have been divided with a foreign log's help, so their numbers are not used.
Witness witnessOf(std::string file, const DigestRecord& record);
Witness witnessOf(std::string file, std::string_view format, const TrainingLog& log);

Code codeOf(const DeviceDigest& device);
std::size_t countCommon(const Code& a, const Code& b);
/// Whether both name source files, and none of those is in both.
bool shareNoCode(const Code& a, const Code& b);

} // namespace hw::separation
