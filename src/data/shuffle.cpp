#include <algorithm>
#include <map>
#include <utility>

#include "core/interrupt.h"
#include "data/shuffle_buffer.h"
#include "data/slices.h"
#include "runtime/apply.h"

namespace tideflow::data {
namespace {

class ShuffleCursor final : public Cursor {
 public:
  ShuffleCursor(const Source& input, const Pass& pass, std::int64_t buffer_size, std::int64_t seed)
      : input_(input.open(input_pass(pass))),
        cardinality_(input.cardinality()),
        buffer_size_(buffer_size),
        seed_(seed),
        buffer_(buffer_size, seed) {}

  std::optional<Nest> next() override {
    return buffer_.draw([&] {
      poll_interrupt();
      return input_->next();
    });
  }

  /// Shuffles positions in place of elements, and then makes only those that the buffer would hold.
  std::int64_t skip(std::int64_t count) override {
    if (count == 0 || cardinality_ < 0 || !buffer_.is_untouched()) return Cursor::skip(count);
    count = std::min(count, cardinality_);
    ShuffleBuffer<std::int64_t> positions(buffer_size_, seed_);
    std::int64_t read = 0;
    for (std::int64_t i = 0; i < count; ++i) {
      poll_interrupt();
      positions.draw([&] { return read < cardinality_ ? std::optional(read++) : std::nullopt; });
    }
    buffer_.resume(elements_at(positions.items(), read), count);
    return count;
  }

 private:
  /// Leaves the input at `end`.
  std::vector<Nest> elements_at(const Ints& positions, std::int64_t end) {
    std::map<std::int64_t, std::size_t> slots;
    for (const std::int64_t position : positions) slots.emplace(position, slots.size());
    std::vector<Nest> elements(positions.size());
    std::int64_t reached = 0;
    for (const auto& [position, slot] : slots) {
      poll_interrupt();
      input_->skip(position - reached);
      std::optional<Nest> element = input_->next();
      if (!element) fail<StateError>("shuffle", "the input ends before its cardinality.");
      elements[slot] = std::move(*element);
      reached = position + 1;
    }
    input_->skip(end - reached);
    return elements;
  }

  CursorPointer input_;
  std::int64_t cardinality_;
  std::int64_t buffer_size_;
  std::int64_t seed_;
  ShuffleBuffer<Nest> buffer_;
};

}  // namespace

Dataset Dataset::shuffle(std::int64_t buffer_size, const ShuffleOptions& options) const {
  if (buffer_size == kUnknownCardinality) buffer_size = kNoLimit;
  require_count("shuffle", "buffer_size", buffer_size, 1);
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
                      return std::make_unique<ShuffleCursor>(input.source(), pass, buffer_size,
                                                             seed(pass));
                    });
}

}  // namespace tideflow::data
