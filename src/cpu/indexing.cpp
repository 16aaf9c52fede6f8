// Gather and scatter. Both first turn their indices into checked row numbers, so that a bad index
// throws before anything is written.
#include <algorithm>
#include <cmath>
#include <functional>
#include <type_traits>

#include "core/dispatch.h"
#include "cpu/kernels.h"
#include "cpu/positions.h"
#include "cpu/strided_copy.h"
#include "cpu/threads.h"

namespace tideflow::cpu {
namespace {

constexpr std::int64_t kDropped = -1;
// A cache line of floats, so that two workers seldom write to the same one.
constexpr std::int64_t kNarrowestSharedRow = 16;

std::int64_t product(const Shape& shape, std::int64_t begin, std::int64_t end) {
  return Shape(Ints(shape.begin() + begin, shape.begin() + end)).size();
}

/// The table is seen as [planes, rows, width], and the parts that the indices address as
/// [planes, picks, width]. Each batch entry has its own picks, for `planes_per_batch` planes.
struct Geometry {
  explicit Geometry(const KernelSpec& spec)
      : index_dtype(spec.dtype(1)),
        drop_negative(spec.attrs.flag("drop_negative")),
        axis(spec.attrs.integer("axis")) {
    const Shape& table = spec.shape(0);
    const Shape& indices = spec.shape(1);
    const std::int64_t batch_dims = spec.attrs.integer("batch_dims");
    const bool coordinates = spec.attrs.flag("coordinates");
    const std::int64_t end = axis + (coordinates ? indices[-1] : 1);
    extents.assign(table.begin() + axis, table.begin() + end);
    batches = product(table, 0, batch_dims);
    planes_per_batch = product(table, batch_dims, axis);
    rows = product(table, axis, end);
    width = product(table, end, table.rank());
    picks = product(indices, batch_dims, indices.rank() - (coordinates ? 1 : 0));
  }

  std::int64_t planes() const { return batches * planes_per_batch; }
  std::size_t scratch_bytes() const { return TensorSpec{{batches, picks}, int64}.bytes(); }

  /// The row of each pick of each batch entry, in scratch memory.
  const std::int64_t* locate(const KernelArgs& args) const {
    const IndexReader indices(args.inputs[1], index_dtype);
    auto* located = reinterpret_cast<std::int64_t*>(args.scratch);
    const std::int64_t depth = std::ssize(extents);
    const std::int64_t count = batches * picks;
    for (std::int64_t pick = 0; pick < count; ++pick) {
      std::int64_t row = 0;
      for (std::int64_t level = 0; level < depth; ++level) {
        const std::int64_t index = indices[(pick * depth) + level];
        if (index < 0 && drop_negative) {
          row = kDropped;
          break;
        }
        if (index < 0 || index >= extents[level])
          throw_outside(index, 0, extents[level], axis + level);
        row = (row * extents[level]) + index;
      }
      located[pick] = row;
    }
    return located;
  }

