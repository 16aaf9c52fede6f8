// Checks that a program makes of its own tensors. One on values throws ValueError and, in a
// compiled function, runs at every call that reaches it. One on ranks or known sizes throws while
// tracing.
#pragma once

#include <cstdint>
#include <string>
#include <variant>
#include <vector>

#include "tideflow/ops/printing.h"
#include "tideflow/runtime/tensor.h"

namespace tideflow::debugging {

/// Unless all of the bools `condition` are true, throws with `pattern` filled in as by
/// `format_tensors`.
void assert_true(const Tensor& condition, const std::string& pattern, const Tensors& data = {},
                 const FormatOptions& options = {});

struct AssertOptions {
  /// Leads the error.
  std::string message{};
  /// How many elements the error shows at each end of an axis. -1 shows all.
  std::int64_t summarize = 3;
};

/// These hold for every pair of elements, after broadcasting.
void assert_equal(const Tensor& x, const Tensor& y, const AssertOptions& options = {});
void assert_none_equal(const Tensor& x, const Tensor& y, const AssertOptions& options = {});
void assert_less(const Tensor& x, const Tensor& y, const AssertOptions& options = {});
void assert_less_equal(const Tensor& x, const Tensor& y, const AssertOptions& options = {});
void assert_greater(const Tensor& x, const Tensor& y, const AssertOptions& options = {});
void assert_greater_equal(const Tensor& x, const Tensor& y, const AssertOptions& options = {});
/// |x - y| <= atol + rtol * |y|, of floats. Each tolerance defaults to ten times their epsilon.
void assert_near(const Tensor& x, const Tensor& y, const Tensor& rtol = {}, const Tensor& atol = {},
                 const AssertOptions& options = {});

/// These hold for every element.
void assert_positive(const Tensor& x, const AssertOptions& options = {});
void assert_negative(const Tensor& x, const AssertOptions& options = {});
void assert_non_positive(const Tensor& x, const AssertOptions& options = {});
void assert_non_negative(const Tensor& x, const AssertOptions& options = {});

/// These throw ShapeError.
void assert_rank(const Tensor& x, std::int64_t rank, const std::string& message = "");
void assert_rank_at_least(const Tensor& x, std::int64_t rank, const std::string& message = "");
void assert_rank_in(const Tensor& x, const Ints& ranks, const std::string& message = "");

/// These throw DTypeError.
void assert_type(const Tensor& x, DType dtype, const std::string& message = "");
void assert_integer(const Tensor& x, const std::string& message = "");

struct ExpectedShape {
  /// A size, or a name that stands for the same size wherever it appears. "." is any size, and a
  /// first "*" any number of axes.
  using Size = std::variant<std::int64_t, std::string>;

  Tensor tensor;
  std::vector<Size> sizes;
};

/// `assert_shapes({{x, {"N", 3}}, {y, {"N"}}})`. As in TensorFlow, a scalar counts as a vector of
/// one element.
void assert_shapes(const std::vector<ExpectedShape>& shapes, const std::string& message = "");

}  // namespace tideflow::debugging
