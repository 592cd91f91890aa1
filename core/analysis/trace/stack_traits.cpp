#include "core/analysis/trace/stack_traits.h"

#include <algorithm>
#include <array>

namespace hw {
namespace {

Phase phaseOf(FrameRoles roles) {
    // The first that applies. Forward comes before the optimizer, which may call it through a closure.
    constexpr std::array<std::pair<FrameRole, Phase>, 10> precedence{{
        {FrameRole::Evaluation, Phase::Evaluation},
        {FrameRole::Save, Phase::Save},
        {FrameRole::WeightSync, Phase::WeightSync},

        {FrameRole::Backward, Phase::Backward},
        {FrameRole::Forward, Phase::Forward},
        {FrameRole::Closure, Phase::Forward},
        {FrameRole::OptimizerStep, Phase::Optimizer},
        {FrameRole::Load, Phase::Load},
        {FrameRole::Construction, Phase::Init},
        {FrameRole::Weights, Phase::Init},
    }};
    if (roles.has(FrameRole::Load) && roles.has(FrameRole::Loss) && !roles.has(FrameRole::Backward))
        return Phase::Forward;
    for (const auto& [role, phase] : precedence)
        if (roles.has(role)) return phase;
    if (roles.has(FrameRole::GradientWork)) return Phase::Optimizer;
    return roles.has(FrameRole::Loss) || roles.has(FrameRole::Operator) ? Phase::Forward : Phase::Unknown;
}

/// The frames beneath its generated code are those of the forward call that it undoes. A checkpoint may also run a
/// compiled forward pass within the backward pass, and then PyTorch's own `forward` comes first.
bool isCompiledBackward(std::span<const FrameId> frames, const Column<FrameId, FrameRoles>& roles) {
    bool generated = false;
    bool inPyTorch = false;
    for (const FrameId frame : frames) {
        if (inPyTorch && roles[frame].has(FrameRole::Forward)) return false;
        if (generated && roles[frame].has(FrameRole::Backward)) return true;
        inPyTorch = inPyTorch || (generated && roles[frame].has(FrameRole::CompiledCall));
        generated = generated || roles[frame].has(FrameRole::Compiled);
    }
    return false;
}

/// Only its site says more than a request of the backward thread does.
StackTraits asBackwardThread(const StackTraits& compiled) {
    StackTraits traits{.phase = Phase::Backward, .site = compiled.site, .code = compiled.code};
    for (const FrameRole role : {FrameRole::Backward, FrameRole::Compiled, FrameRole::Compiler})
        if (compiled.roles.has(role)) traits.roles.add(role);
    traits.innerRoles = traits.roles;
    return traits;
}

/// For each frame the first of the same code, as "nn.Module: Block_0" is for "nn.Module: Block_7".
Column<FrameId, FrameId> firstsOfSameCode(const Stacks& stacks) {
    Column<FrameId, FrameId> firsts;
    std::map<std::string_view, FrameId> classes;
    for (const FrameId id : stacks.frameIds()) {
        const std::string_view name = stacks.frame(id).function;
        const bool isModule = stacks.frame(id).scope && name.starts_with("nn.Module: ");
        firsts.add(isModule ? classes.try_emplace(name.substr(0, name.rfind('_')), id).first->second : id);
    }
    return firsts;
}

} // namespace

StackIndex::StackIndex(const Stacks& stacks) : m_stacks(&stacks) {
    for (const FrameId frame : stacks.frameIds()) m_roles.add(rolesOf(stacks.frame(frame)));
    // A function that trains is no loader, whatever its name.
    for (const StackId stack : stacks.stackIds())
        if (std::ranges::any_of(stacks.frames(stack),
                                [this](FrameId id) { return m_roles[id].has(FrameRole::Forward); }))
            for (const FrameId frame : stacks.frames(stack)) m_roles[frame].remove(FrameRole::Load);
    const Column<FrameId, FrameId> firsts = firstsOfSameCode(stacks);
    std::map<std::vector<FrameId>, StackId> ofProfile;
    for (const StackId stack : stacks.stackIds()) {
        StackTraits traits{.code = stack};
        for (const FrameId frame : stacks.frames(stack)) {
            const FrameRoles roles = m_roles[frame];
            if (roles.has(FrameRole::Loss) && !traits.roles.has(FrameRole::Forward)) traits.computesLoss = true;
            if (!traits.roles.has(FrameRole::Forward)) traits.innerRoles.add(roles);
            if (roles.has(FrameRole::Forward) && roles.isUserCode()) traits.runsModel = true;
            // In a profile, a line of Python says more than an operator, and an operator more than those that it calls.
            const bool byOperator = traits.site && stacks.frame(*traits.site).scope;
            if (roles.isUserCode() &&
                (!traits.site || (byOperator && (!stacks.frame(frame).scope || roles.has(FrameRole::Operator)))))
                traits.site = frame;
            if (roles.has(FrameRole::Forward) && !roles.has(FrameRole::Wrapper))
                traits.inModel = !roles.has(FrameRole::Loss);
            if (roles.has(FrameRole::Construction)) ++traits.constructors;
            if (roles.has(FrameRole::Python)) traits.path.push_back(frame);
            traits.roles.add(roles);
        }
        std::ranges::reverse(traits.path);
        std::ranges::copy_if(traits.path, std::back_inserter(traits.calls),
                             [this](FrameId id) { return !m_roles[id].has(FrameRole::Wrapper); });
        if (std::ranges::any_of(traits.calls, [&](FrameId call) { return stacks.frame(call).scope; })) {
            traits.instances = traits.calls;
            for (FrameId& call : traits.calls) call = firsts[call];
            traits.code = ofProfile.try_emplace(traits.calls, stack).first->second;
        }
        traits.phase = phaseOf(traits.roles);
        if (traits.roles.has(FrameRole::Compiler)) traits.innerRoles.add(FrameRole::Compiler);
        m_traits.add(isCompiledBackward(stacks.frames(stack), m_roles) ? asBackwardThread(traits) : std::move(traits));
    }
}

SourceOrder StackIndex::order(StackId from, StackId to) const {
    using enum SourceOrder::Kind;
    const std::vector<FrameId>& first = m_traits[from].path;
    const std::vector<FrameId>& second = m_traits[to].path;
    const auto [left, right] = std::ranges::mismatch(first, second);
    const bool withinModel =
        std::any_of(first.begin(), left, [this](FrameId id) { return m_roles[id].has(FrameRole::Forward); });
    if (left == first.end() || right == second.end())
        return {first.empty() || second.empty() ? Unrelated : Same, withinModel};

    const Frame& a = m_stacks->frame(*left);
    const Frame& b = m_stacks->frame(*right);
    if (a.function != b.function || a.file != b.file) return {Unrelated, withinModel};
    return {b.line < a.line ? Earlier : Later, withinModel || m_roles[*left].has(FrameRole::Forward)};
}

Phase phaseOf(std::span<const Frame> traceback) {
    FrameRoles roles;
    for (const Frame& frame : traceback) roles.add(rolesOf(frame));
    return phaseOf(roles);
}

std::optional<Frame> siteOf(std::span<const Frame> traceback) {
    const auto site = std::ranges::find_if(traceback, [](const Frame& frame) { return rolesOf(frame).isUserCode(); });
    return site == traceback.end() ? std::nullopt : std::optional(*site);
}

} // namespace hw
