// Pooling and its gradients, on vectors of channels.
#include "cpu/targets.h"

#include <algorithm>
#include <cstdint>
#include <utility>

#include "core/dispatch.h"
#include "cpu/product.h"
#include "graph/windows.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/pooling.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace tideflow::cpu::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using graph::WindowAxis;
using graph::Windows;

/// The part of one window that is not padding. Offsets count elements from the first image.
struct Window {
  std::int64_t first;
  std::int64_t rows;
  std::int64_t columns;
  std::int64_t row_stride;
  std::int64_t channels;

  std::int64_t size() const { return rows * columns; }

  template <class Visit>
  HWY_INLINE void for_each(const Visit& visit) const {
    for (std::int64_t y = 0; y < rows; ++y) {
      for (std::int64_t x = 0; x < columns; ++x) visit(first + y * row_stride + x * channels);
    }
  }
};

Range inside(const WindowAxis& axis, std::int64_t index) {
  const std::int64_t start = index * axis.stride - axis.before;
  return {std::max<std::int64_t>(start, 0), std::min(start + axis.taps, axis.size)};
}

/// Calls `visit(tag, window, offset)` for each vector of channels of each window in a `row` of the
/// pooled images. `offset` is that of the window's result.
template <class T, class Visit>
HWY_INLINE void for_each_window(const Windows& windows, std::int64_t row, const Visit& visit) {
  const std::int64_t channels = windows.channels;
  const WindowAxis horizontal = windows.horizontal;
  const std::int64_t row_stride = horizontal.size * channels;
  const Range ys = inside(windows.vertical, row % windows.vertical.count);
  const std::int64_t first_row = row / windows.vertical.count * windows.vertical.size + ys.begin;
  for (std::int64_t column = 0; column < horizontal.count; ++column) {
    const Range xs = inside(horizontal, column);
    const std::int64_t first = first_row * row_stride + xs.begin * channels;
    const std::int64_t offset = (row * horizontal.count + column) * channels;
    std::int64_t channel = 0;
    const auto sweep = [&](auto tag, std::int64_t rows, std::int64_t columns) HWY_ATTR {
      const auto lanes = static_cast<std::int64_t>(hn::Lanes(tag));
      for (; channel + lanes <= channels; channel += lanes) {
        visit(tag, Window{first + channel, rows, columns, row_stride, channels}, offset + channel);
      }
    };
    // Most windows are 2 by 2, and at that size the loops over one cost more than the work.
    if (ys.size() == 2 && xs.size() == 2) sweep(hn::ScalableTag<T>(), 2, 2);
    sweep(hn::ScalableTag<T>(), ys.size(), xs.size());
    sweep(hn::CappedTag<T, 1>(), ys.size(), xs.size());
  }
}

/// NaN where any element is.
template <class Tag, class T>
HWY_INLINE hn::Vec<Tag> largest(Tag tag, const T* images, const Window& window) {
  auto best = hn::LoadU(tag, images + window.first);
  auto nans = hn::Zero(tag);
  window.for_each([&](std::int64_t offset) HWY_ATTR {
    const auto value = hn::LoadU(tag, images + offset);
    best = hn::Max(best, value);
    nans = hn::Or(nans, hn::VecFromMask(tag, hn::IsNaN(value)));
  });
  return hn::Or(best, nans);
}

/// Calls `visit(offset, mask)` for each element, with the lanes in which it is the first maximum.
template <class Tag, class T, class Visit>
HWY_INLINE void find_maxima(Tag tag, const T* images, const Window& window, const Visit& visit) {
  const auto best = largest(tag, images, window);
  auto found = hn::FirstN(tag, 0);
  window.for_each([&](std::int64_t offset) HWY_ATTR {
    const auto value = hn::LoadU(tag, images + offset);
    const auto is_best = hn::Or(hn::Eq(value, best), hn::IsNaN(value));
    visit(offset, hn::AndNot(found, is_best));
    found = hn::Or(found, is_best);
  });
}

// Each of these three writes `rows` of the pooled images.

template <class T>
HWY_FLATTEN void max_pool(const Windows& windows, const KernelArgs& args, Range rows) {
  const T* images = args.input<T>(0);
  T* result = args.output<T>();
  for (std::int64_t row = rows.begin; row < rows.end; ++row) {
    for_each_window<T>(windows, row, [=](auto tag, const Window& window, std::int64_t at) HWY_ATTR {
      hn::StoreU(largest(tag, images, window), tag, result + at);
    });
  }
}

