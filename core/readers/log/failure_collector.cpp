#include "core/readers/log/failure_collector.h"

#include "core/frameworks/running.h"
#include "core/model/numbers.h"
#include "core/readers/log/lack_of_memory.h"
#include "core/text/text.h"

#include <algorithm>
#include <utility>

namespace hw {
namespace {

constexpr std::size_t mostOrigins = 100'000;
constexpr std::size_t quoted = 200;

const Pattern& exceptionLine() {
    static const Pattern line = R"(^(?:[\w.]+\.)?(\w+(?:Error|Exception)(?::.*)?)$)";
    return line;
}

std::string withWraps(std::string text, bool asBlanks) {
    if (asBlanks) std::ranges::replace(text, '\n', ' ');
    std::erase(text, '\n');
    return text;
}

void mark(LoggedFailure& failure, const FailureSignature& signature) {
    failure.kind = signature.kind;
    failure.symptom = signature.symptom;
    failure.certainty = signature.certainty;
}

/// Where there are no frames, a warning's own words, or a line of code above the message, may tell what was running.
void addLooseSource(const LogLine& line, LoggedFailure& failure) {
    static const Pattern warning = R"(^(\S+\.py):(\d+): \w*Warning: (.*))";
    if (const auto match = warning.find(line.text)) {
        failure.traceback.push_back({"", boundedName((*match)[1]), smallNumber((*match)[2]).value_or(0)});
        failure.sourceLines.push_back(boundedName((*match)[3]));
    } else if (static const Pattern code =
                   R"(^[\s`>]*((?:return |[\w.,\[\] ]+ [-+*/]?= )[^`]+|[\w.]+[(\[].*[()\]\w])[\s`]*$)";
               const auto source = code.capture(line.above)) {
        failure.sourceLines.push_back(boundedName(trimmed(*source)));
    }
}

} // namespace

const Pattern& FailureCollector::tracebackLines() {
    static const Pattern lines =
        R"(Traceback \(most recent call last\)|File ".*"|", line \d+|\.py(?::\d+,?)? in [\w.<]+|\w(?:Error|Exception)\b|Exception ignored |\(pid=\d+, ip=|\[Rank \d+\]|failed with OOM on device|[Rr]etrying)";
    return lines;
}

bool FailureCollector::take(const LogLine& line, const FailureSignature* signature, bool hasRule) {
    static const Pattern namesRank = R"(\[Rank (\d+)\])";
    // DataParallel and DataLoader raise an error again, and then print the original with the rest of its frames.
    static const Pattern raisedAgain = R"(^[\w.]+: Caught \w+ in (?:replica|DataLoader|pin memory))";
    if (line.pid)
        if (const auto rank = smallNumber(namesRank.capture(line.text))) m_ranksByPid[*line.pid] = *rank;
    m_expectsFrame = false;
    if (continuePending(line, signature, hasRule) || raisedAgain.foundIn(line.text)) return true;
    if (m_processes.size() > mostOrigins) m_processes.clear();
    if (signature == nullptr && announcesRetry(line.text)) m_failures.noteRetry();
    // Ray names the exception above its traceback.
    if (signature != nullptr && isVague(signature->symptom) && contains(line.text, "RayTaskError("))
        signature = nullptr;
    if (signature == nullptr) return takeRefusal(line) || takeTracebackLine(line);
    begin(line, signature);
    return true;
}

void FailureCollector::setStep(std::optional<StepNumber> step) {
    if (step != m_statedStep) flushPending();
    m_statedStep = step;
}

bool FailureCollector::continuePending(const LogLine& line, const FailureSignature* signature, bool hasRule) {
    if (!m_pending) return false;
    static const Pattern startsAnother =
        R"(Traceback \(most|^\s*File "|^[\w.]+(?:Error|Exception)\b|\bloss\b|[A-Z]{3} out of memory|[Rr]etrying)";
    constexpr std::size_t longestMessage = 1500;
    Pending& pending = *m_pending;
    const bool isOom = pending.failure.symptom == Symptom::DeviceOom;
    const bool lacksStart = isOom && !contains(pending.text, "Tried") && !contains(pending.text, "Requested");
    const bool goesOn =
        originOf(line) == pending.origin && pending.text.size() < longestMessage && !line.stamp &&
        !startsAnother.foundIn(line.text) &&
        (isOom ? (signature == nullptr || lacksStart) && (!hasRule || contains(line.text, "ALLOC_CONF")) &&
                     oomMessageGoesOn(pending.text, line.text)
               : pending.failure.symptom == Symptom::Exception && !hasRule);
    if (!goesOn) {
        flushPending();
        return false;
    }
    pending.text.append("\n").append(line.text);
    for (const bool asBlanks : {true, false})
        if (const FailureSignature* found = isOom ? nullptr : signatureIn(withWraps(pending.text, asBlanks));
            found != nullptr && found->certainty <= Certainty::Likely)
            mark(pending.failure, *found);
    return true;
}

bool FailureCollector::takeRefusal(const LogLine& line) {
    const std::optional<OomMessage> refusal = parseRefusal(line.text);
    if (!refusal) return false;
    const std::size_t moves = m_steps.position().moves;
    m_refusals = {*refusal, moves, (m_refusals.moves == moves ? m_refusals.count : 0) + 1};
    ++m_retries;
    if (refusal->figures.capacity) m_log.figures["device_capacity_bytes"] = refusal->figures.capacity->real();
    return true;
}

