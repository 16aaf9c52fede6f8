#include "cpu/overlap_add.h"

#include <algorithm>

#include "core/dispatch.h"
#include "cpu/correlation.h"
#include "cpu/panels.h"

namespace tideflow::cpu {
namespace {

using graph::WindowAxis;

/// The taps of window `index` that land within `positions`.
Range taps_within(const WindowAxis& axis, std::int64_t index, Range positions) {
  const std::int64_t start = index * axis.stride - axis.before;
  const auto first_reaching = [&](std::int64_t position) {
    if (position >= start + axis.span()) return axis.taps;
    return position <= start ? 0 : divide_up(position - start, axis.dilation);
  };
  return {first_reaching(positions.begin), first_reaching(positions.end)};
}

/// Each worker owns a band of the result's rows, and computes every window that reaches it.
template <class T>
class OverlapAdd {
 public:
  OverlapAdd(const graph::Windows& windows, std::int64_t inputs)
      : windows_(windows),
        inputs_(inputs),
        window_size_(windows.taps() * windows.channels),
        row_size_(windows.horizontal.size * windows.channels),
        strip_rows_(even_block(windows.horizontal.count, kStripSize / window_size_, kTileRows)),
        workers_(convolution_workers(windows.count(), inputs, window_size_)),
        panels_(layout_.add<T>(inputs * round_up(window_size_, tile_.panel_width))),
        terms_(layout_.add<T>(strip_rows_ * window_size_)) {}

  void run(const KernelArgs& args) const {
    const std::int64_t height = windows_.vertical.size;
    run_workers(workers_, layout_.bytes(), [&](int worker, std::byte* scratch) {
      const RightBlock<T> filters(tile_, {args.input<T>(1), inputs_, window_size_, 1, inputs_},
                                  windows_.count(), panels_.in(scratch));
      const Range band = share(windows_.batch * height, worker, workers_);
      for (std::int64_t image = band.begin / height; image * height < band.end; ++image) {
        const Range rows{std::max<std::int64_t>(band.begin - image * height, 0),
                         std::min(band.end - image * height, height)};
        compute_rows(args, filters, image, rows, scratch);
      }
    });
  }

 private:
  void compute_rows(const KernelArgs& args, const RightBlock<T>& filters, std::int64_t image,
                    Range rows, std::byte* scratch) const {
    const WindowAxis& vertical = windows_.vertical;
    const std::int64_t width = windows_.horizontal.count;
    T* result = args.output<T>() + image * vertical.size * row_size_;
    std::fill_n(result + rows.begin * row_size_, rows.size() * row_size_, T{});
    for (std::int64_t y = 0; y < vertical.count; ++y) {
      const Range taps = taps_within(vertical, y, rows);
      if (taps.size() == 0) continue;
      const Matrix<const T> pixels{
          args.input<T>(0) + (image * vertical.count + y) * width * inputs_, width, inputs_,
          inputs_};
      for (const Range strip : Blocks({0, width}, strip_rows_)) {
        const Matrix<T> terms{terms_.in(scratch), strip.size(), window_size_, window_size_};
        filters.multiply(pixels.row_part(strip), terms, {});
        for (std::int64_t x = strip.begin; x < strip.end; ++x) {
          add_window(terms.at(x - strip.begin, 0), y, x, taps, result);
        }
      }
    }
  }

  void add_window(const T* terms, std::int64_t y, std::int64_t x, Range vertical_taps,
                  T* result) const {
    const auto& [batch, vertical, horizontal, channels] = windows_;
    const std::int64_t top = y * vertical.stride - vertical.before;
    const std::int64_t left = x * horizontal.stride - horizontal.before;
    const Range taps = taps_within(horizontal, x, {0, horizontal.size});
    for (const Range run : Blocks(taps, horizontal.dilation == 1 ? horizontal.taps : 1)) {
      const std::int64_t column = (left + run.begin * horizontal.dilation) * channels;
      for (std::int64_t tap = vertical_taps.begin; tap < vertical_taps.end; ++tap) {
        const T* source = terms + (tap * horizontal.taps + run.begin) * channels;
        T* target = result + (top + tap * vertical.dilation) * row_size_ + column;
        for (std::int64_t i = 0; i < run.size() * channels; ++i) target[i] += source[i];
      }
    }
  }

  TileRoutines<T> tile_ = tile_routines<T>();
  graph::Windows windows_;
  std::int64_t inputs_;
  std::int64_t window_size_;
  std::int64_t row_size_;
  std::int64_t strip_rows_;
  int workers_;
  ScratchLayout layout_;
  ScratchSlot<T> panels_;
  ScratchSlot<T> terms_;
};

}  // namespace

Kernel bind_overlap_add(DType dtype, const graph::Windows& windows, std::int64_t inputs) {
  return dispatch_floating(dtype,
                           [&]<class T>() { return kernel_of(OverlapAdd<T>(windows, inputs)); });
}

}  // namespace tideflow::cpu
