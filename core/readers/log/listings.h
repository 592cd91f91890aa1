#pragma once

#include "core/frameworks/line_rule.h"
#include "core/model/training_log.h"
#include "core/readers/log/log_line.h"

namespace hw {

/// What other programs list over several lines: nvidia-smi's table, XLA's largest buffers, and a pod's resources.
class Listings {
public:
    explicit Listings(RunFacts& facts) : m_facts(facts) {}

    void take(LineKind kind, const LogLine& line);

private:
    void takeGpuLine(const LogLine& line);
    void takeBufferLine(std::string_view line);
    void takePodLine(std::string_view line);

    RunFacts& m_facts;
    std::optional<Time> m_pollTime;
    std::optional<int> m_gpu;          ///< whose memory is in the next line
    std::optional<Bytes> m_bufferSize; ///< whose shape is still to come
    bool m_inLimits = false;
};

} // namespace hw
