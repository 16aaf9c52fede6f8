#include "cpu/patches.h"

#include <algorithm>
#include <cstring>

#include "cpu/blocks.h"

namespace tideflow::cpu {
namespace {

constexpr std::int64_t kPatchBytes = std::int64_t{64} * 1024;
// Enough windows to repay fetching the filters, and few enough to be one block of a product's
// depth.
constexpr std::int64_t kLeastWindows = 128;
constexpr std::int64_t kMostWindows = 256;

/// Pixels that lie a multiple of four cache lines apart would crowd into a few sets of the cache.
std::int64_t spaced_out(std::int64_t channels, std::int64_t element_bytes) {
  constexpr auto kLine = static_cast<std::int64_t>(kAlignment);
  return channels * element_bytes % (4 * kLine) == 0 ? channels + kLine / element_bytes : channels;
}

}  // namespace

Patches::Axis::Axis(const graph::WindowAxis& image, std::int64_t windows)
    : image(image), windows(windows), patches(divide_up(image.count, windows)) {
  const std::int64_t covered = (windows - 1) * image.stride + image.span();
  const bool is_dense = covered <= windows * image.taps;
  runs = is_dense ? 1 : image.taps;
  length = is_dense ? covered : windows;
  step = is_dense ? 1 : image.stride;
  window_step = is_dense ? image.stride : 1;
  tap_step = is_dense ? image.dilation : windows;
}

Patches::Patches(const graph::Windows& windows, std::int64_t group_channels,
                 std::size_t element_bytes, std::int64_t least_count)
    : batch_(windows.batch),
      channels_(windows.channels),
      element_bytes_(static_cast<std::int64_t>(element_bytes)),
      pixel_size_(spaced_out(channels_, element_bytes_)) {
  // Whole images, whole rows or part of one row, so that the windows of a patch follow each other.
  const std::int64_t fitting = kPatchBytes / (pixel_size_ * element_bytes_);
  const std::int64_t wanted = std::min(std::clamp(fitting, kLeastWindows, kMostWindows),
                                       divide_up(windows.count(), least_count));
  const std::int64_t height = windows.vertical.count;
  const std::int64_t width = windows.horizontal.count;
  images_ = even_block(batch_, wanted / (height * width));
  vertical_ = Axis(windows.vertical, even_block(height, wanted / width));
  horizontal_ = Axis(windows.horizontal, even_block(width, wanted));

  for (std::int64_t image = 0; image < images_; ++image) {
    for (std::int64_t y = 0; y < vertical_.windows; ++y) {
      for (std::int64_t x = 0; x < horizontal_.windows; ++x) {
        window_offsets_.push_back(image * image_size() + y * vertical_.window_step * row_size() +
                                  x * horizontal_.window_step * pixel_size_);
      }
    }
  }
  for (std::int64_t y = 0; y < windows.vertical.taps; ++y) {
    for (std::int64_t x = 0; x < windows.horizontal.taps; ++x) {
      for (std::int64_t channel = 0; channel < group_channels; ++channel) {
        element_offsets_.push_back(y * vertical_.tap_step * row_size() +
                                   x * horizontal_.tap_step * pixel_size_ + channel);
      }
    }
  }
}

std::int64_t Patches::count() const {
  return divide_up(batch_, images_) * vertical_.patches * horizontal_.patches;
}

Patches::Index Patches::index_of(std::int64_t patch) const {
  const std::int64_t band = patch / horizontal_.patches;
  return {band / vertical_.patches * images_, band % vertical_.patches,
          patch % horizontal_.patches};
}

std::int64_t Patches::first_window(std::int64_t patch) const {
  const Index index = index_of(patch);
  const std::int64_t row =
      std::min(index.image, batch_) * vertical_.image.count + index.vertical * vertical_.windows;
  return row * horizontal_.image.count + index.horizontal * horizontal_.windows;
}

Range Patches::windows(std::int64_t patch) const {
  return {first_window(patch), first_window(patch + 1)};
}

void Patches::copy(const void* images, std::int64_t patch, void* target) const {
  const Index index = index_of(patch);
  const std::int64_t height = vertical_.image.size;
  const std::int64_t source_row_bytes = horizontal_.image.size * channels_ * element_bytes_;
  const std::int64_t row_bytes = row_size() * element_bytes_;
  const auto* source = static_cast<const std::byte*>(images);
  auto* row = static_cast<std::byte*>(target);
  for (std::int64_t image = index.image; image < std::min(index.image + images_, batch_); ++image) {
    for (std::int64_t run = 0; run < vertical_.runs; ++run) {
      for (std::int64_t i = 0; i < vertical_.length; ++i, row += row_bytes) {
        const std::int64_t y = vertical_.start(index.vertical, run) + i * vertical_.step;
        if (y >= 0 && y < height) {
          copy_row(source + (image * height + y) * source_row_bytes, index.horizontal, row);
        } else {
          std::memset(row, 0, row_bytes);
        }
      }
    }
  }
}

void Patches::copy_row(const std::byte* row, std::int64_t index, std::byte* target) const {
  const Axis& axis = horizontal_;
  const std::int64_t source_bytes = channels_ * element_bytes_;
  const std::int64_t pixel_bytes = pixel_size_ * element_bytes_;
  for (std::int64_t run = 0; run < axis.runs; ++run, target += axis.length * pixel_bytes) {
    const std::int64_t start = axis.start(index, run);
    const auto first_reaching = [&](std::int64_t x) {
      return x <= start ? 0 : std::min(divide_up(x - start, axis.step), axis.length);
    };
    const Range inside{first_reaching(0), first_reaching(axis.image.size)};
    std::memset(target, 0, inside.begin * pixel_bytes);
    const bool is_contiguous = axis.step == 1 && pixel_bytes == source_bytes;
    for (const Range pixels : Blocks(inside, is_contiguous ? axis.length : 1)) {
      std::memcpy(target + pixels.begin * pixel_bytes,
                  row + (start + pixels.begin * axis.step) * source_bytes,
                  pixels.size() * source_bytes);
    }
    std::memset(target + inside.end * pixel_bytes, 0, (axis.length - inside.end) * pixel_bytes);
  }
}

}  // namespace tideflow::cpu
