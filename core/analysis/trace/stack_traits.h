#pragma once

#include "core/frameworks/frame_roles.h"
#include "core/model/phase.h"

#include <optional>

namespace hw {

struct StackTraits {
    FrameRoles roles; ///< of all its frames
    /// Of the frames within its innermost forward call. A wrapper's roles say nothing of the model that it calls.
    FrameRoles innerRoles;
    Phase phase = Phase::Unknown;
    /// The innermost frame of user code.
    std::optional<FrameId> site;
    /// Within a loss function, and not in a model that it called.
    bool computesLoss = false;
    /// Within a forward call of user code. A compiled backward pass is a module too, but a generated one.
    bool runsModel = false;
    /// Within a forward call, other than that of a loss module which the training loop calls.
    bool inModel = false;
    int constructors = 0; ///< among its frames
    /// Its Python frames, outermost first.
    std::vector<FrameId> path;
    /// Likewise, without those that only pass a call on.
    std::vector<FrameId> calls;
    /// In a profile, the calls as it numbers their modules. Else empty.
    std::vector<FrameId> instances;
    /// The first stack that runs the same code. A profile numbers each module, so there it may be another.
    StackId code = emptyStack;

    /// Whether scores that it makes are those of SDPA, which has found no fused kernel.
    [[nodiscard]] bool fallsBack() const {
        return roles.has(FrameRole::MathAttention) || roles.has(FrameRole::SdpaCall);
    }
};

/// Where one stack's code lies in the program, seen from another's.
struct SourceOrder {
    enum class Kind : std::uint8_t { Earlier, Same, Later, Unrelated };
    Kind kind = Kind::Unrelated;
    /// They part within a module's forward call, as the layers of a model do.
    bool withinModel = false;
};

/// What each stack of a recording says, worked out once.
class StackIndex {
public:
    StackIndex() = default;
    explicit StackIndex(const Stacks& stacks);

    const StackTraits& operator[](StackId id) const { return m_traits[id]; }
    FrameRoles operator[](FrameId id) const { return m_roles[id]; }

    /// Control that moves to an earlier line has gone round a loop.
    [[nodiscard]] SourceOrder order(StackId from, StackId to) const;

private:
    const Stacks* m_stacks;
    Column<FrameId, FrameRoles> m_roles;
    Column<StackId, StackTraits> m_traits;
};

/// The phase and the site of a traceback, innermost frame first.
Phase phaseOf(std::span<const Frame> traceback);
std::optional<Frame> siteOf(std::span<const Frame> traceback);

} // namespace hw
