#include "core/run/digests/extracts/kept_failures.h"

#include "core/frameworks/running.h"
#include "core/run/digests/extracts/allow_list.h"
#include "core/text/pattern.h"
#include "core/text/text.h"

namespace hw {
namespace {

/// The reader takes any quoted text with a slash for a frame, since a paste may have lost the rest of its line.
void keepIfCode(Frame& frame) {
    static const Pattern aPath = R"(^(?:[A-Za-z]:[/\\])?(?:[^"?:]|:\w)*$)";
    static const Pattern ofPython = R"(\.pyx?$|^<[\w\-. ]+>)";
    static const Pattern aFunction = R"(^[\w<>.\x80-\xFF]*$)";
    if (!aPath.foundIn(frame.file) || (frame.line == 0 && !ofPython.foundIn(frame.file))) frame.file = leftBehind;
    if (!aFunction.foundIn(frame.function)) frame.function = leftBehind;
}

/// Takes out every character that the analysis can do without, so what stays is spelled in its rules: "lm_head(".
/// Asking it, rather than listing its words here, keeps the two in step.
std::string decidingPart(const Frame& frame, std::string line) {
    const auto readingOf = [&frame](const std::string& source) {
        const Running running = runningAt({.traceback = {frame}, .sourceLines = {source}}, false);
        return std::tuple(running.activities, running.work, running.withoutGradients, running.withinTraining,
                          running.inBackward, running.quantized);
    };
    const auto whole = readingOf(line);
    if (readingOf("") == whole) return "";
    for (std::size_t before = 0; before != line.size();) {
        before = line.size();
        for (std::size_t at = line.size(); at-- > 0;)
            if (std::string shorter = std::string(line).erase(at, 1); readingOf(shorter) == whole)
                line = std::move(shorter);
    }
    return line;
}

/// The numbers that `factorByVocabulary` tries as the width of the tensor that did not fit.
std::string widthsIn(std::string_view line) {
    static const Pattern width = R"(\b\d{3,7}\b)";
    std::string widths;
    while (const auto match = width.find(line)) {
        widths.append(" ").append(match->front());
        line = {match->front().end(), line.end()};
    }
    return widths;
}

} // namespace

void keepWhatIsRead(std::span<LoggedFailure> failures) {
    // By these words, `completeLog` knows an error that only follows from another rank's.
    constexpr const char* ofLostPeer = "by peer";
    std::map<std::pair<Frame, std::string>, std::string> parts; // a loop that catches its failures repeats their lines
    for (LoggedFailure& failure : failures) {
        const bool lostPeer = contains(failure.message, ofLostPeer);
        if (!failure.message.empty()) failure.message = leftBehind;
        if (lostPeer) failure.message.append(" ").append(ofLostPeer);
        failure.phase.name = keptLabel(failure.phase.name);
        std::ranges::for_each(failure.traceback, keepIfCode);
        for (std::size_t i = 0; i < failure.sourceLines.size(); ++i) {
            std::string& line = failure.sourceLines[i];
            const Frame frame = i < failure.traceback.size() ? failure.traceback[i] : Frame();
            const auto [part, isNew] = parts.try_emplace({frame, line});
            if (isNew) part->second = decidingPart(frame, line);
            line = part->second + (i == 0 && failure.figures.requested ? widthsIn(line) : "");
        }
    }
}

} // namespace hw
