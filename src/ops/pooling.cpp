// Every op here has the attributes {window, strides, padding}.
#include "tideflow/ops/pooling.h"

#include <string>
#include <string_view>

#include "graph/windows.h"
#include "ops/definition.h"
#include "ops/saved_ops.h"
#include "ops/spatial.h"
#include "tideflow/ops/shapes.h"

namespace tideflow {
namespace {

extern const OpDef kMaxPool2DGradient;
extern const OpDef kMaxPool2DSelect;
extern const OpDef kAvgPool2DGradient;

TensorSpec pooled(const TensorSpec& images, const graph::Attrs& attrs) {
  require_floating(images);
  require_images(images.shape);
  return {graph::pooling_windows(images.shape, attrs).result_shape(images.shape[3]), images.dtype};
}

void require_spec(const TensorSpec& given, const TensorSpec& expected) {
  require_same_dtype(given, expected);
  if (given.shape.is_compatible_with(expected.shape)) return;
  throw ShapeError(fmt::format("needs {}, but got {}.", expected, given));
}

Specs infer_pooling(const Signature& s) { return {pooled(s.input(0), s.attrs)}; }

/// Applies `op` to the images of the op being differentiated, and its upstream gradient.
Tensor route_upstream(const OpDef& op, const Backward& b) {
  return apply(op, {b.input(0), b.upstream()}, with_settings(b.attrs()));
}

const OpDef kMaxPool2D = {
    .name = "max_pool2d",
    .infer = infer_pooling,
    .gradient = [](const Backward& b) -> Gradients {
      return {route_upstream(kMaxPool2DGradient, b)};
    },
};

/// (images, pooled values): adds each value at its window's first maximum. It counts as a product
/// so that the gradient of the activation before the pooling can ride on it.
const OpDef kMaxPool2DGradient = {
    .name = "max_pool2d_gradient",
    .kind = OpKind::product,
    .infer = [](const Signature& s) -> Specs {
      require_spec(s.input(1), pooled(s.input(0), s.attrs));
      return {s.input(0)};
    },
    .gradient = [](const Backward& b) -> Gradients {
      return {{}, b.needs(1) ? route_upstream(kMaxPool2DSelect, b) : Tensor()};
    },
};

/// (images, values like them): the value at each window's first maximum; the adjoint of the above.
const OpDef kMaxPool2DSelect = {
    .name = "max_pool2d_select",
    .infer =
        [](const Signature& s) {
          require_spec(s.input(1), s.input(0));
          return infer_pooling(s);
        },
    .gradient = [](const Backward& b) -> Gradients {
      return {{}, b.needs(1) ? route_upstream(kMaxPool2DGradient, b) : Tensor()};
    },
};

const OpDef kAvgPool2D = {
    .name = "avg_pool2d",
    .infer = infer_pooling,
    .gradient = [](const Backward& b) -> Gradients {
      return {apply(kAvgPool2DGradient, {b.upstream()},
                    with_settings(b.attrs(), {{"shape", dims(b.input(0))}}))};
    },
};

/// (pooled values) {shape of the images}: shares each value out evenly over its window.
const OpDef kAvgPool2DGradient = {
    .name = "avg_pool2d_gradient",
    .infer = [](const Signature& s) -> Specs {
      const TensorSpec images{s.attrs.shape("shape"), s.dtype(0)};
      require_spec(s.input(0), pooled(images, s.attrs));
      return {images};
    },
    .gradient = [](const Backward& b) -> Gradients {
      return {apply(kAvgPool2D, {b.upstream()}, with_settings(b.attrs()))};
    },
};

/// With one spatial axis, it becomes the height of images that have a single column.
OpAttrs attrs_of(const PoolOptions& options, std::size_t axes) {
  Ints window = per_axis("window", options.window, axes);
  Ints strides = options.strides.empty() ? window : per_axis("strides", options.strides, axes);
  window.resize(2, 1);
  strides.resize(2, 1);
  return {
      {"window", window}, {"strides", strides}, {"padding", std::string(name_of(options.padding))}};
}

Tensor pool2d(const OpDef& op, const Tensor& input, const PoolOptions& options) {
  return composed(op.name, [&] { return apply(op, {input}, attrs_of(options, 2)); });
}

Tensor pool1d(std::string_view name, const OpDef& op, const Tensor& input,
              const PoolOptions& options) {
  return composed(name, [&] {
    require_sequences(input.shape());
    return squeeze(apply(op, {expand_dims(input, 2)}, attrs_of(options, 1)), {2});
  });
}

}  // namespace

Tensor max_pool2d(const Tensor& input, const PoolOptions& options) {
  return pool2d(kMaxPool2D, input, options);
}

Tensor avg_pool2d(const Tensor& input, const PoolOptions& options) {
  return pool2d(kAvgPool2D, input, options);
}

Tensor max_pool1d(const Tensor& input, const PoolOptions& options) {
  return pool1d("max_pool1d", kMaxPool2D, input, options);
}

Tensor avg_pool1d(const Tensor& input, const PoolOptions& options) {
  return pool1d("avg_pool1d", kAvgPool2D, input, options);
}

graph::SavedOps pooling_ops() {
  return {{&kMaxPool2D, 1},
          {&kMaxPool2DGradient, 2},
          {&kMaxPool2DSelect, 2},
          {&kAvgPool2D, 1},
          {&kAvgPool2DGradient, 1}};
}

}  // namespace tideflow
