#include "core/run/read_source.h"

#include "core/io/pattern.h"
#include "core/io/read_ahead.h"
#include "core/io/text.h"
#include "core/readers/log/log_line.h"

namespace hw {

const Format& sniffSource(const Source& source) {
    Progress uncounted;
    return formatOf(readUpTo(*source.open(uncounted), sniffedBytes));
}

Contents readSource(const Source& source, const Format& format, Progress& progress) {
    StreamPtr stream = source.open(progress);
    if (format.role == Role::History) stream = readAhead(std::move(stream));
    return format.read(*stream);
}

std::optional<int> rankInPath(std::string_view path) {
    static const Pattern inName = R"((?i)rank[_\-=]?(\d{1,6})|^(\d{6})_step_|-TP-(\d+)-|^snapshot_(\d{1,4})\.pickle)";
    static const Pattern inFolder = R"((?i).*[/_\-]rank[_\-=]?(\d{1,6})/(?:[^/]*/)?[^/]*$)";
    const std::optional<int> rank = smallNumber(inName.capture(baseName(path)));
    return rank ? rank : smallNumber(inFolder.capture("/" + std::string(path)));
}

} // namespace hw
