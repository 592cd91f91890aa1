#include "tests/support/made_up_run.h"

namespace hw::test {

void writeStep(TraceWriter& trace, int number, const std::vector<Request>& requests) {
    trace.open("ProfilerStep#" + std::to_string(number));
    std::vector<Address> blocks;
    for (const Request& request : requests) {
        blocks.push_back(trace.allocate(mebibyte * request.mebibytes, request.calls));
        trace.wait(request.thenWait);
    }
    for (const Address block : blocks) trace.free(block);
    trace.close();
}

DeviceDigest digestOf(Recording recording, int rank, int device) {
    recording.device = device;
    const TrainingLog log;
    const LoggedSteps logged;
    DeviceDigest result = digest(History(std::move(recording), Progress()), RecordingId{}, {log, logged}, Progress());
    result.rank = rank;
    return result;
}

Analysis analysisOf(std::vector<DeviceDigest> digests) { return analyze(std::move(digests), {}, {}, {}); }

} // namespace hw::test
