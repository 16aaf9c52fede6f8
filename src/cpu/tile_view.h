// Where the elements of a broadcast or sliced input lie, and how a tile of them is fetched.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "cpu/routines.h"
#include "cpu/threads.h"
#include "graph/attrs.h"
#include "tideflow/core/shape.h"

namespace tideflow::cpu {

/// An input as seen from the result: element i is at `offset + sum(i * strides)`.
struct InputView {
  std::int64_t offset = 0;
  /// In elements, one per axis of the result.
  Ints strides;

  static InputView broadcast(const Shape& input, const Shape& result);
  /// From the attributes of a `slice`.
  static InputView slice(const Shape& input, const graph::Attrs& attrs);

  /// The first axis from which on the elements are evenly spaced.
  int first_linear_axis(const Shape& result) const;
  /// Where the result's element number `index` is.
  std::int64_t locate(const Shape& result, std::int64_t index) const;
};

/// Part of a result that is seen as a matrix.
struct Tile {
  Range rows;
  Range columns;
};

/// An `InputView` of a result whose axes from `first_column_axis` on are its columns.
class MatrixView {
 public:
  /// The view must be linear over the columns.
  MatrixView(const InputView& view, const Shape& result, int first_column_axis);

  std::int64_t offset() const { return offset_; }
  bool is_scalar() const { return column_stride_ == 0 && has_even_rows() && row_stride() == 0; }
  /// Whether it is an `Operand` as it lies: its rows are contiguous and evenly spaced.
  bool is_matrix() const { return (column_stride_ == 1 || columns_ == 1) && has_even_rows(); }
  /// Whether its rows also follow each other without a gap.
  bool is_dense() const { return is_matrix() && (row_axes_.empty() || row_stride() == columns_); }
  std::int64_t row_stride() const { return row_axes_.empty() ? 0 : row_axes_.front().stride; }

  /// Copies a tile of `input` to `target`.
  void gather(const void* input, DType dtype, const Tile& tile, const Operand& target) const;

 private:
  struct Axis {
    std::int64_t size;
    std::int64_t stride;
  };

  /// The axes in [begin, end), innermost first, with evenly spaced neighbours merged.
  static std::vector<Axis> merge_axes(const InputView& view, const Shape& result, int begin,
                                      int end);

  bool has_even_rows() const { return row_axes_.size() <= 1; }
  std::int64_t row_offset(std::int64_t row) const;

  std::int64_t offset_;
  std::int64_t columns_ = 1;
  std::int64_t column_stride_ = 0;
  std::vector<Axis> row_axes_;
};

}  // namespace tideflow::cpu
