#include "core/readers/log/log_line.h"

#include "core/io/pattern.h"
#include "core/io/text.h"

#include <charconv>

namespace hw {
namespace {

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

LogLine peelPrefixes(std::string_view line) {
    static const Pattern ray = R"(^\((?:([\w.:\-\[\]]+) )?pid=(\d+)(?:, ip=[^)]*)?\) ?)";
    static const Pattern torchrun = R"(^\[(rank|default)(\d+)\]: ?)";
    LogLine result{.text = line, .actor = {}, .pid = {}, .rank = {}};
    while (true) {
        std::optional<Pattern::Match> match;
        if (result.text.starts_with('(') && (match = ray.find(result.text))) {
            if (!result.pid) {
                result.actor = (*match)[1];
                result.pid = smallNumber((*match)[2]);
            }
        } else if (result.text.starts_with('[') && (match = torchrun.find(result.text))) {
            if ((*match)[1] == "rank" || !result.rank) result.rank = smallNumber((*match)[2]);
        } else {
            return result;
        }
        result.text.remove_prefix(match->front().size());
    }
}

std::optional<Stamp> findStamp(std::string_view line) {
    static const Pattern stamp = R"((\d{4})[-/](\d\d)[-/](\d\d)[ T](\d\d):(\d\d):(\d\d)(?:[.,](\d{1,6}))?)";
    constexpr std::size_t searched = 160;
    const auto match = stamp.find(line.substr(0, searched));
    if (!match) return std::nullopt;
    const auto field = [&](std::size_t group) { return smallNumber((*match)[group]).value_or(0); };

    using namespace std::chrono;
    const year_month_day date = year(field(1)) / field(2) / field(3);
    if (!date.ok()) return std::nullopt;
    Time resolution = seconds(1);
    for (std::size_t digit = 0; digit < (*match)[7].size(); ++digit) resolution /= 10;
    return Stamp{sys_days(date).time_since_epoch() + hours(field(4)) + minutes(field(5)) + seconds(field(6)) +
                     field(7) * resolution,
                 resolution};
}

} // namespace hw
