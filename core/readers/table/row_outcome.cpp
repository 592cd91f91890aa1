#include "core/readers/table/row_outcome.h"

#include "core/text/pattern.h"
#include "core/text/text.h"

#include <algorithm>

namespace hw {
namespace {

/// What a column asks of each run.
enum class Question : std::uint8_t { None, DidItFail, DidItFinish, ExitCode, Status };

/// In lower case, with blanks between words: "isOOM" and "is_oom" are both "is oom".
std::string wordsOf(std::string_view text) {
    std::string words;
    char previous = ' ';
    for (const char c : withPlainCharacters(text)) {
        if (previous >= 'a' && previous <= 'z' && c >= 'A' && c <= 'Z') words += ' ';
        words += c == '_' ? ' ' : c;
        previous = c;
    }
    return lowercase(trimmedCell(words));
}

const Pattern& failureWord() {
    static const Pattern word = R"(\b(?:(?:cuda|gpu)?oom(?:s|e?d|kill\w*|error)?|out[ -]?of[ -]?mem\w*|)"
                                R"(fail\w*|err|\w*error\w*|exception|crash\w*|(?:sig)?kill\w*|died|abort\w*|dnf|)"
                                R"(resource exhausted|too (?:big|large)|(?:not|no) fits?)\b|n't fit)";
    return word;
}

/// As in "no OOM", "oom=False" and "0 errors".
bool denies(const std::string& words) {
    static const Pattern denial =
        R"((?:^|[^\w.])(?:no|not|non|without|never|0|near|nearly|almost)[ -]+(?:oom|out|err|fail|crash)|)"
        R"(\w ?[=:] ?(?:false|no|none|0)\b)";
    return denial.foundIn(words);
}

Question questionOf(std::string_view header) {
    static const Pattern measure = R"(\b(?:peak|max|[kmgt]i?b|bytes|batch|steps?|time|seconds|rate|loss|std|size|)"
                                   R"(mean|val|test|train|abs|rel|samples|tokens|epochs)\b)";
    static const Pattern exitCode =
        R"(\b(?:exit|return ?code|ret(?:code|val)?|rc|error code|errno)\b|^(?:exit\w+|code)$)";
    static const Pattern finish =
        R"(\b(?:ok|okay|succe\w+|fit(?:s|ted)?|pass(?:ed)?|complete[d]?|finished|done|works?|ran)\b)";
    static const Pattern status = R"(\b(?:status|state|result|outcome|verdict)\b)";
    const std::string words = wordsOf(header);
    if (exitCode.foundIn(words)) return Question::ExitCode;
    if (measure.foundIn(words)) return Question::None;
    const bool fails = failureWord().foundIn(words);
    const bool finishes = finish.foundIn(words);
    if (fails && finishes) return Question::Status; // "pass/fail"
    if (fails) return denies(words) ? Question::DidItFinish : Question::DidItFail;
    if (finishes) return Question::DidItFinish;
    return status.foundIn(words) ? Question::Status : Question::None;
}

/// A cell that is only a truth value.
std::optional<bool> answerIn(const std::string& words) {
    static const Pattern yes = R"(^(?:true|t|yes|y|1(?:[.,]0+)?|wahr|vrai|ja|oui)$)";
    static const Pattern no = R"(^(?:false|f|no|n|0(?:[.,]0+)?|falsch|faux|nein|non)$)";
    return yes.foundIn(words) ? std::optional(true) : no.foundIn(words) ? std::optional(false) : std::nullopt;
}

bool hasAny(std::string_view cell, std::initializer_list<std::string_view> marks) {
    return std::ranges::any_of(marks, [cell](std::string_view mark) { return contains(cell, mark); });
}
bool hasTick(std::string_view cell) { return hasAny(cell, {"\u2713", "\u2714", "\u2705"}); }
bool hasCross(std::string_view cell) { return hasAny(cell, {"\u2717", "\u2718", "\u2716", "\u274C"}); }

RowOutcome failedIf(bool failed) { return failed ? RowOutcome::Failed : RowOutcome::Finished; }

RowOutcome byExitCode(const std::string& words) {
    static const Pattern zero = R"(^0(?:[.,:]0+)?$)"; // Slurm adds the signal after a colon
    static const Pattern number = R"(^-?\d+(?:[.,:]\d+)?$)";
    return number.foundIn(words) ? failedIf(!zero.foundIn(words)) : RowOutcome::Unclear;
}

RowOutcome byStatus(const std::string& words) {
    // 1 is a success to some and a failure to others, and 0 the reverse.
    static const Pattern eitherWay = R"(^[01](?:[.,]0+)?$)";
    if (eitherWay.foundIn(words)) return RowOutcome::Unclear;
    const std::optional<bool> answer = answerIn(words);
    return answer ? failedIf(!*answer) : RowOutcome::Unclear;
}

/// A tick or a cross under "OOM" may mean that it happened, or that all is well.
RowOutcome byQuestion(Question question, const std::string& words) {
    if (question == Question::ExitCode) return byExitCode(words);
    const std::optional<bool> answer = answerIn(words);
    if (question == Question::DidItFail) return answer ? failedIf(*answer) : RowOutcome::Unclear;
    if (hasTick(words) || hasCross(words)) return failedIf(hasCross(words));
    if (question == Question::Status) return byStatus(words);
    return answer ? failedIf(!*answer) : RowOutcome::Unclear;
}

} // namespace

bool namesOutcome(std::string_view header) { return questionOf(header) != Question::None; }

RowOutcome outcomeIn(std::string_view cell, std::string_view header) {
    static const Pattern blank = R"(^(?:-*|none|null|nan|n/?a)$)";
    static const Pattern success =
        R"(^\W*(?:ok|okay|succe\w+|fit(?:s|ted)?|pass\w*|complete[d]?|finished|done|good|fine|works|worked|ran)\b)";
    const std::string words = wordsOf(cell);
    if (failureWord().foundIn(words)) return failedIf(!denies(words));
    const Question question = questionOf(header);
    if (question == Question::None) return hasCross(words) ? RowOutcome::Unclear : RowOutcome::Unstated;
    if (blank.foundIn(words)) return RowOutcome::Unstated;
    return success.foundIn(words) ? RowOutcome::Finished : byQuestion(question, words);
}

} // namespace hw
