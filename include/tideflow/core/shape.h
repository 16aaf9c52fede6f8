#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <string>
#include <utility>
#include <vector>

#include "tideflow/core/dtype.h"

namespace tideflow {

using Ints = std::vector<std::int64_t>;

/// The size of a dimension that is only known when a traced function runs.
inline constexpr std::int64_t kUnknown = -1;

/// The sizes of a tensor's dimensions, outermost first. The rank is always known.
class Shape {
 public:
  Shape() = default;
  Shape(std::initializer_list<std::int64_t> sizes) : Shape(Ints(sizes)) {}
  /// Throws ShapeError for a negative size other than `kUnknown`, and AllocationError if the
  /// elements are too many to count.
  Shape(Ints sizes);

  int rank() const { return static_cast<int>(sizes_.size()); }
  /// A negative axis counts from the end. Throws ShapeError if there is no such axis.
  std::int64_t operator[](std::int64_t axis) const;
  const Ints& sizes() const { return sizes_; }
  Ints::const_iterator begin() const { return sizes_.begin(); }
  Ints::const_iterator end() const { return sizes_.end(); }

  bool is_known() const;
  /// The number of elements, or `kUnknown`.
  std::int64_t size() const;
  /// Whether both could be the same shape once every size is known.
  bool is_compatible_with(const Shape& other) const;

  bool operator==(const Shape&) const = default;

 private:
  Ints sizes_;
};

/// What is known of a tensor without its data.
struct TensorSpec {
  Shape shape;
  DType dtype = float32;

  /// Whether every tensor that `other` describes is also described by this.
  bool covers(const TensorSpec& other) const;
  /// The size of the data. The shape must be known.
  std::size_t bytes() const;

  bool operator==(const TensorSpec&) const = default;
};

/// `axis` as an index in [0, rank). Throws ShapeError unless it lies in [-rank, rank).
int normalize_axis(std::int64_t axis, int rank);

/// The result of broadcasting by NumPy's rules. Throws ShapeError if the shapes do not fit.
Shape broadcast_shapes(const Shape& a, const Shape& b);

/// "[32, ?, 64]"
std::string to_string(const Shape& shape);
/// "float32[32, ?, 64]"
std::string to_string(const TensorSpec& spec);

}  // namespace tideflow
