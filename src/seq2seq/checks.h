// Checks of arguments. `role` is what the user calls the tensor, such as "start_tokens".
#pragma once

#include <string_view>

#include "tideflow/runtime/dims.h"

namespace tideflow::seq2seq {

/// `x`, which must have these sizes, where -1 accepts any. `axes` describes them: "[batch, time]".
/// Throws ShapeError, now or, for a size that is not known yet, when the function runs.
Tensor with_sizes(const Tensor& x, const Dims& sizes, std::string_view role, std::string_view axes);

/// The same for bools, and for integers, which it returns as int32. Another dtype is a DTypeError.
Tensor as_bool(const Tensor& x, const Dims& sizes, std::string_view role, std::string_view axes);
Tensor as_int32(const Tensor& x, const Dims& sizes, std::string_view role, std::string_view axes);

/// As int32[batch] and as an int32 scalar. Errors lead with `op`.
Tensor checked_start_tokens(std::string_view op, const Tensor& tokens);
Tensor checked_end_token(std::string_view op, const Tensor& token);

/// As int32[batch]. Throws ValueError, now or when the function runs, unless all lie in [0, steps].
Tensor checked_lengths(const Tensor& lengths, const Dim& batch, const Dim& steps,
                       std::string_view role);

/// Throws ValueError for a token that no step could decode. If both are known, the graph gains
/// nothing.
void check_end_token(const Tensor& token, const Dim& vocabulary);

}  // namespace tideflow::seq2seq
