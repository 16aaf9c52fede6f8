#include "cpu/matmul_problem.h"

#include <utility>

#include "cpu/product.h"

namespace tideflow::cpu {
namespace {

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

/// In multiply-adds. Moving an element of an operand or the result costs about as much as eight.
double cost_of(const MatmulProblem& problem, const MatmulSplit& split) {
  const auto padded = [](std::int64_t size) { return static_cast<double>(size + 8); };
  return static_cast<double>(largest_share(problem.batch, split.batch)) *
         padded(largest_share(problem.m, split.rows)) *
         padded(largest_share(problem.n, split.columns, kColumnGranule)) * padded(problem.k);
}

}  // namespace

MatmulProblem problem_of(const KernelSpec& spec) {
  const Shape& result = spec.outputs[0].shape;
  const bool transpose_a = spec.attrs.flag("transpose_a");
  MatmulProblem problem{
      .m = result[-2], .k = spec.shape(0)[transpose_a ? -2 : -1], .n = result[-1]};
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

MatmulSplit choose_split(const MatmulProblem& problem) {
  constexpr double kMostWork = 1e18;
  constexpr std::int64_t kLeastDepth = 384;
  constexpr std::int64_t kLargestSummedResult = 32'768;

  MatmulSplit best;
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
      const MatmulSplit split{batch, rows, workers / (batch * rows), best.depth};
      if (cost_of(problem, split) < cost_of(problem, best)) best = split;
    }
  }
  return best;
}

}  // namespace tideflow::cpu
