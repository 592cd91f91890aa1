#include "core/readers/log/oom_message.h"

#include "core/model/numbers.h"
#include "core/readers/log/log_line.h"
#include "core/text/pattern.h"
#include "core/text/text.h"

namespace hw {
namespace {

// Messages are read without their blanks, so that it does not matter where a line was wrapped.
constexpr std::string_view opening = "outofmemory.Triedtoallocate";

std::string withoutBlanks(std::string_view text) {
    std::string result(text);
    std::erase_if(result, [](char c) { return c == ' ' || c == '\t' || c == '\n'; });
    return result;
}

/// A pattern in which # stands for a size.
Pattern sizePattern(std::string_view wording) {
    std::string expression;
    for (const char c : withoutBlanks(wording))
        expression += c == '#' ? R"((\d[\d.,]*(?:bytes|[KMGTPE]i?B|[KMGT])))" : std::string(1, c);
    return expression.c_str();
}

std::vector<Bytes> listedProcesses(std::string_view text) {
    static const Pattern entry = sizePattern(R"(Process \d+ has # memory in use)");
    std::vector<Bytes> sizes;
    while (const auto match = entry.find(text)) {
        if (const auto size = parseSize((*match)[1])) sizes.push_back(*size);
        text = {match->front().end(), text.end()};
    }
    return sizes;
}

/// In a container the driver's process ids match none, so the failing process is listed like any other. It is the one
/// that holds what PyTorch reserved and a little more, for the context and NCCL.
std::optional<Bytes> ownEntry(std::vector<Bytes> listed, Bytes reserved) {
    const Bytes most = reserved + reserved / 8 + gibibyte * 2;
    std::erase_if(listed, [&](Bytes held) { return held < reserved || held > most; });
    return listed.size() == 1 ? std::optional(listed.front()) : std::nullopt;
}

OomMessage parseOne(std::string_view text) {
    static const Pattern requested =
        sizePattern("(?:Tried|trying|Attempting|ailed|nable) to (?:allocate|reserve) (?:more than |request for "
                    ")?#|(?:allocating|buffer of size) #|Used # of|Requested "
                    "(?:size)?: #|HLO temporaries \\(#|TensorCore Hbm usage: #");
    static const Pattern capacity = sizePattern("total capaci?ty of #|; # total capacity|of # hbm|Device limit : "
                                                "#|available HBM \\(#|available bytes: #");
    static const Pattern free = sizePattern("of which # is free|; # free|to CUDA\\): #");
    static const Pattern allocated =
        sizePattern("# is allocated by PyTorch|# already allocated|(?:MPS|Currently) allocated: #");
    static const Pattern unallocated = sizePattern("# is reserved by PyTorch but unallocated|; # cached");
    static const Pattern reserved = sizePattern("# reserved in total");
    static const Pattern inPrivatePools = sizePattern("with # allocated in private pools");
    static const Pattern thisProcess = sizePattern("this process has # memory in use");
    static const Pattern allowed = sizePattern("# allowed|max allowed: #");
    static const Pattern device = R"([A-Z][A-Z]U(\d+)(?:;|has)|ondevice(?:ordinal)?(\d+)|GPU_(\d+)_bfc)";
    const auto size = [text](const Pattern& pattern) { return parseSize(pattern.capture(text).value_or("")); };

    MemoryFigures figures{size(requested),   size(capacity),    size(free),   size(allocated),
                          size(unallocated), size(thisProcess), size(allowed)};
    if (const auto total = size(reserved); total && figures.allocated)
        figures.reservedUnallocated = std::max(Bytes(), *total - *figures.allocated);
    // PyTorch counts the free cache of private pools as allocated.
    if (const auto cached = size(inPrivatePools);
        cached && figures.allocated >= cached && figures.reservedUnallocated) {
        *figures.allocated -= *cached;
        *figures.reservedUnallocated += *cached;
        figures.cachedInPrivatePools = cached;
    }
    figures.expandable = contains(text, "expandable_segmentsisenabled");
    figures.listedProcesses = listedProcesses(text);
    if (!figures.thisProcess && figures.reserved()) {
        figures.thisProcess = ownEntry(figures.listedProcesses, *figures.reserved());
        figures.thisProcessInferred = figures.thisProcess.has_value();
    }
    // A driver that cannot tell gives 0, or 2^64 bytes.
    if (figures.thisProcess == Bytes() || (figures.capacity && figures.thisProcess > figures.capacity))
        figures.thisProcess.reset();
    return {figures, smallNumber(device.capture(text))};
}

} // namespace

std::vector<OomMessage> parseOomMessages(std::string_view printed) {
    const std::string squeezed = withoutBlanks(printed);
    const std::string_view text = squeezed;
    std::vector<OomMessage> messages;
    std::size_t start = text.find(opening);
    if (start == std::string_view::npos) return {parseOne(text)};
    while (start != std::string_view::npos) {
        const std::size_t next = text.find(opening, start + 1);
        messages.push_back(parseOne(text.substr(start, next - start)));
        start = next;
    }
    return messages;
}

std::optional<OomMessage> parseRefusal(std::string_view line) {
    static const Pattern figures = R"(on device (\d+) while trying to \w+ (\d+) bytes \(free: (\d+), total: (\d+))";
    const auto match = figures.find(line);
    if (!match) return std::nullopt;
    return OomMessage{{parseSize((*match)[2]), parseSize((*match)[4]), parseSize((*match)[3])},
                      smallNumber((*match)[1])};
}

bool oomMessageGoesOn(std::string_view soFar, std::string_view nextLine) {
    static const Pattern afterFigures =
        R"((?:butunallocated\.?|intotalbyPyTorch\)?|cached\)|toCUDA\):[\d.]+\w+|maxallowed:)(.*)$)";
    const std::string whole = withoutBlanks(soFar);
    const std::size_t start = whole.rfind("outofmemory");
    const std::string last = whole.substr(start == std::string::npos ? 0 : start);
    if (!afterFigures.foundIn(last)) return true;
    // Its advice names an allocator's setting, which must not be taken for one that the run had.
    const std::string longer = last + withoutBlanks(nextLine);
    const std::string_view rest = (*afterFigures.find(longer))[1];
    const auto opensRest = [rest](std::string_view sentence) {
        return rest.starts_with(sentence) || sentence.starts_with(rest);
    };
    return !contains(last, "fragmentation") && !contains(last, "isenabled") &&
           (opensRest("Ifreserved") || opensRest("expandable_segmentsisenabled"));
}

} // namespace hw
