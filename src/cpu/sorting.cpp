#include <algorithm>
#include <bit>
#include <cmath>
#include <compare>
#include <functional>
#include <limits>
#include <type_traits>

#include "core/dispatch.h"
#include "cpu/kernels.h"
#include "cpu/lines.h"
#include "cpu/threads.h"

namespace tideflow::cpu {
namespace {

constexpr std::int64_t kComparisonsPerWorker = std::int64_t{1} << 15;
constexpr std::int64_t kSortedPerWorker = std::int64_t{1} << 11;

/// An output of int32 or int64.
class Positions {
 public:
  Positions(void* data, DType dtype) : data_(data), dtype_(dtype) {}

  void set(std::int64_t i, std::int64_t position) const {
    if (dtype_ == int64) {
      static_cast<std::int64_t*>(data_)[i] = position;
    } else {
      static_cast<std::int32_t*>(data_)[i] = static_cast<std::int32_t>(position);
    }
  }

 private:
  void* data_;
  DType dtype_;
};

template <class T, class Beats>
std::int64_t position_of_best(const T* x, std::int64_t length, std::int64_t stride) {
  std::int64_t best = 0;
  while (best < length && std::isnan(x[best * stride])) ++best;
  if (best == length) return 0;
  T value = x[best * stride];
  for (std::int64_t i = best + 1; i < length; ++i) {
    if (Beats()(x[i * stride], value)) {
      value = x[i * stride];
      best = i;
    }
  }
  return best;
}

template <class Beats>
Kernel bind_position_of_best(const KernelSpec& spec) {
  const Lines lines = lines_along(spec.shape(0), spec.attrs.integer("axis"));
  const int workers = workers_for(lines.size(), kComparisonsPerWorker);
  return dispatch_plain(spec.dtype(0), [&]<class T>() -> Kernel {
    return {[lines, workers, dtype = spec.outputs[0].dtype](const KernelArgs& args) {
      const Positions out(args.outputs[0], dtype);
      parallel_for(lines.outer * lines.inner, workers, [&](Range range) {
        for (std::int64_t line = range.begin; line < range.end; ++line) {
          const std::int64_t matrix = line / lines.inner;
          const T* x = args.input<T>(0) + line + matrix * (lines.length - 1) * lines.inner;
          out.set(line, position_of_best<T, Beats>(x, lines.length, lines.inner));
        }
      });
    }};
  });
}

/// Every dtype sorts as these. No two are equal, which makes any sort stable, and safe with NaN.
struct Ranked {
  std::uint64_t key;
  std::int64_t position;

