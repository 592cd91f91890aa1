#pragma once

#include "core/analysis/diagnosis/analysis.h"

namespace hw {

enum class JobState : std::uint8_t { Waiting, Running, AtRisk, Failed, Ended, Silent, Stopped };

/// How a followed job is doing.
struct JobReport {
    JobState state = JobState::Waiting;
    const Analysis* analysis = nullptr; ///< null until something of it can be read
    std::chrono::system_clock::time_point time;
    double silentSeconds = 0;
};

std::string sentence(const JobReport& report);
/// With the local time, and a mark by which it is skipped if it gets into a log.
std::string watchLine(const JobReport& report);

} // namespace hw
