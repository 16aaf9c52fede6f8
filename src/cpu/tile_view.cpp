#include "cpu/tile_view.h"

#include <algorithm>
#include <type_traits>

#include "core/dispatch.h"

namespace tideflow::cpu {
namespace {

struct Spacing {
  std::int64_t row;
  std::int64_t column;
};

template <class T>
void copy_rows(const T* source, Spacing spacing, std::int64_t rows, std::int64_t columns, T* target,
               std::int64_t target_row_stride) {
  if (std::is_same_v<T, float> && spacing.column == 0) {
    static const Routine spread = find_spreading_routine();
    const Operand to = Operand::matrix(target, target_row_stride);
    const Operand from = Operand::matrix(source, spacing.row);
    return spread.run({&to, &from}, rows, columns);
  }
  // One short row that repeats is cheapest to copy by doubling what is there.
  const bool doubles = spacing.row == 0 && target_row_stride == columns;
  for (std::int64_t row = 0; row < (doubles ? 1 : rows); ++row) {
    const T* from = source + row * spacing.row;
    T* to = target + row * target_row_stride;
    if (spacing.column == 0) {
      std::fill_n(to, columns, T{*from});
    } else {
      for (std::int64_t i = 0; i < columns; ++i) to[i] = from[i * spacing.column];
    }
  }
  for (std::int64_t done = 1; doubles && done < rows; done *= 2) {
    std::copy_n(target, std::min(done, rows - done) * columns, target + done * columns);
  }
}

}  // namespace

InputView InputView::broadcast(const Shape& input, const Shape& result) {
  InputView view{.strides = Ints(result.rank(), 0)};
  const int missing = result.rank() - input.rank();
  std::int64_t stride = 1;
  for (int axis = input.rank() - 1; axis >= 0; --axis) {
    if (input[axis] != 1) view.strides[missing + axis] = stride;
    stride *= input[axis];
  }
  return view;
}

InputView InputView::slice(const Shape& input, const graph::Attrs& attrs) {
  InputView view = broadcast(input, input);
  const Ints& begin = attrs.ints("begin");
  const Ints& size = attrs.ints("size");
  const Ints& step = attrs.ints("step");
  for (int axis = 0; axis < input.rank(); ++axis) {
    view.offset += begin[axis] * view.strides[axis];
    // A step that is never taken may be large enough to overflow.
    view.strides[axis] *= size[axis] == 1 ? 0 : step[axis];
  }
  return view;
}

int InputView::first_linear_axis(const Shape& result) const {
  int inner = -1;
  for (int axis = result.rank() - 1; axis >= 0; --axis) {
    if (result[axis] == 1) continue;
    if (inner >= 0 && strides[axis] != strides[inner] * result[inner]) return axis + 1;
    inner = axis;
  }
  return 0;
}

std::int64_t InputView::locate(const Shape& result, std::int64_t index) const {
  std::int64_t position = offset;
  for (int axis = result.rank() - 1; axis >= 0; --axis) {
    position += index % result[axis] * strides[axis];
    index /= result[axis];
  }
  return position;
}

MatrixView::MatrixView(const InputView& view, const Shape& result, int first_column_axis)
    : offset_(view.offset), row_axes_(merge_axes(view, result, 0, first_column_axis)) {
  const std::vector<Axis> column_axes = merge_axes(view, result, first_column_axis, result.rank());
  if (!column_axes.empty()) {
    columns_ = column_axes.front().size;
    column_stride_ = column_axes.front().stride;
  }
}

std::vector<MatrixView::Axis> MatrixView::merge_axes(const InputView& view, const Shape& result,
                                                     int begin, int end) {
  std::vector<Axis> axes;
  for (int axis = end - 1; axis >= begin; --axis) {
    if (result[axis] == 1) continue;
    if (!axes.empty() && view.strides[axis] == axes.back().stride * axes.back().size) {
      axes.back().size *= result[axis];
    } else {
      axes.push_back({result[axis], view.strides[axis]});
    }
  }
  return axes;
}

std::int64_t MatrixView::row_offset(std::int64_t row) const {
  std::int64_t position = offset_;
  for (const Axis& axis : row_axes_) {
    position += row % axis.size * axis.stride;
    row /= axis.size;
  }
  return position;
}

void MatrixView::gather(const void* input, DType dtype, const Tile& tile,
                        const Operand& target) const {
  // Rows are evenly spaced within each run of the innermost row axis.
  const std::int64_t run = row_axes_.empty() ? 1 : row_axes_.front().size;
  dispatch_plain(dtype, [&]<class T>() {
    for (std::int64_t row = tile.rows.begin; row < tile.rows.end;) {
      const std::int64_t rows = std::min(run - row % run, tile.rows.end - row);
      const std::int64_t first = row_offset(row) + tile.columns.begin * column_stride_;
      T* to = static_cast<T*>(target.data) + (row - tile.rows.begin) * target.row_stride;
      copy_rows(static_cast<const T*>(input) + first, {row_stride(), column_stride_}, rows,
                tile.columns.size(), to, target.row_stride);
      row += rows;
    }
  });
}

}  // namespace tideflow::cpu
