// Distributions. Each element is made from its own fixed words of the key's sequence, so neither
// the number of workers nor the size of the tensor changes it.
#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <numbers>

#include "core/dispatch.h"
#include "cpu/kernels.h"
#include "cpu/philox.h"
#include "cpu/threads.h"

namespace tideflow::cpu {
namespace {

/// A power of two, so that no chunk crosses a multiple of 2^32, and well inside the L1 cache.
constexpr std::int64_t kChunkWords = 1024;
constexpr std::int64_t kDrawsPerWorker = std::int64_t{1} << 13;

template <class T>
constexpr std::int64_t kWordsOf = sizeof(T) / sizeof(std::uint32_t);

std::uint64_t join_words(const std::uint32_t* words) {
  return std::uint64_t{words[0]} << 32U | words[1];
}

/// Uniform in [0, 1), with as many random bits as `T` has digits.
template <class T>
T unit_from(const std::uint32_t* words) {
  if constexpr (std::is_same_v<T, float>) {
    return static_cast<float>(static_cast<std::int32_t>(words[0] >> 8U)) * 0x1p-24F;
  } else {
    return static_cast<double>(static_cast<std::int64_t>(join_words(words) >> 11U)) * 0x1p-53;
  }
}

/// Two independent standard normals, by Box and Muller's transform of two uniforms.
template <class T>
std::array<T, 2> normals_from(const std::uint32_t* words) {
  const T radius = std::sqrt(-2 * std::log(1 - unit_from<T>(words)));
  const T angle = 2 * std::numbers::pi_v<T> * unit_from<T>(words + kWordsOf<T>);
  return {radius * std::cos(angle), radius * std::sin(angle)};
}

/// Deals out the words of a key, which is input 0, to the elements of output 0.
class Draw {
 public:
  Draw(const KernelSpec& spec, std::int64_t words_per_element)
      : count_(spec.outputs[0].shape.size()),
        leading_(spec.outputs[0].shape.rank() > 0 ? spec.outputs[0].shape[0] : 1),
        has_rows_(spec.shape(0).rank() == 2),
        words_per_element_(words_per_element),
        workers_(workers_for(count_, kDrawsPerWorker)) {}

  /// How many elements the replicas before this one draw with the same key. A tensor that does not
  /// follow the rows of the batch is the same for all.
  std::int64_t elements_before(const KernelArgs& args) const {
    if (!has_rows_) return 0;
    const std::int64_t first = args.input<std::int64_t>(0)[2];
    const std::int64_t rows = args.input<std::int64_t>(0)[3];
    return first > 0 && rows > 0 && leading_ % rows == 0 ? first * (count_ / rows) : 0;
  }

  /// Calls `convert(words, first, count)` for each chunk of elements. The words are those of
  /// element `first` on, and lie within whole blocks.
  template <class Convert>
  void run(const KernelArgs& args, const Convert& convert) const {
    const std::int64_t per_chunk = kChunkWords / words_per_element_;
    const std::int64_t before = elements_before(args);
    run_workers(workers_, [&](int worker) {
      std::array<std::uint32_t, kChunkWords> words;
      const Range range = share(count_, worker, workers_, per_chunk);
      for (std::int64_t first = range.begin, count = 0; first < range.end; first += count) {
        count = std::min(per_chunk - (before + first) % per_chunk, range.end - first);
        const std::int64_t word = (before + first) * words_per_element_;
        const std::int64_t skew = word % kWordsPerBlock;
        generate_(args.input<std::int64_t>(0), word / kWordsPerBlock,
                  (skew + count * words_per_element_ + kWordsPerBlock - 1) / kWordsPerBlock,
                  words.data());
        convert(words.data() + skew, first, count);
      }
    });
  }

  /// A fresh block for an element whose draw was rejected, from beyond the reach of any tensor.
  std::array<std::uint32_t, kWordsPerBlock> retry(const KernelArgs& args, std::uint64_t element,
                                                  std::uint64_t attempt) const {
    std::array<std::uint32_t, kWordsPerBlock> words{};
    generate_(args.input<std::int64_t>(0), attempt << 48U | (elements_before(args) + element), 1,
              words.data());
    return words;
  }

