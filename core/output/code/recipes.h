#pragma once

#include "core/analysis/diagnosis/kinds.h"

#include <span>
#include <string_view>
#include <vector>

namespace hw {

/// Where lines go, in the order in which a script gets there.
enum class Spot : std::uint8_t {
    Context, ///< an item of the `with` around the forward pass; they make up the field `contexts`
    Environment,
    Imports,
    Start,
    Attention,
    Logits,
    Dataset,
    Tokenizer,
    Loader,
    EvaluationLoader,
    Model,
    Sharding,
    Load,
    NewOptimizer,
    Optimizer,
    Arguments,
    AfterArguments,
    Trainer,
    AfterTrainer,
    BeforeForward,
    Forward,
    Step,
    Inference,
    Scoring,
    EndOfStep,
    BeforeCall,
    Generate,
    Pipeline,
    Shell,
    Flags,
    Config,
    Zero,
};

/// A condition is a list of fields that must be there, or with a ! must not. In a text, $name stands for a field.
/// code.cpp makes the fields.
struct Piece {
    Spot spot{};
    std::string_view text;
    std::string_view when = {};
};

struct Recipe {
    AdviceKind advice{};
    std::string_view when;
    std::vector<Piece> pieces;
};

/// The first for a kind of advice whose condition holds is used. Pieces of one spot keep the table's order.
std::span<const Recipe> recipes();

std::string_view commentOn(Spot spot);

} // namespace hw
