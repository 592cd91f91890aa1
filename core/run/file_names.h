#pragma once

#include "core/model/units.h"

#include <string>
#include <string_view>
#include <vector>

/// What the usual names of files and folders say.
namespace hw {

std::optional<int> rankInPath(std::string_view path);

/// Whether the file is about evaluation, as slime's eval_3.pt is.
bool namesEvaluation(std::string_view path);

/// Whether the name is one of notes or of source code.
bool namesNotes(std::string_view path);

/// "process2/" for a file of a rank's second process, as the recorder names it. Empty for its first.
std::string processInPath(std::string_view path);

/// The recorder's folder of a rank's second process, if the paths hold another process of that rank too.
std::optional<std::string> findSecondProcess(const std::vector<std::string_view>& paths);

/// Whether two files have one name, in folders whose names do not make them nodes, workers or attempts of one job.
bool namesTwoLaunches(std::string_view first, std::string_view second);

/// The last step that a snapshot holds.
std::optional<StepNumber> lastStepInPath(std::string_view path);

/// Whether two paths that are dropped together are two runs, rather than two parts of one.
bool areTwoRuns(const std::string& first, const std::string& second);

/// The paths if each is a run of its own, or the folders of one folder if each of those is. Otherwise none.
std::vector<std::string> runsAmong(const std::vector<std::string>& paths);

} // namespace hw
