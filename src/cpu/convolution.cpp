// A convolution and its transpose, in terms of correlations.
#include <algorithm>
#include <cstring>
#include <memory>
#include <numeric>
#include <utility>
#include <vector>

#include "cpu/correlation.h"
#include "cpu/depthwise.h"
#include "cpu/overlap_add.h"

namespace tideflow::cpu {
namespace {

using graph::WindowAxis;
using graph::Windows;

/// Along one axis of a transposed convolution, positions a stride apart are reached by the same
/// taps. Each such phase is therefore a correlation without a stride, and no zeros are multiplied.
struct Phase {
  std::int64_t first_position = 0;
  /// Over the transposed convolution's input.
  WindowAxis windows;
  /// The filters' taps, in the order in which these windows meet them.
  Ints taps;
};

/// Leaves out the phases that no tap reaches.
std::vector<Phase> phases_of(const WindowAxis& axis) {
  std::vector<Phase> phases;
  for (std::int64_t position = 0; position < std::min(axis.stride, axis.size); ++position) {
    // Through a tap, this position belongs to the window at `reach(tap) / stride`.
    const auto reach = [&](std::int64_t tap) {
      return position + axis.before - tap * axis.dilation;
    };
    Ints taps;
    for (std::int64_t tap = axis.taps - 1; tap >= 0; --tap) {
      if (reach(tap) % axis.stride == 0) taps.push_back(tap);
    }
    if (taps.empty()) continue;
    const WindowAxis windows{.size = axis.count,
                             .taps = static_cast<std::int64_t>(taps.size()),
                             .dilation = axis.dilation / std::gcd(axis.stride, axis.dilation),
                             .before = -reach(taps.front()) / axis.stride,
                             .count = divide_up(axis.size - position, axis.stride)};
    phases.push_back({position, windows, std::move(taps)});
  }
  return phases;
}

/// Puts the pixels of one phase in their places in the whole result.
class Interleave : public Epilogue {
 public:
  Interleave(const Windows& whole, const Phase& vertical, const Phase& horizontal, DType dtype)
      : height_(vertical.windows.count),
        width_(horizontal.windows.count),
        pixel_bytes_(whole.channels * static_cast<std::int64_t>(size_of(dtype))),
        image_step_(whole.vertical.size * whole.horizontal.size),
        row_step_(whole.vertical.stride * whole.horizontal.size),
        column_step_(whole.horizontal.stride),
        first_pixel_(vertical.first_position * whole.horizontal.size + horizontal.first_position) {}

  std::size_t scratch_bytes() const override { return 0; }

  void run(const KernelArgs& args, const Block& block, std::byte* /*scratch*/) const override {
    const auto* source = static_cast<const std::byte*>(block.values);
    for (std::int64_t i = 0; i < block.rows; ++i) {
      const std::int64_t index = block.first_row + i;
      const std::int64_t row = index / width_;
      const std::int64_t pixel = first_pixel_ + row / height_ * image_step_ +
                                 row % height_ * row_step_ + index % width_ * column_step_;
      std::memcpy(args.output<std::byte>() + pixel * pixel_bytes_, source + i * pixel_bytes_,
                  pixel_bytes_);
    }
  }

