#include "nn/lookup_calls.h"

#include <algorithm>

#include "runtime/apply.h"
#include "tideflow/ops/indexing.h"
#include "tideflow/ops/math.h"
#include "tideflow/ops/shapes.h"

namespace tideflow {

Tensor count_indices(const Tensor& indices, std::int64_t depth) {
  if (indices.rank() == 0) fail<ShapeError>("lookup", "a scalar has no axis to count along.");
  const auto counted = [depth](const Shape& shape) {
    Ints sizes = shape.sizes();
    sizes.back() = depth;
    return TensorSpec{sizes, int64};
  };
  const auto body = [=](const Arrays& in) {
    Array out(counted(in[0].shape()));
    const std::span<std::int64_t> counts = out.mutable_values<std::int64_t>();
    std::ranges::fill(counts, 0);
    std::int64_t position = 0;
    for (const std::int64_t index : in[0].values<std::int64_t>()) {
      const std::int64_t row = position++ / in[0].shape()[-1];
      if (index >= 0 && index < depth) ++counts[row * depth + index];
    }
    return Arrays{out};
  };
  return call_host({"count",
                    {counted(indices.shape())},
                    graph::VariableAccess::reads,
                    body,
                    graph::Attrs{{"depth", depth}}},
                   {indices})[0];
}

void require_known_tokens(const Tensor& tokens, const Tensor& is_known) {
  const auto check = [](const Arrays& in) {
    const Tensor unknown = boolean_mask(Tensor(in[0]), logical_not(Tensor(in[1])));
    if (unknown.shape()[0] == 0) return Arrays();
    throw ValueError(fmt::format("{} is not in the vocabulary, and num_oov_indices is 0.",
                                 to_string(unknown[0].array())));
  };
  call_host({"require_known_tokens", {}, graph::VariableAccess::reads, check, graph::Attrs()},
            {reshape(tokens, {-1}), reshape(is_known, {-1})});
}

}  // namespace tideflow