bool FailureCollector::takeTracebackLine(const LogLine& line) {
    static const Pattern remoteProcess = R"(\(pid=(\d+), ip=)";
    // These only pass on the failure of another process.
    static const Pattern wrapper =
        R"(^(?:ChildFailedError|ActorDiedError|RayActorError|RayTaskError|SignalException|ProcessRaisedException))";

    Process& process = m_processes[originOf(line)];
    if (contains(line.text, "Traceback (most recent call last)")) {
        giveFramesToBareFailure(process);
        if (!line.text.starts_with("Original"))
            process = {.open = !process.ignored, .bareFailure = process.bareFailure};
    } else if (contains(line.text, "Exception ignored ")) {
        process.ignored = true;
    } else if (process.traceback.take(line.text)) {
        m_expectsFrame = process.traceback.expectsLine();
    } else if (const auto pid = smallNumber(remoteProcess.capture(line.text))) {
        process.remotePid = pid;
    } else if (const auto raised = exceptionLine().capture(line.text)) {
        if (!wrapper.foundIn(*raised)) begin(line, nullptr);
    } else {
        m_expectsFrame = process.traceback.expectsLine();
        return false;
    }
    return true;
}

void FailureCollector::giveFramesToBareFailure(Process& process) {
    if (!process.bareFailure || process.traceback.isEmpty()) return;
    if (LoggedFailure* failure = m_failures.ifOfThisStep(*process.bareFailure);
        failure != nullptr && failure->traceback.empty())
        process.traceback.moveTo(*failure, process.open);
    process.bareFailure.reset();
}

/// Without a signature it is an exception, whose kind its next lines may still tell.
void FailureCollector::begin(const LogLine& line, const FailureSignature* signature) {
    LoggedFailure failure{.symptom = Symptom::Exception, .certainty = Certainty::IfLast};
    if (signature != nullptr) mark(failure, *signature);
    if (signature != nullptr && isAboutMemory(failure.kind) && !m_processes[originOf(line)].open &&
        announcesRetry(line.text))
        failure.certainty = Certainty::IfNothingElse;
    if (line.stamp) failure.time = line.stamp->time;

    Process process = std::exchange(m_processes[originOf(line)], {});
    const bool raised = process.open;
    process.traceback.moveTo(failure, process.open);
    if (failure.traceback.empty()) addLooseSource(line, failure);
    failure.rank = line.rank;
    const std::optional<int> pid = process.remotePid ? process.remotePid : line.pid;
    if (!failure.rank && pid && m_ranksByPid.contains(*pid)) failure.rank = m_ranksByPid[*pid];

    m_steps.locate(failure);
    static const Pattern namesStep = R"((?i)\b(?:step|iteration)[ :=#]+(\d+)\b.*(?:out of memory|Error))";
    const std::optional<StepNumber> named = stepNumberIn(namesStep.capture(line.text).value_or(""));
    if (named || m_statedStep) {
        failure.step = named ? named : m_statedStep;
        failure.latestStep.reset();
        failure.stepImplied = false;
    }
    if (named) m_steps.noteFailedStep(*named);
    if (!named && (raised || (signature != nullptr && failure.certainty != Certainty::Likely))) m_steps.noteFailure();
    m_pending = {std::move(failure), originOf(line), std::string(line.text), raised};
}

/// An extension may turn the allocator's failure into an error of its own.
void FailureCollector::explainException(LoggedFailure& failure, std::string_view text) {
    const std::string_view raised = exceptionLine().capture(text.substr(0, text.find('\n'))).value_or("");
    const std::string_view type = raised.substr(0, raised.find(':'));
    failure.subject = boundedName(type);
    failure.message = printable(trimmed(raised.substr(std::min(type.size() + 1, raised.size()), quoted)));
    if (type != "RuntimeError" || m_refusals.count == 0 || m_refusals.moves != m_steps.position().moves) return;
    failure.kind = FailureKind::DeviceOom;
    failure.symptom = Symptom::ErrorAfterRefusal;
    failure.certainty = Certainty::Likely;
    failure.figures = m_refusals.last.figures;
    failure.device = m_refusals.last.device;
}

void FailureCollector::flushPending() {
    if (!m_pending) return;
    Pending pending = *std::exchange(m_pending, std::nullopt);
    LoggedFailure& failure = pending.failure;
    if (failure.symptom == Symptom::Exception && !pending.raised) return;
    std::vector<OomMessage> messages{{}};
    if (failure.kind == FailureKind::DeviceOom) messages = parseOomMessages(pending.text);
    for (const OomMessage& message : messages) {
        failure.figures = message.figures;
        failure.device = message.device;
        if (failure.symptom == Symptom::Exception) explainException(failure, pending.text);
        if (isVague(failure.symptom))
            failure.message = printable(trimmed(withWraps(pending.text, true)).substr(0, quoted));
        const std::optional<std::size_t> index = m_failures.add(failure);
        if (failure.traceback.empty()) m_processes[pending.origin].bareFailure = index;
    }
    // These warnings were the failure itself.
    if (failure.kind == FailureKind::DeviceOom && m_refusals.moves == m_steps.position().moves)
        m_retries -= std::exchange(m_refusals.count, 0);
}

void FailureCollector::finish(std::vector<Warning>& warnings) {
    flushPending();
    for (auto& [origin, process] : m_processes) giveFramesToBareFailure(process);
    m_log.failures = m_failures.finish(warnings);
    if (m_retries > 0) m_log.figures["allocation_retries"] = m_retries;
}

} // namespace hw
