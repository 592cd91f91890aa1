#include "core/analysis/frame_roles.h"

#include "core/io/pattern.h"
#include "core/io/text.h"

#include <algorithm>

namespace hw {
namespace {

/// Patterns on "file|function". The file starts with a slash and has lost the path to its site-packages.
const std::vector<std::pair<FrameRole, Pattern>>& roleRules() {
    using enum FrameRole;
    static const std::vector<std::pair<FrameRole, Pattern>> rules{
        {Python, R"(\.pyx?\||^/<[^|]*\|)"},
        {Internal,
         R"(^/(?:torch|torch_npu|triton|functorch)/|/torch/(?:_\w|(?:nn|autograd|optim|utils|distributed|cuda|amp|fx|jit)/|(?:functional|overrides|serialization|storage)\.py))"},
        {Internal, R"(torchinductor|^/<(?:eval_with_key|string|frozen)|/(?:contextlib|runpy)\.py\|)"},
        {Forward, R"(\|(?:forward|_call_impl|_wrapped_call_impl)$)"},
        {Backward, R"(\|(?:backward|_engine_run_backward|backward_step)$|\|torch::autograd::(?:Engine|Node)::)"},
        {OptimizerStep,
         R"((?:optim|adam|sgd|muon)[^|]*\|(?:step|_init_group|step_with_ready_grads)$|/optim/optimizer\.py\|wrapper$)"},
        {OptimizerSetUp, R"((?:/optim/|optimizer)[^|]*\|(?:__init__|load_state_dict|init_state_fn)$)"},
        {GradientWork, R"(clip_grad|grad_buffer|grad_scaler)"},
        {Construction, R"(\|(?:__init__|from_config|_?(?:build|create|init|setup)_model\w*)$)"},
        {Weights,
         R"((?:/nn/|model|layers)[^|]*\|(?:__init__|_apply|to_empty)$|\|(?:from_pretrained|_?from_config|_init_weights|reset_parameters)$)"},
        {Load,
         R"(\|(?:from_pretrained|_?load_(?:from_)?(?:state_dict|checkpoint|weights|model)\w*|resume\w*)$|serialization\.py\|_?load$)"},
        {Evaluation,
         R"(\|_?(?:run_|do_)?(?:eval|evaluate|evaluation|validate|validation|predict|prediction)(?:_(?:loop|step|epoch|model|one_epoch))?$)"},
        {Save, R"(\|_?save(?:_(?:checkpoint|ckpt|model|pretrained|state)\w*)?$)"},
        {WeightSync, R"(\|(?:update_weights|sync_weights|broadcast_to_vllm|refit)\w*$)"},
        {Loss, R"((?i)(?:/loss\w*\.py\||\|.*(?:loss|entropy|log_?softmax|logits|log_?prob|logps|lm_head)))"},
        {Embedding, R"(\|embedding$|\|at::_ops::embedding::call)"},
        {Experts, R"((?i)\|.*(?:expert|moe))"},
        // A profile's scopes.
        {Operator, R"(^/\|aten::)"},
        {Internal, R"(^/\|(?:aten::(?:empty|resize_|new_empty|_to_copy)|<built-in|ProfilerStep|autograd::engine::))"},
        {Forward, R"(^/\|nn\.Module: )"},
        {Backward, R"(^/\|autograd::engine::|^/\|\w+Backward\d*$)"},
        {OptimizerStep, R"(^/\|Optimizer\.step#)"},
        {Embedding, R"(^/\|aten::embedding$)"},
    };
    return rules;
}

std::string matchedText(const Frame& frame) {
    std::string file = "/" + frame.file;
    std::ranges::replace(file, '\\', '/');
    constexpr std::string_view packages = "-packages/";
    if (const std::size_t found = file.rfind(packages); found != std::string::npos)
        file.erase(0, found + packages.size() - 1);
    return file + "|" + frame.function;
}

} // namespace

FrameRoles rolesOf(const Frame& frame) {
    static const PatternSet patterns = [] {
        std::vector<Pattern> all;
        for (const auto& rule : roleRules()) all.push_back(rule.second);
        return PatternSet(all);
    }();
    std::vector<int> hits;
    patterns.find(matchedText(frame), hits);
    FrameRoles roles;
    if (frame.scope) roles.add(FrameRole::Python);
    for (const int hit : hits) roles.add(roleRules()[static_cast<std::size_t>(hit)].first);
    return roles;
}

std::string locationOf(const Frame& frame) {
    if (frame.file.empty() || frame.file == "??") return frame.function;
    return std::string(baseName(frame.file)) + (frame.line > 0 ? ":" + std::to_string(frame.line) : "");
}

std::string describe(const Frame& frame) {
    const std::string location = locationOf(frame);
    return location == frame.function || frame.function.empty() ? location : frame.function + " (" + location + ")";
}

} // namespace hw
