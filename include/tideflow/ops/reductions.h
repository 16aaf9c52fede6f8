// Ops that combine the elements along some axes.
//
// A reduced axis is dropped from the result, or kept with size 1 under `keepdims`. An axis that
// does not exist or is listed twice throws ShapeError, and an unsuitable dtype DTypeError.
#pragma once

#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <utility>

#include "tideflow/runtime/tensor.h"

namespace tideflow {

/// Some axes of a tensor: `-1`, `{0, 2}` or `kAllAxes`. An empty list means no axis.
class Axes {
 public:
  template <std::integral T>
    requires(!std::same_as<T, bool>)
  Axes(T axis) : list_(Ints{static_cast<std::int64_t>(axis)}) {}
  Axes(std::initializer_list<std::int64_t> axes) : list_(Ints(axes)) {}
  Axes(Ints axes) : list_(std::move(axes)) {}
  Axes(std::nullopt_t /*all*/) {}

  bool is_all() const { return !list_.has_value(); }
  /// As they were given; nothing for all axes.
  const std::optional<Ints>& list() const { return list_; }
  /// The axes of a tensor of this rank, counted from the front and in ascending order.
  Ints resolve(int rank) const;

 private:
  std::optional<Ints> list_;
};

inline constexpr std::nullopt_t kAllAxes = std::nullopt;

/// 0 over no elements. Floats are added in blocks, so millions of them stay accurate; integers
/// wrap around.
Tensor reduce_sum(const Tensor& x, const Axes& axes = kAllAxes, bool keepdims = false);
/// NaN over no floats. The mean of integers is an integer, rounded towards zero.
Tensor reduce_mean(const Tensor& x, const Axes& axes = kAllAxes, bool keepdims = false);
/// 1 over no elements. The gradient is right where elements are zero.
Tensor reduce_prod(const Tensor& x, const Axes& axes = kAllAxes, bool keepdims = false);

/// NaN if any element is. Over no elements, minus infinity or the lowest integer. Elements that tie
/// share the gradient equally.
Tensor reduce_max(const Tensor& x, const Axes& axes = kAllAxes, bool keepdims = false);
/// Like `reduce_max`; over no elements, infinity or the highest integer.
Tensor reduce_min(const Tensor& x, const Axes& axes = kAllAxes, bool keepdims = false);

/// Of bools. Over no elements `any` is false and `all` is true.
Tensor reduce_any(const Tensor& x, const Axes& axes = kAllAxes, bool keepdims = false);
Tensor reduce_all(const Tensor& x, const Axes& axes = kAllAxes, bool keepdims = false);

/// log(sum(exp(x))) of floats, without overflow.
Tensor reduce_logsumexp(const Tensor& x, const Axes& axes = kAllAxes, bool keepdims = false);
/// The mean squared distance of floats from their mean, and its square root.
Tensor reduce_variance(const Tensor& x, const Axes& axes = kAllAxes, bool keepdims = false);
Tensor reduce_std(const Tensor& x, const Axes& axes = kAllAxes, bool keepdims = false);

/// How many elements are not zero, false or the empty string.
Tensor count_nonzero(const Tensor& x, const Axes& axes = kAllAxes, bool keepdims = false,
                     DType dtype = int64);

/// The position of the largest or smallest number or bool along `axis`, as int32 or int64. The
/// first wins a tie, and a NaN wins only if all are NaN. Throws ShapeError if the axis is empty.
Tensor argmax(const Tensor& x, std::int64_t axis = 0, DType output_type = int64);
Tensor argmin(const Tensor& x, std::int64_t axis = 0, DType output_type = int64);

struct CumulativeOptions {
  /// Leaves each element out of its own total: (a, b, c) sums to (0, a, a + b).
  bool exclusive = false;
  /// Runs from the last element to the first.
  bool reverse = false;
};

/// Running totals along `axis`, in x's shape.
Tensor cumsum(const Tensor& x, std::int64_t axis = 0, const CumulativeOptions& options = {});
/// Running products. The gradient is right where elements are zero.
Tensor cumprod(const Tensor& x, std::int64_t axis = 0, const CumulativeOptions& options = {});

}  // namespace tideflow
