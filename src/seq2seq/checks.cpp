#include "seq2seq/checks.h"

#include "runtime/apply.h"
#include "tideflow/ops/math.h"
#include "tideflow/ops/shapes.h"

namespace tideflow::seq2seq {

Tensor with_sizes(const Tensor& x, const Dims& sizes, std::string_view role,
                  std::string_view axes) {
  if (!x.defined()) throw ValueError(fmt::format("{} must be given.", role));
  Ints known;
  for (const Dim& size : sizes) known.push_back(size.is_known() ? size.value() : kUnknown);
  if (const Shape wanted(known); !x.shape().is_compatible_with(wanted)) {
    throw ShapeError(fmt::format("{} must have the shape {}{}, not {}.", role, axes,
                                 sizes.empty() ? "" : " = " + to_string(wanted), x.shape()));
  }
  return ensure_shape(x, sizes);
}

Tensor as_bool(const Tensor& x, const Dims& sizes, std::string_view role, std::string_view axes) {
  Tensor checked = with_sizes(x, sizes, role, axes);
  if (x.dtype() != boolean) {
    throw DTypeError(fmt::format("{} must hold bools, not {}.", role, x.dtype()));
  }
  return checked;
}

Tensor as_int32(const Tensor& x, const Dims& sizes, std::string_view role, std::string_view axes) {
  const Tensor checked = with_sizes(x, sizes, role, axes);
  if (!is_integer(x.dtype())) {
    throw DTypeError(fmt::format("{} must hold integers, not {}.", role, x.dtype()));
  }
  return cast(checked, int32);
}

Tensor checked_start_tokens(std::string_view op, const Tensor& tokens) {
  return composed(op, [&] { return as_int32(tokens, {-1}, "start_tokens", "[batch]"); });
}

Tensor checked_end_token(std::string_view op, const Tensor& token) {
  return composed(op, [&] { return as_int32(token, {}, "end_token", "[]"); });
}

}  // namespace tideflow::seq2seq
