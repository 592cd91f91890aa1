#pragma once

#include "core/run/digests/extracts/log_enums.h"
#include "core/run/digests/schema.h"

namespace hw::tagged {

// A number keeps its meaning for ever. A new field takes a new one, and needs no new version of the format.
// One that holds text also needs a rule in allow_list.cpp.

/// Numbers and stamps are stored as differences from those before, which compress far better.
struct StoredStep {
    std::int64_t gap = 0;
    std::optional<std::int64_t> startedAfter;
    std::optional<std::int64_t> finishedAfter;
    bool finished = false;
    std::vector<Sample> samples;
};

struct StoredSeries {
    std::string name;
    Meaning meaning = Meaning::Other;
    std::vector<std::int64_t> gaps;
    std::vector<double> values;
};

/// It has no place for a value that quotes the file.
struct StoredWarning {
    WarningKind kind = WarningKind::SkippedFile; ///< which stands for one without a number
    std::optional<std::int64_t> count;
    std::optional<Symptom> symptom;
    std::string subject;
};

struct StoredLog {
    TrainingLog log; ///< without its steps, series and columns
    std::vector<StoredStep> steps;
    std::vector<StoredSeries> series;
    std::vector<std::string> columns;
    std::vector<StoredWarning> warnings;
    bool lacksEnd = false;
    std::int64_t fileBytes = 0;
};

// clang-format off
template <> struct Schema<Sample> {
    static void fields(auto& wire, Sample& it) {
        wire(1, it.id); wire(2, it.tokens); wire(3, it.toolTokens);
        wire(4, it.rank);
    }
};
template <> struct Schema<StoredStep> {
    static void fields(auto& wire, StoredStep& it) {
        wire(1, it.gap); wire(2, it.startedAfter); wire(3, it.finishedAfter);
        wire(4, it.finished); wire(5, it.samples);
    }
};
template <> struct Schema<StoredSeries> {
    static void fields(auto& wire, StoredSeries& it) {
        wire(1, it.name); wire(2, it.meaning); wire(3, it.gaps);
        wire(4, it.values);
    }
};
template <> struct Schema<StoredWarning> {
    static void fields(auto& wire, StoredWarning& it) {
        wire(1, it.kind); wire(2, it.count); wire(3, it.symptom);
        wire(4, it.subject);
    }
};
template <> struct Schema<PolledDevice::Poll> {
    static void fields(auto& wire, PolledDevice::Poll& it) {
        wire(1, it.time); wire(2, it.used);
    }
};
template <> struct Schema<PolledDevice::Process> {
    static void fields(auto& wire, PolledDevice::Process& it) {
        wire(1, it.pid); wire(2, it.used);
    }
};
template <> struct Schema<ListedBuffer> {
    static void fields(auto& wire, ListedBuffer& it) {
        wire(1, it.size); wire(2, it.shape);
    }
};
template <> struct Schema<PolledDevice> {
    static void fields(auto& wire, PolledDevice& it) {
        wire(1, it.capacity); wire(2, it.polls); wire(3, it.processes);
    }
};
template <> struct Schema<MemoryFigures> {
    static void fields(auto& wire, MemoryFigures& it) {
        wire(1, it.requested); wire(2, it.capacity); wire(3, it.free);
        wire(4, it.allocated); wire(5, it.reservedUnallocated); wire(6, it.thisProcess);
        wire(7, it.allowed); wire(8, it.thisProcessInferred); wire(9, it.listedProcesses);
        wire(10, it.cachedInPrivatePools); wire(11, it.expandable);
    }
};
template <> struct Schema<LoggedFailure> {
    static void fields(auto& wire, LoggedFailure& it) {
        wire(1, it.kind); wire(2, it.symptom); wire(3, it.subject);
        wire(4, it.message); wire(5, it.figures); wire(6, it.rank);
        wire(7, it.device); wire(8, it.time); wire(9, it.step);
        wire(10, it.latestStep); wire(11, it.stepImplied); wire(12, it.phase.name);
        wire(13, it.phase.kind); wire(14, it.traceback); wire(15, it.sourceLines);
        wire(16, it.certainty);
    }
};
template <> struct Schema<StoredLog> {
    static void fields(auto& wire, StoredLog& it) {
        wire(1, it.fileBytes); wire(2, it.lacksEnd); wire(3, it.warnings);
        wire(4, it.steps); wire(5, it.series); wire(6, it.log.failures);
        wire(7, it.log.framework); wire(8, it.log.modelName); wire(9, it.log.lengthUnit);
        wire(10, it.log.settings); wire(11, it.log.configs[""]); wire(12, it.log.figures);
        wire(13, it.log.polledDevices); wire(14, it.log.freeReadings); wire(15, it.columns);
        wire(16, it.log.endOfLastAttempt); wire(17, it.log.clockResolution); wire(18, it.log.universalClock);
        wire(19, it.log.lastTabledStep); wire(20, it.log.whereItEnds); wire(21, it.log.plannedSteps);
        wire(22, it.log.endedAfter); wire(23, it.log.stepsCounted); wire(24, it.log.largestBuffers);
    }
};
// clang-format on

} // namespace hw::tagged
