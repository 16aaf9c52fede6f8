#include "tideflow/ops/matmul.h"

#include <string>
#include <utility>

#include "ops/definition.h"
#include "ops/gradient_ops.h"
#include "ops/pass_ops.h"
#include "ops/saved_ops.h"
#include "tideflow/ops/shapes.h"

namespace tideflow {
namespace {

std::string describe(const TensorSpec& operand, bool transposed) {
  return fmt::format("{}{}", operand, transposed ? " (transposed)" : "");
}

Shape batch_of(const Shape& shape) { return Ints(shape.begin(), shape.end() - 2); }

Specs infer_matmul(const Signature& s) {
  require_same_dtype(s.input(0), s.input(1));
  require_numeric(s.input(0));
  const Shape& a = s.shape(0);
  const Shape& b = s.shape(1);
  const bool transpose_a = s.attrs.flag("transpose_a");
  const bool transpose_b = s.attrs.flag("transpose_b");
  const auto mismatch = [&](const std::string& reason) {
    return ShapeError(fmt::format("cannot multiply {} by {}.\n{}",
                                  describe(s.input(0), transpose_a),
                                  describe(s.input(1), transpose_b), reason));
  };

  if (a.rank() < 2 || b.rank() < 2) {
    throw mismatch("Both sides need at least two axes. For a vector, use matvec or expand_dims.");
  }
  const std::int64_t a_columns = a[transpose_a ? -2 : -1];
  const std::int64_t b_rows = b[transpose_b ? -1 : -2];
  if (!may_equal(a_columns, b_rows)) {
    throw mismatch(fmt::format("The left side has {} columns, but the right side has {} rows.",
                               a_columns, b_rows));
  }
  Ints sizes;
  try {
    sizes = broadcast_shapes(batch_of(a), batch_of(b)).sizes();
  } catch (const ShapeError&) {
    throw mismatch(
        fmt::format("The batch shapes {} and {} do not broadcast.", batch_of(a), batch_of(b)));
  }
  sizes.push_back(a[transpose_a ? -1 : -2]);
  sizes.push_back(b[transpose_b ? -2 : -1]);
  return {{std::move(sizes), s.dtype(0)}};
}

/// [..., rows, columns] as one tall matrix.
Tensor stack_rows(const Tensor& x) {
  Dims leading = dims(x);
  leading.pop_back();
  return reshape(x, {element_count(leading), dim(x, -1)});
}

Gradients matmul_gradient(const Backward& backward) {
  const Tensor& a = backward.input(0);
  const Tensor& b = backward.input(1);
  const Tensor& upstream = backward.upstream();
  const bool transpose_a = backward.attrs().flag("transpose_a");
  const bool transpose_b = backward.attrs().flag("transpose_b");
  const auto of_right = [&](const Tensor& left, const Tensor& result) {
    return transpose_b ? matmul(result, left, {.transpose_a = true, .transpose_b = transpose_a})
                       : matmul(left, result, {.transpose_a = !transpose_a});
  };
  return backward.each(
      [&] {
        const Tensor gradient =
            transpose_a ? matmul(b, upstream, {.transpose_a = transpose_b, .transpose_b = true})
                        : matmul(upstream, b, {.transpose_b = !transpose_b});
        return b.rank() == 2 ? gradient : sum_to(gradient, dims(a));
      },
      [&] {
        if (a.rank() == 2) return of_right(a, upstream);
        // One long product also sums over the batch.
        if (b.rank() == 2 && !transpose_a) return of_right(stack_rows(a), stack_rows(upstream));
        return sum_to(of_right(a, upstream), dims(b));
      });
}

}  // namespace

const OpDef kMatmul = {
    .name = graph::names::kMatmul,
    .kind = OpKind::product,
    .infer = infer_matmul,
    .gradient = matmul_gradient,
};

Tensor matmul(const Tensor& a, const Tensor& b, MatmulOptions options) {
  return apply(kMatmul, composed("matmul", [&] { return adapt_literals({a, b}); }),
               {{"transpose_a", options.transpose_a}, {"transpose_b", options.transpose_b}});
}

Tensor matvec(const Tensor& a, const Tensor& b, MatvecOptions options) {
  return composed("matvec", [&] {
    if (a.rank() < 2 || b.rank() < 1) {
      throw ShapeError(
          fmt::format("needs matrices and vectors, but got {} and {}.", a.spec(), b.spec()));
    }
    const Tensors operands = adapt_literals({a, b});
    const Tensor columns = expand_dims(operands[1], -1);
    return squeeze(matmul(operands[0], columns, {.transpose_a = options.transpose_a}), {-1});
  });
}

graph::SavedOps matmul_ops() { return {{&kMatmul, 2}}; }

}  // namespace tideflow
