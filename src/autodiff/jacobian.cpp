#include "tideflow/autodiff/jacobian.h"

#include "core/format.h"
#include "runtime/apply.h"
#include "tideflow/core/error.h"
#include "tideflow/ops/creation.h"
#include "tideflow/ops/shapes.h"

namespace tideflow {
namespace {

Tensor jacobian_after(int batch_rank, GradientTape& tape, const Tensor& target,
                      const Tensor& source) {
  const Shape example(Ints(target.shape().begin() + batch_rank, target.shape().end()));
  if (!example.is_known()) {
    throw ShapeError(fmt::format(
        "the sizes of the target {} must be known. State them with ensure_shape.", target.spec()));
  }
  Dims shape = dims(target);
  for (int axis = batch_rank; axis < source.rank(); ++axis) shape.push_back(dim(source, axis));
  if (example.size() == 0) return zeros(shape, source.dtype());

  Tensors rows;
  for (std::int64_t i = 0; i < example.size(); ++i) {
    const Tensor selector = one_hot(i, example.size(), {.dtype = target.dtype()});
    const GradientOptions options{
        .output_gradients = {broadcast_to(reshape(selector, example), dims(target))},
        .keep_records = i + 1 < example.size()};
    rows.push_back(tape.gradient(target, source, options));
    if (!rows.back().defined()) return {};
  }
  return reshape(stack(rows, batch_rank), shape);
}

}  // namespace

Tensor jacobian(GradientTape& tape, const Tensor& target, const Tensor& source) {
  return composed("jacobian", [&] { return jacobian_after(0, tape, target, source); });
}

Tensor jacobian(GradientTape& tape, const Tensor& target, const Variable& source) {
  return jacobian(tape, target, as_source(source));
}

Tensor batch_jacobian(GradientTape& tape, const Tensor& target, const Tensor& source) {
  return composed("batch_jacobian", [&] {
    if (target.rank() == 0 || source.rank() == 0 ||
        !Shape{target.shape()[0]}.is_compatible_with({source.shape()[0]})) {
      throw ShapeError(fmt::format("the target {} and the source {} must share their first axis.",
                                   target.spec(), source.spec()));
    }
    return jacobian_after(1, tape, target, source);
  });
}

}  // namespace tideflow
