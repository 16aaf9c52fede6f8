// Parsers and file access as ops, so that they run for each element of a traced `map`.
#pragma once

#include <string>
#include <string_view>
#include <utility>

#include "runtime/apply.h"

namespace tideflow::io {

/// Runs `body` now or, while tracing, each time that the graph runs. The sizes of `results` may be
/// unknown. `body` must touch no variable.
inline Tensors host_op(std::string_view op, graph::Specs results, Tensors arguments,
                       graph::HostFunction::Body body, std::optional<graph::Attrs> recipe = {}) {
  return call_host(graph::HostFunction(
                       std::string(op), std::move(results), graph::VariableAccess::reads,
                       [op, body = std::move(body)](const Arrays& arrays) {
                         return composed(op, [&] { return body(arrays); });
                       },
                       std::move(recipe)),
                   std::move(arguments));
}

inline void require_strings(std::string_view op, std::string_view name, const Tensor& tensor) {
  if (tensor.dtype() == DType::string) return;
  fail<DTypeError>(op, "`{}` must hold strings, but is {}.", name, tensor.spec());
}

inline void require_one_string(std::string_view op, std::string_view name, const Tensor& tensor) {
  require_strings(op, name, tensor);
  if (tensor.rank() == 0) return;
  fail<ShapeError>(op, "`{}` must be one string, but is {}.", name, tensor.spec());
}

inline const std::string& only_string(const Array& scalar) {
  return scalar.values<std::string>()[0];
}

/// Unlike `scalar_array`, this does not copy the bytes.
inline Array string_array(std::string bytes) {
  Array array({{}, DType::string});
  array.mutable_values<std::string>()[0] = std::move(bytes);
  return array;
}

/// `shape` with more axes at its end.
inline Shape extended(const Shape& shape, const Ints& more) {
  Ints sizes = shape.sizes();
  sizes.insert(sizes.end(), more.begin(), more.end());
  return sizes;
}

}  // namespace tideflow::io
