#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <utility>
#include <vector>

#include "tideflow/runtime/tensor.h"

namespace tideflow {

/// A size or an offset given to an op: a number, or a scalar that a traced function computes.
/// Code written with these works for unknown dimensions, and costs nothing for known ones.
class Dim {
 public:
  template <std::integral T>
  Dim(T value) : value_(static_cast<std::int64_t>(value)) {}
  /// An int32 or int64 scalar. It is known at once if it has data.
  Dim(const Tensor& scalar);

  bool is_known() const { return !symbol_.defined(); }
  /// Throws StateError unless it is known.
  std::int64_t value() const;
  /// As a scalar: int64 if it is known, and otherwise as it was given.
  Tensor tensor() const;

 private:
  std::int64_t value_ = 0;
  Tensor symbol_;
};

/// A shape, or any other list of `Dim`: `reshape(x, {dim(x, 0), -1})`.
class Dims : public std::vector<Dim> {
 public:
  Dims() = default;
  Dims(std::initializer_list<Dim> dims) : vector(dims) {}
  Dims(std::vector<Dim> dims) : vector(std::move(dims)) {}
  Dims(const Ints& values) : vector(values.begin(), values.end()) {}
  /// Throws ShapeError if a size is unknown; `dims(x)` has no such limit.
  Dims(const Shape& shape);
};

/// The size of one axis of `x`. A negative axis counts from the end.
Dim dim(const Tensor& x, std::int64_t axis);
/// The sizes of all axes of `x`.
Dims dims(const Tensor& x);

}  // namespace tideflow
