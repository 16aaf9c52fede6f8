// Batched matrix products. Each worker takes a box of the result and packs its own panels, so
// workers never wait for each other.
#include <algorithm>
#include <cstdint>
#include <utility>

#include "core/dispatch.h"
#include "cpu/lookahead.h"
#include "cpu/matmul_problem.h"
#include "cpu/panels.h"
#include "cpu/product.h"
#include "graph/primitives.h"

namespace tideflow::cpu {
namespace {

/// With a split of the depth, each part writes a result of its own, one after the other.
template <class T>
class Matmul {
 public:
  Matmul(MatmulProblem problem, const MatmulSplit& split, SharedEpilogue epilogue)
      : problem_(std::move(problem)), split_(split) {
    const std::int64_t rows = largest_share(problem_.m, split.rows);
    const std::int64_t columns = largest_share(problem_.n, split.columns, kColumnGranule);
    const std::int64_t depth = largest_share(problem_.k, split.depth);
    const std::int64_t matrix_size = problem_.m * problem_.n;
    if (problem_.batch > 1 && split.rows * split.columns == 1) {
      matrices_per_strip_ = kStripSize / matrix_size;
    }

    std::int64_t block_size = std::min(kStripSize, problem_.batch * matrix_size);
    if (problem_.m > 1 && problem_.n > 1) {
      blocking_ = choose_blocking(tile_, depth, columns, most_depth());
      const std::int64_t width = std::min(columns, blocking_.columns);
      const bool is_deep = depth > blocking_.depth;
      const std::int64_t least_rows = least_strip_rows(is_deep, problem_.a.column_stride > 1);
      strip_rows_ =
          even_block(rows, std::clamp(kStripSize / width, least_rows, kMostRows), kTileRows);
      // Partial sums wait in cache for the next block of the depth, so there may not be too many.
      const std::int64_t most_held = std::min(kMostRows, kRightBlockSize<T> / width);
      held_rows_ = is_deep ? even_block(rows, most_held, strip_rows_) : strip_rows_;
      block_size = std::max(block_size, held_rows_ * width);
      left_ = LeftStrips<T>(strip_rows_, problem_.a.column_stride, blocking_, layout_);
      panels_ = layout_.add<T>(blocking_.size());
      // With more blocks of the depth, the addition would not come last, as it does op by op.
      if (!is_deep) addition_.take_over(epilogue);
    }
    destination_ = Destination<T>(std::move(epilogue), problem_.n, block_size, layout_);
  }

  void run(const KernelArgs& args) const {
    run_workers(split_.workers(), layout_.bytes(),
                [&](int worker, std::byte* scratch) { run_worker(args, worker, scratch); });
  }

 private:
  static constexpr std::int64_t kMostRows = 384;
  /// Smaller operands stay in cache from one call to the next, and fetching them only costs.
  static constexpr std::int64_t kLeastFetchedSize = (std::int64_t{2} << 20U) / sizeof(T);

  /// At 128, a narrow panel and a tile's part of a transposed left operand fit L1 together, even
  /// unpacked. A wide one comes from L2 at any useful depth, and then fewer partial sums are
  /// better.
  std::int64_t most_depth() const {
    if (tile_.panel_width * sizeof(T) <= 2 * kAlignment) return 128;
    return problem_.a.column_stride > 1 ? 256 : 512;
  }

  /// Tall strips use each panel often, and more of each cache line of a transposed operand. Low
  /// ones are still in L1 when they reach an epilogue, which matters unless the product is deep.
  static std::int64_t least_strip_rows(bool is_deep, bool is_transposed) {
    if (is_transposed) return (is_deep ? 24 : 16) * kTileRows;
    return is_deep ? 8 * kTileRows : kTileRows;
  }

  /// A box of one product: `a` has its rows, `b` its columns, and both its part of the depth.
  struct Box {
    Matrix<const T> a;
    Matrix<const T> b;
    std::int64_t first_row;
    std::int64_t first_column;

    Matrix<T> place(const Outlet<T>& outlet, Range rows, Range columns) const {
      return outlet.place({first_row + rows.begin, first_row + rows.end},
                          {first_column + columns.begin, first_column + columns.end});
    }
  };

  void run_worker(const KernelArgs& args, int worker, std::byte* scratch) const {
    const auto& [batch, m, k, n, batch_sizes, a, b] = problem_;
    const Outlet<T> outlet = destination_.open(args, scratch);
    const auto next_part = [&](int parts) { return std::exchange(worker, worker / parts) % parts; };
    const Range columns = share(n, next_part(split_.columns), split_.columns, kColumnGranule);
    const Range rows = share(m, next_part(split_.rows), split_.rows);
    const Range matrices = share(batch, next_part(split_.batch), split_.batch);
    const int depth_part = next_part(split_.depth);
    const Range depth = share(k, depth_part, split_.depth);
    if (rows.size() == 0 || columns.size() == 0) return;

    const auto multiply = [&](std::int64_t index, const Outlet<T>& target) {
      const MatmulProblem& p = problem_;
      const Box box{matrix(args, 0, p.a, index, p.m, p.k).part(rows, depth),
                    matrix(args, 1, p.b, index, p.k, p.n).part(depth, columns),
                    (index + depth_part) * p.m + rows.begin, columns.begin};
      if (p.m == 1 || p.n == 1) {
        multiply_vector(box, target);
      } else if (depth.size() > blocking_.depth) {
        multiply_deep(box, target, scratch);
      } else {
        multiply_shallow(box, target,
                         addition_.addend<T>(args).from(box.first_row, box.first_column), scratch);
      }
    };

    if (matrices_per_strip_ <= 1) {
      for (std::int64_t i = matrices.begin; i < matrices.end; ++i) multiply(i, outlet);
      return;
    }
    // Small results go to the epilogue together.
    for (const Range group : Blocks(matrices, matrices_per_strip_)) {
      const Matrix<T> strip = outlet.place({group.begin * m, group.end * m}, columns);
      const Outlet<T> into_strip(strip.data, n, group.begin * m);
      for (std::int64_t i = group.begin; i < group.end; ++i) multiply(i, into_strip);
      outlet.finish(strip, group.begin * m, 0);
    }
  }

