#include "core/run/digests/version_1.h"

#include "core/analysis/changes/rewrites.h"
#include "core/model/numbers.h"
#include "core/run/digests/old_trials.h"
#include "core/text/pattern.h"
#include "core/text/text.h"

#include <protozero/varint.hpp>

#include <algorithm>
#include <bit>

namespace hw {

// Version 1 is frozen: nothing writes it any more, and what this file reads must never change. Values follow one
// another without names: numbers as zigzag varints, and text and lists after their lengths. The order of the fields
// and the numbers of the enums are spelt out here, and owe nothing to the declarations of today's types.
namespace {

constexpr std::array oldCategories{Category::Parameters,    Category::OptimizerState, Category::Gradients,
                                   Category::KvCache,       Category::Communication,  Category::Activations,
                                   Category::LogitsAndLoss, Category::Temporaries,    Category::Unknown};
constexpr std::array oldGrowths{Growth::Unknown, Growth::Constant, Growth::Linear, Growth::Quadratic};
constexpr std::array oldPhases{Phase::Unknown,   Phase::Init,       Phase::Load, Phase::Forward,   Phase::Backward,
                               Phase::Optimizer, Phase::Evaluation, Phase::Save, Phase::WeightSync};
constexpr std::array oldEndings{Ending::Unknown, Ending::Guessed, Ending::Modelled};
constexpr std::array oldFixes{Change::Kind::Packing,         Change::Kind::FusedAttention,
                              Change::Kind::SplitBatch,      Change::Kind::ChunkedLoss,
                              Change::Kind::Checkpointing,   Change::Kind::ContextParallel,
                              Change::Kind::OffloadOptimizer};

// What version 1 stored in another shape than today's.
struct OldFix {
    OldTrial trial;
};
struct OldSurplus {
    Surplus surplus;
    OldTrial without;
};
struct OldBlob {
    std::string bytes;
};

StepEvidence evidenceOfPhrase(std::string_view phrase) {
    constexpr auto known = std::to_array<std::pair<std::string_view, StepEvidence>>(
        {{"step annotations", StepEvidence::Annotations},
         {"the optimizer's annotations", StepEvidence::OptimizerAnnotations},
         {"the optimizer's frames", StepEvidence::OptimizerFrames},
         {"the log's timestamps", StepEvidence::LogClock},
         {"repetition in the stacks", StepEvidence::RepeatedStacks},
         {"repetition in the sizes", StepEvidence::RepeatedSizes},
         {"the marker that was given", StepEvidence::Marker}});
    const auto* found = std::ranges::find(known, phrase, &std::pair<std::string_view, StepEvidence>::first);
    return found == known.end() ? StepEvidence::None : found->second;
}

Numbering numberingOfPhrase(std::string_view phrase, bool byLog, bool ambiguous) {
    using Source = Numbering::Source;
    using Match = Numbering::Match;
    Numbering result{.ambiguous = ambiguous};
    if (const auto offset = Pattern(R"(with the offset ([-+]\d{1,15}))").capture(phrase))
        result.offset = static_cast<StepNumber>(*wholeNumber(*offset));
    result.source = contains(phrase, "began anew")          ? Source::LastEpoch
                    : byLog && !result.offset               ? Source::Matched
                    : phrase.starts_with("the annotations") ? Source::Annotations
                    : contains(phrase, "trace begins")      ? Source::CountedWithinTrace
                                                            : Source::Counted;
    constexpr auto known =
        std::to_array<std::pair<std::string_view, Match>>({{"the failure", Match::Failure},
                                                           {"the file's name", Match::FileName},
                                                           {"the clock", Match::Clock},
                                                           {"the lengths", Match::Lengths},
                                                           {"the peaks", Match::Peaks},
                                                           {"a step that it skips", Match::SkippedStep},
                                                           {"the annotations", Match::Annotations},
                                                           {"its first step", Match::FirstStep},
                                                           {"its last step", Match::LastStep}});
    for (const auto& [words, match] : known)
        if (result.source == Source::Matched && contains(phrase, words)) result.matches.push_back(match);
    return result;
}

/// Its trials of single changes are rougher than predictions, and promise nothing.
std::optional<Remedies> remediesOf(std::vector<OldFix> fixes, const Trials& trials) {
    if (!trials.reproduced) return std::nullopt;
    Remedies remedies{trials.memoryNeeded, trials.ending != Ending::Unknown};
    std::ranges::stable_sort(fixes, {},
                             [](const OldFix& fix) { return fix.trial.finishes ? Bytes() : fix.trial.memoryNeeded; });
    for (auto& [trial] : fixes) {
        if (remedies.demand - trial.memoryNeeded < remedies.demand * threshold::leastCostlySaving) continue;
        if (trial.change.kind == Change::Kind::FusedAttention || trial.change.kind == Change::Kind::Checkpointing)
            trial.change.amount = 0;
        Prediction& option = remedies.options.emplace_back(trial.converted(Ending::Unknown));
        option.probablyFits = trial.finishes && remedies.wholeStep;
        option.estimated = true;
        option.cost = rewriteOf(trial.change.kind)->cost;
    }
    return remedies;
}

class OldReader {
public:
    explicit OldReader(std::string_view bytes) : m_unread(bytes) {}

