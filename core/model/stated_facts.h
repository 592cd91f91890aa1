#pragma once

#include "core/model/stacks.h"
#include "core/model/units.h"

#include <optional>
#include <set>
#include <vector>

namespace hw {

struct StatedInput {
    std::string name; ///< of the argument, with a dot and the key or index of a member
    std::vector<std::int64_t> shape;
    std::string type;
};

/// The outermost call of a model or of a compiled function.
struct StatedCall {
    std::string name;
    Time start{};
    std::optional<Time> end; ///< an exception leaves none
    std::optional<bool> gradients;
    std::optional<bool> training; ///< the module's mode
    bool sequenceFirst = false;   ///< one of its modules takes the batch second
    std::vector<StatedInput> inputs;
    bool hasOtherInputs = false; ///< that may hold tensors
};

struct StatedLine {
    std::string source;               ///< empty if unknown
    std::vector<std::string> modules; ///< that it calls
};

/// What is known of lines of the user's code, by their file and number.
class StatedLines {
public:
    /// A line with two texts has none. Past a limit, new lines are dropped.
    void add(const std::string& file, int number, const StatedLine& line);
    void add(const StatedLines& others);
    /// Empty for a line that is not stated.
    [[nodiscard]] const StatedLine& at(const Frame& frame) const;

private:
    using Place = std::pair<std::string, int>;
    std::map<Place, StatedLine> m_lines;
    std::set<Place> m_disputed;
};

/// What Highwater's recorder saw, and need not be inferred.
struct StatedFacts {
    std::vector<StatedCall> calls; ///< in order of their starts
    std::vector<std::string> optimizers;
    StatedLines lines;

    /// Null if none was running.
    [[nodiscard]] const StatedCall* callAt(Time moment) const;
};

} // namespace hw
