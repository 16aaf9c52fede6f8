// What the tests of this folder share.
#pragma once

#include <functional>

#include "support/expect.h"
#include "tideflow/ops/random.h"
#include "tideflow/runtime/function.h"

namespace tideflow::testing {

inline Tensor noise(const Dims& shape, std::int64_t seed, DType dtype = float32) {
  return random::stateless_normal(shape, constant<std::int64_t>({seed, 0}), {.dtype = dtype});
}

/// The eager results of `compute`, which must also be its compiled results, with known sizes and
/// with the batch and the length, the first two of each input, unknown.
inline Tensors in_every_mode(const std::function<Tensors(const Tensors&)>& compute,
                             const Tensors& inputs) {
  std::vector<TensorSpec> signature;
  for (const Tensor& input : inputs) {
    Ints sizes = input.shape().sizes();
    std::fill_n(sizes.begin(), std::min(input.rank(), 2), kUnknown);
    signature.push_back({sizes, input.dtype()});
  }
  Tensors eager = compute(inputs);
  for (const FunctionOptions& options :
       {FunctionOptions{.name = "known"}, {.name = "unknown", .input_signature = signature}}) {
    const Function compiled([&](const Nest& x) { return Nest(compute(x.flatten())); }, options);
    const Tensors results = compiled(inputs).flatten();
    for (std::size_t i = 0; i < eager.size(); ++i) {
      EXPECT_TRUE(is_close(results.at(i), eager[i], 1e-5))
          << options.name << " sizes, result " << i;
    }
  }
  return eager;
}

}  // namespace tideflow::testing