 private:
  std::int64_t count_;
  std::int64_t leading_;
  bool has_rows_;
  std::int64_t words_per_element_;
  int workers_;
  RandomBlocks generate_ = random_blocks();
};

Kernel bind_uniform(const KernelSpec& spec) {
  return dispatch_floating(spec.outputs[0].dtype, [&]<class T>() -> Kernel {
    return {[draw = Draw(spec, kWordsOf<T>)](const KernelArgs& args) {
      draw.run(args, [&](const std::uint32_t* words, std::int64_t first, std::int64_t count) {
        T* out = args.output<T>() + first;
        for (std::int64_t i = 0; i < count; ++i) out[i] = unit_from<T>(words + i * kWordsOf<T>);
      });
    }};
  });
}

Kernel bind_normal(const KernelSpec& spec) {
  const bool truncated = spec.attrs.flag("truncated");
  return dispatch_floating(spec.outputs[0].dtype, [&]<class T>() -> Kernel {
    return {[draw = Draw(spec, kWordsOf<T>), truncated](const KernelArgs& args) {
      draw.run(args, [&](const std::uint32_t* words, std::int64_t first, std::int64_t count) {
        T* out = args.output<T>() + first;
        // A pair may begin in the rows of the replica before.
        for (std::int64_t i = -((draw.elements_before(args) + first) % 2); i < count; i += 2) {
          const std::array<T, 2> pair = normals_from<T>(words + i * kWordsOf<T>);
          if (i >= 0) out[i] = pair[0];
          if (i + 1 < count) out[i + 1] = pair[1];
        }
        for (std::int64_t i = 0; truncated && i < count; ++i) {
          for (std::uint64_t attempt = 1; std::abs(out[i]) >= 2; ++attempt) {
            out[i] = normals_from<T>(draw.retry(args, first + i, attempt).data())[0];
          }
        }
      });
    }};
  });
}

/// A whole block, read as a fraction, times `span`: 128 bits leave no bias that could be measured.
std::uint64_t integer_below(std::uint64_t span, const std::uint32_t* words) {
  const __uint128_t carry = __uint128_t{join_words(words + 2)} * span >> 64U;
  return static_cast<std::uint64_t>((__uint128_t{join_words(words)} * span + carry) >> 64U);
}

template <class T>
Kernel bind_integers_of(const KernelSpec& spec) {
  return {[draw = Draw(spec, kWordsPerBlock)](const KernelArgs& args) {
    const std::int64_t low = *args.input<T>(1);
    const std::int64_t high = *args.input<T>(2);
    if (low >= high) {
      throw ValueError(fmt::format("minval must be below maxval, but got {} and {}.", low, high));
    }
    const auto start = static_cast<std::uint64_t>(low);
    const std::uint64_t span = static_cast<std::uint64_t>(high) - start;
    draw.run(args, [&](const std::uint32_t* words, std::int64_t first, std::int64_t count) {
      T* out = args.output<T>() + first;
      for (std::int64_t i = 0; i < count; ++i) {
        out[i] = static_cast<T>(start + integer_below(span, words + i * kWordsPerBlock));
      }
    });
  }};
}

Kernel bind_integers(const KernelSpec& spec) {
  return spec.dtype(1) == int32 ? bind_integers_of<std::int32_t>(spec)
                                : bind_integers_of<std::int64_t>(spec);
}

Kernel bind_dropout_mask(const KernelSpec& spec) {
  return {[draw = Draw(spec, 1), dtype = spec.dtype(1)](const KernelArgs& args) {
    const double rate = dtype == float32 ? *args.input<float>(1) : *args.input<double>(1);
    if (std::isnan(rate) || rate < 0 || rate >= 1) {
      throw ValueError(fmt::format("the rate must lie in [0, 1), but is {:g}.", rate));
    }
    const auto threshold = static_cast<std::uint32_t>(rate * 0x1p32);
    draw.run(args, [&](const std::uint32_t* words, std::int64_t first, std::int64_t count) {
      bool* keep = args.output<bool>() + first;
      for (std::int64_t i = 0; i < count; ++i) keep[i] = words[i] >= threshold;
    });
  }};
}

/// The running totals of exp(logits), up to a common factor.
template <class T>
void accumulate_weights(const T* logits, std::int64_t classes, double* totals) {
  const double peak = *std::max_element(logits, logits + classes);
  double total = 0;
  for (std::int64_t i = 0; i < classes; ++i) totals[i] = total += std::exp(logits[i] - peak);
  if (!std::isnan(total)) return;
  // The row's number would mislead, because a shard sees only its own part of the batch.
  throw ValueError("a row of the logits has a NaN or an infinity, or nothing but minus infinity.");
}

Kernel bind_pick_classes(const KernelSpec& spec) {
  const std::int64_t samples = spec.shape(1)[1];
  const std::int64_t rows = samples == 0 ? 0 : spec.shape(0)[0];
  const std::int64_t classes = rows == 0 ? 0 : spec.shape(0)[1];
  return dispatch_floating(spec.dtype(0), [&]<class T>() -> Kernel {
    const auto run = [rows, classes, samples](const KernelArgs& args) {
      auto* totals = reinterpret_cast<double*>(args.scratch);
      for (std::int64_t row = 0; row < rows; ++row) {
        accumulate_weights(args.input<T>(0) + row * classes, classes, totals);
        for (std::int64_t i = row * samples; i < (row + 1) * samples; ++i) {
          const double point = args.input<double>(1)[i] * totals[classes - 1];
          args.output<std::int64_t>()[i] =
              std::upper_bound(totals, totals + classes - 1, point) - totals;
        }
      }
    };
    return {.run = run, .scratch_bytes = classes * sizeof(double)};
  });
}

/// Maps a point in [0, 1) to a class.
class ClassAtPoint {
 public:
  explicit ClassAtPoint(const KernelSpec& spec)
      : classes_(spec.attrs.integer("classes")),
        is_table_(spec.attrs.text("distribution") == "table"),
        is_uniform_(spec.attrs.text("distribution") == "uniform"),
        log_range_(std::log1p(classes_)) {}

