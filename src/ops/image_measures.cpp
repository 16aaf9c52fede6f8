#include "tideflow/ops/image_measures.h"

#include <numbers>

#include "ops/image_checks.h"
#include "tideflow/ops/convolution.h"
#include "tideflow/ops/creation.h"
#include "tideflow/ops/images.h"
#include "tideflow/ops/indexing.h"
#include "tideflow/ops/math.h"
#include "tideflow/ops/reductions.h"
#include "tideflow/ops/shapes.h"
#include "tideflow/ops/softmax.h"

namespace tideflow::image {
namespace {

/// Two images and the span of their values, as float32.
struct ComparedImages {
  ComparedImages(const Tensor& first, const Tensor& second, const Tensor& max_value)
      : a(convert_image_dtype(first, float32)),
        b(convert_image_dtype(second, float32)),
        span(convert_image_dtype(cast(max_value, first.dtype()), float32)) {
    require_one_or_batch(a);
    require_one_or_batch(b);
  }

  Tensor a;
  Tensor b;
  Tensor span;
};

/// The mean under the window at each place where it fits, channel by channel.
Tensor local_means(const Tensor& images, const SimilarityOptions& options) {
  if (images.rank() == 3) return local_means(expand_dims(images, 0), options)[0];
  const Dim size = options.filter_size;
  const Tensor offsets = range(size, float32) - static_cast<double>(options.filter_size - 1) / 2;
  const Tensor line = softmax(square(offsets / options.filter_sigma) / -2);
  const Tensor window = reshape(expand_dims(line, 1) * line, {size, size, 1, 1});
  return depthwise_conv2d(images, tile(window, {1, 1, dim(images, -1), 1}));
}

}  // namespace

Tensor total_variation(const Tensor& images) {
  return composed("total_variation", [&] {
    require_one_or_batch(images);
    const Slice all;
    const Slice later{.start = 1};
    const Slice earlier{.stop = -1};
    const Tensor down =
        images[{kEllipsis, later, all, all}] - images[{kEllipsis, earlier, all, all}];
    const Tensor across = images[{kEllipsis, later, all}] - images[{kEllipsis, earlier, all}];
    return reduce_sum(abs(down), axes_of_one_image()) +
           reduce_sum(abs(across), axes_of_one_image());
  });
}

Tensor psnr(const Tensor& a, const Tensor& b, const Tensor& max_value) {
  return composed("psnr", [&] {
    const ComparedImages pair(a, b, max_value);
    const Tensor error = reduce_mean(squared_difference(pair.a, pair.b), axes_of_one_image());
    return (log(pair.span) * 2 - log(error)) * (10 / std::numbers::ln10);
  });
}

Tensor ssim(const Tensor& a, const Tensor& b, const Tensor& max_value,
            const SimilarityOptions& options) {
  return composed("ssim", [&] {
    const ComparedImages pair(a, b, max_value);
    for (const int axis : {kVertical, kHorizontal}) {
      if (a.shape()[axis] == kUnknown || a.shape()[axis] >= options.filter_size) continue;
      throw ShapeError(
          fmt::format("{} is smaller than the filter_size of {}.", a.spec(), options.filter_size));
    }
    const Tensor mean_a = local_means(pair.a, options);
    const Tensor mean_b = local_means(pair.b, options);
    const Tensor product = mean_a * mean_b * 2;
    const Tensor squares = square(mean_a) + square(mean_b);
    const Tensor c1 = square(pair.span * options.k1);
    const Tensor c2 = square(pair.span * options.k2);
    const Tensor structure = (local_means(pair.a * pair.b, options) * 2 - product + c2) /
                             (local_means(square(pair.a) + square(pair.b), options) - squares + c2);
    return reduce_mean((product + c1) / (squares + c1) * structure, axes_of_one_image());
  });
}

}  // namespace tideflow::image
