// Reductions over any set of axes. Adjacent reduced axes are folded together, in one stage. Long
// runs are halved recursively, so rounding errors grow with the logarithm of their length.
#include <algorithm>
#include <array>
#include <utility>
#include <vector>

#include "core/memory.h"
#include "cpu/folds.h"
#include "cpu/kernels.h"
#include "cpu/lines.h"
#include "cpu/threads.h"
#include "graph/primitives.h"

namespace tideflow::cpu {
namespace {

// A block has few enough terms per running total to lose under 1e-6, and enough to hide the cost
// of the recursion.
constexpr std::int64_t kBlockLength = 1024;
constexpr std::int64_t kBlockRows = 64;
// Columns are folded this many at a time, which bounds the partial results on the stack.
constexpr std::int64_t kColumnsAtOnce = 128;
constexpr std::size_t kLargestElement = sizeof(double);
constexpr std::int64_t kFoldedPerWorker = std::int64_t{1} << 16;

void fold_run(const Fold& fold, const std::byte* x, std::int64_t length, std::byte* out) {
  if (length <= kBlockLength) return fold.rows(x, 1, length, out);
  alignas(kLargestElement) std::array<std::byte, 2 * kLargestElement> halves;
  const std::int64_t half = share(length, 0, 2, kBlockLength).end;
  fold_run(fold, x, half, halves.data());
  fold_run(fold, x + half * fold.element_size, length - half, halves.data() + fold.element_size);
  fold.columns(halves.data(), 2, 1, 1, out);
}

void fold_tile(const Fold& fold, const std::byte* x, std::int64_t rows, std::int64_t width,
               std::int64_t stride, std::byte* out) {
  if (rows <= kBlockRows) return fold.columns(x, rows, width, stride, out);
  alignas(kAlignment) std::array<std::byte, 2 * kColumnsAtOnce * kLargestElement> halves;
  const std::int64_t half = share(rows, 0, 2, kBlockRows).end;
  fold_tile(fold, x, half, width, stride, halves.data());
  fold_tile(fold, x + half * stride * fold.element_size, rows - half, width, stride,
            halves.data() + width * fold.element_size);
  fold.columns(halves.data(), 2, width, width, out);
}

/// Folds [outer, length, inner] to [outer, inner].
class Stage {
 public:
  Stage(Fold fold, Lines lines)
      : fold_(fold),
        lines_(lines),
        tiles_((lines.inner + kColumnsAtOnce - 1) / kColumnsAtOnce),
        workers_(workers_for(lines.size(), kFoldedPerWorker)),
        splits_length_(workers_ > 1 && lines.outer * tiles_ < std::int64_t{8} * workers_) {}

  std::size_t output_bytes() const { return lines_.outer * lines_.inner * fold_.element_size; }
  std::size_t scratch_bytes() const { return splits_length_ ? workers_ * output_bytes() : 0; }

  void run(const std::byte* x, std::byte* out, std::byte* scratch) const {
    const Range all_tiles = {0, lines_.outer * tiles_};
    if (!splits_length_) {
      parallel_for(all_tiles.end, workers_,
                   [&](Range tiles) { fold_part(x, tiles, {0, lines_.length}, out); });
      return;
    }
    run_workers(workers_, [&](int worker) {
      fold_part(x, all_tiles, share(lines_.length, worker, workers_),
                scratch + worker * output_bytes());
    });
    const std::int64_t results = lines_.outer * lines_.inner;
    fold_.columns(scratch, workers_, results, results, out);
  }

