#pragma once

#include "core/model/training_log.h"

namespace hw {

/// One moment of Weights & Biases' system metrics, which give each GPU's memory in bytes and in percent.
class GpuPolls {
public:
    void addBytes(int gpu, double bytes) { m_gpus[gpu].bytes = bytes; }
    void addPercent(int gpu, double percent) { m_gpus[gpu].percent = percent; }
    /// Returns whether any GPU had a size.
    bool addTo(RunFacts& facts, std::optional<Time> time) const;

private:
    struct Reading {
        std::optional<double> bytes;
        double percent = 0;
    };
    std::map<int, Reading> m_gpus;
};

} // namespace hw
