#include "tideflow/nn/augmentation.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <utility>

#include "nn/enum_names.h"
#include "runtime/apply.h"
#include "tideflow/ops/creation.h"
#include "tideflow/ops/indexing.h"
#include "tideflow/ops/math.h"
#include "tideflow/ops/reductions.h"
#include "tideflow/ops/shapes.h"

namespace tideflow {
namespace {

constexpr std::array kFlipModeNames = {"horizontal", "vertical", "horizontal_and_vertical"};
constexpr std::array kFillModeNames = {"reflect", "wrap", "constant", "nearest"};

void check_factor(std::string_view layer, std::string_view option, const Factor& factor) {
  const std::vector<double>& ends = factor.ends;
  const auto is_fraction = [](double bound) { return std::abs(bound) <= 1; };
  if (ends.empty() || ends.size() > 2 || !std::ranges::all_of(ends, is_fraction)) {
    fail<ValueError>(layer, "{} must be one or two numbers in [-1, 1], but is ({}).", option,
                     fmt::join(ends, ", "));
  }
}

void check_axis_factors(std::string_view layer, const RandomAxesOptions& options) {
  check_factor(layer, "height_factor", options.height_factor);
  if (options.width_factor) check_factor(layer, "width_factor", *options.width_factor);
}

void check_tone(std::string_view layer, const RandomToneOptions& options) {
  check_factor(layer, "factor", options.factor);
  const std::vector<double>& range = options.value_range;
  if (range.size() != 2 || !(range[0] < range[1])) {
    fail<ValueError>(layer, "value_range must be (lowest, highest), but is ({}).",
                     fmt::join(range, ", "));
  }
}

/// Applies `change`, which takes a batch of floats, unless the call is for inference.
template <class Change>
Tensor augmented(const Layer& layer, const Tensor& input, const CallArguments& arguments,
                 const Change& change) {
  if (input.rank() != 3 && input.rank() != 4) {
    fail<ShapeError>(layer.class_name(),
                     "it takes [height, width, channels] or a batch of them, but was given {}.",
                     input.spec());
  }
  Tensor x = cast(input, layer.dtype());
  if (!arguments.training.value_or(true)) return x;
  return x.rank() == 3 ? squeeze(change(expand_dims(x, 0)), {0}) : change(x);
}

/// [batch, 1, 1]
Tensor draw_per_image(const Tensor& images, const Factor& factor,
                      std::optional<std::int64_t> seed) {
  const std::vector<double>& ends = factor.ends;
  const double other_end = ends.size() == 1 ? -ends.front() : ends.back();
  const auto [lowest, highest] = std::minmax(ends.front(), other_end);
  return random::uniform({dim(images, 0), 1, 1},
                         {.minval = lowest, .maxval = highest, .dtype = images.dtype()}, seed);
}

/// The rows or the columns of a batch of images. Positions are floats [batch, height, width].
struct PixelAxis {
  PixelAxis(const Tensor& images, std::int64_t axis)
      : size(to_tensor(dim(images, axis), int32)),
        length(cast(size, images.dtype())),
        centre((length - 1) / 2),
        positions(expand_dims(cast(range(dim(images, axis)), images.dtype()), 2 - axis)) {}

  /// The int32 position inside the image that supplies the whole `position`.
  Tensor supplier_of(const Tensor& position, FillMode mode) const {
    const Tensor index = cast(position, int32);
    if (mode == FillMode::wrap) return index % size;
    if (mode != FillMode::reflect) return clip_by_value(index, 0, size - 1);
    const Tensor folded = index % (2 * size);
    return minimum(folded, 2 * size - 1 - folded);
  }
  Tensor holds(const Tensor& position) const { return (position >= 0) & (position < length); }