 private:
  /// Folds the positions `along` the lines in some tiles, which count across `outer`.
  void fold_part(const std::byte* x, Range tiles, Range along, std::byte* out) const {
    const auto [outer, length, inner] = lines_;
    const std::size_t size = fold_.element_size;
    if (inner == 1 && along.size() == length && length <= kBlockLength) {
      fold_.rows(x + tiles.begin * length * size, tiles.size(), length, out + tiles.begin * size);
      return;
    }
    for (std::int64_t tile = tiles.begin; tile < tiles.end; ++tile) {
      const std::int64_t matrix = tile / tiles_;
      const std::int64_t column = tile % tiles_ * kColumnsAtOnce;
      const std::byte* source = x + ((matrix * length + along.begin) * inner + column) * size;
      std::byte* target = out + (matrix * inner + column) * size;
      if (inner == 1) {
        fold_run(fold_, source, along.size(), target);
      } else {
        fold_tile(fold_, source, along.size(), std::min(kColumnsAtOnce, inner - column), inner,
                  target);
      }
    }
  }

  Fold fold_;
  Lines lines_;
  std::int64_t tiles_;
  int workers_;
  /// With too few tiles to share evenly, each worker takes a part of every line.
  bool splits_length_;
};

/// The lines that each stage folds. The longest go first, which leaves the least for the others.
std::vector<Lines> plan_stages(const Shape& from, const Shape& to) {
  Ints sizes;
  std::vector<int> reduced;
  bool in_reduced = false;
  for (int axis = -from.rank(); axis < 0; ++axis) {
    if (from[axis] == 1) continue;
    const bool reduces = axis < -to.rank() || to[axis] == 1;
    if (sizes.empty() || reduces != in_reduced) {
      if (reduces) reduced.push_back(static_cast<int>(sizes.size()));
      sizes.push_back(1);
    }
    sizes.back() *= from[axis];
    in_reduced = reduces;
  }
  if (reduced.empty()) return {{.inner = from.size()}};

  std::vector<Lines> stages;
  while (!reduced.empty()) {
    const auto longest = std::max_element(reduced.begin(), reduced.end(),
                                          [&](int a, int b) { return sizes[a] < sizes[b]; });
    stages.push_back(lines_along(sizes, *longest));
    sizes[*longest] = 1;
    reduced.erase(longest);
  }
  return stages;
}

/// For an op whose output's shape broadcasts to its input's.
Kernel bind_fold(const KernelSpec& spec, FoldKind kind) {
  const Fold fold = fold_for(kind, spec.dtype(0));
  const Shape& to = spec.outputs[0].shape;
  if (spec.shape(0).size() == 0) {
    return {[fold, count = to.size()](const KernelArgs& args) {
      fold.rows(args.inputs[0], count, 0, args.outputs[0]);
    }};
  }

  std::vector<Stage> stages;
  std::size_t scratch_bytes = 0;
  std::size_t results_bytes = 0;
  for (const Lines& lines : plan_stages(spec.shape(0), to)) {
    if (!stages.empty()) results_bytes += align_up(stages.back().output_bytes());
    stages.emplace_back(fold, lines);
    scratch_bytes = std::max(scratch_bytes, stages.back().scratch_bytes());
  }
  return {.run =
              [stages = std::move(stages), results_bytes](const KernelArgs& args) {
                const auto* x = args.input<std::byte>(0);
                std::byte* const scratch = args.scratch + results_bytes;
                std::byte* result = args.scratch;
                for (std::size_t i = 0; i + 1 < stages.size(); ++i) {
                  stages[i].run(x, result, scratch);
                  x = result;
                  result += align_up(stages[i].output_bytes());
                }
                stages.back().run(x, args.output<std::byte>(), scratch);
              },
          .scratch_bytes = results_bytes + scratch_bytes};
}

template <FoldKind kKind>
Kernel bind_fold(const KernelSpec& spec) {
  return bind_fold(spec, kKind);
}

}  // namespace

KernelFamily reduction_kernels() {
  return {
      {graph::names::kSumTo, bind_fold<FoldKind::sum>},
      {"reduce_prod", bind_fold<FoldKind::product>},
      {"reduce_max", bind_fold<FoldKind::maximum>},
      {"reduce_min", bind_fold<FoldKind::minimum>},
      {"euclidean_norm", bind_fold<FoldKind::euclidean_norm>},
  };
}

}  // namespace tideflow::cpu
