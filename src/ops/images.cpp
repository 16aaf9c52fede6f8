#include "tideflow/ops/images.h"

#include <cmath>
#include <limits>
#include <vector>

#include "ops/image_checks.h"
#include "tideflow/ops/creation.h"
#include "tideflow/ops/indexing.h"
#include "tideflow/ops/math.h"
#include "tideflow/ops/reductions.h"
#include "tideflow/ops/shapes.h"

namespace tideflow::image {
namespace {

Tensor resize_axis(const Tensor& images, int axis, const Dim& size, ResizeMethod method) {
  const Dim given = dim(images, axis);
  if (given.is_known() && size.is_known() && given.value() == size.value()) return images;
  // Which pixel is nearest depends on the rounding, so that is TensorFlow's.
  const DType dtype = method == ResizeMethod::nearest ? float32 : images.dtype();
  const Tensor scale = cast(given.tensor(), dtype) / cast(size.tensor(), dtype);
  const Tensor centres = (cast(range(size), dtype) + 0.5) * scale;
  const Tensor last = to_tensor(given - 1);
  const auto pixels_at = [&](const Tensor& positions) {
    return gather(images, minimum(maximum(cast(positions, int32), 0), last), {.axis = axis});
  };
  if (method == ResizeMethod::nearest) return pixels_at(centres);

  const Tensor positions = centres - 0.5;
  const Tensor lower = floor(positions);
  const Tensor before = pixels_at(lower);
  const Tensor share = reshape(positions - lower, axis == kVertical ? Dims{-1, 1, 1} : Dims{-1, 1});
  return before + (pixels_at(ceil(positions)) - before) * share;
}

/// The largest size within `bounds` that has the proportions of the images.
Dims size_in_proportion(const Tensor& images, const Dims& bounds) {
  const auto rounded = [](const Dim& a, const Dim& b) { return max_dim((a * 2 + b) / (b * 2), 1); };
  const Dim height = dim(images, kVertical);
  const Dim width = dim(images, kHorizontal);
  return {min_dim(bounds[0], rounded(height * bounds[1], width)),
          min_dim(bounds[1], rounded(width * bounds[0], height))};
}

Tensor flip(std::string_view op, const Tensor& images, int axis) {
  return composed(op, [&] {
    require_one_or_batch(images);
    return reverse(images, {axis});
  });
}

Tensor random_flip(std::string_view op, const Tensor& images, int axis,
                   const RandomSource& source) {
  const Tensor flipped = flip(op, images, axis);
  const Dims coins = images.rank() == 4 ? Dims{dim(images, 0), 1, 1, 1} : Dims{};
  return where(random::uniform(coins, {}, source) < 0.5, flipped, images);
}

/// An integer's largest value is 2 to this power, less 1.
int value_bits(DType dtype) {
  if (dtype == uint8) return std::numeric_limits<std::uint8_t>::digits;
  return dtype == int32 ? std::numeric_limits<std::int32_t>::digits
                        : std::numeric_limits<std::int64_t>::digits;
}

double largest_value(DType dtype) { return std::ldexp(1.0, value_bits(dtype)) - 1; }

}  // namespace

Tensor resize(const Tensor& images, const Dims& size, const ResizeOptions& options) {
  return composed("resize", [&] {
    require_one_or_batch(images);
    require_pixels(size);
    const bool keeps_dtype = options.method == ResizeMethod::nearest || is_floating(images.dtype());
    const Dims wanted = options.preserve_aspect_ratio ? size_in_proportion(images, size) : size;
    const Tensor rows = resize_axis(keeps_dtype ? images : cast(images, float32), kHorizontal,
                                    wanted[1], options.method);
    return resize_axis(rows, kVertical, wanted[0], options.method);
  });
}

Tensor resize_with_crop_or_pad(const Tensor& images, const Dim& height, const Dim& width) {
  return composed("resize_with_crop_or_pad", [&] {
    require_one_or_batch(images);
    require_pixels({height, width});
    Dims wanted = dims(images);
    Dims kept = wanted;
    Dims begin = Ints(images.rank(), 0);
    std::vector<PadWidth> margins(images.rank());
    for (const auto& [from_end, size] :
         {std::pair(kVertical, height), std::pair(kHorizontal, width)}) {
      const int axis = images.rank() + from_end;
      wanted[axis] = size;
      kept[axis] = min_dim(dim(images, axis), size);
      begin[axis] = (dim(images, axis) - kept[axis]) / 2;
      const Dim added = size - kept[axis];
      margins[axis] = {added / 2, added - added / 2};
    }
    return ensure_shape(pad(slice(images, begin, kept), margins), wanted);
  });
}

Tensor flip_left_right(const Tensor& images) {
  return flip("flip_left_right", images, kHorizontal);
}

Tensor flip_up_down(const Tensor& images) { return flip("flip_up_down", images, kVertical); }

Tensor random_flip_left_right(const Tensor& images, const RandomSource& source) {
  return random_flip("random_flip_left_right", images, kHorizontal, source);
}

Tensor random_flip_up_down(const Tensor& images, const RandomSource& source) {
  return random_flip("random_flip_up_down", images, kVertical, source);
}

Tensor random_crop(const Tensor& value, const Dims& size, const RandomSource& source) {
  return composed("random_crop", [&] {
    if (std::ssize(size) != value.rank()) {
      throw ShapeError(
          fmt::format("needs a size for each axis of {}, but got {}.", value.spec(), size.size()));
    }
    const Tensor room = shape(value, int64) - to_tensor(size, int64);
    const Tensor draws = random::uniform(
        {value.rank()}, {.maxval = std::numeric_limits<std::int32_t>::max(), .dtype = int64},
        source);
    // A block that is too large is left for `slice` to report.
    return slice(value, to_dims(draws % (maximum(room, 0) + 1)), size);
  });
}

Tensor convert_image_dtype(const Tensor& images, DType dtype) {
  return composed("convert_image_dtype", [&] {
    require_numeric(images.spec());
    require_numeric({{}, dtype});
    const DType given = images.dtype();
    if (given == dtype || (is_floating(given) && is_floating(dtype))) return cast(images, dtype);
    if (is_floating(dtype)) return cast(images, dtype) * (1 / largest_value(given));
    // The cast rounds down, so the half gives the largest value a share of the floats too.
    if (is_floating(given)) return cast(images * (largest_value(dtype) + 0.5), dtype);
    const int gained = value_bits(dtype) - value_bits(given);
    const std::int64_t factor = std::int64_t{1} << std::abs(gained);
    if (gained > 0) return cast(images, dtype) * factor;
    return cast(floordiv(dtype == uint8 ? maximum(images, 0) : images, factor), dtype);
  });
}

Tensor rgb_to_grayscale(const Tensor& images) {
  return composed("rgb_to_grayscale", [&] {
    require_channels(images, 3);
    const Tensor rgb = is_floating(images.dtype()) ? images : convert_image_dtype(images, float32);
    const Tensor luma = cast(constant<double>({0.2989, 0.5870, 0.1140}), rgb.dtype());
    return convert_image_dtype(reduce_sum(rgb * luma, -1, true), images.dtype());
  });
}

Tensor grayscale_to_rgb(const Tensor& images) {
  return composed("grayscale_to_rgb", [&] {
    require_channels(images, 1);
    return concat({images, images, images}, -1);
  });
}

}  // namespace tideflow::image
