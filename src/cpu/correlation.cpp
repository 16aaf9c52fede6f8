#include "cpu/correlation.h"

#include <algorithm>
#include <utility>

#include "core/dispatch.h"
#include "cpu/panels.h"
#include "cpu/patches.h"

namespace tideflow::cpu {
namespace {

template <class T>
class Correlation {
 public:
  Correlation(const graph::Windows& windows, FilterLayout filters, SharedEpilogue epilogue)
      : filters_(std::move(filters)),
        depth_(windows.taps() * filters_.inputs),
        columns_(filters_.groups * filters_.outputs),
        workers_(convolution_workers(windows.count(), depth_, columns_)),
        patches_(windows, filters_.inputs, sizeof(T), workers_),
        blocking_(choose_blocking(tile_, depth_, filters_.outputs)),
        panel_size_(depth_ * tile_.panel_width),
        group_size_(divide_up(filters_.outputs, tile_.panel_width) * panel_size_) {
    // Filters that stay in L2 can be swept for a few windows at a time. Larger ones are fetched
    // once for each patch.
    const bool filters_stay = filters_.groups * group_size_ <= kRightBlockSize<T>;
    strip_rows_ = filters_stay
                      ? even_block(patches_.most_windows(), kStripSize / columns_, kTileRows)
                      : patches_.most_windows();
    patch_ = worker_layout_.add<T>(patches_.size());
    destination_ =
        Destination<T>(std::move(epilogue), columns_, strip_rows_ * columns_, worker_layout_);
    packed_ = layout_.add<T>(filters_.groups * group_size_);
  }

  std::size_t scratch_bytes() const { return layout_.bytes(); }

  void run(const KernelArgs& args) const {
    T* packed = packed_.in(args.scratch);
    pack(args.input<T>(1), packed);
    run_workers(workers_, worker_layout_.bytes(), [&](int worker, std::byte* scratch) {
      const Outlet<T> outlet = destination_.open(args, scratch);
      T* patch = patch_.in(scratch);
      const Range own = share(patches_.count(), worker, workers_);
      for (std::int64_t index = own.begin; index < own.end; ++index) {
        patches_.copy(args.inputs[0], index, patch);
        const Range windows = patches_.windows(index);
        for (const Range strip : Blocks(windows, strip_rows_)) {
          const Matrix<T> result = outlet.place(strip, {0, columns_});
          multiply(patch, strip.begin - windows.begin, packed, result);
          outlet.finish(result, strip.begin, 0);
        }
      }
    });
  }

 private:
  void pack(const T* filters, T* packed) const {
    constexpr std::int64_t kElementsPerWorker = 50'000;
    const auto taps = static_cast<std::int64_t>(filters_.tap_offsets.size());
    const int workers = depth_ * columns_ < 2 * kElementsPerWorker ? 1 : workers_;
    parallel_for(filters_.groups * taps, workers, [&](Range range) {
      for (std::int64_t i = range.begin; i < range.end; ++i) {
        const std::int64_t group = i / taps;
        const std::int64_t tap = i % taps;
        tile_.pack(
            {filters + filters_.tap_offsets[tap] + group * filters_.group_stride, filters_.inputs,
             filters_.outputs, filters_.input_stride, filters_.output_stride},
            packed + group * group_size_ + tap * filters_.inputs * tile_.panel_width, panel_size_);
      }
    });
  }

  void multiply(const T* patch, std::int64_t first_window, const T* packed,
                const Matrix<T>& result) const {
    const std::int64_t outputs = filters_.outputs;
    const std::int64_t width = tile_.panel_width;
    for (std::int64_t group = 0; group < filters_.groups; ++group) {
      const Scattered<T> a{patch + group * filters_.inputs, patches_.window_offsets().data(),
                           patches_.element_offsets().data()};
      const Matrix<T> c = result.column_part({group * outputs, (group + 1) * outputs});
      for (const Range columns : Blocks({0, outputs}, blocking_.columns)) {
        const T* panels = packed + group * group_size_ + columns.begin * depth_;
        for (const Range depth : Blocks({0, depth_}, blocking_.depth)) {
          const Panels<T> b{panels + depth.begin * width, depth.size(), width, panel_size_};
          tile_.multiply(a.from(first_window, depth.begin), b, c.column_part(columns),
                         addend_if(depth.begin > 0, c.column_part(columns)));
        }
      }
    }
  }

  TileRoutines<T> tile_ = tile_routines<T>();
  FilterLayout filters_;
  std::int64_t depth_;
  std::int64_t columns_;
  int workers_;
  Patches patches_;
  Blocking blocking_;
  std::int64_t panel_size_;
  std::int64_t group_size_;
  std::int64_t strip_rows_ = 0;
  ScratchLayout worker_layout_;
  ScratchSlot<T> patch_;
  Destination<T> destination_;
  ScratchLayout layout_;
  ScratchSlot<T> packed_;
};

}  // namespace

Kernel bind_correlation(DType dtype, const graph::Windows& windows, FilterLayout filters,
                        SharedEpilogue epilogue) {
  return dispatch_floating(dtype, [&]<class T>() {
    return kernel_of(Correlation<T>(windows, std::move(filters), std::move(epilogue)));
  });
}

int convolution_workers(std::int64_t windows, std::int64_t depth, std::int64_t outputs) {
  return workers_for(windows, divide_up(kProductWorkPerWorker, (depth + 8) * (outputs + 8)));
}

}  // namespace tideflow::cpu
