// Shows the windows of images to the register tile as a matrix, without ever building that matrix.
#pragma once

#include <cstddef>
#include <cstdint>

#include "cpu/threads.h"
#include "graph/windows.h"

namespace tideflow::cpu {

/// Cuts the windows into runs, each of which lies over a patch of the images that fits in L2. In a
/// copy of the patch, with its padding, element `e` of window `w` lies at `window_offsets()[w] +
/// element_offsets()[e]`, and the same tables serve every patch.
class Patches {
 public:
  /// A window's elements are its taps in row-major order, each with `group_channels` channels. If
  /// there are enough windows, there are at least `least_count` patches.
  Patches(const graph::Windows& windows, std::int64_t group_channels, std::size_t element_bytes,
          std::int64_t least_count);

  std::int64_t count() const;
  /// The windows over a patch, counted through all images.
  Range windows(std::int64_t patch) const;
  std::int64_t most_windows() const { return static_cast<std::int64_t>(window_offsets_.size()); }

  /// The elements in the copy of a patch.
  std::int64_t size() const { return images_ * image_size(); }
  void copy(const void* images, std::int64_t patch, void* target) const;

  const Ints& window_offsets() const { return window_offsets_; }
  const Ints& element_offsets() const { return element_offsets_; }

 private:
  /// How one axis of a patch is laid out: as `runs` runs of `length` positions, `step` apart in the
  /// image. Usually one run covers all the windows. If they are mostly gaps, each tap gets its own.
  struct Axis {
    Axis() = default;
    Axis(const graph::WindowAxis& image, std::int64_t windows);

    std::int64_t size() const { return runs * length; }
    /// Where in the image a run of the patch numbered `index` along this axis starts.
    std::int64_t start(std::int64_t index, std::int64_t run) const {
      return index * windows * image.stride + run * image.dilation - image.before;
    }

    graph::WindowAxis image;
    std::int64_t windows = 0;
    std::int64_t patches = 0;
    std::int64_t runs = 0;
    std::int64_t length = 0;
    std::int64_t step = 0;
    /// Within the patch.
    std::int64_t window_step = 0;
    std::int64_t tap_step = 0;
  };

  struct Index {
    std::int64_t image;
    std::int64_t vertical;
    std::int64_t horizontal;
  };

  Index index_of(std::int64_t patch) const;
  std::int64_t first_window(std::int64_t patch) const;
  std::int64_t row_size() const { return horizontal_.size() * pixel_size_; }
  std::int64_t image_size() const { return vertical_.size() * row_size(); }
  void copy_row(const std::byte* row, std::int64_t index, std::byte* target) const;

  std::int64_t batch_;
  std::int64_t channels_;
  std::int64_t element_bytes_;
  /// The channels, and any gap after them.
  std::int64_t pixel_size_;
  std::int64_t images_ = 1;
  Axis vertical_;
  Axis horizontal_;
  Ints window_offsets_;
  Ints element_offsets_;
};

}  // namespace tideflow::cpu
