#pragma once

#include <algorithm>
#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <iosfwd>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "tideflow/core/array.h"

namespace tideflow {

class Index;
struct SparseRows;

/// An immutable n-dimensional value. It holds data or, while a function is being traced, stands for
/// a value of the graph. Copies are cheap and are the same tensor to a `GradientTape`.
class Tensor {
 public:
  struct Impl;

  /// No tensor, like Python's None. Anything but `defined()` throws ValueError on it.
  Tensor() = default;
  explicit Tensor(Array data);
  explicit Tensor(std::shared_ptr<const Impl> impl) : impl_(std::move(impl)) {}

  /// A plain number is a literal: in `x * 2` it takes x's dtype. Alone it is float32, int32 (int64
  /// if it needs to be) or bool.
  template <std::floating_point T>
  Tensor(T value) : Tensor(real_literal(static_cast<double>(value))) {}
  template <std::integral T>
  Tensor(T value)
      : Tensor(std::same_as<T, bool> ? bool_literal(value != T{})
                                     : integer_literal(static_cast<std::int64_t>(value))) {}
  /// A literal of any shape: `exact` as `dtype`, unless it meets a tensor of another dtype.
  static Tensor literal(Array exact, DType dtype);

  bool defined() const { return impl_ != nullptr; }
  const TensorSpec& spec() const;
  const Shape& shape() const { return spec().shape; }
  DType dtype() const { return spec().dtype; }
  int rank() const { return shape().rank(); }

  /// Whether it stands for a graph value, and so has no data.
  bool is_symbolic() const;
  bool is_literal() const;
  /// A literal as `dtype` (see `Array::converted` for what throws), and any other tensor as it is.
  Tensor adapted_to(DType dtype) const;

  /// The data. Throws StateError for a symbolic tensor.
  const Array& array() const;
  /// The elements in row-major order, valid while the tensor lives. `T` must match the dtype.
  template <class T>
  std::span<const T> values() const& {
    return array().values<T>();
  }
  template <class T>
  std::span<const T> values() const&& = delete;
  /// A copy of the elements, converted as by `Array::converted`.
  template <class T>
  std::vector<T> to_vector() const {
    const Array converted = array().converted(dtype_of<T>());
    const std::span<const T> elements = converted.values<T>();
    return {elements.begin(), elements.end()};
  }
  /// The only element, converted likewise. Throws ShapeError if there are more or none.
  template <class T = float>
  T item() const {
    return only_element(dtype_of<T>()).template values<T>()[0];
  }

  /// NumPy's indexing: `x[0]`, `x[{Slice{1, 3}, kEllipsis, -1}]`, `x[mask]`. See `ops/indexing.h`.
  Tensor operator[](const Index& index) const;
  Tensor operator[](std::initializer_list<Index> indices) const;

  /// Set for the gradient of a `gather`, which is zero outside a few rows. Ops see the dense value.
  std::optional<SparseRows> sparse_rows() const;

  /// Tells tensors apart: copies share it, and no other tensor ever has it.
  std::uint64_t id() const;
  const Impl& impl() const;

 private:
  static Tensor real_literal(double value);
  static Tensor integer_literal(std::int64_t value);
  static Tensor bool_literal(bool value);
  Array only_element(DType dtype) const;

  std::shared_ptr<const Impl> impl_;
};

using Tensors = std::vector<Tensor>;

/// A tensor that is zero but for `values[i]` added to row `indices[i]`. Where an index repeats, its
/// first entry holds the sum and the others hold zeros, so `values` has the norm of the whole.
struct SparseRows {
  Tensor indices;
  Tensor values;
};

/// A tensor of this shape with these elements in row-major order. Throws ShapeError if they differ
/// in number.
template <class T>
Tensor constant(const std::vector<T>& values, Shape shape) {
  Array flat({{static_cast<std::int64_t>(values.size())}, dtype_of<T>()});
  std::copy(values.begin(), values.end(), flat.mutable_values<T>().begin());
  return Tensor(flat.reshaped(std::move(shape)));
}
template <class T>
Tensor constant(std::initializer_list<T> values, Shape shape) {
  return constant(std::vector<T>(values), std::move(shape));
}
/// A vector: `constant({1.0F, 2.0F})` is float32[2], and `constant({1.0, 2.0})` is float64[2].
template <class T>
Tensor constant(const std::vector<T>& values) {
  return constant(values, {static_cast<std::int64_t>(values.size())});
}
template <class T>
Tensor constant(std::initializer_list<T> values) {
  return constant(std::vector<T>(values));
}
/// A scalar of exactly this dtype: `scalar(1, float64)`.
Tensor scalar(const Tensor& number, DType dtype);

/// The spec and the elements, such as "float32[2] [1, 2]".
std::string to_string(const Tensor& tensor);
std::ostream& operator<<(std::ostream& stream, const Tensor& tensor);

}  // namespace tideflow
