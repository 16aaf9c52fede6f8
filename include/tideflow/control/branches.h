// Branches. Only the chosen one runs, with its effects, and gradients flow through it alone. In a
// compiled function all are traced, unless the choice is known, and must return the same structure,
// dtypes and ranks. Sizes on which they differ are unknown until the function runs.
#pragma once

#include <functional>
#include <type_traits>
#include <vector>

#include "tideflow/runtime/nest.h"
#include "tideflow/runtime/nest_conversion.h"

namespace tideflow {

using BranchBody = std::function<Nest()>;

/// `branches[index]()` for an int32 or int64 scalar. An index out of range takes the last branch.
Nest switch_case(const Tensor& index, const std::vector<BranchBody>& branches);

/// `predicate ? if_true() : if_false()`, for a bool scalar.
Nest cond(const Tensor& predicate, const BranchBody& if_true, const BranchBody& if_false);

/// The same for branches that return a tensor, a tuple or anything else that `to_nest` takes, or
/// nothing.
template <class IfTrue, class IfFalse, class Result = std::decay_t<std::invoke_result_t<IfTrue>>>
  requires(!std::is_same_v<Result, Nest>)
Result cond(const Tensor& predicate, const IfTrue& if_true, const IfFalse& if_false) {
  const auto untyped = [](const auto& branch) -> BranchBody {
    return [&branch] {
      if constexpr (std::is_void_v<Result>) {
        branch();
        return Nest();
      } else {
        return to_nest<Result>(branch());
      }
    };
  };
  [[maybe_unused]] const Nest result = cond(predicate, untyped(if_true), untyped(if_false));
  if constexpr (!std::is_void_v<Result>) return from_nest<Result>(result);
}

struct Case {
  /// A bool scalar.
  Tensor predicate;
  BranchBody body;
};

struct CaseOptions {
  /// Runs if no predicate is true. Without it that throws ValueError.
  BranchBody otherwise{};
  /// Whether to throw ValueError if more than one is true.
  bool exclusive = false;
};

/// The first case whose predicate is true. This is TensorFlow's `case`.
Nest first_case(const std::vector<Case>& cases, const CaseOptions& options = {});

}  // namespace tideflow
