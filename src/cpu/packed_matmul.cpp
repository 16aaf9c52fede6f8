// The kernels of `graph/packed.h`. A packed matrix is its panels, each as deep as the matrix.
#include <algorithm>
#include <cstdint>
#include <utility>

#include "cpu/product.h"
#include "cpu/strided_copy.h"
#include "cpu/tile.h"
#include "graph/packed.h"

namespace tideflow::cpu {
namespace {

using graph::kPackedColumns;

Kernel bind_pack_weights(const KernelSpec& spec) {
  const Shape& shape = spec.shape(0);
  Matrix<const float> matrix{nullptr, shape[-2], shape[-1], shape[-1]};
  if (spec.attrs.flag("transpose")) matrix = matrix.transposed();
  const int workers = workers_for_copy(static_cast<std::int64_t>(spec.input(0).bytes()));
  return {[matrix, workers, tile = tile_routines<float>()](const KernelArgs& args) {
    Matrix<const float> source = matrix;
    source.data = args.input<float>(0);
    run_workers(workers, [&](int worker) {
      const Range columns = share(source.columns, worker, workers, kPackedColumns);
      if (columns.size() == 0) return;
      tile.pack(source.column_part(columns), args.output<float>() + columns.begin * source.rows,
                source.rows * tile.panel_width);
    });
  }};
}

class PackedMatmul {
 public:
  PackedMatmul(const KernelSpec& spec, SharedEpilogue epilogue)
      : depth_(spec.shape(0)[-1]),
        rows_(spec.shape(0).size() / depth_),
        columns_(spec.attrs.integer("columns")),
        multiply_(rows_ == 1 ? tile_.multiply_row : tile_.multiply_matrix) {
    // Fetching a weight costs about as much as four multiply-adds with it.
    const int workers = workers_for((rows_ + 4) * depth_ * columns_, kProductWorkPerWorker);
    // Workers that share the columns each keep their own part of the weights in cache.
    column_parts_ =
        static_cast<int>(std::clamp<std::int64_t>(columns_ / kPackedColumns, 1, workers));
    row_parts_ = static_cast<int>(std::min<std::int64_t>(workers / column_parts_, rows_));
    strip_rows_ = even_block(divide_up(rows_, row_parts_), kMostRows);
    strip_columns_ = even_block(columns_, kLargestBlock / strip_rows_, kPackedColumns);
    addition_.take_over(epilogue);
    is_one_block_ = workers == 1 && rows_ <= strip_rows_ && columns_ <= strip_columns_;
    destination_ = Destination<float>(std::move(epilogue), columns_,
                                      strip_rows_ * std::min(strip_columns_, columns_), layout_);
  }

  void run(const KernelArgs& args) const {
    if (is_one_block_) return run_block(args, open(args), {0, rows_}, {0, columns_});
    run_workers(row_parts_ * column_parts_, [&](int worker) {
      const Outlet<float> outlet = open(args);
      const Range all_rows = share(rows_, worker / column_parts_, row_parts_);
      const Range all_columns =
          share(columns_, worker % column_parts_, column_parts_, kPackedColumns);
      for (const Range columns : Blocks(all_columns, strip_columns_)) {
        for (const Range rows : Blocks(all_rows, strip_rows_))
          run_block(args, outlet, rows, columns);
      }
    });
  }

 private:
  /// Enough rows to repay fetching each panel, and few enough to stay in cache beside it.
  static constexpr std::int64_t kMostRows = 8 * kTileRows;
  static constexpr std::int64_t kLargestBlock = 2 * kStripSize;
  /// Partial sums limit rounding errors.
  static constexpr std::int64_t kMostDepth = 1024;

  Outlet<float> open(const KernelArgs& args) const {
    return destination_.open(args, layout_.bytes() > 0 ? thread_scratch(layout_.bytes()) : nullptr);
  }

  void run_block(const KernelArgs& args, const Outlet<float>& outlet, Range rows,
                 Range columns) const {
    const Matrix<const float> a{args.input<float>(0), rows_, depth_, depth_};
    const float* panels = args.input<float>(1) + columns.begin * depth_;
    const std::int64_t width = tile_.panel_width;
    const Matrix<float> c = outlet.place(rows, columns);
    Addend<float> addend = addition_.addend<float>(args).from(rows.begin, columns.begin);
    for (const Range depth : Blocks({0, depth_}, kMostDepth)) {
      multiply_(a.part(rows, depth),
                {panels + depth.begin * width, depth.size(), width, depth_ * width}, c, addend);
      addend = addend_if(true, c);
    }
    outlet.finish(c, rows.begin, columns.begin);
  }

  TileRoutines<float> tile_ = tile_routines<float>();
  std::int64_t depth_;
  std::int64_t rows_;
  std::int64_t columns_;
  TileRoutines<float>::Multiply multiply_;
  int row_parts_ = 1;
  int column_parts_ = 1;
  std::int64_t strip_rows_ = 0;
  std::int64_t strip_columns_ = 0;
  bool is_one_block_ = false;
  TileAddition addition_;
  ScratchLayout layout_;
  Destination<float> destination_;
};

}  // namespace

Kernel bind_packed_matmul(const KernelSpec& spec, SharedEpilogue epilogue) {
  return kernel_of(PackedMatmul(spec, std::move(epilogue)));
}

KernelFamily packed_kernels() {
  return {{graph::kPackWeights.name, bind_pack_weights},
          {graph::kPackedMatmul.name, bind_lone_product}};
}

}  // namespace tideflow::cpu
