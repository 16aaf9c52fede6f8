#include <utility>

#include "core/interrupt.h"
#include "data/shuffle_buffer.h"
#include "data/slices.h"
#include "runtime/apply.h"

namespace tideflow::data {
namespace {

class ShuffleCursor final : public Cursor {
 public:
  ShuffleCursor(CursorPointer input, std::int64_t buffer_size, std::int64_t seed)
      : input_(std::move(input)), buffer_(buffer_size, seed) {}

  std::optional<Nest> next() override {
    return buffer_.draw([&] {
      poll_interrupt();
      return input_->next();
    });
  }

 private:
  CursorPointer input_;
  ShuffleBuffer<Nest> buffer_;
};

}  // namespace

Dataset Dataset::shuffle(std::int64_t buffer_size, const ShuffleOptions& options) const {
  if (buffer_size == kUnknownCardinality) buffer_size = kNoLimit;
  require_at_least("shuffle", "buffer_size", buffer_size, 1);
  if (buffer_size == kNoLimit && cardinality() == kInfiniteCardinality) {
    fail<ValueError>("shuffle", "no buffer can hold an infinite dataset. Give a buffer_size.");
  }
  Randomness randomness = with_random_stage(source().randomness(), options.seed);
  randomness.reshuffles = randomness.reshuffles || options.reshuffle_each_iteration;
  const OrderSeed seed(randomness.stages.back(), options.seed.has_value(),
                       options.reshuffle_each_iteration);
  return make_stage(element_spec(), cardinality(), std::move(randomness),
                    [input = *this, buffer_size, seed](const Pass& pass) -> CursorPointer {
                      if (const auto* slices = dynamic_cast<const Slices*>(&input.source())) {
                        return slices->open_shuffled(buffer_size, seed(pass));
                      }
                      return std::make_unique<ShuffleCursor>(input.source().open(input_pass(pass)),
                                                             buffer_size, seed(pass));
                    });
}

}  // namespace tideflow::data
