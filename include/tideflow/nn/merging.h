// Layers that make one tensor of a list: `tf::Add()(tf::Tensors{x, y})`.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "tideflow/nn/stock_layer.h"
#include "tideflow/ops/reductions.h"

namespace tideflow {

/// Throws ValueError for anything but a list of tensors, and ShapeError if they do not fit. Among
/// floats, integers and bools become floats.
///
/// The elementwise ones broadcast, and an input of lower rank gains axes after the batch. If every
/// input has a mask, the result is padding where all of them are; otherwise it has no mask.
class Merge : public Layer {
 public:
  Nest compute_mask(const Nest& inputs, const Nest& mask) const override;

 protected:
  template <class Options>
  explicit Merge(const Options& options) : Layer(options) {
    set_supports_masking(true);
  }

  Nest call(const Nest& inputs, const CallArguments& arguments) override;
  /// There is at least one input, and all have one dtype.
  virtual Tensor merge(const Tensors& inputs) const = 0;
};

class Add : public StockLayer<LayerOptions, Merge> {
 public:
  explicit Add(LayerOptions options = {}) : StockLayer(std::move(options)) {}

 protected:
  Tensor merge(const Tensors& inputs) const override;
};

/// Takes exactly two inputs.
class Subtract : public StockLayer<LayerOptions, Merge> {
 public:
  explicit Subtract(LayerOptions options = {}) : StockLayer(std::move(options)) {}

 protected:
  Tensor merge(const Tensors& inputs) const override;
};

/// Padding is left out of the product, which is 0 where all inputs are padding.
class Multiply : public StockLayer<LayerOptions, Merge> {
 public:
  explicit Multiply(LayerOptions options = {}) : StockLayer(std::move(options)) {}

 protected:
  Tensor merge(const Tensors& inputs) const override;
};

class Average : public StockLayer<LayerOptions, Merge> {
 public:
  explicit Average(LayerOptions options = {}) : StockLayer(std::move(options)) {}

 protected:
  Tensor merge(const Tensors& inputs) const override;
};

/// Padding is left out, unless all inputs are padding.
class Maximum : public StockLayer<LayerOptions, Merge> {
 public:
  explicit Maximum(LayerOptions options = {}) : StockLayer(std::move(options)) {}

 protected:
  Tensor merge(const Tensors& inputs) const override;
};

/// Treats padding as `Maximum` does.
class Minimum : public StockLayer<LayerOptions, Merge> {
 public:
  explicit Minimum(LayerOptions options = {}) : StockLayer(std::move(options)) {}

 protected:
  Tensor merge(const Tensors& inputs) const override;
};

struct ConcatenateOptions {
  Fields fields();

  std::int64_t axis = -1;
  /// See `LayerOptions`.
  std::string name{};
  std::optional<DType> dtype{};
};

/// Joins tensors that differ only along `axis`, and their masks. Along the last axis, a step is
/// padding if it is so in every input.
class Concatenate : public StockLayer<ConcatenateOptions, Merge> {
 public:
  explicit Concatenate(ConcatenateOptions options = {}) : StockLayer(std::move(options)) {}

  Nest compute_mask(const Nest& inputs, const Nest& mask) const override;

 protected:
  Tensor merge(const Tensors& inputs) const override;
};

struct DotOptions {
  Fields fields();

  /// One axis for both inputs, or one for each.
  Axes axes = -1;
  /// Scales both to length 1 first, which gives cosines.
  bool normalize = false;
  /// See `LayerOptions`.
  std::string name{};
  std::optional<DType> dtype{};
};

/// `batch_dot` of exactly two inputs. The result has no mask.
class Dot : public StockLayer<DotOptions, Merge> {
 public:
  explicit Dot(DotOptions options);

  Nest compute_mask(const Nest& /*inputs*/, const Nest& /*mask*/) const override { return {}; }

 protected:
  Tensor merge(const Tensors& inputs) const override;
};

/// For each example, sums the products along an axis of `x` and one of `y`. The result has the
/// batch, the other axes of `x` and then those of `y`; two batches of vectors give [batch, 1].
/// Throws ShapeError if an axis is the batch, or if the sizes differ.
Tensor batch_dot(const Tensor& x, const Tensor& y, std::int64_t x_axis, std::int64_t y_axis);

}  // namespace tideflow