  auto operator<=>(const Ranked&) const = default;
};

/// An integer that is ordered as `x` is, with NaN last and both zeros alike.
template <class T>
std::uint64_t key_of(T x) {
  constexpr std::uint64_t kSign = std::uint64_t{1} << 63U;
  if constexpr (std::is_floating_point_v<T>) {
    if (std::isnan(x)) return std::numeric_limits<std::uint64_t>::max();
    const auto bits = std::bit_cast<std::uint64_t>(x == 0 ? 0.0 : double{x});
    return (bits & kSign) != 0 ? ~bits : bits | kSign;
  } else {
    return static_cast<std::uint64_t>(std::int64_t{x}) ^ kSign;
  }
}

template <class T>
void rank_row(const void* data, std::int64_t row, std::int64_t length, bool descending,
              Ranked* ranked) {
  const T* x = static_cast<const T*>(data) + row * length;
  for (std::int64_t i = 0; i < length; ++i) {
    ranked[i] = {descending ? ~key_of(x[i]) : key_of(x[i]), i};
  }
}

void sort_first(Ranked* ranked, std::int64_t count, std::int64_t length) {
  // A small heap rejects most elements with one comparison, but a large one is slower than sorting.
  if (count <= length / 16) return std::partial_sort(ranked, ranked + count, ranked + length);
  std::nth_element(ranked, ranked + count, ranked + length);
  std::sort(ranked, ranked + count);
}

Kernel bind_sorted_positions(const KernelSpec& spec) {
  const Lines lines = lines_along(spec.shape(0), -1);
  const auto workers = static_cast<int>(
      std::clamp<std::int64_t>(lines.outer, 1, workers_for(lines.size(), kSortedPerWorker)));
  const auto rank = dispatch_numeric(spec.dtype(0), []<class T>() { return &rank_row<T>; });
  const auto run = [lines, workers, rank, descending = spec.attrs.flag("descending"),
                    count = spec.outputs[0].shape[-1],
                    dtype = spec.outputs[0].dtype](const KernelArgs& args) {
    const Positions out(args.outputs[0], dtype);
    run_workers(workers, [&](int worker) {
      const Range rows = share(lines.outer, worker, workers);
      for (std::int64_t row = rows.begin; row < rows.end; ++row) {
        Ranked* ranked = reinterpret_cast<Ranked*>(args.scratch) + worker * lines.length;
        rank(args.inputs[0], row, lines.length, descending, ranked);
        sort_first(ranked, count, lines.length);
        for (std::int64_t i = 0; i < count; ++i) out.set(row * count + i, ranked[i].position);
      }
    });
  };
  const std::int64_t busy_workers = std::min<std::int64_t>(workers, lines.outer);
  return {.run = run, .scratch_bytes = busy_workers * lines.length * sizeof(Ranked)};
}

template <class T>
std::int64_t insertion_point(const T* sorted, std::int64_t length, T value, bool right) {
  const auto goes_before = [key = key_of(value), right](T x) {
    return right ? key_of(x) <= key : key_of(x) < key;
  };
  // Unlike the standard searches, this loop is well defined for a row that is not sorted.
  std::int64_t low = 0;
  for (std::int64_t high = length; low < high;) {
    const std::int64_t middle = low + (high - low) / 2;
    if (goes_before(sorted[middle])) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return low;
}

Kernel bind_searchsorted(const KernelSpec& spec) {
  return dispatch_numeric(spec.dtype(0), [&]<class T>() -> Kernel {
    const std::int64_t count = spec.shape(1).size();
    return {[count, workers = workers_for(count, kSortedPerWorker), length = spec.shape(0)[-1],
             per_row = spec.shape(1)[-1], right = spec.attrs.flag("right"),
             dtype = spec.outputs[0].dtype](const KernelArgs& args) {
      const Positions out(args.outputs[0], dtype);
      parallel_for(count, workers, [&](Range range) {
        for (std::int64_t i = range.begin; i < range.end; ++i) {
          const T* sorted = args.input<T>(0) + i / per_row * length;
          out.set(i, insertion_point(sorted, length, args.input<T>(1)[i], right));
        }
      });
    }};
  });
}

Kernel bind_in_top_k(const KernelSpec& spec) {
  return dispatch_floating(spec.dtype(1), [&]<class T>() -> Kernel {
    return {[rows = spec.shape(0).size(), classes = spec.shape(1)[-1], dtype = spec.dtype(0),
             k = spec.attrs.ints("k")[0]](const KernelArgs& args) {
      const Labels targets(args.inputs[0], dtype);
      targets.check(rows, classes);
      for (std::int64_t row = 0; row < rows; ++row) {
        const T* scores = args.input<T>(1) + row * classes;
        const T own = scores[targets[row]];
        const auto higher = std::count_if(scores, scores + classes, [own](T x) { return x > own; });
        args.output<bool>()[row] =
            higher < k &&
            std::all_of(scores, scores + classes, [](T x) { return std::isfinite(x); });
      }
    }};
  });
}

}  // namespace

KernelFamily sorting_kernels() {
  return {
      {"argmax", bind_position_of_best<std::greater<>>},
      {"argmin", bind_position_of_best<std::less<>>},
      {"sorted_positions", bind_sorted_positions},
      {"searchsorted", bind_searchsorted},
      {"in_top_k", bind_in_top_k},
  };
}

}  // namespace tideflow::cpu