  Matrix<const T> matrix(const KernelArgs& args, std::size_t input, const MatrixBatch& operand,
                         std::int64_t index, std::int64_t rows, std::int64_t columns) const {
    return {args.input<T>(input) + problem_.offset(operand, index), rows, columns,
            operand.row_stride, operand.column_stride};
  }

  /// A single row or column is contiguous whether or not it is transposed.
  void multiply_vector(const Box& box, const Outlet<T>& outlet) const {
    for (const Range rows : Blocks({0, box.a.rows}, kStripSize)) {
      for (const Range columns : Blocks({0, box.b.columns}, kStripSize)) {
        const Matrix<T> c = box.place(outlet, rows, columns);
        if (problem_.m == 1) {
          tile_.multiply_vector(box.a.data, box.b.column_part(columns), c.data);
        } else {
          tile_.multiply_vector(box.b.data, box.a.row_part(rows).transposed(), c.data);
        }
        outlet.finish(c, box.first_row + rows.begin, box.first_column + columns.begin);
      }
    }
  }

  /// One block spans the depth, so each strip is complete at once.
  void multiply_shallow(const Box& box, const Outlet<T>& outlet, const Addend<T>& addend,
                        std::byte* scratch) const {
    for (const Range columns : Blocks({0, box.b.columns}, blocking_.columns)) {
      const RightBlock<T> b(tile_, box.b.column_part(columns), box.a.rows, panels_.in(scratch));
      for (const Range strip : Blocks({0, box.a.rows}, strip_rows_)) {
        const Matrix<T> c = box.place(outlet, strip, columns);
        b.multiply(left_.show(box.a.row_part(strip), scratch), c,
                   addend.from(strip.begin, columns.begin));
        outlet.finish(c, box.first_row + strip.begin, box.first_column + columns.begin);
      }
    }
  }

  void multiply_deep(const Box& box, const Outlet<T>& outlet, std::byte* scratch) const {
    const std::int64_t all_depth = box.b.rows;
    const bool fetches = (problem_.m + problem_.n) * problem_.k >= kLeastFetchedSize;
    Lookahead& lookahead = Lookahead::of_this_thread();
    for (const Range columns : Blocks({0, box.b.columns}, blocking_.columns)) {
      for (const Range rows : Blocks({0, box.a.rows}, held_rows_)) {
        const Matrix<T> held = box.place(outlet, rows, columns);
        for (const Range depth : Blocks({0, all_depth}, blocking_.depth)) {
          const RightBlock<T> b(tile_, box.b.part(depth, columns), rows.size(),
                                panels_.in(scratch));
          const Range next{depth.end, std::min(depth.end + blocking_.depth, all_depth)};
          if (fetches && next.size() > 0) {
            lookahead.clear();
            lookahead.expect(box.a.part(rows, next));
            lookahead.expect(box.b.part(next, columns));
          }
          for (const Range strip : Blocks(rows, strip_rows_)) {
            const Matrix<T> c = held.row_part({strip.begin - rows.begin, strip.end - rows.begin});
            b.multiply(left_.show(box.a.part(strip, depth), scratch), c,
                       addend_if(depth.begin > 0, c));
            if (next.size() > 0) continue;
            outlet.finish(c, box.first_row + strip.begin, box.first_column + columns.begin);
          }
        }
      }
    }
  }

  MatmulProblem problem_;
  MatmulSplit split_;
  TileRoutines<T> tile_ = tile_routines<T>();
  Blocking blocking_;
  std::int64_t matrices_per_strip_ = 1;
  std::int64_t strip_rows_ = 0;
  std::int64_t held_rows_ = 0;
  LeftStrips<T> left_;
  TileAddition addition_;
  ScratchLayout layout_;
  ScratchSlot<T> panels_;
  Destination<T> destination_;
};

}  // namespace

Kernel bind_matmul(const KernelSpec& spec, SharedEpilogue epilogue) {
  MatmulProblem problem = problem_of(spec);
  const MatmulSplit split = choose_split(problem);
  Kernel kernel = dispatch_numeric(spec.dtype(0), [&]<class T>() {
    return kernel_of(Matmul<T>(std::move(problem), split, split.depth == 1 ? epilogue : nullptr));
  });
  if (split.depth == 1) return kernel;
  return sum_parts(std::move(kernel), split.depth, spec.outputs[0], std::move(epilogue));
}

KernelFamily matmul_kernels() { return {{graph::names::kMatmul, bind_lone_product}}; }

}  // namespace tideflow::cpu
