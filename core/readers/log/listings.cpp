#include "core/readers/log/listings.h"

#include "core/base/limits.h"
#include "core/model/numbers.h"
#include "core/text/text.h"

#include <fmt/core.h>

#include <cmath>
#include <utility>

namespace hw {
namespace {

/// "Tue Mar  3 10:00:00 2026"
std::optional<Time> timeAboveTable(std::string_view line) {
    static const Pattern date = R"(\b([A-Z][a-z][a-z]) +(\d\d?) (\d\d:\d\d:\d\d) (\d{4})\s*$)";
    constexpr std::string_view months = "JanFebMarAprMayJunJulAugSepOctNovDec";
    const auto match = date.find(line);
    const std::size_t month = match ? months.find((*match)[1]) : std::string_view::npos;
    if (month == std::string_view::npos) return std::nullopt;
    const std::optional<Stamp> stamp =
        findStamp(fmt::format("{}-{:02}-{:0>2} {}", (*match)[4], month / 3 + 1, (*match)[2], (*match)[3]));
    return stamp ? std::optional(stamp->time) : std::nullopt;
}

} // namespace

void Listings::take(LineKind kind, const LogLine& line) {
    if (kind == LineKind::GpuListing) return takeGpuLine(line);
    kind == LineKind::BufferListing ? takeBufferLine(line.text) : takePodLine(line.text);
}

void Listings::takeGpuLine(const LogLine& line) {
    static const Pattern gpu = R"(\| +(\d{1,3}) +\S.*\| *[\dA-F]+:[\dA-F]{2}:[\dA-F]{2}\.\d)";
    static const Pattern memory = R"(\| *(\d+MiB) */ *(\d+MiB) *\|)";
    static const Pattern process = R"(\| +(\d{1,3}) +(?:\S+ +\S+ +)?(\d+) +[CGM+]{1,3} +(.*?) +(\d+MiB) *\|)";
    constexpr std::size_t mostProcesses = 64;
    if (contains(line.text, "NVIDIA-SMI")) {
        m_pollTime = timeAboveTable(line.above);
    } else if (const auto index = smallNumber(gpu.capture(line.text))) {
        m_gpu = index;
    } else if (const auto sizes = memory.find(line.text)) {
        // A MIG instance's row has no GPU's row above it.
        const std::optional<int> polled = std::exchange(m_gpu, std::nullopt);
        const std::optional<Bytes> used = parseSize((*sizes)[1]);
        if (!polled || !used) return;
        PolledDevice& device = m_facts.polledDevices[*polled];
        device.capacity = parseSize((*sizes)[2]);
        device.polls.push_back({m_pollTime, *used});
        device.processes.clear();
    } else if (const auto row = process.find(line.text)) {
        const auto device = m_facts.polledDevices.find(smallNumber((*row)[1]).value_or(0));
        const std::optional<Bytes> used = parseSize((*row)[4]);
        if (device != m_facts.polledDevices.end() && used && device->second.processes.size() < mostProcesses)
            device->second.processes.push_back({smallNumber((*row)[2]).value_or(0), boundedName((*row)[3]), *used});
    }
}

void Listings::takeBufferLine(std::string_view line) {
    static const Pattern size = R"(Size: (\S+))";
    static const Pattern shape = R"(hape: ([a-z]\w{1,15}\[[\d,]{0,80}\]))";
    constexpr std::size_t mostBuffers = 3;
    if (const auto found = shape.capture(line)) {
        if (m_bufferSize && m_facts.largestBuffers.size() < mostBuffers)
            m_facts.largestBuffers.push_back({*m_bufferSize, std::string(*found)});
        m_bufferSize.reset();
    } else if (const auto printed = size.capture(line)) {
        m_bufferSize = parseSize(*printed);
    } else {
        m_facts.largestBuffers.clear(); // the heading of a later list
    }
}

void Listings::takePodLine(std::string_view line) {
    static const Pattern quantity = R"(memory: +"?([\d.]+)([KMGT])(i?))";
    const auto match = quantity.find(line);
    const bool inLimits = std::exchange(m_inLimits, !match && contains(line, "imits"));
    if (!match || !inLimits) return;
    // To Kubernetes, a G is 1,000 M.
    const double base = (*match)[3].empty() ? 1000 : 1024;
    const double bytes = wholeNumber((*match)[1]).value_or(0) *
                         std::pow(base, static_cast<double>(std::string_view("KMGT").find((*match)[2]) + 1));
    // A pod's other containers are small helpers.
    double& limit = m_facts.figures["host_limit_bytes"];
    limit = std::max(limit, bytes);
}

} // namespace hw
