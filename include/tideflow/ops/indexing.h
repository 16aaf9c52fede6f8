// Picking and replacing elements by position. Indices are int32 or int64, and one that lies outside
// its range throws IndexError, in compiled functions too. Ops that do no arithmetic take any dtype.
#pragma once

#include <concepts>
#include <cstdint>
#include <optional>
#include <span>
#include <utility>
#include <variant>

#include "tideflow/runtime/dims.h"
#include "tideflow/runtime/tensor.h"

namespace tideflow {

/// Python's `start:stop:step`: `Slice{1, 3}`, `Slice{.stop = -1}`, or `Slice{}` for a whole axis.
/// Negative bounds count from the end, and bounds beyond an end are clamped to it.
struct Slice {
  std::optional<Dim> start{};
  std::optional<Dim> stop{};
  Dim step = 1;
};

struct Ellipsis {};
struct NewAxis {};
/// Python's `...`: as many whole axes as the other indices leave.
inline constexpr Ellipsis kEllipsis;
/// Python's `None`: inserts an axis of size 1.
inline constexpr NewAxis kNewAxis;

/// One entry between the brackets of `x[...]`, with NumPy's meaning:
/// - an integer, or an integer scalar, picks one position and drops the axis;
/// - an integer tensor gathers positions, and several of them broadcast against each other;
/// - a bool tensor keeps the positions where it is true, over as many axes as it has.
/// Negative positions count from the end.
class Index {
 public:
  using Value = std::variant<Dim, Slice, Ellipsis, NewAxis, Tensor>;

  template <std::integral T>
    requires(!std::same_as<T, bool>)
  Index(T position) : value_(Dim(position)) {}
  Index(Dim position) : value_(std::move(position)) {}
  Index(Slice slice) : value_(std::move(slice)) {}
  Index(Ellipsis ellipsis) : value_(ellipsis) {}
  Index(NewAxis new_axis) : value_(new_axis) {}
  Index(Tensor tensor) : value_(std::move(tensor)) {}

  const Value& value() const { return value_; }

 private:
  Value value_;
};

/// `x[indices]`, for a list that is built at run time.
Tensor subscript(const Tensor& x, std::span<const Index> indices);

struct GatherOptions {
  /// By default the first axis after the batch.
  std::optional<std::int64_t> axis{};
  /// How many leading axes `params` and `indices` share; each batch entry has its own indices.
  std::int64_t batch_dims = 0;
};

/// Replaces `axis` of `params` by the axes of `indices` that follow the batch. A negative index is
/// an error. On axis 0 the gradient is sparse: see `Tensor::sparse_rows`.
Tensor gather(const Tensor& params, const Tensor& indices, const GatherOptions& options = {});

/// The last axis of `indices`, whose size K must be known, holds coordinates into the K axes of
/// `params` that follow the batch. The result is [indices' other axes..., params' later axes...].
Tensor gather_nd(const Tensor& params, const Tensor& indices, std::int64_t batch_dims = 0);

/// NumPy's function: `indices` has x's rank, and broadcasts against it on all axes but `axis`.
/// Negative indices count from the end.
Tensor take_along_axis(const Tensor& x, const Tensor& indices, std::int64_t axis);

/// Replaces the axes that `mask` covers, from `axis` on, by one with the entries where it is true.
Tensor boolean_mask(const Tensor& x, const Tensor& mask, std::int64_t axis = 0);

/// The coordinates of the elements that are true or not zero, as int64[count, rank], in order.
Tensor where(const Tensor& condition);

struct Unique {
  /// The distinct elements, in order of first appearance. No NaN equals another.
  Tensor values;
  /// Where each element is in `values`.
  Tensor indices;
};

/// Of a vector. `index_dtype` is int32 or int64.
Unique unique(const Tensor& x, DType index_dtype = int32);

/// `tensor`, with the parts that `gather_nd(tensor, indices)` reads combined with `updates`, which
/// has the shape of that result. Repeated indices apply in order, so the last update wins.
Tensor tensor_scatter_nd_update(const Tensor& tensor, const Tensor& indices, const Tensor& updates);
Tensor tensor_scatter_nd_add(const Tensor& tensor, const Tensor& indices, const Tensor& updates);
Tensor tensor_scatter_nd_sub(const Tensor& tensor, const Tensor& indices, const Tensor& updates);
/// Values that tie share the gradient equally.
Tensor tensor_scatter_nd_max(const Tensor& tensor, const Tensor& indices, const Tensor& updates);
Tensor tensor_scatter_nd_min(const Tensor& tensor, const Tensor& indices, const Tensor& updates);

/// `updates` added to zeros of this shape.
Tensor scatter_nd(const Tensor& indices, const Tensor& updates, const Dims& shape);

}  // namespace tideflow
