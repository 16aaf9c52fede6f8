// Layers that change images at random. Each takes [height, width, channels] or a batch of them,
// gives floats of that shape, and draws anew for each image. They act unless `training` is false,
// so also in a dataset's `map`, but not in `predict` or `evaluate`.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "tideflow/nn/resampling.h"
#include "tideflow/nn/stock_layer.h"

namespace tideflow {

/// Where an amount is drawn from: {lowest, highest}, or f for {-f, f}. A layer's constructor throws
/// ValueError unless it lies in [-1, 1].
struct Factor {
  Factor(double size = 0) : ends{size} {}
  Factor(double lowest, double highest) : ends{lowest, highest} {}

  /// As they were given.
  std::vector<double> ends;
};

enum class FlipMode : std::uint8_t { horizontal, vertical, horizontal_and_vertical };
/// What lies beyond the edge of `a b c d`: `b a | a b`, `c d | a b`, `k k | a b` or `a a | a b`.
enum class FillMode : std::uint8_t { reflect, wrap, constant, nearest };

Nest to_option(const Factor& value);
void read_option(const Nest& option, Factor& value);
Nest to_option(FlipMode value);
void read_option(const Nest& option, FlipMode& value);
Nest to_option(FillMode value);
void read_option(const Nest& option, FillMode& value);

struct RandomFlipOptions {
  Fields fields();

  FlipMode mode = FlipMode::horizontal_and_vertical;
  /// An op-level seed: see `RandomSource`.
  std::optional<std::int64_t> seed{};
  /// See `LayerOptions`.
  std::string name{};
  std::optional<DType> dtype{};
};

/// Mirrors each image with probability 1/2, with a coin of its own for each direction.
class RandomFlip : public StockLayer<RandomFlipOptions> {
 public:
  explicit RandomFlip(Options options = {});

 protected:
  Nest call(const Nest& inputs, const CallArguments& arguments) override;
};

struct RandomRotationOptions {
  Fields fields();

  /// In whole turns, anticlockwise.
  Factor factor{};
  FillMode fill_mode = FillMode::reflect;
  image::ResizeMethod interpolation = image::ResizeMethod::bilinear;
  std::optional<std::int64_t> seed{};
  double fill_value = 0;
  std::string name{};
  std::optional<DType> dtype{};
};

/// Turns each image about its centre.
class RandomRotation : public StockLayer<RandomRotationOptions> {
 public:
  explicit RandomRotation(Options options);

 protected:
  Nest call(const Nest& inputs, const CallArguments& arguments) override;
};

struct RandomAxesOptions {
  Fields fields();

  /// Fractions of the height and of the width.
  Factor height_factor{};
  std::optional<Factor> width_factor{};
  FillMode fill_mode = FillMode::reflect;
  image::ResizeMethod interpolation = image::ResizeMethod::bilinear;
  std::optional<std::int64_t> seed{};
  double fill_value = 0;
  std::string name{};
  std::optional<DType> dtype{};
};

/// Shows that much more around the centre, so a negative amount enlarges. Without a
/// `width_factor`, the proportions stay.
class RandomZoom : public StockLayer<RandomAxesOptions> {
 public:
  explicit RandomZoom(Options options);

 protected:
  Nest call(const Nest& inputs, const CallArguments& arguments) override;
};

/// Moves each image down and to the right. It needs both factors.
class RandomTranslation : public StockLayer<RandomAxesOptions> {
 public:
  explicit RandomTranslation(Options options);

 protected:
  Nest call(const Nest& inputs, const CallArguments& arguments) override;
};

struct RandomToneOptions {
  Fields fields();

  Factor factor{};
  /// {lowest, highest}. Results are clipped to it.
  std::vector<double> value_range = {0, 255};
  std::optional<std::int64_t> seed{};
  std::string name{};
  std::optional<DType> dtype{};
};

/// Adds that fraction of `value_range`.
class RandomBrightness : public StockLayer<RandomToneOptions> {
 public:
  explicit RandomBrightness(Options options);

 protected:
  Nest call(const Nest& inputs, const CallArguments& arguments) override;
};

/// Scales each channel about its mean. As in Keras, the factor {a, b} draws the scale from
/// [1 - a, 1 + b], and f stands for {0, f}.
class RandomContrast : public StockLayer<RandomToneOptions> {
 public:
  explicit RandomContrast(Options options);

 protected:
  Nest call(const Nest& inputs, const CallArguments& arguments) override;
};

}  // namespace tideflow
