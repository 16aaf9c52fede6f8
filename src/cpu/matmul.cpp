// Batched matrix products. Each worker takes a box of the result and packs its own panels, so
// workers never wait for each other.
#include <algorithm>
#include <cstdint>
#include <limits>
#include <utility>
#include <vector>

#include "core/dispatch.h"
#include "cpu/lookahead.h"
#include "cpu/panels.h"
#include "cpu/product.h"
#include "graph/primitives.h"

namespace tideflow::cpu {
namespace {

/// Where the matrices of one operand lie.
struct MatrixBatch {
  std::int64_t row_stride = 0;
  std::int64_t column_stride = 0;
  /// For each batch axis of the result, innermost first. It is 0 where the operand is broadcast.
  Ints batch_strides;
};

/// `batch` products of [m, k] and [k, n].
struct Problem {
  std::int64_t batch = 1;
  std::int64_t m = 0;
  std::int64_t k = 0;
  std::int64_t n = 0;
  /// Innermost first.
  Ints batch_sizes;
  MatrixBatch a;
  MatrixBatch b;

  std::int64_t offset(const MatrixBatch& operand, std::int64_t index) const {
    std::int64_t offset = 0;
    for (std::size_t axis = 0; axis < batch_sizes.size(); ++axis) {
      offset += index % batch_sizes[axis] * operand.batch_strides[axis];
      index /= batch_sizes[axis];
    }
    return offset;
  }
};

MatrixBatch operand_of(const Shape& shape, bool transposed, std::size_t batch_rank) {
  MatrixBatch operand{shape[-1], 1, Ints(batch_rank, 0)};
  if (transposed) std::swap(operand.row_stride, operand.column_stride);
  std::int64_t stride = shape[-2] * shape[-1];
  for (int axis = 0; axis < shape.rank() - 2 && axis < batch_rank; ++axis) {
    const std::int64_t size = shape[-3 - axis];
    if (size > 1) operand.batch_strides[axis] = stride;
    stride *= size;
  }
  return operand;
}

Problem problem_of(const KernelSpec& spec) {
  const Shape& result = spec.outputs[0].shape;
  const bool transpose_a = spec.attrs.flag("transpose_a");
  Problem problem{.m = result[-2], .k = spec.shape(0)[transpose_a ? -2 : -1], .n = result[-1]};
  problem.batch = result.size() / (problem.m * problem.n);
  if (!transpose_a && spec.shape(1).size() == problem.k * problem.n) {
    // Every matrix of a meets the same b, and their rows follow each other.
    problem.m *= std::exchange(problem.batch, 1);
  } else {
    problem.batch_sizes.assign(result.sizes().rbegin() + 2, result.sizes().rend());
  }
  problem.a = operand_of(spec.shape(0), transpose_a, problem.batch_sizes.size());
  problem.b = operand_of(spec.shape(1), spec.attrs.flag("transpose_b"), problem.batch_sizes.size());
  return problem;
}

/// Into how many parts the workers cut each axis of a problem.
struct Split {
  int batch = 1;
  int rows = 1;
  int columns = 1;
  int depth = 1;

  int workers() const { return batch * rows * columns * depth; }
};

// A cache line of float32, which is also whole vectors.
constexpr std::int64_t kColumnGranule = 16;

std::int64_t largest_share(std::int64_t count, int parts, std::int64_t granule = 1) {
  return std::min(count, round_up(divide_up(count, parts), granule));
}

/// In multiply-adds. Moving an element of an operand or the result costs about as much as eight.
double cost_of(const Problem& problem, const Split& split) {
  const auto padded = [](std::int64_t size) { return static_cast<double>(size + 8); };
  return static_cast<double>(largest_share(problem.batch, split.batch)) *
         padded(largest_share(problem.m, split.rows)) *
         padded(largest_share(problem.n, split.columns, kColumnGranule)) * padded(problem.k);
}

Split choose_split(const Problem& problem) {
  constexpr double kMostWork = 1e18;
  constexpr std::int64_t kLeastDepth = 384;
  constexpr std::int64_t kLargestSummedResult = 32'768;

  Split best;
  const auto work = static_cast<std::int64_t>(std::min(cost_of(problem, best), kMostWork));
  int workers = workers_for(work, kProductWorkPerWorker);
  // Cutting a small result would have every worker read a whole, long operand. Cutting the depth
  // also gives each the rows of a weight that it wrote in the last update, and still has in cache.
  if (problem.batch == 1 && problem.m * problem.n <= kLargestSummedResult &&
      problem.k >= 3 * std::max(problem.m, problem.n)) {
    best.depth = static_cast<int>(std::clamp<std::int64_t>(problem.k / kLeastDepth, 1, workers));
    workers /= best.depth;
  }
  for (int batch = 1; batch <= workers; ++batch) {
    for (int rows = 1; batch * rows <= workers; ++rows) {
      const Split split{batch, rows, workers / (batch * rows), best.depth};
      if (cost_of(problem, split) < cost_of(problem, best)) best = split;
    }
  }
  return best;
}

/// With a split of the depth, each part writes a result of its own, one after the other.
template <class T>
class Matmul {
 public:
  Matmul(Problem problem, const Split& split, SharedEpilogue epilogue)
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
      blocking_ = choose_blocking(tile_, depth, columns, kMostDepth);
      const std::int64_t width = std::min(columns, blocking_.columns);
      const std::int64_t least_rows = problem_.a.column_stride > 1 ? kTransposedRows
                                      : depth > kMostDepth         ? kDeepRows
                                                                   : kTileRows;
      strip_rows_ =
          even_block(rows, std::clamp(kStripSize / width, least_rows, kMostRows), kTileRows);
      // Partial sums wait in cache for the next block of the depth, so there may not be too many.
      held_rows_ =
          depth > blocking_.depth
              ? even_block(rows, std::min(kMostRows, kRightBlockSize<T> / width), strip_rows_)
              : strip_rows_;
      block_size = std::max(block_size, held_rows_ * width);
      left_ = LeftStrips<T>(strip_rows_, problem_.a.column_stride, blocking_, layout_);
      panels_ = layout_.add<T>(blocking_.size());
      // With more blocks of the depth, the addition would not come last, as it does op by op.
      if (depth <= blocking_.depth) addition_.take_over(epilogue);
    }
    destination_ = Destination<T>(std::move(epilogue), problem_.n, block_size, layout_);
  }