  DType index_dtype;
  bool drop_negative;
  std::int64_t axis;
  /// The sizes of the indexed axes, whose product is `rows`.
  Ints extents;
  std::int64_t batches = 0;
  std::int64_t planes_per_batch = 0;
  std::int64_t rows = 0;
  std::int64_t width = 0;
  std::int64_t picks = 0;
};

/// One worker's part of a gather or a scatter.
using RowMover = void (*)(const Geometry&, const KernelArgs&, const std::int64_t* located, Range);

/// Fills a range of the output's [planes * picks] rows.
template <class T>
void gather_rows(const Geometry& geometry, const KernelArgs& args, const std::int64_t* located,
                 Range range) {
  const std::int64_t width = geometry.width;
  const std::int64_t picks = geometry.picks;
  T* target = args.output<T>() + (range.begin * width);
  for (std::int64_t plane = range.begin / picks; plane * picks < range.end; ++plane) {
    const T* table = args.input<T>(0) + (plane * geometry.rows * width);
    const std::int64_t* rows = located + (plane / geometry.planes_per_batch * picks);
    const std::int64_t end = std::min(picks, range.end - (plane * picks));
    for (std::int64_t pick = std::max<std::int64_t>(0, range.begin - (plane * picks)); pick < end;
         ++pick, target += width) {
      if (rows[pick] == kDropped) {
        std::fill_n(target, width, T{});
      } else if (width == 1) {
        *target = table[rows[pick]];
      } else {
        std::copy_n(table + (rows[pick] * width), width, target);
      }
    }
  }
}

Kernel bind_gather(const KernelSpec& spec) {
  const Geometry geometry(spec);
  const TensorSpec& output = spec.outputs[0];
  const RowMover move_rows = dispatch_copy(output.dtype, []<class T>() { return &gather_rows<T>; });
  const std::int64_t count = output.shape.size() == 0 ? 0 : geometry.planes() * geometry.picks;
  const int workers = workers_for_copy(static_cast<std::int64_t>(output.bytes()));
  return {
      .run =
          [=](const KernelArgs& args) {
            const std::int64_t* located = geometry.locate(args);
            parallel_for(count, workers,
                         [&](Range range) { move_rows(geometry, args, located, range); });
          },
      .scratch_bytes = geometry.scratch_bytes(),
  };
}

struct Replace {
  template <class T>
  T operator()(const T& /*old*/, const T& update) const {
    return update;
  }
};

/// Integers wrap around, as they do in elementwise arithmetic.
template <class Operation>
struct Wrapping {
  template <class T>
  T operator()(T old, T update) const {
    if constexpr (std::is_integral_v<T>) {
      using Unsigned = std::make_unsigned_t<T>;
      return static_cast<T>(Operation()(static_cast<Unsigned>(old), static_cast<Unsigned>(update)));
    } else {
      return Operation()(old, update);
    }
  }
};

/// A NaN on either side wins.
template <class Beats>
struct Extremum {
  template <class T>
  T operator()(T old, T update) const {
    return Beats()(update, old) || std::isnan(update) ? update : old;
  }
};

/// Applies the updates that fall in a range of the table's [planes * rows] rows. Each row has one
/// owner, who meets its updates in order, so the result does not depend on the workers.
template <class T, class Combine>
void scatter_rows(const Geometry& geometry, const KernelArgs& args, const std::int64_t* located,
                  Range range) {
  const std::int64_t width = geometry.width;
  const std::int64_t picks = geometry.picks;
  for (std::int64_t plane = range.begin / geometry.rows; plane * geometry.rows < range.end;
       ++plane) {
    const std::int64_t first_row = plane * geometry.rows;
    const std::int64_t* rows = located + (plane / geometry.planes_per_batch * picks);
    const T* update = args.input<T>(2) + (plane * picks * width);
    for (std::int64_t pick = 0; pick < picks; ++pick, update += width) {
      const std::int64_t row = first_row + rows[pick];
      if (rows[pick] == kDropped || row < range.begin || row >= range.end) continue;
      T* target = args.output<T>() + (row * width);
      for (std::int64_t column = 0; column < width; ++column) {
        target[column] = Combine()(target[column], update[column]);
      }
    }
  }
}

RowMover scatter_mover(const std::string& combine, DType dtype) {
  if (combine == "update") {
    return dispatch_copy(dtype, []<class T>() { return &scatter_rows<T, Replace>; });
  }
  return dispatch_numeric(dtype, [&]<class T>() -> RowMover {
    if (combine == "add") return scatter_rows<T, Wrapping<std::plus<>>>;
    if (combine == "subtract") return scatter_rows<T, Wrapping<std::minus<>>>;
    if (combine == "max") return scatter_rows<T, Extremum<std::greater<>>>;
    return scatter_rows<T, Extremum<std::less<>>>;
  });
}

Kernel bind_scatter(const KernelSpec& spec) {
  const Geometry geometry(spec);
  const RowMover move_rows = scatter_mover(spec.attrs.text("combine"), spec.dtype(0));
  const std::int64_t count = spec.shape(0).size() == 0 ? 0 : geometry.planes() * geometry.rows;
  // Workers that share a plane all scan its picks, which only wide rows repay.
  const bool divisible = geometry.width >= kNarrowestSharedRow || count > geometry.rows;
  const int workers =
      divisible ? workers_for_copy(static_cast<std::int64_t>(spec.input(2).bytes())) : 1;
  return {
      .run =
          [=, copy_table = StridedCopy(spec.input(0))](const KernelArgs& args) {
            const std::int64_t* located = geometry.locate(args);
            if (args.outputs[0] != args.inputs[0]) copy_table(args.inputs[0], args.outputs[0]);
            parallel_for(count, workers,
                         [&](Range range) { move_rows(geometry, args, located, range); });
          },
      .scratch_bytes = geometry.scratch_bytes(),
      .overwrites = {{.input = 0, .output = 0}},
  };
}

}  // namespace

KernelFamily indexing_kernels() { return {{"gather", bind_gather}, {"scatter", bind_scatter}}; }

}  // namespace tideflow::cpu
