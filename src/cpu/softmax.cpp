// Softmax along the last axis, and the cross-entropy that is built on it.
//
// Rows are taken a block at a time. The exponentials and logarithms, which cost the most, run over
// the whole block as one flat array, so vectors are full however narrow the rows are.
#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "core/dispatch.h"
#include "core/memory.h"
#include "cpu/kernels.h"
#include "cpu/lines.h"
#include "cpu/softmax_block.h"
#include "cpu/targets.h"
#include "cpu/threads.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/softmax.cpp"
#include <hwy/foreach_target.h>

#include "cpu/vector_math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tideflow::cpu::HWY_NAMESPACE {
namespace {

constexpr auto kLanes = static_cast<std::int64_t>(kFloatLanes);
static_assert(kLanes <= kSoftmaxSlack);

/// Writes x - max(x), and up to a vector of junk after it. A NaN need not win the maximum, as it
/// reaches the sum anyway.
HWY_INLINE float subtract_peak(const float* x, std::int64_t count, float* shifted) {
  constexpr float kLowest = -std::numeric_limits<float>::infinity();
  const std::int64_t whole = (count - 1) / kLanes * kLanes;
  const Floats last = load_first(x + whole, count - whole, kLowest);
  Floats peak = last;
  for (std::int64_t i = 0; i < whole; i += kLanes) peak = hn::Max(peak, hn::LoadU(kFloats, x + i));
  peak = hn::MaxOfLanes(kFloats, peak);
  for (std::int64_t i = 0; i < whole; i += kLanes) {
    hn::StoreU(hn::Sub(hn::LoadU(kFloats, x + i), peak), kFloats, shifted + i);
  }
  hn::StoreU(hn::Sub(last, peak), kFloats, shifted + whole);
  return hn::GetLane(peak);
}

HWY_INLINE float sum_of(const float* x, std::int64_t count) {
  // Subtotals keep a row as wide as a vocabulary accurate.
  constexpr std::int64_t kRun = 64 * kLanes;
  const std::int64_t whole = (count - 1) / kLanes * kLanes;
  Floats total = load_first(x + whole, count - whole);
  for (std::int64_t begin = 0; begin < whole; begin += kRun) {
    Floats subtotal = splat(0);
    for (std::int64_t i = begin; i < std::min(whole, begin + kRun); i += kLanes) {
      subtotal = hn::Add(subtotal, hn::LoadU(kFloats, x + i));
    }
    total = hn::Add(total, subtotal);
  }
  return hn::GetLane(hn::SumOfLanes(kFloats, total));
}

/// Multiplies each row by its own number, or subtracts that. A row's last vector spills into the
/// next row, which is written after it, because partial stores are slow.
template <bool kScales>
HWY_INLINE void write_rows(const SoftmaxBlock<float>& block, const float* values,
                           const float* per_row) {
  const std::int64_t classes = block.classes;
  const std::int64_t size = block.rows * classes;
  float* const out = block.out;
  for (std::int64_t row = 0, begin = 0; begin < size; ++row, begin += classes) {
    const Floats operand = splat(per_row[row]);
    for (std::int64_t i = begin; i < begin + classes; i += kLanes) {
      const Floats value = hn::LoadU(kFloats, values + i);
      const Floats result = kScales ? hn::Mul(value, operand) : hn::Sub(value, operand);
      if (i + kLanes <= size) {
        hn::StoreU(result, kFloats, out + i);
      } else {
        store_first(result, out + i, size - i);
      }
    }
  }
}

void normalize_floats(const SoftmaxBlock<float>& block) {
  const std::int64_t rows = block.rows;
  const std::int64_t classes = block.classes;
  const std::int64_t size = rows * classes;
  float* const shifted = block.scratch;
  float* const exponentials = shifted + size + kSoftmaxSlack;
  std::array<float, kSoftmaxBlockRows + kSoftmaxSlack> sums;

  for (std::int64_t row = 0; row < rows; ++row) {
    block.peaks[row] =
        subtract_peak(block.logits + row * classes, classes, shifted + row * classes);
  }
  hn::StoreU(splat(0), kFloats, shifted + size);
  hn::StoreU(splat(0), kFloats, exponentials + size);
  for (std::int64_t i = 0; i < size; i += kLanes) {
    hn::StoreU(exp_nonpositive(hn::LoadU(kFloats, shifted + i)), kFloats, exponentials + i);
  }
  for (std::int64_t row = 0; row < rows; ++row) {
    sums[row] = sum_of(exponentials + row * classes, classes);
  }
  hn::StoreU(splat(1), kFloats, sums.data() + rows);
  for (std::int64_t row = 0; row < rows; row += kLanes) {
    const Floats sum = hn::LoadU(kFloats, sums.data() + row);
    hn::StoreU(log(sum), kFloats, block.log_sums + row);
    hn::StoreU(hn::Div(splat(1), sum), kFloats, sums.data() + row);
  }
  if (block.logarithm) {
    write_rows<false>(block, shifted, block.log_sums);
  } else {
    write_rows<true>(block, exponentials, sums.data());
  }
}

}  // namespace
}  // namespace tideflow::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tideflow::cpu {
namespace {

/// The block and its two scratch copies stay in the L1 cache.
constexpr std::int64_t kBlockElements = 1024;
constexpr std::int64_t kElementsPerWorker = std::int64_t{1} << 13;

void normalize_doubles(const SoftmaxBlock<double>& block) {
  const std::int64_t classes = block.classes;
  for (std::int64_t row = 0; row < block.rows; ++row) {
    const double* x = block.logits + row * classes;
    double* out = block.out + row * classes;
    const double peak = *std::max_element(x, x + classes);
    double sum = 0;
    for (std::int64_t i = 0; i < classes; ++i) sum += block.scratch[i] = std::exp(x[i] - peak);
    const double log_sum = std::log(sum);
    for (std::int64_t i = 0; i < classes; ++i) {
      out[i] = block.logarithm ? x[i] - peak - log_sum : block.scratch[i] / sum;
    }
    block.peaks[row] = peak;
    block.log_sums[row] = log_sum;
  }
}

/// Cuts logits [rows, classes] into blocks, and shares them among workers.
template <class T>
class RowBlocks {
 public:
  explicit RowBlocks(const Shape& shape)
      : lines_(lines_along(shape, -1)),
        block_rows_(std::clamp<std::int64_t>(kBlockElements / std::max<std::int64_t>(shape[-1], 1),
                                             1, kSoftmaxBlockRows)),
        worker_bytes_(lines_.outer == 0
                          ? 0
                          : align_up(2 * (block_rows_ * shape[-1] + kSoftmaxSlack) * sizeof(T))),
        workers_(static_cast<int>(std::clamp<std::int64_t>(
            lines_.outer, 1, workers_for(lines_.size(), kElementsPerWorker)))) {
    if constexpr (std::is_same_v<T, float>) {
      normalize_ = TIDEFLOW_CHOOSE(normalize_floats);
    } else {
      normalize_ = normalize_doubles;
    }
  }