    template <class... Fields> void operator()(Fields&... fields) { (read(fields), ...); }

private:
    [[noreturn]] static void endsEarly() { throw Truncated("truncated or damaged: the digest ends early"); }

    std::int64_t number() {
        const char* next = m_unread.begin();
        try {
            const std::int64_t value = protozero::decode_zigzag64(protozero::decode_varint(&next, m_unread.end()));
            m_unread = {next, m_unread.end()};
            return value;
        } catch (const protozero::exception&) {
            endsEarly();
        }
    }
    template <class Enum, std::size_t Count> Enum oneOf(const std::array<Enum, Count>& known) {
        const auto index = static_cast<std::size_t>(number());
        if (index >= Count) throwDamagedDigest("a kind is unknown");
        return known[index];
    }

    template <std::integral Number> void read(Number& value) { value = static_cast<Number>(number()); }
    template <class Tag> void read(Quantity<Tag>& value) { value.count = number(); }
    void read(EventId& id) { id = static_cast<EventId>(number()); }
    void read(Time& value) { value = plausibleTime(number()); }
    void read(double& value) { value = std::bit_cast<double>(number()); }
    void read(OldBlob& blob) {
        const std::int64_t length = number();
        if (length < 0 || length > std::ssize(m_unread)) endsEarly();
        blob.bytes = m_unread.substr(0, static_cast<std::size_t>(length));
        m_unread.remove_prefix(blob.bytes.size());
    }
    void read(std::string& text) {
        OldBlob blob;
        read(blob);
        text = plausibleText(blob.bytes);
    }
    template <class T> void read(std::optional<T>& value) {
        if (number() != 0) read(value.emplace(T{}));
    }
    /// It grows with what is read, not with the length that the file claims.
    template <class T> void read(std::vector<T>& values) {
        for (auto count = static_cast<std::uint64_t>(number()); count > 0; --count) read(values.emplace_back());
    }
    template <class Key, class T> void read(std::pair<Key, T>& entry) { (*this)(entry.first, entry.second); }

    void read(Category& value) { value = oneOf(oldCategories); }
    void read(Growth& value) { value = oneOf(oldGrowths); }
    void read(Phase& value) { value = oneOf(oldPhases); }
    void read(Ending& value) { value = oneOf(oldEndings); }
    void read(Change::Kind& value) { value = oneOf(oldFixes); }

