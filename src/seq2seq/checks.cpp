#include "seq2seq/checks.h"

#include "ops/lengths.h"
#include "ops/rows.h"
#include "ops/sizes.h"
#include "runtime/apply.h"
#include "tideflow/ops/math.h"
#include "tideflow/ops/shapes.h"
#include "tideflow/runtime/context.h"

namespace tideflow::seq2seq {

Tensor with_sizes(const Tensor& x, const Dims& sizes, std::string_view role,
                  std::string_view axes) {
  if (!x.defined()) throw ValueError(fmt::format("{} must be given.", role));
  if (const Shape wanted = static_shape(sizes); !x.shape().is_compatible_with(wanted)) {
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
  // A token that is known stays so, to be checked while tracing.
  std::optional<EagerScope> eager;
  if (token.defined() && !token.is_symbolic()) eager.emplace();
  return composed(op, [&] { return as_int32(token, {}, "end_token", "[]"); });
}

Tensor checked_lengths(const Tensor& lengths, const Dim& batch, const Dim& steps,
                       std::string_view role) {
  Tensor narrow = as_int32(lengths, {batch}, role, "[batch]");
  check_lengths(lengths, steps, role);
  return narrow;
}

void check_end_token(const Tensor& token, const Dim& vocabulary) {
  if (token.is_symbolic() || !vocabulary.is_known()) {
    check_true((token >= 0) & (token < cast(to_tensor(vocabulary), int32)),
               "end_token is not among the tokens that the logits are for.");
  } else if (const int end = token.item<int>(); end < 0 || end >= vocabulary.value()) {
    throw ValueError(
        fmt::format("end_token is {}, but the logits are for {} tokens.", end, vocabulary.value()));
  }
}

}  // namespace tideflow::seq2seq
