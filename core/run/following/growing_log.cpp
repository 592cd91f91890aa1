#include "core/run/following/growing_log.h"

#include "core/text/text.h"

#include <bit>

namespace hw {
namespace {

/// Bytes before the new ones that are read with them. The same many from the file's start say what kind of log it is.
constexpr std::array<std::int64_t, 3> reaches{1 << 12, 1 << 16, 1 << 20};
constexpr std::int64_t comparedBytes = 256;
constexpr const char* lineEnds = "\r\n";

std::string bytesOf(ByteStream& file, std::int64_t from, std::int64_t limit) {
    file.seek(from);
    return readUpTo(file, static_cast<std::size_t>(limit - from));
}

std::string_view wholeLinesOf(std::string_view text) { return text.substr(0, text.find_last_of(lineEnds) + 1); }

Contents contentsOf(const std::string& text, const Format& format, const LogOptions& options) {
    try {
        return format.read(*openMemory(text), options);
    } catch (const BadInput&) {
        return {}; // these lines have no step
    }
}

/// The steps to keep of each block of so many: its first, which other logs keep too, and its highest by any figure.
std::set<StepNumber> standInsOf(const TrainingLog& log, StepNumber block) {
    std::set<StepNumber> kept;
    std::map<StepNumber, std::pair<double, StepNumber>> highest;
    const auto see = [&](StepNumber step, double value) {
        auto& best = highest.try_emplace(highest.end(), step / block, value, step)->second;
        if (value > best.first) best = {value, step};
    };
    const auto keepHighest = [&] {
        for (const auto& [index, best] : std::exchange(highest, {})) kept.insert(best.second);
    };
    for (const auto& [number, step] : log.steps) see(number, 0);
    keepHighest();
    for (const auto& [number, step] : log.steps)
        for (const Sample& sample : step.samples) see(number, sample.tokens.real());
    keepHighest();
    for (const auto& [name, series] : log.series) {
        if (!isPeak(series.meaning) && series.meaning != Meaning::Memory && series.meaning != Meaning::LongestSample)
            continue;
        for (const auto& [step, value] : series.points) see(step, value);
        keepHighest();
    }
    return kept;
}

} // namespace

bool isPlainText(const Source& source) {
    Progress uncounted;
    std::atomic<bool> cutShort = false;
    const std::string head = readUpTo(*source.openStored(), comparedBytes);
    return readUpTo(*source.open(uncounted, cutShort), head.size()) == head;
}

std::int64_t endOfLastLine(ByteStream& file, std::int64_t bytes) {
    const std::string last = bytesOf(file, std::max<std::int64_t>(0, bytes - reaches[1]), bytes);
    const std::string_view whole = wholeLinesOf(last);
    return whole.empty() ? bytes : bytes - std::ssize(last) + std::ssize(whole);
}

bool GrowingLog::extend(const KnownSource& known, const LogOptions& options) {
    const std::int64_t size = known.source.storedBytes;
    if (!m_contents || m_lastBytes.empty() || known.source.stamp.inode != m_stamp.inode || size <= m_stamp.bytes ||
        size - m_end > 16 * reaches.back())
        return false;
    const StreamPtr file = known.source.openStored();
    if (bytesOf(*file, m_end - std::ssize(m_lastBytes), m_end) != m_lastBytes) return false;
    const std::string arrived = bytesOf(*file, m_end, size);
    const std::string_view added = wholeLinesOf(arrived);
    if (added.empty()) return true;
    for (; m_reach < reaches.size(); ++m_reach) {
        const std::int64_t reach = reaches[m_reach];
        std::string old = bytesOf(*file, m_end <= 2 * reach ? 0 : m_end - reach, m_end);
        if (m_end > 2 * reach)
            old.replace(0, std::min(old.find_first_of(lineEnds), old.size()), wholeLinesOf(bytesOf(*file, 0, reach)));
        const Contents before = contentsOf(old, *known.format, options);
        if (!addDifference(*m_contents, before, contentsOf(old.append(added), *known.format, options))) continue;
        m_end += std::ssize(added);
        m_lastBytes = bytesOf(*file, std::max<std::int64_t>(0, m_end - comparedBytes), m_end);
        return true;
    }
    m_reach = 0;
    return false;
}

void GrowingLog::readWhole(const KnownSource& known, const LogOptions& options, Progress& progress) {
    Source source = known.source;
    std::int64_t end = source.storedBytes;
    std::string lastBytes;
    bool isAnother = true;
    if (growsByLines(*known.format) && isPlainText(source)) {
        const StreamPtr file = source.openStored();
        // A file that is not known to grow is read to its very end, as every command reads it.
        if (m_contents && end > m_stamp.bytes) end = endOfLastLine(*file, end);
        lastBytes = bytesOf(*file, std::max<std::int64_t>(0, end - comparedBytes), end);
        isAnother = source.stamp.inode != m_stamp.inode || source.storedBytes < m_end ||
                    bytesOf(*file, m_end - std::ssize(m_lastBytes), m_end) != m_lastBytes;
        source.openStored = [open = known.source.openStored, end] { return startOf(open(), end); };
    }
    Contents contents = readSource(source, *known.format, options, progress);
    if (isAnother) m_fingerprint = fingerprintOf(source);
    if (isAnother && m_contents) m_beforeRotation = std::move(m_contents->log);
    // A log that was rotated goes on where it was. One that starts over is of another launch.
    const auto& steps = contents.log.steps;
    if (m_beforeRotation &&
        (m_beforeRotation->steps.empty() || !m_beforeRotation->failures.empty() || lastBytes.empty() ||
         (!steps.empty() && steps.begin()->first < m_beforeRotation->steps.rbegin()->first)))
        m_beforeRotation.reset();
    if (m_beforeRotation) {
        TrainingLog joined = *m_beforeRotation;
        joined.merge(std::move(contents.log));
        contents.log = std::move(joined);
    }
    m_contents = std::move(contents);
    m_end = end;
    m_lastBytes = std::move(lastBytes);
    m_stepsAfterDropping = 0;
}

const Contents& GrowingLog::read(const KnownSource& known, const LogOptions& options, Progress& progress) {
    try {
        if (!m_contents || (known.source.stamp != m_stamp && !extend(known, options)))
            readWhole(known, options, progress);
        m_stamp = known.source.stamp;
    } catch (const BadInput&) {
        if (!m_contents) throw; // else it is half written, or has just been rotated
    }
    return *m_contents;
}

void GrowingLog::dropOldSteps(std::size_t kept, const std::function<bool(StepNumber)>& isNeeded) {
    // The first steps tell one run from another, and where the trace's numbers begin.
    constexpr std::ptrdiff_t firstKept = 256;
    constexpr std::uint64_t mostBlocks = 2000;
    if (!m_contents || m_contents->log.steps.size() <= std::max(kept, m_stepsAfterDropping) + kept / 4) return;
    TrainingLog& log = m_contents->log;
    const StepNumber first = std::next(log.steps.begin(), firstKept)->first;
    const StepNumber limit = std::prev(log.steps.upper_bound(log.endOfLastAttempt.value_or(INT64_MAX)))->first;
    const auto latest =
        std::ranges::prev(log.steps.upper_bound(limit), static_cast<std::ptrdiff_t>(kept), log.steps.begin());
    const StepNumber end = latest->first;
    const auto block = static_cast<StepNumber>(
        std::bit_ceil(static_cast<std::uint64_t>(std::max<StepNumber>(0, end - first)) / mostBlocks + 1));
    const std::set<StepNumber> standIns = standInsOf(log, block);
    const auto goes = [&](StepNumber step) {
        return step >= first && step < end && !standIns.contains(step) && !isNeeded(step);
    };
    std::erase_if(log.steps, [&](const auto& entry) {
        const bool dropped = goes(entry.first);
        log.droppedSteps += dropped && entry.second.finished ? 1 : 0;
        return dropped;
    });
    for (auto& [name, series] : log.series) {
        std::erase_if(series.points, [&](const Series::Point& point) { return goes(point.step); });
        series.points.shrink_to_fit();
    }
    std::erase_if(log.series, [](const auto& entry) { return entry.second.points.empty(); });
    m_stepsAfterDropping = log.steps.size();
}

} // namespace hw
