#include "tideflow/nn/projection.h"

#include <algorithm>

#include "runtime/apply.h"
#include "runtime/option_checks.h"
#include "tideflow/ops/math.h"
#include "tideflow/ops/matmul.h"
#include "tideflow/ops/shapes.h"

namespace tideflow {
namespace {

ProjectionOptions with_matrix_initializer(ProjectionOptions options) {
  options.kernel_initializer = [initialize = options.kernel_initializer,
                                axes = options.input_axes](const TensorSpec& kernel) {
    const Shape inputs = Ints(kernel.shape.begin(), kernel.shape.begin() + axes);
    const Shape outputs = Ints(kernel.shape.begin() + axes, kernel.shape.end());
    return reshape(initialize({{inputs.size(), outputs.size()}, kernel.dtype}), kernel.shape);
  };
  return options;
}

}  // namespace

Projection::Projection(const ProjectionOptions& options)
    : AffineLayer(with_matrix_initializer(options)), input_axes_(options.input_axes) {
  require_count("Projection", "input_axes", input_axes_);
  set_output_shape(options.output_shape);
  set_supports_masking(true);
}

void Projection::set_output_shape(Ints output_shape) {
  if (built()) fail<StateError>("Projection", "\"{}\" has its weights already.", name());
  const auto least = std::min_element(output_shape.begin(), output_shape.end());
  if (least != output_shape.end() && *least < 1) {
    fail<ValueError>("Projection",
                     "the sizes of output_shape must be known and positive, but one is {}.",
                     *least);
  }
  output_shape_ = std::move(output_shape);
}

void Projection::on_build(const InputSpecs& inputs) {
  const Shape& input = inputs.only().shape;
  if (input.rank() <= input_axes_) {
    fail<ShapeError>("Projection", "it takes a batch axis and {} more, but was given {}.",
                     input_axes_, inputs.only());
  }
  Ints sizes(input.end() - input_axes_, input.end());
  sizes.insert(sizes.end(), output_shape_.begin(), output_shape_.end());
  add_kernel_and_bias(sizes, static_cast<int>(output_shape_.size()));
}

Nest Projection::call(const Nest& inputs, const CallArguments& arguments) {
  return activate(tensordot(cast(only_input(inputs, arguments), dtype()), kernel(), input_axes_));
}

}  // namespace tideflow
