// Reading shapes, and rearranging elements. These ops take every dtype, strings included. A
// negative axis counts from the end, and shapes or axes that do not fit throw ShapeError.
#pragma once

#include <concepts>
#include <cstdint>
#include <optional>
#include <vector>

#include "tideflow/runtime/dims.h"
#include "tideflow/runtime/tensor.h"

namespace tideflow {

/// Arithmetic on sizes. The result is known if the operands are, and throws ShapeError if it then
/// overflows. Division rounds down, and the remainder has the divisor's sign.
Dim operator+(const Dim& a, const Dim& b);
Dim operator-(const Dim& a, const Dim& b);
Dim operator*(const Dim& a, const Dim& b);
Dim operator/(const Dim& a, const Dim& b);
Dim operator%(const Dim& a, const Dim& b);
Dim min_dim(const Dim& a, const Dim& b);
Dim max_dim(const Dim& a, const Dim& b);
/// The number of elements in a tensor of this shape.
Dim element_count(const Dims& shape);
/// `broadcast_shapes` for sizes that may be unknown. Only known sizes are checked.
Dims broadcast_dims(const Dims& a, const Dims& b);

/// The elements of an int32 or int64 vector, whose length must be known:
/// `reshape(x, to_dims(shape(y)))`.
Dims to_dims(const Tensor& vector);
/// As a scalar or a vector of int32 or int64. Throws DTypeError if a known size does not fit.
Tensor to_tensor(const Dim& size, DType dtype = int32);
Tensor to_tensor(const Dims& sizes, DType dtype = int32);

/// The sizes of x's axes as a vector. Those that are known stay known through indexing, `unstack`,
/// `stack` and `concat`, even if others are not.
Tensor shape(const Tensor& x, DType dtype = int32);
/// The number of elements, as a scalar.
Tensor size(const Tensor& x, DType dtype = int32);
/// The number of axes, as an int32 scalar.
Tensor rank(const Tensor& x);

/// The same value as a new tensor, which a tape can watch apart from `x`. It copies nothing.
Tensor identity(const Tensor& x);
/// `x`, checked against `shape`, where -1 accepts any size. Sizes that are unknown while tracing
/// become known from here on, and are checked when the function runs.
Tensor ensure_shape(const Tensor& x, const Dims& shape);

/// The same elements in the same order; it copies nothing. One size may be -1, for what is left.
Tensor reshape(const Tensor& x, const Dims& shape);
/// Inserts an axis of size 1, which becomes `axis` of the result.
Tensor expand_dims(const Tensor& x, std::int64_t axis);
/// Removes `axes`, which must have size 1. With none given it removes every axis of size 1, and
/// throws if a size that was unknown while tracing turns out to be 1.
Tensor squeeze(const Tensor& x, const Ints& axes = {});

/// Axis `i` of the result is axis `perm[i]` of `x`.
Tensor transpose(const Tensor& x, const Ints& perm);
/// Reverses the order of the axes.
Tensor transpose(const Tensor& x);
/// Moves axis `from` to position `to`, and keeps the order of the others.
Tensor move_axis(const Tensor& x, std::int64_t from, std::int64_t to);

/// Repeats `x` along new leading axes and along axes of size 1.
Tensor broadcast_to(const Tensor& x, const Dims& shape);

/// Joins one or more tensors that differ only in the size of `axis`.
Tensor concat(const Tensors& values, std::int64_t axis);
/// Joins one or more tensors of one shape along a new `axis`.
Tensor stack(const Tensors& values, std::int64_t axis = 0);
/// The inverse of `stack`. `count` is needed only if the size of `axis` is unknown.
Tensors unstack(const Tensor& x, std::int64_t axis = 0, std::optional<std::int64_t> count = {});

/// Cuts `axis` into pieces of these sizes, of which one may be -1, for what is left.
Tensors split(const Tensor& x, const Dims& sizes, std::int64_t axis = 0);
/// Cuts `axis` into `count` equal pieces.
Tensors split_evenly(const Tensor& x, std::int64_t count, std::int64_t axis = 0);
/// `split(x, 3)` gives three pieces, while `split(x, {3})` gives one of size 3.
template <std::integral Count>
Tensors split(const Tensor& x, Count count, std::int64_t axis = 0) {
  return split_evenly(x, static_cast<std::int64_t>(count), axis);
}

/// The block that starts at `begin` and has the shape `size`, where -1 means "to the end". Throws
/// IndexError unless it lies inside `x`. `ops/indexing.h` has slices with steps and clamping.
Tensor slice(const Tensor& x, const Dims& begin, const Dims& size);
/// Reverses the order of the elements along each of `axes`.
Tensor reverse(const Tensor& x, const Ints& axes);
/// Moves elements `shift` places up `axis`; those that leave at one end enter at the other.
Tensor roll(const Tensor& x, const Dim& shift, std::int64_t axis);

/// Lays `multiples[i]` copies of `x` end to end along each axis `i`.
Tensor tile(const Tensor& x, const Dims& multiples);
/// Repeats each element along `axis`, or of the flattened `x` if there is none. `repeats` is an
/// integer scalar, or a vector with a count for each element.
Tensor repeat(const Tensor& x, const Tensor& repeats, std::optional<std::int64_t> axis = {});

/// Padding (1, 2, 3) by two in front gives (0, 0, ...), (3, 2, ...) and (2, 1, ...) in turn.
enum class PadMode : std::uint8_t { constant, reflect, symmetric };

/// How many elements to add at each end of one axis.
struct PadWidth {
  Dim before = 0;
  Dim after = 0;
};

struct PadOptions {
  PadMode mode = PadMode::constant;
  /// A scalar for the constant mode; zero by default.
  Tensor constant_values{};
};

/// Takes a width for each axis: `pad(x, {{1, 1}, {0, 2}})`. A symmetric width is at most the size
/// of its axis, and a reflected one is less.
Tensor pad(const Tensor& x, const std::vector<PadWidth>& paddings, const PadOptions& options = {});

}  // namespace tideflow