  std::size_t scratch_bytes() const { return workers_ * worker_bytes_; }
  void normalize(const SoftmaxBlock<T>& block) const { normalize_(block); }

  /// Calls `visit(block, first_row)` for each block.
  template <class Visit>
  void for_each(const T* logits, T* out, std::byte* scratch, const Visit& visit) const {
    run_workers(workers_, [&](int worker) {
      std::array<T, kSoftmaxBlockRows> peaks;
      std::array<T, kSoftmaxBlockRows + kSoftmaxSlack> log_sums;
      const Range rows = share(lines_.outer, worker, workers_);
      for (std::int64_t first = rows.begin; first < rows.end; first += block_rows_) {
        visit(SoftmaxBlock<T>{.logits = logits + first * lines_.length,
                              .rows = std::min(block_rows_, rows.end - first),
                              .classes = lines_.length,
                              .out = out + first * lines_.length,
                              .peaks = peaks.data(),
                              .log_sums = log_sums.data(),
                              .scratch = reinterpret_cast<T*>(scratch + worker * worker_bytes_)},
              first);
      }
    });
  }

 private:
  Lines lines_;
  std::int64_t block_rows_;
  std::size_t worker_bytes_;
  int workers_;
  void (*normalize_)(const SoftmaxBlock<T>&);
};

Kernel bind_softmax(const KernelSpec& spec) {
  return dispatch_floating(spec.dtype(0), [&]<class T>() -> Kernel {
    const RowBlocks<T> blocks(spec.shape(0));
    const auto run = [blocks, logarithm = spec.op == "log_softmax"](const KernelArgs& args) {
      blocks.for_each(args.input<T>(0), args.output<T>(), args.scratch,
                      [&](SoftmaxBlock<T> block, std::int64_t /*first_row*/) {
                        block.logarithm = logarithm;
                        blocks.normalize(block);
                      });
    };
    return {.run = run, .scratch_bytes = blocks.scratch_bytes(), .overwrites = {{0, 0}}};
  });
}

Kernel bind_sparse_cross_entropy(const KernelSpec& spec) {
  return dispatch_floating(spec.dtype(1), [&]<class T>() -> Kernel {
    const RowBlocks<T> blocks(spec.shape(1));
    const auto run = [blocks, label_dtype = spec.dtype(0), rows = spec.shape(0).size(),
                      classes = spec.shape(1)[-1]](const KernelArgs& args) {
      const Labels labels(args.inputs[0], label_dtype);
      labels.check(rows, classes);
      const auto visit = [&](const SoftmaxBlock<T>& block, std::int64_t first) {
        T* losses = args.output<T>(0) + first;
        // The labels' logits are read first, as the output may overwrite them.
        for (std::int64_t row = 0; row < block.rows; ++row) {
          losses[row] = block.logits[row * classes + labels[first + row]];
        }
        blocks.normalize(block);
        for (std::int64_t row = 0; row < block.rows; ++row) {
          losses[row] = block.log_sums[row] + (block.peaks[row] - losses[row]);
          block.out[row * classes + labels[first + row]] -= 1;
        }
      };
      blocks.for_each(args.input<T>(1), args.output<T>(1), args.scratch, visit);
    };
    return {.run = run, .scratch_bytes = blocks.scratch_bytes(), .overwrites = {{1, 1}}};
  });
}

}  // namespace

KernelFamily softmax_kernels() {
  return {
      {"softmax", bind_softmax},
      {"log_softmax", bind_softmax},
      {"sparse_cross_entropy", bind_sparse_cross_entropy},
  };
}

}  // namespace tideflow::cpu
#endif
