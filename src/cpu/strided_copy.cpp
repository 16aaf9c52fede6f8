#include "cpu/strided_copy.h"

#include <algorithm>
#include <cstdlib>

#include "cpu/routines.h"
#include "cpu/threads.h"

namespace tideflow::cpu {
namespace {

using Axis = StridedCopy::Axis;

// About ten microseconds of copying.
constexpr std::int64_t kBytesPerWorker = std::int64_t{128} << 10;
// A cache line of floats, so that a square tile uses up every line that it touches on both sides.
constexpr std::int64_t kTile = 16;
// Below this many elements, calling memmove costs more than it saves.
constexpr std::int64_t kShortestRun = 8;

bool has_no_gaps(const Shape& shape, const Layout& layout) {
  std::int64_t stride = 1;
  for (int axis = shape.rank() - 1; axis >= 0; --axis) {
    if (shape.sizes()[axis] > 1 && layout.strides[axis] != stride) return false;
    stride *= shape.sizes()[axis];
  }
  return true;
}

/// The fewest axes that describe the same copy, but at least the two that form a plane.
std::vector<Axis> collapsed_axes(const Shape& shape, const Layout& source, const Layout& target) {
  std::vector<Axis> axes;
  axes.reserve(shape.rank() + 2);
  for (int index = 0; index < shape.rank(); ++index) {
    Axis axis = {shape.sizes()[index], source.strides[index], target.strides[index]};
    if (axis.size == 1) continue;
    if (!axes.empty() && axes.back().source_stride == axis.source_stride * axis.size &&
        axes.back().target_stride == axis.target_stride * axis.size) {
      axis.size *= axes.back().size;
      axes.pop_back();
    }
    axes.push_back(axis);
  }
  if (axes.size() < 2) axes.insert(axes.begin(), 2 - axes.size(), Axis{});

  // For a transpose, the plane should hold the contiguous axis of each side.
  const auto contiguous = std::find_if(axes.begin(), axes.end() - 1, [](const Axis& axis) {
    return std::abs(axis.source_stride) == 1;
  });
  if (std::abs(axes.back().source_stride) > 1 && contiguous != axes.end() - 1) {
    std::rotate(contiguous, contiguous + 1, axes.end() - 1);
  }
  return axes;
}

/// The outermost axis that gives nearly even shares, or else the longest.
std::size_t axis_to_share(const std::vector<Axis>& axes, int workers) {
  std::size_t longest = 0;
  for (std::size_t index = 0; index < axes.size(); ++index) {
    const std::int64_t size = axes[index].size;
    if (size % workers == 0 || size >= std::int64_t{8} * workers) return index;
    if (size > axes[longest].size) longest = index;
  }
  return longest;
}

template <class T>
void copy_elements(Axis rows, Axis columns, const T* source, T* target) {
  for (std::int64_t row = 0; row < rows.size; ++row) {
    const T* from = source + (row * rows.source_stride);
    T* to = target + (row * rows.target_stride);
    for (std::int64_t column = 0; column < columns.size; ++column) {
      to[column * columns.target_stride] = from[column * columns.source_stride];
    }
  }
}

template <class T>
void copy_tiles(Axis rows, Axis columns, const T* source, T* target) {
  for (std::int64_t row = 0; row < rows.size; row += kTile) {
    for (std::int64_t column = 0; column < columns.size; column += kTile) {
      copy_elements(
          {std::min(kTile, rows.size - row), rows.source_stride, rows.target_stride},
          {std::min(kTile, columns.size - column), columns.source_stride, columns.target_stride},
          source + (row * rows.source_stride) + (column * columns.source_stride),
          target + (row * rows.target_stride) + (column * columns.target_stride));
    }
  }
}

/// Copies rows of 32-bit elements as vectors, with no call for each.
void copy_short_rows(Axis rows, std::int64_t columns, const void* source, void* target) {
  static const Routine copy = find_routine("cast", float32, float32);
  const Operand to = Operand::matrix(target, rows.target_stride);
  const Operand from = Operand::matrix(source, rows.source_stride);
  copy.run({&to, &from}, rows.size, columns);
}

template <class T>
void copy_plane(Axis rows, Axis columns, const T* source, T* target) {
  const bool writes_runs = columns.target_stride == 1 && columns.size >= kShortestRun;
  if (writes_runs && columns.source_stride == 1) {
    if (sizeof(T) == sizeof(float) && rows.size > 1 && columns.size <= kSplatSize) {
      return copy_short_rows(rows, columns.size, source, target);
    }
    for (std::int64_t row = 0; row < rows.size; ++row) {
      std::copy_n(source + (row * rows.source_stride), columns.size,
                  target + (row * rows.target_stride));
    }
  } else if (writes_runs && columns.source_stride == 0) {
    for (std::int64_t row = 0; row < rows.size; ++row) {
      std::fill_n(target + (row * rows.target_stride), columns.size,
                  source[row * rows.source_stride]);
    }
  } else if (std::abs(rows.source_stride) == 1 && std::abs(columns.source_stride) > 1) {
    copy_tiles(rows, columns, source, target);
  } else {
    copy_elements(rows, columns, source, target);
  }
}

template <class T>
void copy_axes(const Axis* axes, std::size_t count, const T* source, T* target) {
  if (count == 2) return copy_plane(axes[0], axes[1], source, target);
  for (std::int64_t index = 0; index < axes->size; ++index) {
    copy_axes(axes + 1, count - 1, source + (index * axes->source_stride),
              target + (index * axes->target_stride));
  }
}

}  // namespace

int workers_for_copy(std::int64_t bytes) { return workers_for(bytes, kBytesPerWorker); }

Layout Layout::dense(const Shape& shape) {
  Layout layout = {.strides = Ints(shape.rank())};
  std::int64_t stride = shape.size() == 0 ? 0 : 1;
  for (int axis = shape.rank() - 1; axis >= 0; --axis) {
    layout.strides[axis] = stride;
    stride *= shape.sizes()[axis];
  }
  return layout;
}

StridedCopy::StridedCopy(const TensorSpec& block, const Layout& source, const Layout& target) {
  if (block.shape.size() == 0) return;
  copy_piece_ = dispatch_copy(block.dtype, []<class T>() { return &copy_piece<T>; });
  const std::size_t bytes = block.bytes();
  const int workers = workers_for_copy(static_cast<std::int64_t>(bytes));
  const bool is_one_run = has_no_gaps(block.shape, source) && has_no_gaps(block.shape, target);
  if (is_one_run && workers == 1 && block.dtype != DType::string) {
    const auto size = static_cast<std::int64_t>(size_of(block.dtype));
    run_ = {source.offset * size, target.offset * size, bytes};
    return;
  }
  const std::vector<Axis> axes = collapsed_axes(block.shape, source, target);
  const std::size_t shared = axis_to_share(axes, workers);
  for (int worker = 0; worker < workers; ++worker) {
    const Range range = share(axes[shared].size, worker, workers);
    if (range.size() == 0) continue;
    pieces_.push_back({axes, source.offset + (range.begin * axes[shared].source_stride),
                       target.offset + (range.begin * axes[shared].target_stride)});
    pieces_.back().axes[shared].size = range.size();
  }
}

StridedCopy::StridedCopy(const TensorSpec& spec)
    : StridedCopy(spec, Layout::dense(spec.shape), Layout::dense(spec.shape)) {}

template <class T>
void StridedCopy::copy_piece(const Piece& piece, const void* source, void* target) {
  copy_axes(piece.axes.data(), piece.axes.size(),
            static_cast<const T*>(source) + piece.source_offset,
            static_cast<T*>(target) + piece.target_offset);
}

void StridedCopy::copy_pieces(const void* source, void* target) const {
  if (pieces_.empty()) return;
  run_workers(static_cast<int>(pieces_.size()),
              [&](int worker) { copy_piece_(pieces_[worker], source, target); });
}

}  // namespace tideflow::cpu