 private:
  std::int64_t height_;
  std::int64_t width_;
  std::int64_t pixel_bytes_;
  std::int64_t image_step_;
  std::int64_t row_step_;
  std::int64_t column_step_;
  std::int64_t first_pixel_;
};

/// Of `filters` [height, width, inputs, groups * outputs], at the given taps.
FilterLayout layout_of(const Shape& filters, std::int64_t channels, const Ints& vertical_taps,
                       const Ints& horizontal_taps) {
  const std::int64_t groups = channels / filters[2];
  FilterLayout layout{.groups = groups,
                      .inputs = filters[2],
                      .outputs = filters[3] / groups,
                      .group_stride = filters[3] / groups,
                      .input_stride = filters[3],
                      .output_stride = 1};
  for (const std::int64_t y : vertical_taps) {
    for (const std::int64_t x : horizontal_taps) {
      layout.tap_offsets.push_back((y * filters[1] + x) * filters[2] * filters[3]);
    }
  }
  return layout;
}

FilterLayout transposed(FilterLayout layout) {
  std::swap(layout.inputs, layout.outputs);
  std::swap(layout.input_stride, layout.output_stride);
  return layout;
}

Ints all_taps(const WindowAxis& axis) {
  Ints taps(axis.taps);
  std::iota(taps.begin(), taps.end(), 0);
  return taps;
}

/// Runs `kernels` in turn, after clearing the first `cleared_bytes` of the output.
Kernel in_sequence(std::vector<Kernel> kernels, std::size_t cleared_bytes) {
  std::size_t scratch_bytes = 0;
  for (const Kernel& kernel : kernels)
    scratch_bytes = std::max(scratch_bytes, kernel.scratch_bytes);
  return {[kernels = std::move(kernels), cleared_bytes](const KernelArgs& args) {
            std::memset(args.outputs[0], 0, cleared_bytes);
            for (const Kernel& kernel : kernels) kernel.run(args);
          },
          scratch_bytes};
}

}  // namespace

Kernel bind_conv2d(const KernelSpec& spec, SharedEpilogue epilogue) {
  const Windows windows = graph::convolution_windows(spec.shape(0), spec.shape(1), spec.attrs);
  if (is_depthwise(windows, spec.shape(1)))
    return bind_depthwise(spec.dtype(0), windows, std::move(epilogue));
  return bind_correlation(spec.dtype(0), windows,
                          layout_of(spec.shape(1), windows.channels, all_taps(windows.vertical),
                                    all_taps(windows.horizontal)),
                          std::move(epilogue));
}

Kernel bind_conv2d_transpose(const KernelSpec& spec, SharedEpilogue epilogue) {
  const TensorSpec& result = spec.outputs[0];
  const Shape& filters = spec.shape(1);
  const Windows whole = graph::convolution_windows(result.shape, filters, spec.attrs);
  if (is_depthwise(whole, filters))
    return bind_depthwise_transpose(result.dtype, whole, std::move(epilogue));
  // A correlation has a lane for each channel of its result, and images have too few.
  constexpr std::int64_t kFewChannels = 4;
  if (whole.channels <= kFewChannels && whole.channels == filters[2]) {
    return sum_parts(bind_overlap_add(result.dtype, whole, filters[3]), 1, result,
                     std::move(epilogue));
  }

  const auto bind_phase = [&](const Phase& vertical, const Phase& horizontal, SharedEpilogue sink) {
    return bind_correlation(
        result.dtype, {whole.batch, vertical.windows, horizontal.windows, filters[3]},
        transposed(layout_of(filters, whole.channels, vertical.taps, horizontal.taps)),
        std::move(sink));
  };
  const std::vector<Phase> vertical_phases = phases_of(whole.vertical);
  const std::vector<Phase> horizontal_phases = phases_of(whole.horizontal);
  if (whole.vertical.stride == 1 && whole.horizontal.stride == 1) {
    return bind_phase(vertical_phases.front(), horizontal_phases.front(), std::move(epilogue));
  }

  std::vector<Kernel> kernels;
  std::int64_t reached_pixels = 0;
  for (const Phase& vertical : vertical_phases) {
    for (const Phase& horizontal : horizontal_phases) {
      kernels.push_back(
          bind_phase(vertical, horizontal,
                     std::make_shared<Interleave>(whole, vertical, horizontal, result.dtype)));
      reached_pixels += vertical.windows.count * horizontal.windows.count;
    }
  }
  const bool has_gaps = reached_pixels < whole.vertical.size * whole.horizontal.size;
  return sum_parts(in_sequence(std::move(kernels), has_gaps ? result.bytes() : 0), 1, result,
                   std::move(epilogue));
}

KernelFamily convolution_kernels() {
  return {{"conv2d", bind_lone_product},
          {"conv2d_transpose", bind_lone_product},
          {"conv2d_filter_gradient", bind_lone_product}};
}

}  // namespace tideflow::cpu
