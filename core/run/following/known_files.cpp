#include "core/run/following/known_files.h"

#include "core/analysis/diagnosis/risk/memory_trend.h"

#include <utility>

namespace hw {
namespace {

bool isFile(const Source& source) { return source.stamp != FileStamp(); }

} // namespace

const Format& KnownFiles::formatOf(const Source& source) {
    if (!isFile(source)) return sniffSource(source);
    Sniffed& known = m_formats[source.name];
    const bool keepsHead = known.format != nullptr && known.stamp.inode == source.stamp.inode &&
                           known.stamp.bytes >= static_cast<std::int64_t>(sniffedBytes) &&
                           known.stamp.bytes < source.stamp.bytes;
    if (known.stamp != source.stamp && !keepsHead) {
        try {
            known = {source.stamp, &sniffSource(source), nullptr};
        } catch (const BadInput&) {
            // A log that has just been rotated is empty.
            const bool wasLog = known.format != nullptr && known.format->role == Role::Log && source.storedBytes == 0;
            if (!wasLog) known = {source.stamp, nullptr, std::current_exception()};
        }
    }
    if (known.error) std::rethrow_exception(known.error);
    return *known.format;
}

Contents KnownFiles::readLog(const KnownSource& known, const LogOptions& options, Progress& progress) {
    const Source& source = known.source;
    if (!isFile(source)) return readSource(source, *known.format, options, progress);
    if (const auto refused = m_unreadable.find(source.name);
        refused != m_unreadable.end() && refused->second.stamp == source.stamp)
        std::rethrow_exception(refused->second.error);
    try {
        return m_logs[source.name].read(known, options, progress);
    } catch (const BadInput&) {
        m_unreadable[source.name] = {source.stamp, nullptr, std::current_exception()};
        throw;
    }
}

std::string KnownFiles::fingerprintOfLog(const Source& source) {
    return isFile(source) ? m_logs[source.name].fingerprint() : fingerprintOf(source);
}

Histories KnownFiles::readHistories(std::span<const KnownSource> sources, const StepContext& context,
                                    const std::string& logs, const RunOptions& options, const Progress& progress) {
    // A failure's message may come after its snapshot, and says what the trace does not.
    const auto isCurrent = [&](const Source& source) {
        const auto known = m_digests.find({source.name, logs});
        const auto failed = [](const DigestRecord& record) { return !record.digest.failures.empty(); };
        return isFile(source) && known != m_digests.end() && known->second.stamp == source.stamp &&
               (known->second.loggedFailures == context.log.failures.size() ||
                std::ranges::none_of(known->second.file.records, failed));
    };
    std::vector<KnownSource> changed;
    std::ranges::copy_if(sources, std::back_inserter(changed),
                         [&](const KnownSource& each) { return !isCurrent(each.source); });
    for (auto& [key, known] : m_digests) {
        if (key.second != logs || !known.history) continue;
        if (DeviceDigest& digest = known.file.records[known.recordOfHistory].digest; digest.awaitsFixes)
            addFixes(digest, Predictor(*tableOf(digest, {}, *known.history, context.logged), progress));
        if (!changed.empty()) known.history.reset(); // its room is needed
    }
    // What is no file would have to be read again for them.
    const Fixes fixes = std::exchange(m_fixes, Fixes::Now);
    Histories fresh =
        hw::readHistories(changed, context, options.loadingMemory,
                          !changed.empty() && isFile(changed.front().source) ? fixes : Fixes::Now, progress);
    progress.throwIfCancelled();
    m_lines.add(fresh.lines);
    for (std::size_t i = 0; i < changed.size(); ++i)
        m_digests[{changed[i].source.name, logs}] = {.stamp = changed[i].source.stamp,
                                                     .file = std::move(fresh.files[i]),
                                                     .loggedFailures = context.log.failures.size(),
                                                     .history =
                                                         i == fresh.keptFile && m_keepsHistory ? fresh.kept : nullptr,
                                                     .recordOfHistory = fresh.keptRecord};
    Histories all{.lines = m_lines};
    for (const KnownSource& each : sources) {
        Digested& known = m_digests[{each.source.name, logs}];
        const bool isOld =
            std::ranges::count(changed, each.source.name, [](const KnownSource& it) { return it.source.name; }) == 0;
        if (isOld && !context.log.steps.empty()) {
            const bool mayJoin = known.joinsLeft > 0;
            known.joinsLeft -= mayJoin ? 1 : 0;
            for (DigestRecord& record : known.file.records)
                if (mayJoin && !record.digest.numbering.isSurelyLogs())
                    joinLater(record.digest, {context.log, context.logged, context.options, record.lastStepByName});
        }
        known.used = true;
        if (known.history)
            std::tie(all.kept, all.keptFile, all.keptRecord) =
                std::tuple(known.history, all.files.size(), known.recordOfHistory);
        all.files.push_back(known.file);
    }
    return all;
}

void KnownFiles::forgetWhatIsOld(std::span<const Source> sources, const Analysis& analysis) {
    std::set<std::string_view> names;
    for (const Source& source : sources) names.insert(source.name);
    const auto isGone = [&names](const auto& entry) { return !names.contains(entry.first); };
    std::erase_if(m_formats, isGone);
    std::erase_if(m_logs, isGone);
    std::erase_if(m_unreadable, isGone);
    std::erase_if(m_digests, [](const auto& entry) { return !entry.second.used; });
    for (auto& [key, known] : m_digests) known.used = false;

    // A failure is judged by the steps before it, and a trace by its own.
    const auto near = static_cast<StepNumber>(4 * threshold::neighbourSteps.count());
    std::set<std::pair<StepNumber, StepNumber>> needed;
    for (const DeviceDigest& device : analysis.devices)
        if (!device.steps.empty()) needed.emplace(device.steps.front().number - near, device.steps.back().number + 1);
    if (const Failure* failure = analysis.failure(); failure != nullptr && failure->step)
        needed.emplace(*failure->step - near, *failure->step + 1);
    for (auto& [name, log] : m_logs)
        log.dropOldSteps(stepsOfTrend, [&needed](StepNumber step) {
            return std::ranges::any_of(
                needed, [step](const auto& range) { return range.first <= step && step <= range.second; });
        });
}

} // namespace hw
