// The gradient of a convolution's filters: the transposed matrix of windows, times the gradient of
// the result. The windows are the depth of this product, and each patch is one block of it.
#include <algorithm>
#include <utility>

#include "core/dispatch.h"
#include "cpu/correlation.h"
#include "cpu/depthwise.h"
#include "cpu/panels.h"
#include "cpu/patches.h"

namespace tideflow::cpu {
namespace {

/// Writes `parts()` partial gradients end to end, each the sum over a share of the patches.
template <class T>
class FilterGradient {
 public:
  FilterGradient(const graph::Windows& windows, const Shape& filters)
      : inputs_(filters[2]),
        groups_(windows.channels / inputs_),
        rows_(windows.taps() * inputs_),
        columns_(filters[3]),
        patches_(windows, inputs_, sizeof(T), 1) {
    // Each part needs memory for a whole gradient, so workers share the rows of large filters.
    constexpr std::int64_t kMostPartialElements = std::int64_t{1} << 20;
    const int workers = convolution_workers(windows.count(), rows_, columns_);
    const std::int64_t affordable =
        std::min(patches_.count(), kMostPartialElements / filters.size());
    parts_ = static_cast<int>(std::clamp<std::int64_t>(affordable, 1, workers));
    row_shares_ = static_cast<int>(std::min<std::int64_t>(workers / parts_, rows_));

    block_columns_ = choose_blocking(tile_, patches_.most_windows(), columns_ / groups_).columns;
    patch_ = layout_.add<T>(patches_.size());
    panels_ = layout_.add<T>(patches_.most_windows() * block_columns_);
  }

  int parts() const { return parts_; }

  void run(const KernelArgs& args) const {
    run_workers(parts_ * row_shares_, layout_.bytes(), [&](int worker, std::byte* scratch) {
      const int part = worker / row_shares_;
      const Range rows = share(rows_, worker % row_shares_, row_shares_);
      const Matrix<T> gradient{args.output<T>() + part * rows_ * columns_, rows_, columns_,
                               columns_};
      const Range own = share(patches_.count(), part, parts_);
      for (std::int64_t index = own.begin; index < own.end; ++index) {
        patches_.copy(args.inputs[0], index, patch_.in(scratch));
        const Range windows = patches_.windows(index);
        const Matrix<const T> upstream{args.input<T>(1) + windows.begin * columns_, windows.size(),
                                       columns_, columns_};
        multiply(upstream, gradient, rows, index > own.begin, scratch);
      }
    });
  }

 private:
  void multiply(const Matrix<const T>& upstream, const Matrix<T>& gradient, Range rows,
                bool accumulate, std::byte* scratch) const {
    const std::int64_t outputs = columns_ / groups_;
    for (std::int64_t group = 0; group < groups_; ++group) {
      const Scattered<T> a{patch_.in(scratch) + group * inputs_, patches_.element_offsets().data(),
                           patches_.window_offsets().data()};
      for (const Range columns : Blocks({group * outputs, (group + 1) * outputs}, block_columns_)) {
        const RightBlock<T> b(tile_, upstream.column_part(columns), rows.size(),
                              panels_.in(scratch));
        const Matrix<T> c = gradient.part(rows, columns);
        b.multiply(a.from(rows.begin, 0), c, addend_if(accumulate, c));
      }
    }
  }

  TileRoutines<T> tile_ = tile_routines<T>();
  std::int64_t inputs_;
  std::int64_t groups_;
  std::int64_t rows_;
  std::int64_t columns_;
  Patches patches_;
  int parts_ = 1;
  int row_shares_ = 1;
  std::int64_t block_columns_ = 0;
  ScratchLayout layout_;
  ScratchSlot<T> patch_;
  ScratchSlot<T> panels_;
};

}  // namespace

Kernel bind_conv2d_filter_gradient(const KernelSpec& spec, SharedEpilogue epilogue) {
  const TensorSpec& filters = spec.outputs[0];
  const graph::Windows windows =
      graph::convolution_windows(spec.shape(0), filters.shape, spec.attrs);
  if (is_depthwise(windows, filters.shape))
    return bind_depthwise_filter_gradient(filters, windows, std::move(epilogue));
  return dispatch_floating(filters.dtype, [&]<class T>() {
    FilterGradient<T> gradient(windows, filters.shape);
    const int parts = gradient.parts();
    return sum_parts(kernel_of(std::move(gradient)), parts, filters, std::move(epilogue));
  });
}

}  // namespace tideflow::cpu
