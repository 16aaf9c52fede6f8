#include "tideflow/ops/image_geometry.h"

#include <algorithm>
#include <vector>

#include "ops/image_checks.h"
#include "ops/sizes.h"
#include "tideflow/ops/creation.h"
#include "tideflow/ops/indexing.h"
#include "tideflow/ops/math.h"
#include "tideflow/ops/reductions.h"
#include "tideflow/ops/shapes.h"

namespace tideflow::image {
namespace {

/// `rot90` as one gather, for a number of quarters that the graph computes.
Tensor turned_at_run_time(const Tensor& images, const Dim& quarters) {
  const Dim height = dim(images, kVertical);
  const Dim width = dim(images, kHorizontal);
  const Tensor positions = reshape(range(height * width), {height, width, 1});
  Tensors orders;
  for (int turn = 0; turn < 4; ++turn) orders.push_back(reshape(rot90(positions, turn), {-1}));

  Dims size = dims(images);
  const std::size_t rows = size.size() + kVertical;
  size[rows] = height * width;
  size[rows + 1] = 1;
  const Tensor pixels =
      gather(reshape(images, size), stack(orders)[quarters % 4], {.axis = kVertical});
  const bool is_square = height.is_known() && is_known_as(width, height.value());
  size[rows] = is_square ? height : if_equal(quarters % 2, 0, height, width);
  size[rows + 1] = is_square ? width : if_equal(quarters % 2, 0, width, height);
  return reshape(pixels, size);
}

/// Replaces an axis of a batch by two: the patches along it, and the pixels of each.
Tensor patches_along(Tensor images, int axis, std::size_t side, const PatchOptions& options) {
  const std::int64_t stride = options.strides[side];
  const Dim reach = Dim(options.sizes[side] - 1) * options.rates[side] + 1;
  if (options.padding == Padding::same) {
    const Dim size = dim(images, axis);
    const Dim extra = max_dim((size - 1) / stride * stride + reach - size, 0);
    std::vector<PadWidth> widths(images.rank());
    widths[axis] = {extra / 2, extra - extra / 2};
    images = pad(images, widths);
  }
  const Dim count = max_dim((dim(images, axis) - reach) / stride + 1, 0);
  const Tensor positions =
      expand_dims(range(count) * stride, 1) + range(Dim(options.sizes[side])) * options.rates[side];
  return gather(images, positions, {.axis = axis});
}

}  // namespace

Tensor swap_sides(const Tensor& images) {
  return composed("transpose", [&] {
    require_one_or_batch(images);
    return move_axis(images, kVertical, kHorizontal);
  });
}

Tensor rot90(const Tensor& images, const Dim& quarters) {
  return composed("rot90", [&] {
    require_one_or_batch(images);
    if (!quarters.is_known()) return turned_at_run_time(images, quarters);
    switch ((quarters % 4).value()) {
      case 1: return swap_sides(flip_left_right(images));
      case 2: return reverse(images, {kVertical, kHorizontal});
      case 3: return flip_left_right(swap_sides(images));
      default: return images;
    }
  });
}

Tensor crop_to_bounding_box(const Tensor& images, const Dim& top, const Dim& left,
                            const Dim& height, const Dim& width) {
  return composed("crop_to_bounding_box", [&] {
    require_one_or_batch(images);
    require_pixels({height, width});
    return images.rank() == 3 ? slice(images, {top, left, 0}, {height, width, -1})
                              : slice(images, {0, top, left, 0}, {-1, height, width, -1});
  });
}

Tensor pad_to_bounding_box(const Tensor& images, const Dim& top, const Dim& left, const Dim& height,
                           const Dim& width) {
  return composed("pad_to_bounding_box", [&] {
    require_one_or_batch(images);
    std::vector<PadWidth> widths = {{top, height - top - dim(images, kVertical)},
                                    {left, width - left - dim(images, kHorizontal)},
                                    {}};
    Dims size = {height, width, -1};
    if (images.rank() == 4) {
      widths.insert(widths.begin(), PadWidth());
      size.insert(size.begin(), -1);
    }
    return ensure_shape(pad(images, widths), size);
  });
}

Tensor central_crop(const Tensor& images, double fraction) {
  return composed("central_crop", [&] {
    require_one_or_batch(images);
    if (!(fraction > 0 && fraction <= 1)) {
      throw ValueError(fmt::format("the fraction must lie in (0, 1], but is {}.", fraction));
    }
    const auto margin = [&](const Dim& side) -> Dim {
      const auto of = [&](const auto& pixels) { return (pixels - pixels * fraction) / 2; };
      if (side.is_known()) return static_cast<std::int64_t>(of(static_cast<double>(side.value())));
      return cast(of(cast(side.tensor(), float64)), int64);
    };
    const Dim height = dim(images, kVertical);
    const Dim width = dim(images, kHorizontal);
    const Dim top = margin(height);
    const Dim left = margin(width);
    return crop_to_bounding_box(images, top, left, height - top * 2, width - left * 2);
  });
}

Tensor resize_with_pad(const Tensor& images, const Dim& height, const Dim& width,
                       ResizeMethod method) {
  return composed("resize_with_pad", [&] {
    require_one_or_batch(images);
    require_pixels({height, width});
    // The sizes depend on the rounding, so that is TensorFlow's.
    const Tensor given =
        cast(to_tensor({dim(images, kVertical), dim(images, kHorizontal)}), float32);
    const Tensor wanted = cast(to_tensor({height, width}), float32);
    const Tensor exact = given / reduce_max(given / wanted);
    const Dims corner = to_dims(cast(maximum((wanted - exact) / 2, 0), int32));
    const Tensor resized = resize(images, to_dims(cast(exact, int32)), {.method = method});
    return pad_to_bounding_box(resized, corner[0], corner[1], height, width);
  });
}

Tensor extract_patches(const Tensor& images, const PatchOptions& options) {
  return composed("extract_patches", [&] {
    if (images.rank() != 4) {
      throw ShapeError(fmt::format("needs a batch of images, but got {}.", images.spec()));
    }
    for (const Ints& pair : {options.sizes, options.strides, options.rates}) {
      if (pair.size() == 2 && std::ranges::min(pair) > 0) continue;
      throw ValueError("sizes, strides and rates each need a positive height and width.");
    }
    const Tensor windows = patches_along(patches_along(images, 2, 1, options), 1, 0, options);
    const Dim pixels = dim(images, -1) * options.sizes[0] * options.sizes[1];
    return reshape(move_axis(windows, 2, 3),
                   {dim(windows, 0), dim(windows, 1), dim(windows, 3), pixels});
  });
}

}  // namespace tideflow::image