  Tensor size;
  Tensor length;
  Tensor centre;
  Tensor positions;
};

/// Each pixel of the result is read at the row `y` and the column `x`.
template <class Options>
Tensor sampled_at(const Tensor& images, const Tensor& y, const Tensor& x, const Options& options) {
  const PixelAxis rows(images, 1);
  const PixelAxis columns(images, 2);
  const Tensor pixels =
      reshape(images, {dim(images, 0), dim(images, 1) * dim(images, 2), dim(images, 3)});
  const auto read = [&](const Tensor& row, const Tensor& column) {
    const Tensor index = rows.supplier_of(row, options.fill_mode) * columns.size +
                         columns.supplier_of(column, options.fill_mode);
    Tensor values = gather(pixels, index, {.batch_dims = 1});
    if (options.fill_mode != FillMode::constant) return values;
    const Tensor is_inside = rows.holds(row) & columns.holds(column);
    return where(expand_dims(is_inside, -1), values, options.fill_value);
  };
  if (options.interpolation == image::ResizeMethod::nearest) {
    return read(floor(y + 0.5), floor(x + 0.5));
  }
  const auto between = [](const Tensor& from, const Tensor& to, const Tensor& fraction) {
    return from + (to - from) * expand_dims(fraction, -1);
  };
  const Tensor top = floor(y);
  const Tensor left = floor(x);
  const Tensor upper = between(read(top, left), read(top, left + 1), x - left);
  const Tensor lower = between(read(top + 1, left), read(top + 1, left + 1), x - left);
  return between(upper, lower, y - top);
}

Field channels_last_only() { return Field::only("data_format", to_option("channels_last")); }

}  // namespace

Nest to_option(const Factor& value) {
  return value.ends.size() == 1 ? to_option(value.ends.front()) : to_option(value.ends);
}

void read_option(const Nest& option, Factor& value) { read_option(option, value.ends); }

Nest to_option(FlipMode value) { return enum_option(value, kFlipModeNames); }

void read_option(const Nest& option, FlipMode& value) {
  value = read_enum<FlipMode>(option, kFlipModeNames);
}

Nest to_option(FillMode value) { return enum_option(value, kFillModeNames); }

void read_option(const Nest& option, FillMode& value) {
  value = read_enum<FillMode>(option, kFillModeNames);
}

Fields RandomFlipOptions::fields() {
  return {{"mode", mode}, {"seed", seed}, channels_last_only()};
}

RandomFlip::RandomFlip(Options options) : StockLayer(std::move(options)) {}

Nest RandomFlip::call(const Nest& inputs, const CallArguments& arguments) {
  return augmented(*this, only_input(inputs, arguments), arguments, [&](Tensor images) {
    const FlipMode mode = options().mode;
    const auto seed = options().seed;
    if (mode != FlipMode::vertical) images = image::random_flip_left_right(images, seed);
    if (mode != FlipMode::horizontal) images = image::random_flip_up_down(images, seed);
    return images;
  });
}

Fields RandomRotationOptions::fields() {
  return {required("factor", factor),       {"fill_mode", fill_mode},
          {"interpolation", interpolation}, {"seed", seed},
          {"fill_value", fill_value},       channels_last_only()};
}

RandomRotation::RandomRotation(Options options) : StockLayer(std::move(options)) {
  check_factor("RandomRotation", "factor", this->options().factor);
}

Nest RandomRotation::call(const Nest& inputs, const CallArguments& arguments) {
  return augmented(*this, only_input(inputs, arguments), arguments, [&](const Tensor& images) {
    const PixelAxis rows(images, 1);
    const PixelAxis columns(images, 2);
    const Tensor y = rows.positions - rows.centre;
    const Tensor x = columns.positions - columns.centre;
    const Tensor angle =
        2 * std::numbers::pi * draw_per_image(images, options().factor, options().seed);
    return sampled_at(images, rows.centre + sin(angle) * x + cos(angle) * y,
                      columns.centre + cos(angle) * x - sin(angle) * y, options());
  });
}

Fields RandomAxesOptions::fields() {
  return {required("height_factor", height_factor),
          {"width_factor", width_factor},
          {"fill_mode", fill_mode},
          {"interpolation", interpolation},
          {"seed", seed},
          {"fill_value", fill_value},
          channels_last_only()};
}

RandomZoom::RandomZoom(Options options) : StockLayer(std::move(options)) {
  check_axis_factors("RandomZoom", this->options());
}

Nest RandomZoom::call(const Nest& inputs, const CallArguments& arguments) {
  return augmented(*this, only_input(inputs, arguments), arguments, [&](const Tensor& images) {
    const Options& given = options();
    const Tensor higher = draw_per_image(images, given.height_factor, given.seed);
    const Tensor wider =
        given.width_factor ? draw_per_image(images, *given.width_factor, given.seed) : higher;
    const auto spread = [&](std::int64_t axis, const Tensor& amount) {
      const PixelAxis along(images, axis);
      return along.positions + (along.positions - along.centre) * amount;
    };
    return sampled_at(images, spread(1, higher), spread(2, wider), given);
  });
}

RandomTranslation::RandomTranslation(Options options) : StockLayer(std::move(options)) {
  check_axis_factors("RandomTranslation", this->options());
  if (!this->options().width_factor) {
    fail<ValueError>("RandomTranslation", "it needs a width_factor too. Give 0 for none.");
  }
}

Nest RandomTranslation::call(const Nest& inputs, const CallArguments& arguments) {
  return augmented(*this, only_input(inputs, arguments), arguments, [&](const Tensor& images) {
    const auto moved = [&](std::int64_t axis, const Factor& factor) {
      const PixelAxis along(images, axis);
      return along.positions - along.length * draw_per_image(images, factor, options().seed);
    };
    const Tensor y = moved(1, options().height_factor);
    const Tensor x = moved(2, options().width_factor.value_or(0));
    return sampled_at(images, y, x, options());
  });
}

Fields RandomToneOptions::fields() {
  return {required("factor", factor),
          {"value_range", value_range},
          {"seed", seed},
          channels_last_only()};
}

RandomBrightness::RandomBrightness(Options options) : StockLayer(std::move(options)) {
  check_tone("RandomBrightness", this->options());
}

Nest RandomBrightness::call(const Nest& inputs, const CallArguments& arguments) {
  return augmented(*this, only_input(inputs, arguments), arguments, [&](const Tensor& images) {
    const std::vector<double>& limits = options().value_range;
    const Tensor amount = expand_dims(draw_per_image(images, options().factor, options().seed), -1);
    return clip_by_value(images + amount * (limits[1] - limits[0]), limits[0], limits[1]);
  });
}

RandomContrast::RandomContrast(Options options) : StockLayer(std::move(options)) {
  check_tone("RandomContrast", this->options());
  if (const double lowest = std::ranges::min(this->options().factor.ends); lowest < 0) {
    fail<ValueError>("RandomContrast", "factor must not be negative, but has {}.", lowest);
  }
}

Nest RandomContrast::call(const Nest& inputs, const CallArguments& arguments) {
  return augmented(*this, only_input(inputs, arguments), arguments, [&](const Tensor& images) {
    const Options& given = options();
    const double less = given.factor.ends.size() == 1 ? 0 : std::ranges::min(given.factor.ends);
    const Factor scales = {1 - less, 1 + std::ranges::max(given.factor.ends)};
    const Tensor scale = expand_dims(draw_per_image(images, scales, given.seed), -1);
    const Tensor mean = reduce_mean(images, {1, 2}, true);
    return clip_by_value(mean + (images - mean) * scale, given.value_range[0],
                         given.value_range[1]);
  });
}

}  // namespace tideflow
