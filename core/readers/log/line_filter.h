#pragma once

#include "core/frameworks/framework.h"
#include "core/io/byte_stream.h"
#include "core/readers/log/failure_signatures.h"
#include "core/readers/log/log_line.h"
#include "core/text/prefilter.h"

#include <functional>

namespace hw {

/// What a line may be.
struct Trigger {
    const FailureSignature* signature = nullptr;
    const Framework* framework = nullptr;
    const LineRule* rule = nullptr;

    [[nodiscard]] bool isTraceback() const { return signature == nullptr && rule == nullptr; }
};

struct SiftedLine {
    std::string_view plain; ///< without colours
    LogLine line;           ///< has its stamp only if it has triggers
    std::span<const Trigger> triggers;
};

/// The part of reading a log that needs to know nothing of other lines, so that threads can share it. One pass of all
/// the dialects' rules and the failures' signatures finds the few lines that matter.
class LineFilter {
public:
    /// Threads that share patterns wait for each other, and compiling them takes longer than reading a small log. Own
    /// ones have a prefilter.
    enum class Patterns : std::uint8_t { Shared, Own };

    /// The result points into the text and the filter, until the next call.
    std::span<const SiftedLine> sift(std::string_view lines, bool taskLabels, Patterns patterns = Patterns::Shared);

private:
    void add(std::string_view raw, bool taskLabels, const PatternSet& patterns);

    std::optional<PatternSet> m_ownPatterns;
    std::optional<Prefilter> m_prefilter;
    std::vector<SiftedLine> m_lines;
    std::vector<Trigger> m_triggers;
    std::vector<std::size_t> m_triggerEnds;
    std::string m_changedLines;
    std::string m_buffer;
    std::vector<int> m_hits;
    bool m_mayBePasted = false;
};

/// Gives each line of a log to `take`, in order. Returns how many were so long that they were cut short.
std::int64_t siftLog(ByteStream& stream, const std::function<void(const SiftedLine&)>& take);

} // namespace hw
