#include "core/run/digests/tagged_file.h"

#include "core/io/compress.h"
#include "core/run/digests/schema.h"

namespace hw {

namespace tagged {

/// An `oom` event as it was recorded.
struct ObservedFailure {
    EventId event{};
    Bytes requested;
    std::optional<Bytes> deviceFree;
    std::optional<Time> time;
    std::vector<Frame> stack;
};

/// What the recording itself says, which no later analysis would tell otherwise.
struct Observed {
    DigestRecord& record;
    DeviceDigest& digest;
    std::vector<ObservedFailure>& failures;
};

/// What an analysis made of it. Its failures are the observed ones, in their order.
struct Derived {
    DigestRecord& record;
    DeviceDigest& digest;
};

struct StoredRecord {
    DigestRecord record;
    std::vector<ObservedFailure> failures;
};

struct StoredRecords {
    std::vector<StoredRecord> all;
    std::vector<std::string> otherInputs;
};

struct StoredFile {
    Blob records; ///< compressed
    std::vector<std::pair<std::string, Blob>> logs;
    std::vector<std::pair<std::string, Blob>> extracts; ///< since version 3
};

template <> struct Schema<ObservedFailure> {
    static void fields(auto& wire, ObservedFailure& it) {
        wire(1, it.event);
        wire(2, it.requested);
        wire(3, it.deviceFree);
        wire(4, it.time);
        wire(5, it.stack);
    }
};

template <> struct Schema<Observed> {
    static void fields(auto& wire, Observed& it) {
        wire(1, it.digest.rank);
        wire(2, it.digest.rankInferred);
        wire(3, it.digest.device);
        wire(4, it.digest.has);
        wire(5, it.digest.capacity);
        wire(6, it.digest.events);
        wire(7, it.record.recordedEvents);
        wire(8, it.digest.end);
        wire(9, it.digest.startsLate);
        wire(10, it.digest.peaks);
        wire(11, it.digest.finalAllocated);
        wire(12, it.digest.finalReserved);
        wire(13, it.digest.siteSummary.settings);
        wire(14, it.failures);
        wire(15, it.record.lastStepByName);
        wire(16, it.record.lacksEnd);
        wire(17, it.record.fileWarnings);
        wire(18, it.digest.caught);
        wire(19, it.digest.opening);
        wire(20, it.digest.graphPools);
        if (!it.record.file.empty() || !wire.writes) {
            wire(21, it.record.file);
            wire(22, it.record.fingerprint);
        }
    }
};

template <> struct Schema<TracedFailure> {
    static void fields(auto& wire, TracedFailure& it) {
        wire(1, it.state);
        wire(2, it.stateIfAwake);
        wire(3, it.step);
        wire(4, it.phase);
        wire(5, it.site);
        wire(6, it.category);
        wire(7, it.growth);
        wire(8, it.batch);
        wire(9, it.difference);
        wire(10, it.factoring);
        wire(11, it.trials);
        wire(12, it.loopAccumulation);
        wire(13, it.stateCopy);
    }
};

template <> struct Schema<Derived> {
    static void fields(auto& wire, Derived& it) {
        wire(1, it.record.revision);
        wire(2, it.record.joined);
        wire(3, it.digest.hasSleepingPools);
        wire(4, it.digest.atPeak);
        wire(5, it.digest.steps);
        wire(6, it.digest.stepsFoundBy);
        wire(7, it.digest.stepsGuessed);
        wire(8, it.digest.numbering);
        wire(9, it.digest.siteSummary);
        wire(10, it.digest.failures);
        wire(11, it.digest.shape.scalePerToken);
        wire(12, it.digest.shape.rows);
        wire(13, it.digest.leak);
        std::optional<OldSettingTrial> setting;
        wire(14, setting);
        if (setting) it.digest.settingTrials.push_back(setting->converted(Ending::Modelled, {}));
        wire(15, it.digest.sites);
        wire(16, it.digest.warnings);
        wire(17, it.digest.model);
        wire(18, it.digest.remedies);
        wire(19, it.digest.settingTrials);
        wire(20, it.digest.hasTrials);
    }
};

template <> struct Schema<StoredRecord> {
    static void fields(auto& wire, StoredRecord& it) {
        Observed observed{it.record, it.record.digest, it.failures};
        Derived derived{it.record, it.record.digest};
        wire(1, observed);
        wire(2, derived);
    }
};

template <> struct Schema<StoredRecords> {
    static void fields(auto& wire, StoredRecords& it) {
        wire(1, it.all);
        wire(2, it.otherInputs);
    }
};

template <> struct Schema<StoredFile> {
    static void fields(auto& wire, StoredFile& it) {
        // The records come last, so that a file that is cut between two fields is seen to lack them.
        wire(1, it.logs);
        wire(3, it.extracts);
        wire(2, it.records);
    }
};

} // namespace tagged

std::string encodeTagged(DigestFile file) {
    tagged::StoredRecords records{{}, std::move(file.otherInputs)};
    for (DigestRecord& record : file.records) {
        tagged::StoredRecord& stored = records.all.emplace_back(tagged::StoredRecord{std::move(record), {}});
        for (const TracedFailure& each : stored.record.digest.failures)
            stored.failures.push_back(
                {each.state.moment.event, each.requested, each.deviceFree, each.time, each.stack});
    }
    tagged::StoredFile stored{{*compressed(*openMemory(tagged::encoded(records)))}, {}};
    for (const DigestFile::Log& log : file.logs) stored.logs.emplace_back(log.name, tagged::Blob{*log.packed});
    for (const DigestFile::Log& log : file.extracts) stored.extracts.emplace_back(log.name, tagged::Blob{*log.packed});
    return tagged::encoded(stored);
}

DigestFile decodeTagged(std::string_view bytes) {
    tagged::StoredFile stored;
    tagged::StoredRecords records;
    try {
        tagged::Reader::read(bytes, stored);
        tagged::Reader::read(unpackedRecords(stored.records.bytes), records);
    } catch (const protozero::exception&) {
        throw Truncated("truncated or damaged: the digest ends early");
    }
    DigestFile file{.otherInputs = std::move(records.otherInputs)};
    for (auto& [record, observed] : records.all) {
        if (observed.size() != record.digest.failures.size()) throwDamagedDigest("its failures do not agree");
        for (std::size_t i = 0; i < observed.size(); ++i) {
            TracedFailure& failure = record.digest.failures[i];
            failure.requested = observed[i].requested;
            failure.deviceFree = observed[i].deviceFree;
            failure.time = observed[i].time;
            failure.stack = std::move(observed[i].stack);
        }
        file.records.push_back(std::move(record));
    }
    if (file.records.empty()) throw Truncated("truncated or damaged: the digest has no records");
    for (auto& [name, blob] : stored.logs)
        file.logs.push_back({name, std::make_shared<std::string>(std::move(blob.bytes))});
    for (auto& [name, blob] : stored.extracts)
        file.extracts.push_back({name, std::make_shared<std::string>(std::move(blob.bytes))});
    return file;
}

} // namespace hw
