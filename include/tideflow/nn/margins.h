// Layers that add margins to sequences and images, or cut them off.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "tideflow/nn/spatial.h"
#include "tideflow/nn/stock_layer.h"

namespace tideflow {

/// The elements at the ends of one axis: `1` or `{1, 2}`. A layer throws ValueError if one is
/// negative.
struct Margin {
  Margin(std::int64_t both) : before(both), after(both) {}
  Margin(std::int64_t before, std::int64_t after) : before(before), after(after) {}

  std::int64_t before;
  std::int64_t after;
};

/// `1`, `{vertical, horizontal}` or `{{top, bottom}, {left, right}}`.
struct Margins2D {
  Margins2D(std::int64_t all) : vertical(all), horizontal(all) {}
  Margins2D(Margin vertical, Margin horizontal) : vertical(vertical), horizontal(horizontal) {}

  Margin vertical;
  Margin horizontal;
};

Nest to_option(const Margin& value);
void read_option(const Nest& option, Margin& value);
Nest to_option(const Margins2D& value);
void read_option(const Nest& option, Margins2D& value);

struct ZeroPadding1DOptions {
  Fields fields();

  Margin padding = 1;
  DataFormat data_format = DataFormat::channels_last;
  /// See `LayerOptions`.
  std::string name{};
  std::optional<DType> dtype{};
};

/// Adds steps of zeros to [batch, time, channels].
class ZeroPadding1D : public StockLayer<ZeroPadding1DOptions> {
 public:
  explicit ZeroPadding1D(Options options = {});

 protected:
  Nest call(const Nest& inputs, const CallArguments& arguments) override;
};

struct ZeroPadding2DOptions {
  Fields fields();

  Margins2D padding = 1;
  DataFormat data_format = DataFormat::channels_last;
  /// See `LayerOptions`.
  std::string name{};
  std::optional<DType> dtype{};
};

/// Adds rows and columns of zeros to [batch, height, width, channels].
class ZeroPadding2D : public StockLayer<ZeroPadding2DOptions> {
 public:
  explicit ZeroPadding2D(Options options = {});

 protected:
  Nest call(const Nest& inputs, const CallArguments& arguments) override;
};

struct Cropping1DOptions {
  Fields fields();

  Margin cropping = 1;
  /// See `LayerOptions`.
  std::string name{};
  std::optional<DType> dtype{};
};

/// Cuts steps off [batch, time, channels]. Throws ShapeError if none would be left.
class Cropping1D : public StockLayer<Cropping1DOptions> {
 public:
  explicit Cropping1D(Options options = {});

 protected:
  Nest call(const Nest& inputs, const CallArguments& arguments) override;
};

struct Cropping2DOptions {
  Fields fields();

  Margins2D cropping = 0;
  DataFormat data_format = DataFormat::channels_last;
  /// See `LayerOptions`.
  std::string name{};
  std::optional<DType> dtype{};
};

/// Cuts rows and columns off [batch, height, width, channels], and throws likewise.
class Cropping2D : public StockLayer<Cropping2DOptions> {
 public:
  explicit Cropping2D(Options options = {});

 protected:
  Nest call(const Nest& inputs, const CallArguments& arguments) override;
};

}  // namespace tideflow
