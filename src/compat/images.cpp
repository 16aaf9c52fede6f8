#include "tideflow/compat/images.h"

#include "runtime/apply.h"
#include "tideflow/ops/creation.h"
#include "tideflow/ops/indexing.h"
#include "tideflow/ops/math.h"
#include "tideflow/ops/shapes.h"

namespace tideflow::v1 {
namespace {

Tensor resized_along(const Tensor& x, std::int64_t axis, const Dim& size,
                     const ResizeImagesOptions& options) {
  const Tensor from = cast(to_tensor(dim(x, axis)), float32);
  const Tensor to = cast(to_tensor(size), float32);
  const Tensor step = options.align_corners ? (from - 1) / maximum(to - 1, 1) : from / to;
  const Tensor places = cast(range(size), float32) * step;
  const auto at = [&](const Tensor& whole) {
    return gather(x, cast(minimum(whole, from - 1), int32), {.axis = x.rank() + axis});
  };
  if (options.is_nearest) return at(floor(options.align_corners ? places + 0.5 : places));
  Dims column(std::vector<Dim>(-axis, 1));
  column[0] = size;
  const Tensor before = at(floor(places));
  return before + (at(ceil(places)) - before) * reshape(places - floor(places), column);
}

}  // namespace

Tensor resize_images(const Tensor& images, const Dims& size, const ResizeImagesOptions& options) {
  if (images.rank() < 3 || size.size() != 2) {
    fail<ShapeError>("resize_images",
                     "it takes [..., height, width, channels] and two sizes, but "
                     "got {} and {}.",
                     images.spec(), size.size());
  }
  const Tensor x = options.is_nearest ? images : cast(images, float32);
  return resized_along(resized_along(x, -2, size[1], options), -3, size[0], options);
}

}  // namespace tideflow::v1
