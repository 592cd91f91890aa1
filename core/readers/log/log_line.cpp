#include "core/readers/log/log_line.h"

#include "core/text/pattern.h"
#include "core/text/text.h"

#include <algorithm>
#include <charconv>

namespace hw {
namespace {

// Every line of a log passes through here, so prefixes are read by hand: a pattern with groups costs ten times more.

[[gnu::always_inline]] inline bool take(std::string_view& text, std::string_view start) {
    if (!text.starts_with(start)) return false;
    text.remove_prefix(start.size());
    return true;
}

template <class Accepts> std::string_view takeWhile(std::string_view& text, Accepts accepts) {
    const std::string_view taken(text.begin(), std::ranges::find_if_not(text, accepts));
    text.remove_prefix(taken.size());
    return taken;
}

bool isInName(char c) {
    return isLetter(c) || isDigit(c) || c == '_' || c == '.' || c == ':' || c == '-' || c == '[' || c == ']';
}

/// Slurm's "  3: ", perhaps after a "P0 ".
bool peelTaskLabel(LogLine& line) {
    std::string_view text = line.text;
    if (take(text, "P") && (takeWhile(text, isDigit).empty() || !take(text, " "))) return false;
    takeWhile(text, [](char c) { return c == ' '; });
    const std::string_view digits = takeWhile(text, isDigit);
    if (digits.empty() || digits.size() > 6 || !take(text, ":") || !(text.empty() || take(text, " "))) return false;
    line.task = smallNumber(digits);
    line.text = text;
    return true;
}

/// "(Actor pid=12, ip=10.0.0.1) ", "(VllmWorker rank=1 pid=12) " or "(raylet) "
bool peelRayPrefix(LogLine& line) {
    std::string_view text = line.text;
    if (!take(text, "(")) return false;
    const auto isInside = [](char c) { return c != ')'; };
    if (!text.starts_with("pid=") && !takeWhile(text, isInName).empty()) take(text, " ");
    const std::string_view rank = take(text, "rank=") ? takeWhile(text, isDigit) : "";
    if (!rank.empty()) take(text, " ");
    const bool afterWholeName = text.begin() == line.text.begin() + 1 || text.begin()[-1] == ' ';
    const std::string_view digits = afterWholeName && take(text, "pid=") ? takeWhile(text, isDigit) : "";
    if (text.starts_with(", ip=")) takeWhile(text, isInside);
    if (!digits.empty() && take(text, ")")) {
        take(text, " ");
        if (!line.pid) line.pid = smallNumber(digits);
        if (!rank.empty()) line.rank = smallNumber(rank);
    } else {
        text = line.text;
        if (!take(text, "(raylet")) return false;
        takeWhile(text, isInside);
        if (!take(text, ") ")) return false;
    }
    line.text = text;
    return true;
}

/// "[rank3]: " or "[default3]:"
bool peelTorchrunPrefix(LogLine& line) {
    std::string_view text = line.text;
    const bool global = take(text, "[rank");
    if (!global && !take(text, "[default")) return false;
    const std::string_view digits = takeWhile(text, isDigit);
    if (digits.empty() || !take(text, "]:")) return false;
    take(text, " ");
    if (global || !line.rank) line.rank = smallNumber(digits);
    line.text = text;
    return true;
}

/// CI stamps every line, and vLLM every line of a traceback.
bool peelStamp(LogLine& line) {
    static const Pattern stamped =
        R"(^\d{4}-\d\d-\d\dT[\d:.]+Z ?|^##\[\w+\]|^(?:ERROR|CRITICAL) \d\d-\d\d [\d:]+ \[?[\w./]+:\d+\] ?)";
    const std::string_view text = line.text;
    const bool may = text.starts_with("##") || text.starts_with("ERROR") || text.starts_with("CRITICAL") ||
                     (text.size() > 10 && text[10] == 'T');
    const auto match = may ? stamped.find(text) : std::nullopt;
    if (match) line.text.remove_prefix(match->front().size());
    return match.has_value();
}

/// The length of the control sequence that the text starts with, or 0.
std::size_t controlSequenceLength(std::string_view text) {
    const bool escaped = text.starts_with("\x1b[");
    if (!escaped && !text.starts_with('[')) return 0;
    const std::size_t parameters = escaped ? 2 : 1;
    std::string_view tail = text.substr(parameters);
    const std::size_t end =
        parameters + takeWhile(tail, [](char c) { return isDigit(c) || c == ';' || c == '?'; }).size();
    if (tail.empty()) return 0;
    if (escaped) return isLetter(text[end]) ? end + 1 : 0;
    // Without its escape byte, a colour must be told from "[5m 30s]" and "[12ms]".
    const std::string_view rest = text.substr(end + 1);
    const bool duration = rest.starts_with("s]") || rest.starts_with(']') ||
                          (rest.size() > 1 && rest[0] == ' ' && isDigit(rest[1]) && text[1] != '0');
    return text[end] == 'm' && end > parameters && !duration ? end + 1 : 0;
}

/// In a shape, 0 stands for a digit, A for a capital, / for itself or a dash, and T for itself or a space.
bool hasShape(std::string_view text, std::string_view shape) {
    return std::ranges::equal(text.substr(0, shape.size()), shape, [](char c, char wanted) {
        if (wanted == '0') return isDigit(c);
        if (wanted == 'A') return c >= 'A' && c <= 'Z';
        return c == wanted || (wanted == '/' && c == '-') || (wanted == 'T' && c == ' ');
    });
}

/// The text starts with month, day, hours, minutes and seconds; a fraction may follow.
std::optional<Stamp> stampAt(std::string_view text, std::optional<int> statedYear) {
    const auto field = [text](std::size_t index) { return 10 * (text[3 * index] - '0') + (text[3 * index + 1] - '0'); };
    using namespace std::chrono;
    static const year_month_day tomorrow(floor<days>(system_clock::now()) + days(1));
    year_month_day date = (statedYear ? year(*statedYear) : tomorrow.year()) / field(0) / field(1);
    if (!statedYear && date > tomorrow) date -= years(1);
    if (!date.ok()) return std::nullopt;

    Stamp stamp{sys_days(date).time_since_epoch() + hours(field(2)) + minutes(field(3)) + seconds(field(4)),
                seconds(1)};
    if (std::string_view rest = text.substr(14); take(rest, ".") || take(rest, ","))
        for (const char digit : takeWhile(rest, isDigit).substr(0, 6)) {
            stamp.resolution /= 10;
            stamp.time += (digit - '0') * stamp.resolution;
        }
    return stamp;
}

} // namespace

[[gnu::flatten]] std::string_view withoutColours(std::string_view line, std::string& buffer) {
    buffer.clear();
    std::size_t copied = 0;
    for (std::size_t bracket = line.find('['); bracket != std::string_view::npos;
         bracket = line.find('[', bracket + 1)) {
        const std::size_t start = bracket > copied && line[bracket - 1] == '\x1b' ? bracket - 1 : bracket;
        if (const std::size_t length = controlSequenceLength(line.substr(start))) {
            buffer += line.substr(copied, start - copied);
            copied = start + length;
        }
    }
    if (copied == 0) return line;
    buffer += line.substr(copied);
    return buffer;
}

std::optional<int> smallNumber(std::optional<std::string_view> digits) {
    int value = 0;
    if (!digits || std::from_chars(digits->data(), digits->data() + digits->size(), value).ec != std::errc())
        return std::nullopt;
    return value;
}

bool hasTaskLabels(std::string_view text) {
    int lines = 0;
    int labelled = 0;
    for (; !text.empty() && lines < 200; text.remove_prefix(std::min(text.find('\n'), text.size() - 1) + 1)) {
        if (text.front() == '\n') continue;
        ++lines;
        if (LogLine line{.text = text.substr(0, 20)}; peelTaskLabel(line)) ++labelled;
    }
    return 2 * labelled > lines;
}

[[gnu::flatten]] void peelPrefixes(LogLine& line, bool taskLabels) {
    for (bool peeled = true; peeled;)
        peeled = (taskLabels && !line.task && peelTaskLabel(line)) || peelRayPrefix(line) || peelTorchrunPrefix(line) ||
                 peelStamp(line);
    constexpr std::string_view repeated = " [repeated ";
    if (const std::size_t suffix =
            line.pid && contains(line.text, repeated.substr(1)) ? line.text.rfind(repeated) : std::string_view::npos;
        suffix != std::string_view::npos) {
        line.text = line.text.substr(0, suffix);
        line.late = true;
    }
}

std::optional<Stamp> findStamp(std::string_view line) {
    constexpr std::size_t searched = 160;
    line = line.substr(0, searched);
    constexpr std::string_view shape = "00/00T00:00:00";
    constexpr std::size_t firstColon = shape.find(':');
    for (std::size_t colon = line.find(':', firstColon); colon != std::string_view::npos;
         colon = line.find(':', colon + 1)) {
        const std::size_t start = colon - firstColon;
        if (!hasShape(line.substr(start), shape)) continue;
        if (start >= 5 && hasShape(line.substr(start - 5), "0000/"))
            return stampAt(line.substr(start), smallNumber(line.substr(start - 5, 4)));
        if (start >= 2 && hasShape(line.substr(start - 2), "A ")) return stampAt(line.substr(start), std::nullopt);
    }
    return std::nullopt;
}

} // namespace hw