  std::int64_t operator()(double point, const double* totals) const {
    if (is_table_) {
      return std::upper_bound(totals, totals + classes_ - 1, point * totals[classes_ - 1]) - totals;
    }
    const double position =
        is_uniform_ ? point * static_cast<double>(classes_) : std::expm1(point * log_range_);
    return position < static_cast<double>(classes_ - 1) ? static_cast<std::int64_t>(position)
                                                        : classes_ - 1;
  }

 private:
  std::int64_t classes_;
  bool is_table_;
  bool is_uniform_;
  double log_range_;
};

Kernel bind_draw_candidates(const KernelSpec& spec) {
  const std::int64_t count = spec.attrs.integer("count");
  // Enough for every class of a log-uniform distribution, and an end for a table of tiny weights.
  const std::int64_t most_draws = (std::int64_t{1} << 24) + 1000 * count;
  const auto run = [=, class_at = ClassAtPoint(spec), unique = spec.attrs.flag("unique"),
                    generate = random_blocks()](const KernelArgs& args) {
    auto* const sorted = reinterpret_cast<std::int64_t*>(args.scratch);
    std::int64_t draws = 0;
    for (std::int64_t found = 0; found < count; ++draws) {
      if (draws == most_draws) {
        throw ValueError(
            fmt::format("too few classes are likely enough to draw {} different ones.", count));
      }
      std::array<std::uint32_t, kWordsPerBlock> words{};
      generate(args.input<std::int64_t>(0), draws, 1, words.data());
      const std::int64_t drawn = class_at(unit_from<double>(words.data()), args.input<double>(1));
      if (unique) {
        std::int64_t* place = std::lower_bound(sorted, sorted + found, drawn);
        if (place != sorted + found && *place == drawn) continue;
        std::copy_backward(place, sorted + found, sorted + found + 1);
        *place = drawn;
      }
      args.output<std::int64_t>(0)[found++] = drawn;
    }
    *args.output<double>(1) = static_cast<double>(draws);
  };
  return {.run = run, .scratch_bytes = count * sizeof(std::int64_t)};
}

}  // namespace

KernelFamily random_kernels() {
  return {
      {"random_uniform", bind_uniform},    {"random_normal", bind_normal},
      {"random_integers", bind_integers},  {"dropout_mask", bind_dropout_mask},
      {"pick_classes", bind_pick_classes}, {"draw_candidates", bind_draw_candidates},
  };
}

}  // namespace tideflow::cpu
