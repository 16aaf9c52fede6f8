#include <algorithm>
#include <utility>

#include "core/interrupt.h"
#include "data/elements.h"
#include "data/randomness.h"
#include "data/stage.h"

namespace tideflow::data {
namespace {

class RepeatCursor final : public Cursor {
 public:
  RepeatCursor(const Source& source, std::int64_t rounds, const Pass& pass)
      : source_(source), rounds_(rounds), pass_(pass) {}

  std::optional<Nest> next() override {
    while (round_ < rounds_) {
      if (std::optional<Nest> element = input().next()) {
        has_given_ = true;
        return element;
      }
      end_round();
    }
    return std::nullopt;
  }

  std::int64_t skip(std::int64_t count) override {
    std::int64_t left = count;
    while (left > 0 && round_ < rounds_) {
      if (const std::int64_t length = source_.cardinality(); length > 0 && !input_) {
        const std::int64_t whole = std::min(left / length, rounds_ - round_);
        round_ += whole;
        left -= whole * length;
        if (whole > 0) continue;
      }
      const std::int64_t skipped = input().skip(left);
      has_given_ = has_given_ || skipped > 0;
      left -= skipped;
      if (left > 0) end_round();
    }
    return count - left;
  }

  std::optional<Nest> next_batch(std::int64_t size) override {
    std::vector<Nest> parts;
    while (size > 0 && round_ < rounds_) {
      if (std::optional<Nest> part = input().next_batch(size)) {
        has_given_ = true;
        size -= row_count("batch", *part);
        parts.push_back(std::move(*part));
      }
      if (size > 0) end_round();
    }
    if (parts.empty()) return std::nullopt;
    return join_batches(parts);
  }

 private:
  Cursor& input() {
    if (!input_) {
      Pass pass = input_pass(pass_, round_);
      // Not a sum, or the rounds of one epoch would come again in the next.
      if (round_ > 0) pass.epoch = draw_at(pass.epoch, round_);
      input_ = source_.open(pass);
    }
    return *input_;
  }

  void end_round() {
    // An empty dataset that is repeated for ever must still end.
    round_ = has_given_ || rounds_ != kNoLimit ? round_ + 1 : rounds_;
    has_given_ = false;
    input_.reset();
    poll_interrupt();
  }

  const Source& source_;
  std::int64_t rounds_;
  Pass pass_;
  std::int64_t round_ = 0;
  CursorPointer input_;
  bool has_given_ = false;
};

std::int64_t repeated_cardinality(std::int64_t once, std::int64_t count) {
  if (once == 0 || count == 0) return 0;
  if (count == -1) return kInfiniteCardinality;
  return once < 0 ? once : capped_product(once, count);
}

}  // namespace

Dataset Dataset::repeat(std::int64_t count) const {
  require_count("repeat", "count", count, -1);
  Randomness randomness = source().randomness();
  // `take` after this counts steps, and splits nothing off.
  randomness.reshuffles = randomness.reshuffles && count != -1;
  return make_stage(element_spec(), repeated_cardinality(cardinality(), count),
                    std::move(randomness),
                    [input = *this, rounds = count == -1 ? kNoLimit : count](const Pass& pass) {
                      return std::make_unique<RepeatCursor>(input.source(), rounds, pass);
                    });
}

}  // namespace tideflow::data
