#pragma once

#include <utility>

#include "tideflow/nn/layer.h"

namespace tideflow {

/// The base of a layer that is made from one options struct, which has `fields()`. The members
/// `name`, `dtype` and `trainable` are no fields: `Layer` has them in every config.
template <class LayerSpecificOptions, class Base = Layer>
class StockLayer : public Base {
 public:
  using Options = LayerSpecificOptions;

  const Options& options() const { return options_; }
  Config config() const override { return merged(Base::config(), config_of(options_)); }

 protected:
  explicit StockLayer(Options options) : Base(options), options_(std::move(options)) {}

 private:
  Options options_;
};

}  // namespace tideflow
