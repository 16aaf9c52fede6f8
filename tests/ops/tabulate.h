// References and helpers for the tests of ops that move data.
#pragma once

#include <cstdint>
#include <functional>
#include <numeric>
#include <string>
#include <vector>

#include "support/check_op.h"
#include "tideflow/runtime/function.h"

namespace tideflow::testing {

using Strings = std::vector<std::string>;

/// Every dtype that an `NdArray` can stand for.
inline std::vector<DType> plain_dtypes() {
  return {float32, float64, int32, int64, uint8, boolean};
}

/// The array whose element at each index is `element(index)`.
inline NdArray tabulate(const Shape& shape, const std::function<double(const Ints&)>& element) {
  NdArray result(shape);
  for (const Ints& index : indices_of(shape)) result.at(index) = element(index);
  return result;
}

/// An element of an array of indices.
inline std::int64_t index_at(const NdArray& indices, const Ints& index) {
  return static_cast<std::int64_t>(indices.at(index));
}

/// 0, 1, 2 and so on in row-major order.
inline Tensor counting(const Shape& shape) {
  std::vector<float> values(shape.size());
  std::iota(values.begin(), values.end(), 0.0F);
  return constant(values, shape);
}

inline Tensor strings(const Strings& values, const Shape& shape) { return constant(values, shape); }

/// `body(arguments)`, traced with every size unknown.
inline Tensor with_unknown_sizes(const std::function<Tensor(const Tensors&)>& body,
                                 const Tensors& arguments) {
  std::vector<TensorSpec> signature;
  for (const Tensor& argument : arguments) {
    signature.push_back({Ints(argument.rank(), kUnknown), argument.dtype()});
  }
  const Function traced([&](const Nest& nest) { return body(nest.flatten()); },
                        {.input_signature = signature});
  return traced(arguments).tensor();
}

}  // namespace tideflow::testing