    void read(Frame& f) { (*this)(f.function, f.file, f.line, f.scope); }
    void read(Peaks& p) { (*this)(p.requested, p.allocated, p.reserved); }
    void read(Capabilities& c) {
        (*this)(c.times, c.stacks, c.pythonStacks, c.segments, c.requestedSizes, c.totals, c.end);
    }
    void read(AllocatorSettings& s) {
        constexpr std::size_t divisions = 16;
        (*this)(s.maxSplitSize, s.expandableSegments);
        for (std::size_t i = 0; i < divisions; ++i) read(s.roundupDivisions.at(i));
        (*this)(s.padding, s.maxRounding, s.collectionThreshold, s.fraction, s.stated);
    }
    void read(StepSummary& s) {
        (*this)(s.number, s.complete, s.annotated, s.events.first, s.events.limit, s.peakAt, s.failedAt, s.start, s.end,
                s.longest, s.longestInferred, s.scale, s.batchTokens, s.heldAtStart, s.peaks, s.retries);
    }
    void read(SiteUsage& s) {
        (*this)(s.site, s.category, s.bytes, s.blocks, s.growth, s.bytesPerToken, s.siteInferred);
    }
    void read(MemoryState& s) {
        (*this)(s.moment.event, s.allocated, s.reserved);
        for (const Category category : oldCategories) read(s.categories[category]);
        (*this)(s.rounding, s.pendingFrees, s.freePieces, s.stranded, s.freeSegments, s.otherCache, s.sleeping,
                s.partial, s.largestFreeBlock);
    }
    void read(BatchComparison& b) {
        bool grewFromInput = false;
        bool quadratic = false;
        std::optional<Tokens> usualTokens;
        (*this)(b.score.neighbours, b.score.overMedian, b.score.overLargest, b.score.overTrend, grewFromInput,
                quadratic, b.tokens, usualTokens, b.usualRise.emplace());
        // Without tokens, the score was of whatever had grown. Only growth from the input on was the batch's.
        if (!grewFromInput && !b.tokens) b.score.overTrend = 1;
    }
    void read(Factoring& f) { (*this)(f.tokens, f.perToken, f.width, f.otherWidth); }
    void read(OldTrial& t) { (*this)(t.finishes, t.memoryNeeded); }
    void read(OldFix& f) { (*this)(f.trial, f.trial.change.kind, f.trial.change.amount); }
    void read(OldSurplus& s) {
        (*this)(s.surplus.bytes, s.surplus.inExperts, s.surplus.namedExperts, s.surplus.ratio, s.surplus.site,
                s.without);
    }
    void read(OldSettingTrial& t) {
        bool expandable = false;
        (*this)(t.conf, expandable, t.finishes, t.peakReserved, t.retries);
    }
    void read(Trials& t) {
        std::optional<OldTrial> usual;
        std::optional<OldTrial> early;
        std::optional<OldSurplus> surplus;
        std::vector<OldFix> fixes;
        std::vector<OldSettingTrial> settings;
        (*this)(t.ending, t.reproduced, t.machine.settings, t.machine.available, t.machine.cap, t.machine.gpuSize,
                t.available, t.memoryNeeded, t.shortfall, t.inFirstStep, usual, early, surplus, t.largestShare,
                t.largestBatch, t.batch, fixes, settings);
        m_remedies = remediesOf(std::move(fixes), t);
        for (const OldSettingTrial& each : settings) t.settings.push_back(each.converted(t.ending, t.memoryNeeded));
        const auto add = [&t](Change::Kind kind, OldTrial trial) {
            trial.change.kind = kind;
            t.changes.push_back(trial.converted(t.ending));
        };
        if (usual) add(Change::Kind::UsualBatch, *usual);
        if (early) add(Change::Kind::EarlyBatch, *early);
        if (surplus) add(Change::Kind::UsualLoad, surplus->without);
        if (surplus) t.surplus = surplus->surplus;
    }
    void read(Leak& l) { (*this)(l.site, l.ofSite, l.total, l.perStep, l.steps, l.bursts, l.regrown); }
    void read(LoopAccumulation& l) { (*this)(l.site, l.loop, l.total, l.passes, l.usualPasses); }
    void read(StateCopy& c) { (*this)(c.site, c.phase, c.total, c.underWay); }
    void read(TracedFailure& f) {
        (*this)(f.state, f.stateIfAwake, f.requested, f.deviceFree, f.time, f.step, f.phase, f.site, f.stack,
                f.category, f.growth, f.batch, f.factoring, f.trials, f.loopAccumulation, f.stateCopy);
    }
    void read(SiteSummary::Site& s) { (*this)(s.frame, s.atPeak, s.category, s.firstRequest, s.inForward); }
    void read(SiteSummary::PhaseUsage& u) { (*this)(u.peakAllocated, u.seconds); }
    void read(SiteSummary& s) {
        std::vector<std::pair<Phase, SiteSummary::PhaseUsage>> phases;
        (*this)(s.sites, s.phaseOfPeak, phases, s.embeds, s.computesLoss, s.settings);
        s.phases = {phases.begin(), phases.end()};
    }
    void read(Warning& warning) {
        std::string text;
        read(text);
        // A later join with a log takes these two back.
        warning = text.starts_with("its steps could not be matched") ? Warning{WarningKind::StepsUnmatched, {}}
                  : text.starts_with("the step numbers are a guess")
                      ? Warning{WarningKind::StepsGuessed, {}}
                      : Warning{WarningKind::DigestRemark, {{"remark", Value::term(text)}}};
    }
    void read(DigestRecord& r) {
        DeviceDigest& d = r.digest;
        std::string foundBy;
        std::string numberedBy;
        bool byLog = false;
        bool ambiguous = false;
        std::vector<OldSettingTrial> settings;
        (*this)(d.rank, d.rankInferred, d.device, d.has, d.hasSleepingPools, d.startsLate, d.capacity, d.events, d.end,
                d.peaks, d.finalAllocated, d.finalReserved, d.atPeak, d.steps, foundBy, d.stepsGuessed, numberedBy,
                byLog, ambiguous, d.siteSummary, d.failures, d.shape.scalePerToken, d.shape.rows, d.leak, settings,
                d.sites, d.warnings);
        (*this)(r.recordedEvents, r.lastStepByName, r.joined, r.lacksEnd, r.fileWarnings);
        d.stepsFoundBy = evidenceOfPhrase(foundBy);
        d.numbering = numberingOfPhrase(numberedBy, byLog, ambiguous);
        for (const OldSettingTrial& each : settings) d.settingTrials.push_back(each.converted(Ending::Modelled, {}));
        d.remedies = std::exchange(m_remedies, std::nullopt);
        r.revision = 1;
    }

    std::string_view m_unread;
    std::optional<Remedies> m_remedies; ///< of the record that is being read
};

} // namespace

DigestFile decodeVersion1(std::string_view bytes) {
    OldBlob records;
    std::vector<std::pair<std::string, OldBlob>> logs;
    OldReader{bytes}(records, logs);
    DigestFile file;
    const std::string unpacked = unpackedRecords(records.bytes);
    OldReader{unpacked}(file.records);
    for (auto& [name, blob] : logs) file.logs.push_back({name, std::make_shared<std::string>(std::move(blob.bytes))});
    return file;
}

} // namespace hw