template <class T>
HWY_FLATTEN void select_at_maxima(const Windows& windows, const KernelArgs& args, Range rows) {
  const T* images = args.input<T>(0);
  const T* values = args.input<T>(1);
  T* result = args.output<T>();
  for (std::int64_t row = rows.begin; row < rows.end; ++row) {
    for_each_window<T>(windows, row, [=](auto tag, const Window& window, std::int64_t at) HWY_ATTR {
      auto chosen = hn::Zero(tag);
      find_maxima(tag, images, window, [&](std::int64_t offset, auto is_first) HWY_ATTR {
        chosen = hn::IfThenElse(is_first, hn::LoadU(tag, values + offset), chosen);
      });
      hn::StoreU(chosen, tag, result + at);
    });
  }
}

template <class T>
HWY_FLATTEN void average_pool(const Windows& windows, const KernelArgs& args, Range rows) {
  const T* images = args.input<T>(0);
  T* result = args.output<T>();
  for (std::int64_t row = rows.begin; row < rows.end; ++row) {
    for_each_window<T>(windows, row, [=](auto tag, const Window& window, std::int64_t at) HWY_ATTR {
      auto sum = hn::Zero(tag);
      window.for_each([&](std::int64_t offset)
                          HWY_ATTR { sum = hn::Add(sum, hn::LoadU(tag, images + offset)); });
      hn::StoreU(hn::Div(sum, hn::Set(tag, static_cast<T>(window.size()))), tag, result + at);
    });
  }
}

/// Whether each position lies in exactly one window.
bool is_tiled(const WindowAxis& axis) {
  return axis.stride == axis.taps && axis.count * axis.stride - axis.before >= axis.size;
}

/// The rows of the pooled images whose windows reach `rows` of the images.
Range rows_reaching(const WindowAxis& axis, Range rows) {
  const auto windows_starting_before = [&](std::int64_t y) {
    const std::int64_t padded = std::max<std::int64_t>(y + axis.before, 0);
    return std::min(divide_up(padded, axis.stride), axis.count);
  };
  const std::int64_t last = rows.end - 1;
  return {rows.begin / axis.size * axis.count +
              windows_starting_before(rows.begin % axis.size - axis.taps + 1),
          last / axis.size * axis.count + windows_starting_before(last % axis.size + 1)};
}

/// Computes `rows` of the images' gradient in `band`. `share_out(tag, window, offset, give)` calls
/// `give(offset, gradient)` for each element of a window.
template <class T, class ShareOut>
HWY_INLINE void spread(const Windows& windows, Range rows, T* band, const ShareOut& share_out) {
  const std::int64_t row_size = windows.horizontal.size * windows.channels;
  const std::int64_t first = rows.begin * row_size;
  const auto size = static_cast<std::uint64_t>(rows.size() * row_size);
  const bool is_written_once = is_tiled(windows.vertical) && is_tiled(windows.horizontal);
  if (!is_written_once) std::fill_n(band, size, T{});
  const Range pooled = rows_reaching(windows.vertical, rows);
  for (std::int64_t row = pooled.begin; row < pooled.end; ++row) {
    for_each_window<T>(windows, row, [&](auto tag, const Window& window, std::int64_t at) HWY_ATTR {
      share_out(tag, window, at, [&](std::int64_t offset, auto gradient) HWY_ATTR {
        // A window may reach into the next band, which computes it again.
        if (static_cast<std::uint64_t>(offset - first) >= size) return;
        T* target = band + (offset - first);
        if (!is_written_once) gradient = hn::Add(hn::LoadU(tag, target), gradient);
        hn::StoreU(gradient, tag, target);
      });
    });
  }
}

template <class T>
HWY_FLATTEN void max_pool_gradient(const Windows& windows, const KernelArgs& args, Range rows,
                                   T* band) {
  const T* images = args.input<T>(0);
  const T* upstream = args.input<T>(1);
  spread(windows, rows, band,
         [=](auto tag, const Window& window, std::int64_t at, const auto& give) HWY_ATTR {
           const auto gradient = hn::LoadU(tag, upstream + at);
           find_maxima(tag, images, window, [&](std::int64_t offset, auto is_first) HWY_ATTR {
             give(offset, hn::IfThenElseZero(is_first, gradient));
           });
         });
}

