#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "tideflow/core/dtype.h"
#include "tideflow/core/shape.h"

namespace tideflow {

/// Row-major elements in a counted buffer: the data behind a `Tensor`.
/// Copies share the buffer, so only its sole owner may write to it.
class Array {
 public:
  Array() = default;
  /// Allocates without initialising (strings start empty). Throws AllocationError if the memory
  /// cannot be had, and ShapeError if a size is unknown.
  explicit Array(TensorSpec spec);
  /// Shares memory that `owner` keeps alive and that nobody changes. Tideflow never writes to it.
  static Array borrow(TensorSpec spec, const void* data, std::shared_ptr<const void> owner);

  bool defined() const { return buffer_ != nullptr; }
  const TensorSpec& spec() const { return spec_; }
  const Shape& shape() const { return spec_.shape; }
  DType dtype() const { return spec_.dtype; }
  std::int64_t size() const { return spec_.shape.size(); }

  const void* data() const { return data_; }
  /// For filling a new array, or updating one whose `is_sole_owner()` holds.
  void* mutable_data() { return data_; }
  bool is_sole_owner() const;
  bool is_borrowed() const { return borrowed_; }

  /// The elements. Throws DTypeError unless they are of type `T`.
  template <class T>
  std::span<const T> values() const {
    require(dtype_of<T>());
    return {static_cast<const T*>(data_), static_cast<std::size_t>(size())};
  }
  template <class T>
  std::span<T> mutable_values() {
    require(dtype_of<T>());
    return {static_cast<T*>(data_), static_cast<std::size_t>(size())};
  }

  /// The same buffer under another shape of the same size.
  Array reshaped(Shape shape) const;
  /// Cuts the first axis to `rows`, or adds rows of zeros. A sole owner does that in place, and
  /// doubles its room when it must move, so growing row by row takes linear time.
  void resize(std::int64_t rows);
  /// The same elements in a buffer of their own.
  Array clone() const;
  /// The same values as `dtype`. Unlike a cast this refuses to change their meaning: it throws
  /// DTypeError from floats to integers, to and from strings, and for an integer that does not fit.
  Array converted(DType dtype) const;

 private:
  void require(DType dtype) const;

  TensorSpec spec_;
  std::shared_ptr<const void> buffer_;
  void* data_ = nullptr;
  /// The elements that the buffer has room for, if `resize` made it.
  std::int64_t capacity_ = 0;
  bool borrowed_ = false;
};

using Arrays = std::vector<Array>;

template <class T>
Array scalar_array(const T& value) {
  Array array({{}, dtype_of<T>()});
  array.mutable_values<T>()[0] = value;
  return array;
}

/// Whether specs and bytes are equal, so that a NaN equals itself and 0 differs from -0.
bool identical(const Array& a, const Array& b);

/// The elements in nested brackets, with the middle of long axes left out.
std::string to_string(const Array& array);

}  // namespace tideflow
