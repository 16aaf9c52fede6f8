// The transformations that pick elements by their position.
#include <algorithm>
#include <utility>

#include "data/stage.h"
#include "runtime/apply.h"

namespace tideflow::data {
namespace {

/// The `limit` elements after the first `offset`.
class SpanCursor final : public Cursor {
 public:
  SpanCursor(CursorPointer input, std::int64_t offset, std::int64_t limit)
      : input_(std::move(input)), offset_(offset), left_(limit) {}

  std::optional<Nest> next() override {
    if (!reach_start()) return std::nullopt;
    --left_;
    return input_->next();
  }
  std::int64_t skip(std::int64_t count) override {
    if (!reach_start()) return 0;
    const std::int64_t skipped = input_->skip(std::min(count, left_));
    left_ -= skipped;
    return skipped;
  }
  std::optional<Nest> next_batch(std::int64_t size) override {
    if (!reach_start()) return std::nullopt;
    size = std::min(size, left_);
    left_ -= size;
    return input_->next_batch(size);
  }

 private:
  /// False once the span has ended.
  bool reach_start() {
    if (left_ > 0 && offset_ > 0) input_->skip(std::exchange(offset_, 0));
    return left_ > 0;
  }

  CursorPointer input_;
  std::int64_t offset_;
  std::int64_t left_;
};

class ShardCursor final : public Cursor {
 public:
  ShardCursor(CursorPointer input, std::int64_t shards, std::int64_t index)
      : input_(std::move(input)), shards_(shards), gap_(index) {}

  std::optional<Nest> next() override {
    input_->skip(std::exchange(gap_, shards_ - 1));
    return input_->next();
  }
  std::int64_t skip(std::int64_t count) override {
    input_->skip(std::exchange(gap_, 0));
    return divide_up(input_->skip(capped_product(count, shards_)), shards_);
  }

 private:
  CursorPointer input_;
  std::int64_t shards_;
  /// How many elements of other shards come before the next of this one.
  std::int64_t gap_;
};

void warn_if_split_leaks(const Dataset& dataset) {
  if (!dataset.source().randomness().reshuffles) return;
  warn_once(
      "take or skip follows a shuffle that reshuffles at each pass, so a split that is made with "
      "them leaks: its parts share elements. Split before shuffling, or pass "
      "reshuffle_each_iteration=False.");
}

Dataset span_of(const Dataset& input, std::int64_t offset, std::int64_t limit,
                std::int64_t cardinality) {
  return make_stage(input.element_spec(), cardinality, input.source().randomness(),
                    [input, offset, limit](const Pass& pass) {
                      return std::make_unique<SpanCursor>(input.source().open(pass), offset, limit);
                    });
}

}  // namespace

Dataset Dataset::take(std::int64_t count) const {
  require_count("take", "count", count, -1);
  if (count == -1) return *this;
  warn_if_split_leaks(*this);
  const std::int64_t all = cardinality();
  if (all == kInfiniteCardinality || count == 0) return span_of(*this, 0, count, count);
  return span_of(*this, 0, count, std::min(all, count));
}

Dataset Dataset::skip(std::int64_t count) const {
  require_count("skip", "count", count, -1);
  if (count == -1) return take(0);
  warn_if_split_leaks(*this);
  const std::int64_t all = cardinality();
  return span_of(*this, count, kNoLimit, all < 0 ? all : std::max<std::int64_t>(all - count, 0));
}

Dataset Dataset::shard(std::int64_t num_shards, std::int64_t index) const {
  require_count("shard", "num_shards", num_shards, 1);
  if (index < 0 || index >= num_shards) {
    fail<ValueError>("shard", "index must lie in [0, {}), but is {}.", num_shards, index);
  }
  const std::int64_t all = cardinality();
  return make_stage(
      element_spec(), all < 0 ? all : divide_up(std::max<std::int64_t>(all - index, 0), num_shards),
      source().randomness(), [input = *this, num_shards, index](const Pass& pass) {
        return std::make_unique<ShardCursor>(input.source().open(pass), num_shards, index);
      });
}

}  // namespace tideflow::data
