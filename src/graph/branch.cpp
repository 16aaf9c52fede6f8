#include "graph/branch.h"

#include <optional>

#include "core/format.h"
#include "tideflow/core/error.h"

namespace tideflow::graph {
namespace {

/// The sizes on which both agree.
TensorSpec common_to(const TensorSpec& a, const TensorSpec& b) {
  if (a.dtype != b.dtype || a.shape.rank() != b.shape.rank()) {
    throw ShapeError(fmt::format("one branch returns {}, and another {}.", a, b));
  }
  Ints sizes = a.shape.sizes();
  for (int axis = 0; axis < b.shape.rank(); ++axis) {
    if (sizes[axis] != b.shape[axis]) sizes[axis] = kUnknown;
  }
  return {std::move(sizes), a.dtype};
}

}  // namespace

Branch Branch::of(const Attrs& attrs) {
  Branch branch;
  for (std::size_t arm = 0; arm < attrs.entries().size() / 2; ++arm) {
    branch.arms.push_back(
        {attrs.region(fmt::format("arm{}", arm)), attrs.ints(fmt::format("outputs{}", arm))});
  }
  return branch;
}

Attrs Branch::attrs() const {
  Attrs attrs;
  for (std::size_t arm = 0; arm < arms.size(); ++arm) {
    attrs.set(fmt::format("outputs{}", arm), arms[arm].outputs);
    attrs.set(fmt::format("arm{}", arm), arms[arm].body);
  }
  return attrs;
}

Specs infer_branch(const Signature& use) {
  std::vector<std::optional<TensorSpec>> found;
  for (const Branch::Arm& arm : Branch::of(use.attrs).arms) {
    for (std::size_t i = 0; i < arm.outputs.size(); ++i) {
      const auto output = static_cast<std::size_t>(arm.outputs[i]);
      if (output >= found.size()) found.resize(output + 1);
      const TensorSpec& spec = arm.body->spec(arm.body->results()[i]);
      found[output] = common_to(found[output].value_or(spec), spec);
    }
  }
  Specs outputs;
  for (const std::optional<TensorSpec>& spec : found)
    outputs.push_back(spec.value_or(TensorSpec()));
  return outputs;
}

}  // namespace tideflow::graph