  void run(const KernelArgs& args) const {
    run_workers(split_.workers(), layout_.bytes(),
                [&](int worker, std::byte* scratch) { run_worker(args, worker, scratch); });
  }

 private:
  static constexpr std::int64_t kMostRows = 384;
  /// A panel and a tile's part of a transposed left operand then fit L1 together, even unpacked.
  static constexpr std::int64_t kMostDepth = 128;
  /// Strips are tall where they are not about to go to an epilogue, so that each panel is used
  /// often, and taller where that reads more of each line of a transposed operand.
  static constexpr std::int64_t kDeepRows = 8 * kTileRows;
  static constexpr std::int64_t kTransposedRows = 24 * kTileRows;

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
      const Problem& p = problem_;
      const Box box{matrix(args, 0, p.a, index, p.m, p.k).part(rows, depth),
                    matrix(args, 1, p.b, index, p.k, p.n).part(depth, columns),
                    (index + depth_part) * p.m + rows.begin, columns.begin};
      if (p.m == 1 || p.n == 1) {
        multiply_vector(box, target);
      } else {
        multiply_matrices(box, target,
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

  void multiply_matrices(const Box& box, const Outlet<T>& outlet, const Addend<T>& addend,
                         std::byte* scratch) const {
    const std::int64_t all_rows = box.a.rows;
    const std::int64_t all_depth = box.a.columns;
    const bool is_one_pass = all_depth <= blocking_.depth;
    for (const Range columns : Blocks({0, box.b.columns}, blocking_.columns)) {
      for (const Range rows : Blocks({0, all_rows}, is_one_pass ? all_rows : held_rows_)) {
        for (const Range depth : Blocks({0, all_depth}, blocking_.depth)) {
          const RightBlock<T> b(tile_, box.b.part(depth, columns), rows.size(),
                                panels_.in(scratch));
          if (depth.end < all_depth) expect_block(box, rows, depth.end, columns);
          for (const Range strip : Blocks(rows, strip_rows_)) {
            const Matrix<T> c =
                is_one_pass ? box.place(outlet, strip, columns)
                            : box.place(outlet, rows, columns)
                                  .row_part({strip.begin - rows.begin, strip.end - rows.begin});
            b.multiply(left_.show(box.a.part(strip, depth), scratch), c,
                       is_one_pass ? addend.from(strip.begin, columns.begin)
                                   : addend_if(depth.begin > 0, c));
            if (depth.end < all_depth) continue;
            outlet.finish(c, box.first_row + strip.begin, box.first_column + columns.begin);
          }
        }
      }
    }
  }

  void expect_block(const Box& box, Range rows, std::int64_t first_step, Range columns) const {
    const Range depth{first_step, std::min(first_step + blocking_.depth, box.a.columns)};
    Lookahead& lookahead = Lookahead::of_this_thread();
    lookahead.clear();
    lookahead.expect(box.a.part(rows, depth));
    lookahead.expect(box.b.part(depth, columns));
  }

  Problem problem_;
  Split split_;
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
  Problem problem = problem_of(spec);
  const Split split = choose_split(problem);
  Kernel kernel = dispatch_numeric(spec.dtype(0), [&]<class T>() {
    return kernel_of(Matmul<T>(std::move(problem), split, split.depth == 1 ? epilogue : nullptr));
  });
  if (split.depth == 1) return kernel;
  return sum_parts(std::move(kernel), split.depth, spec.outputs[0], std::move(epilogue));
}

KernelFamily matmul_kernels() { return {{graph::names::kMatmul, bind_lone_product}}; }

}  // namespace tideflow::cpu
