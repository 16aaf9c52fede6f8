#include "graph/branch.h"

#include <cstring>

#include "core/format.h"
#include "tideflow/core/error.h"

namespace tideflow::graph {

TensorSpec common_spec(const TensorSpec& a, const TensorSpec& b) {
  if (a.dtype != b.dtype || a.shape.rank() != b.shape.rank()) {
    throw ShapeError(fmt::format("one branch returns {}, and another {}.", a, b));
  }
  Ints sizes = a.shape.sizes();
  for (int axis = 0; axis < b.shape.rank(); ++axis) {
    if (sizes[axis] != b.shape[axis]) sizes[axis] = kUnknown;
  }
  return {std::move(sizes), a.dtype};
}

Shape absent_shape(const TensorSpec& spec) {
  Ints sizes = spec.shape.sizes();
  std::replace(sizes.begin(), sizes.end(), kUnknown, std::int64_t{0});
  return sizes;
}

Array absent_value(const TensorSpec& spec) {
  Array zeros({absent_shape(spec), spec.dtype});
  if (spec.dtype != DType::string && zeros.size() > 0)
    std::memset(zeros.mutable_data(), 0, zeros.spec().bytes());
  return zeros;
}

std::optional<std::size_t> Branch::Arm::result_for(std::size_t output) const {
  const auto found = std::find(outputs.begin(), outputs.end(), output);
  if (found == outputs.end()) return std::nullopt;
  return found - outputs.begin();
}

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

Specs Branch::output_specs() const {
  std::vector<std::optional<TensorSpec>> found;
  for (const Arm& arm : arms) {
    for (std::size_t i = 0; i < arm.outputs.size(); ++i) {
      const auto output = static_cast<std::size_t>(arm.outputs[i]);
      if (output >= found.size()) found.resize(output + 1);
      const TensorSpec& spec = arm.body->spec(arm.body->results()[i]);
      found[output] = common_spec(found[output].value_or(spec), spec);
    }
  }
  Specs outputs;
  for (const std::optional<TensorSpec>& spec : found)
    outputs.push_back(spec.value_or(TensorSpec()));
  return outputs;
}

}  // namespace tideflow::graph