template <class T>
HWY_FLATTEN void average_pool_gradient(const Windows& windows, const KernelArgs& args, Range rows,
                                       T* band) {
  const T* upstream = args.input<T>(0);
  spread(windows, rows, band,
         [=](auto tag, const Window& window, std::int64_t at, const auto& give) HWY_ATTR {
           const auto gradient =
               hn::Div(hn::LoadU(tag, upstream + at), hn::Set(tag, static_cast<T>(window.size())));
           window.for_each([&](std::int64_t offset) HWY_ATTR { give(offset, gradient); });
         });
}

}  // namespace
}  // namespace tideflow::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tideflow::cpu {
namespace {

using graph::Windows;

constexpr std::int64_t kElementsPerWorker = 50'000;

using PoolRoutine = void (*)(const Windows&, const KernelArgs&, Range);
template <class T>
using GradientRoutine = void (*)(const Windows&, const KernelArgs&, Range, T*);

Kernel bind_pooling(const KernelSpec& spec, PoolRoutine routine) {
  if (spec.outputs[0].shape.size() == 0) return {[](const KernelArgs&) {}};
  const Windows windows = graph::pooling_windows(spec.shape(0), spec.attrs);
  const int workers = workers_for(spec.shape(0).size(), kElementsPerWorker);
  return {[=](const KernelArgs& args) {
    parallel_for(windows.batch * windows.vertical.count, workers,
                 [&](Range rows) { routine(windows, args, rows); });
  }};
}

/// Workers take bands of the gradient's rows, so no two write to one place.
template <class T>
Kernel bind_gradient(const KernelSpec& spec, GradientRoutine<T> routine, SharedEpilogue epilogue) {
  const Shape& images = spec.outputs[0].shape;
  if (images.size() == 0) return {[](const KernelArgs&) {}};
  const Windows windows = graph::pooling_windows(images, spec.attrs);
  const graph::WindowAxis& vertical = windows.vertical;
  const std::int64_t width = windows.horizontal.size;
  const std::int64_t rows = windows.batch * vertical.size;
  // Windows that straddle two bands are computed twice, so where they overlap, bands are taller.
  const std::int64_t least_rows = vertical.taps > vertical.stride ? 4 * vertical.taps : 1;
  const std::int64_t wanted_rows = std::max(kStripSize / (width * windows.channels), least_rows);
  const std::int64_t band_rows =
      std::min(rows, round_up(wanted_rows, std::min(vertical.stride, vertical.size)));
  const int workers = workers_for(images.size(), kElementsPerWorker);
  ScratchLayout layout;
  const Destination<T> destination(std::move(epilogue), windows.channels,
                                   band_rows * width * windows.channels, layout);
  const auto run = [=](const KernelArgs& args) {
    run_workers(workers, layout.bytes(), [&](int worker, std::byte* scratch) {
      const Outlet<T> outlet = destination.open(args, scratch);
      for (const Range band : Blocks(share(rows, worker, workers, band_rows), band_rows)) {
        const Matrix<T> pixels =
            outlet.place({band.begin * width, band.end * width}, {0, windows.channels});
        routine(windows, args, band, pixels.data);
        outlet.finish(pixels, band.begin * width, 0);
      }
    });
  };
  return {run};
}

Kernel bind_max_pool2d(const KernelSpec& spec) {
  return dispatch_floating(
      spec.dtype(0), [&]<class T>() { return bind_pooling(spec, TIDEFLOW_CHOOSE(max_pool<T>)); });
}

Kernel bind_max_pool2d_select(const KernelSpec& spec) {
  return dispatch_floating(spec.dtype(0), [&]<class T>() {
    return bind_pooling(spec, TIDEFLOW_CHOOSE(select_at_maxima<T>));
  });
}

Kernel bind_avg_pool2d(const KernelSpec& spec) {
  return dispatch_floating(spec.dtype(0), [&]<class T>() {
    return bind_pooling(spec, TIDEFLOW_CHOOSE(average_pool<T>));
  });
}

Kernel bind_avg_pool2d_gradient(const KernelSpec& spec) {
  return dispatch_floating(spec.dtype(0), [&]<class T>() {
    return bind_gradient<T>(spec, TIDEFLOW_CHOOSE(average_pool_gradient<T>), nullptr);
  });
}

}  // namespace

Kernel bind_max_pool2d_gradient(const KernelSpec& spec, SharedEpilogue epilogue) {
  return dispatch_floating(spec.dtype(0), [&]<class T>() {
    return bind_gradient<T>(spec, TIDEFLOW_CHOOSE(max_pool_gradient<T>), std::move(epilogue));
  });
}

KernelFamily pooling_kernels() {
  return {{"max_pool2d", bind_max_pool2d},
          {"max_pool2d_gradient", bind_lone_product},
          {"max_pool2d_select", bind_max_pool2d_select},
          {"avg_pool2d", bind_avg_pool2d},
          {"avg_pool2d_gradient", bind_avg_pool2d_gradient}};
}

}  // namespace tideflow::cpu
#endif
