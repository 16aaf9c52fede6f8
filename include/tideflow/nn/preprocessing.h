// Layers that bring numbers of any dtype to a useful scale, in the layer's dtype. They keep masks.
#pragma once

#include <functional>
#include <optional>
#include <string>

#include "tideflow/nn/stock_layer.h"
#include "tideflow/ops/reductions.h"

namespace tideflow {
namespace data {
class Dataset;
}

struct RescalingOptions {
  Fields fields();

  /// Numbers, or tensors that broadcast to the input.
  Tensor scale{};
  Tensor offset = 0.0;
  /// See `LayerOptions`.
  std::string name{};
  std::optional<DType> dtype{};
};

/// `x * scale + offset`: `tf::Rescaling({.scale = 1.0 / 255})`.
class Rescaling : public StockLayer<RescalingOptions> {
 public:
  explicit Rescaling(RescalingOptions options);

  Config config() const override;

 protected:
  Nest call(const Nest& inputs, const CallArguments& arguments) override;
};

struct NormalizationOptions {
  Fields fields();

  /// Each position along these axes has its own statistics. With none, or `std::nullopt`, all
  /// elements share them.
  Axes axis = -1;
  /// Both or neither. They broadcast to the sizes of `axis`, and leave the layer without weights.
  Tensor mean{};
  Tensor variance{};
  /// Maps normalised values back.
  bool invert = false;
  /// See `LayerOptions`.
  std::string name{};
  std::optional<DType> dtype{};
};

/// `(x - mean) / max(sqrt(variance), 1e-7)`, with statistics that are given or come from `adapt`.
/// Its weights are "mean", "variance" and, only so that they match Keras's, an unused "count".
class Normalization : public StockLayer<NormalizationOptions> {
 public:
  explicit Normalization(NormalizationOptions options = {});

  /// Replaces the statistics by those of the data, summed in float64, and builds the layer if need
  /// be. Throws ValueError, and keeps the old ones, if there is no data or it is not finite, and
  /// StateError if they were given.
  void adapt(const Tensor& data);
  /// The same for batches, until `next_batch` gives nothing.
  void adapt(const std::function<std::optional<Tensor>()>& next_batch);
  /// The same for the elements of a finite dataset, or for their first items if they are lists.
  void adapt(const data::Dataset& batches);

  /// In the rank of the first input, as in Keras. Undefined until the layer is built.
  Tensor mean() const;
  Tensor variance() const;

 protected:
  void on_build(const InputSpecs& inputs) override;
  Nest call(const Nest& inputs, const CallArguments& arguments) override;

 private:
  Tensor statistic(const Tensor& given, const Variable& adapted) const;

  /// The sizes of `axis`, and the same with 1 for each other axis.
  Shape kept_;
  Shape spread_;
  Variable mean_;
  Variable variance_;
};

}  // namespace tideflow
