// Kernels that carry a running total along one axis.
#include <algorithm>
#include <array>
#include <type_traits>

#include "core/dispatch.h"
#include "cpu/kernels.h"
#include "cpu/lines.h"
#include "cpu/threads.h"
#include "cpu/wrapping.h"

namespace tideflow::cpu {
namespace {

/// Adjacent lines advance together, so that memory is read in whole cache lines.
constexpr std::int64_t kLinesAtOnce = 64;
constexpr std::int64_t kScannedPerWorker = std::int64_t{1} << 15;

/// A float32 total would stop growing once it is 2^24 times its terms.
template <class T>
using Total = std::conditional_t<std::is_floating_point_v<T>, double, T>;

struct Scan {
  Lines lines;
  bool exclusive;
  bool reverse;
  int workers;

  Scan(const KernelSpec& spec, bool exclusive)
      : lines(lines_along(spec.shape(0), spec.attrs.integer("axis"))),
        exclusive(exclusive),
        reverse(spec.attrs.flag("reverse")),
        workers(workers_for(lines.size(), kScannedPerWorker)) {}

  /// `advance(total, offset)` gives the total that includes the element at `offset`.
  template <class T, class Advance>
  void run(Total<T> start, const Advance& advance, T* out) const {
    const std::int64_t tiles = (lines.inner + kLinesAtOnce - 1) / kLinesAtOnce;
    const std::int64_t stride = reverse ? -lines.inner : lines.inner;
    const auto step = [&](Total<T>& total, std::int64_t offset) {
      const Total<T> next = advance(total, offset);
      out[offset] = static_cast<T>(exclusive ? total : next);
      total = next;
    };
    parallel_for(lines.outer * tiles, workers, [&](Range range) {
      for (std::int64_t tile = range.begin; tile < range.end; ++tile) {
        const std::int64_t column = tile % tiles * kLinesAtOnce;
        const std::int64_t row = tile / tiles * lines.length + (reverse ? lines.length - 1 : 0);
        const std::int64_t first = row * lines.inner + column;
        const std::int64_t width = std::min(kLinesAtOnce, lines.inner - column);
        if (width == 1) {
          Total<T> total = start;
          for (std::int64_t i = 0; i < lines.length; ++i) step(total, first + i * stride);
          continue;
        }
        std::array<Total<T>, kLinesAtOnce> totals;
        totals.fill(start);
        for (std::int64_t i = 0; i < lines.length; ++i) {
          for (std::int64_t c = 0; c < width; ++c) step(totals[c], first + i * stride + c);
        }
      }
    });
  }
};

template <class T, Total<T> (*kJoin)(Total<T>, Total<T>)>
Kernel bind_cumulative(const KernelSpec& spec, Total<T> identity) {
  const Scan scan(spec, spec.attrs.flag("exclusive"));
  return {.run =
              [scan, identity](const KernelArgs& args) {
                const T* x = args.input<T>(0);
                scan.run(
                    identity, [x](Total<T> total, std::int64_t i) { return kJoin(total, x[i]); },
                    args.output<T>());
              },
          .overwrites = {{0, 0}}};
}

Kernel bind_cumsum(const KernelSpec& spec) {
  return dispatch_numeric(spec.dtype(0), [&]<class T>() {
    return bind_cumulative<T, wrapping_add<Total<T>>>(spec, 0);
  });
}

Kernel bind_cumprod(const KernelSpec& spec) {
  return dispatch_numeric(spec.dtype(0), [&]<class T>() {
    return bind_cumulative<T, wrapping_multiply<Total<T>>>(spec, 1);
  });
}

Kernel bind_linear_recurrence(const KernelSpec& spec) {
  return dispatch_floating(spec.dtype(0), [&]<class T>() -> Kernel {
    return {[scan = Scan(spec, true)](const KernelArgs& args) {
      const T* factors = args.input<T>(0);
      const T* terms = args.input<T>(1);
      scan.run(
          0.0, [=](double total, std::int64_t i) { return total * factors[i] + terms[i]; },
          args.output<T>());
    }};
  });
}

}  // namespace

KernelFamily scan_kernels() {
  return {
      {"cumsum", bind_cumsum},
      {"cumprod", bind_cumprod},
      {"linear_recurrence", bind_linear_recurrence},
  };
}

}  // namespace tideflow::cpu
