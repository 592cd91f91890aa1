#include "core/readers/log/log_line.h"

#include "core/io/pattern.h"
#include "core/io/text.h"

#include <charconv>

namespace hw {
namespace {

const Pattern& taskLabel() {
    static const Pattern label = R"(^(?:P\d+ )? *(\d{1,6}):(?: |$))";
    return label;
}

/// The length of the control sequence that the text starts with, or 0.
std::size_t controlSequenceLength(std::string_view text) {
    const bool escaped = text.starts_with("\x1b[");
    if (!escaped && !text.starts_with('[')) return 0;
    const std::size_t parameters = escaped ? 2 : 1;
    const std::size_t end = text.find_first_not_of("0123456789;?", parameters);
    if (end == std::string_view::npos) return 0;
    if (escaped) return isLetter(text[end]) ? end + 1 : 0;
    // Without its escape byte, a colour must be told from "[5m 30s]" and "[12ms]".
    const std::string_view rest = text.substr(end + 1);
    const bool duration = rest.starts_with("s]") || rest.starts_with(']') ||
                          (rest.size() > 1 && rest[0] == ' ' && isDigit(rest[1]) && text[1] != '0');
    return text[end] == 'm' && end > parameters && !duration ? end + 1 : 0;
}

} // namespace

std::string_view withoutColours(std::string_view line, std::string& buffer) {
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
        if (taskLabel().foundIn(text.substr(0, 20))) ++labelled;
    }
    return 2 * labelled > lines;
}

LogLine peelPrefixes(std::string_view line, bool taskLabels) {
    static const Pattern ray = R"(^\((?:[\w.:\-\[\]]+ )?pid=(\d+)(?:, ip=[^)]*)?\) ?|^\(raylet[^)]*\) )";
    static const Pattern torchrun = R"(^\[(rank|default)(\d+)\]: ?)";
    // CI stamps every line, and vLLM every line of a traceback.
    static const Pattern stamped =
        R"(^\d{4}-\d\d-\d\dT[\d:.]+Z ?|^##\[\w+\]|^(?:ERROR|CRITICAL) \d\d-\d\d [\d:]+ \[?[\w./]+:\d+\] ?)";
    LogLine result{.text = line};
    const auto peel = [&result](const Pattern& pattern) {
        auto match = pattern.find(result.text);
        if (match) result.text.remove_prefix(match->front().size());
        return match;
    };
    for (std::size_t before = 0; before != result.text.size() && !result.text.empty();) {
        before = result.text.size();
        const char first = result.text.front();
        if (const auto label = taskLabels && !result.task ? peel(taskLabel()) : std::nullopt) {
            result.task = smallNumber((*label)[1]);
        } else if (const auto actor = first == '(' ? peel(ray) : std::nullopt) {
            if (!result.pid) result.pid = smallNumber((*actor)[1]);
        } else if (const auto rank = first == '[' ? peel(torchrun) : std::nullopt) {
            if ((*rank)[1] == "rank" || !result.rank) result.rank = smallNumber((*rank)[2]);
        } else if (first == '#' || first == 'E' || first == 'C' || (before > 10 && result.text[10] == 'T')) {
            peel(stamped);
        }
    }
    if (const std::size_t suffix = result.pid ? result.text.rfind(" [repeated ") : std::string_view::npos;
        suffix != std::string_view::npos) {
        result.text = result.text.substr(0, suffix);
        result.late = true;
    }
    return result;
}

std::optional<Stamp> findStamp(std::string_view line) {
    static const Pattern stamp = R"((?:(\d{4})[-/]|[A-Z] )(\d\d)[-/](\d\d)[ T](\d\d):(\d\d):(\d\d)(?:[.,](\d{1,6}))?)";
    constexpr std::size_t searched = 160;
    const auto match = stamp.find(line.substr(0, searched));
    if (!match) return std::nullopt;
    const auto field = [&](std::size_t group) { return smallNumber((*match)[group]).value_or(0); };

    using namespace std::chrono;
    static const year_month_day tomorrow(floor<days>(system_clock::now()) + days(1));
    year_month_day date = ((*match)[1].empty() ? tomorrow.year() : year(field(1))) / field(2) / field(3);
    if ((*match)[1].empty() && date > tomorrow) date -= years(1);
    if (!date.ok()) return std::nullopt;
    Time resolution = seconds(1);
    for (std::size_t digit = 0; digit < (*match)[7].size(); ++digit) resolution /= 10;
    return Stamp{sys_days(date).time_since_epoch() + hours(field(4)) + minutes(field(5)) + seconds(field(6)) +
                     field(7) * resolution,
                 resolution};
}

} // namespace hw
