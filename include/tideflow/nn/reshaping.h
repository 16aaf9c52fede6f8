// Layers that rearrange each example, and take any dtype. Only `Identity` keeps a mask.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "tideflow/nn/stock_layer.h"

namespace tideflow {

/// Returns its inputs, which may be any nest.
class Identity : public StockLayer<LayerOptions> {
 public:
  explicit Identity(LayerOptions options = {});

 protected:
  Nest call(const Nest& inputs, const CallArguments& arguments) override;
};

struct ReshapeOptions {
  Fields fields();

  /// Of one example. One size may be -1, for what is left.
  Ints target_shape{};
  /// See `LayerOptions`.
  std::string name{};
  std::optional<DType> dtype{};
};

/// Maps [batch, ...] to [batch, target_shape...]. Throws ShapeError if the elements do not fit.
class Reshape : public StockLayer<ReshapeOptions> {
 public:
  explicit Reshape(ReshapeOptions options);

 protected:
  Nest call(const Nest& inputs, const CallArguments& arguments) override;
};

struct PermuteOptions {
  Fields fields();

  /// The axes after the batch in their new order, counted from 1: `{2, 1}` swaps two.
  Ints dims{};
  /// See `LayerOptions`.
  std::string name{};
  std::optional<DType> dtype{};
};

/// Reorders the axes after the batch.
class Permute : public StockLayer<PermuteOptions> {
 public:
  explicit Permute(PermuteOptions options);

 protected:
  Nest call(const Nest& inputs, const CallArguments& arguments) override;
};

struct RepeatVectorOptions {
  Fields fields();

  /// At least 1.
  std::int64_t n = 0;
  /// See `LayerOptions`.
  std::string name{};
  std::optional<DType> dtype{};
};

/// Maps [batch, features] to [batch, n, features].
class RepeatVector : public StockLayer<RepeatVectorOptions> {
 public:
  explicit RepeatVector(RepeatVectorOptions options);

 protected:
  Nest call(const Nest& inputs, const CallArguments& arguments) override;
};

}  // namespace tideflow
