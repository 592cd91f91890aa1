#include "core/output/wording/job_state.h"

#include "core/model/format.h"
#include "core/output/wording/verdict.h"
#include "core/text/text.h"

#include <fmt/chrono.h>

namespace hw {

std::string sentence(const JobReport& report) {
    const std::string silence = formatDuration(report.silentSeconds);
    if (report.analysis == nullptr)
        return report.state == JobState::Silent ? "Silent: no step has been written in " + silence + "."
                                                : "Waiting for the job's first step.";
    const Analysis& analysis = *report.analysis;
    const VerdictText text(analysis);
    const Values values{{"step", Value::step(analysis.lastStep())},
                        {"headline", Value::term(text.headline)},
                        {"label", Value::term(text.cause)},
                        {"fix", Value::term(text.advice.empty() ? "" : text.advice.front())},
                        {"silence", Value::term(silence)},
                        {"unknown", !analysis.risk},
                        {"gpu", analysis.capacityOf(analysis.device()).has_value()}};
    constexpr std::array sentences{
        "",
        "Running[, at {step}]. {headline}[{?unknown} The risk is unknown[{?gpu}, since no input has the steps' "
        "memory|: give the GPU with --card].]",
        "{label}. {headline}[ {fix}]",
        "Failed. {headline}[ {fix}]",
        "Ended[ after {step}]. {headline}",
        "Silent: the job has written nothing in {silence}[, since {step}].",
        "Stopped by a signal[, at {step}]. {headline}",
    };
    return fill(sentences.at(static_cast<std::size_t>(report.state)), values, Wording(analysis.facts));
}

std::string watchLine(const JobReport& report) {
    const std::time_t time = std::chrono::system_clock::to_time_t(report.time);
    std::tm local{};
    ::localtime_r(&time, &local);
    return fmt::format("{:%F %T} highwater| {}\n", local, printable(sentence(report)));
}

} // namespace hw
