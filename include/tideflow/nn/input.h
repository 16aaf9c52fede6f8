// Where a functional model begins, and how its layers are joined: see `Network`.
#pragma once

#include <cstdint>
#include <string>

#include "tideflow/nn/layer.h"

namespace tideflow {

struct InputOptions {
  std::int64_t batch_size = kUnknown;
  DType dtype = float32;
  std::string name{};
};

/// The layer behind an `Input`, which is its `output()`. As the first layer of a `Sequential` it
/// has the others built at once.
class InputLayer : public Layer {
 public:
  /// `shape` is that of one example. Sizes may be `kUnknown`.
  explicit InputLayer(const Shape& shape, const InputOptions& options = {});
  /// `spec` includes the batch.
  static Ref<InputLayer> of(const TensorSpec& spec, const std::string& name = "");
  /// Throws DTypeError unless it has "batch_shape".
  static Ref<InputLayer> from_config(const Config& config);

  const TensorSpec& spec() const { return spec_; }
  Config config() const override;
  Ref<Layer> clone() const override { return of(spec_, name()); }

  /// For `of`.
  struct WithBatch {};
  InputLayer(WithBatch /*tag*/, TensorSpec spec, const std::string& name);

 protected:
  /// Throws ValueError.
  Nest call(const Nest& inputs, const CallArguments& arguments) override;

 private:
  TensorSpec spec_;
};

/// A tensor that stands for a batch of examples of this shape. It has no data: layers and ops that
/// are given it return more such tensors, and a `Network` or a `Model` repeats those calls.
// NOLINTNEXTLINE(readability-identifier-naming): it reads as the constructor that Keras has.
Tensor Input(const Shape& shape, const InputOptions& options = {});

/// Whether it is an `Input`, or was computed from one.
bool comes_from_input(const Tensor& x);
/// The layer that returned such a tensor. Null if an op did, or if that layer is gone.
Layer* layer_behind(const Tensor& x);

/// Calls a layer, which may be a temporary, and keeps it for the model that is being described.
/// A layer that is called directly must itself live until the model is made.
Nest chain(const Nest& inputs, const Ref<Layer>& layer, const CallArguments& arguments = {});

/// The same: `x >> tf::Dense({.units = 8}) >> tf::Dropout({.rate = 0.1})`.
inline Nest operator>>(const Nest& inputs, const Ref<Layer>& layer) { return chain(inputs, layer); }
inline Tensor operator>>(const Tensor& input, const Ref<Layer>& layer) {
  return chain(input, layer).tensor();
}
inline Nest operator>>(const Nest& inputs, Layer& layer) { return layer(inputs); }
inline Tensor operator>>(const Tensor& input, Layer& layer) { return layer(input); }

}  // namespace tideflow
