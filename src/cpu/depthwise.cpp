#include "cpu/depthwise.h"

#include "cpu/targets.h"

#include <algorithm>
#include <cstdint>
#include <utility>

#include "core/dispatch.h"
#include "cpu/depthwise_plan.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/depthwise.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace tideflow::cpu::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

/// The terms of one pixel of the result, from one channel on.
struct PixelTerms {
  std::int64_t image;
  std::int64_t channel;
  std::span<const AxisTerms::Term> rows;
  std::span<const AxisTerms::Term> columns;

  /// Calls `visit(offset in the source, offset in the filters)`.
  template <class Visit>
  HWY_INLINE void for_each(const Visit& visit) const {
    for (const AxisTerms::Term row : rows) {
      for (const AxisTerms::Term column : columns) {
        visit(image + channel + row.source + column.source, channel + row.weight + column.weight);
      }
    }
  }
};

/// Calls `visit(tag, terms, offset)` for each vector of channels of `pixels`. `offset` counts
/// elements from the first of those.
template <class T, class Visit>
HWY_INLINE void for_each_channel_vector(const DepthwisePlan& plan, Range pixels,
                                        const Visit& visit) {
  const std::int64_t channels = plan.channels;
  const std::int64_t width = plan.horizontal.size();
  for (std::int64_t row = pixels.begin / width; row * width < pixels.end; ++row) {
    const std::int64_t image = row / plan.vertical.size() * plan.image_size;
    const auto rows = plan.vertical[row % plan.vertical.size()];
    const std::int64_t end = std::min(pixels.end, (row + 1) * width);
    for (std::int64_t pixel = std::max(pixels.begin, row * width); pixel < end; ++pixel) {
      PixelTerms terms{image, 0, rows, plan.horizontal[pixel - row * width]};
      const auto sweep = [&](auto tag) HWY_ATTR {
        const auto lanes = static_cast<std::int64_t>(hn::Lanes(tag));
        for (; terms.channel + lanes <= channels; terms.channel += lanes) {
          visit(tag, terms, (pixel - pixels.begin) * channels + terms.channel);
        }
      };
      sweep(hn::ScalableTag<T>());
      sweep(hn::CappedTag<T, 4>());
      sweep(hn::CappedTag<T, 1>());
    }
  }
}

template <class T>
HWY_FLATTEN void filter_each_channel(const DepthwisePlan& plan, const KernelArgs& args,
                                     Range pixels, T* result) {
  const T* source = args.input<T>(0);
  const T* filters = args.input<T>(1);
  for_each_channel_vector<T>(
      plan, pixels, [=](auto tag, const PixelTerms& terms, std::int64_t at) HWY_ATTR {
        auto sum = hn::Zero(tag);
        terms.for_each([&](std::int64_t value, std::int64_t weight) HWY_ATTR {
          sum = hn::MulAdd(hn::LoadU(tag, source + value), hn::LoadU(tag, filters + weight), sum);
        });
        hn::StoreU(sum, tag, result + at);
      });
}

template <class T>
HWY_FLATTEN void add_to_channel_filters(const DepthwisePlan& plan, const KernelArgs& args,
                                        Range pixels, T* gradient) {
  const T* images = args.input<T>(0);
  const T* upstream = args.input<T>(1) + pixels.begin * plan.channels;
  for_each_channel_vector<T>(
      plan, pixels, [=](auto tag, const PixelTerms& terms, std::int64_t at) HWY_ATTR {
        const auto factor = hn::LoadU(tag, upstream + at);
        terms.for_each([&](std::int64_t value, std::int64_t weight) HWY_ATTR {
          const auto sum =
              hn::MulAdd(hn::LoadU(tag, images + value), factor, hn::LoadU(tag, gradient + weight));
          hn::StoreU(sum, tag, gradient + weight);
        });
      });
}

}  // namespace
}  // namespace tideflow::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tideflow::cpu {
namespace {

/// Each multiply-add has loads of its own, so fewer of them repay a worker than in a product.
int depthwise_workers(const graph::Windows& windows) {
  return workers_for(windows.count(),
                     divide_up(kProductWorkPerWorker / 4, windows.taps() * windows.channels));
}

template <class T>
Kernel bind_channel_filters(const graph::Windows& windows, bool is_transposed,
                            SharedEpilogue epilogue) {
  const DepthwisePlan plan(windows, is_transposed);
  const auto routine = TIDEFLOW_CHOOSE(filter_each_channel<T>);
  const int workers = depthwise_workers(windows);
  const std::int64_t strip = divide_up(kStripSize, plan.channels);
  ScratchLayout layout;
  const Destination<T> destination(std::move(epilogue), plan.channels, strip * plan.channels,
                                   layout);
  return {[=](const KernelArgs& args) {
    run_workers(workers, layout.bytes(), [&](int worker, std::byte* scratch) {
      const Outlet<T> outlet = destination.open(args, scratch);
      for (const Range pixels : Blocks(share(plan.pixels, worker, workers), strip)) {
        const Matrix<T> block = outlet.place(pixels, {0, plan.channels});
        routine(plan, args, pixels, block.data);
        outlet.finish(block, pixels.begin, 0);
      }
    });
  }};
}

/// Writes a partial gradient for each worker, end to end.
template <class T>
Kernel bind_channel_filter_parts(const graph::Windows& windows, int workers) {
  // Summing in blocks keeps a long sum accurate.
  constexpr std::int64_t kPixelsPerSum = 256;
  const DepthwisePlan plan(windows, /*is_transposed=*/false);
  const auto routine = TIDEFLOW_CHOOSE(add_to_channel_filters<T>);
  const std::int64_t size = windows.taps() * windows.channels;
  ScratchLayout layout;
  const ScratchSlot<T> block_sum = layout.add<T>(size);
  return {[=](const KernelArgs& args) {
    run_workers(workers, layout.bytes(), [&](int worker, std::byte* scratch) {
      T* part = args.output<T>() + worker * size;
      T* sum = block_sum.in(scratch);
      std::fill_n(part, size, T{});
      for (const Range pixels : Blocks(share(plan.pixels, worker, workers), kPixelsPerSum)) {
        std::fill_n(sum, size, T{});
        routine(plan, args, pixels, sum);
        for (std::int64_t i = 0; i < size; ++i) part[i] += sum[i];
      }
    });
  }};
}

}  // namespace

Kernel bind_depthwise(DType dtype, const graph::Windows& windows, SharedEpilogue epilogue) {
  return dispatch_floating(dtype, [&]<class T>() {
    return bind_channel_filters<T>(windows, /*is_transposed=*/false, std::move(epilogue));
  });
}

Kernel bind_depthwise_transpose(DType dtype, const graph::Windows& windows,
                                SharedEpilogue epilogue) {
  return dispatch_floating(dtype, [&]<class T>() {
    return bind_channel_filters<T>(windows, /*is_transposed=*/true, std::move(epilogue));
  });
}

Kernel bind_depthwise_filter_gradient(const TensorSpec& filters, const graph::Windows& windows,
                                      SharedEpilogue epilogue) {
  const int workers = depthwise_workers(windows);
  return dispatch_floating(filters.dtype, [&]<class T>() {
    return sum_parts(bind_channel_filter_parts<T>(windows, workers), workers, filters,
                     std::move(epilogue));
  });
}

}  // namespace tideflow::cpu
#endif
