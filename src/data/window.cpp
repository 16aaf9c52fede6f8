#include <algorithm>
#include <deque>
#include <utility>

#include "data/elements.h"
#include "data/stage.h"

namespace tideflow::data {
namespace {

struct WindowShape {
  /// From a full window's first element to its last, both included.
  std::int64_t reach;
  std::int64_t shift;
  std::int64_t stride;
  bool drop_remainder;

  std::int64_t count_in(std::int64_t elements) const {
    if (elements < 0) return elements;
    if (!drop_remainder) return divide_up(elements, shift);
    return elements < reach ? 0 : (elements - reach) / shift + 1;
  }
};

class WindowCursor final : public Cursor {
 public:
  WindowCursor(CursorPointer input, const Nest& spec, const WindowShape& shape)
      : input_(std::move(input)), spec_(spec), shape_(shape) {}

  std::optional<Nest> next() override {
    input_->skip(std::exchange(gap_, 0));
    for (const Nest& element : read_elements(*input_, shape_.reach - std::ssize(buffer_))) {
      buffer_.push_back(leaves_of(element));
    }
    const std::int64_t held = std::ssize(buffer_);
    if (held < (shape_.drop_remainder ? shape_.reach : 1)) return std::nullopt;

    std::size_t column = 0;
    Nest window = map_leaves(spec_, [&](const Nest& leaf_spec) {
      std::vector<Nest> values;
      values.reserve(divide_up(held, shape_.stride));
      for (std::int64_t i = 0; i < divide_up(held, shape_.stride); ++i) {
        values.push_back(buffer_[i * shape_.stride][column]);
      }
      ++column;
      return list_dataset(leaf_spec, std::move(values)).to_nest();
    });
    const std::int64_t dropped = std::min(held, shape_.shift);
    buffer_.erase(buffer_.begin(), buffer_.begin() + dropped);
    gap_ = shape_.shift - dropped;
    return window;
  }

 private:
  CursorPointer input_;
  const Nest& spec_;
  WindowShape shape_;
  /// The leaves of each element.
  std::deque<std::vector<Nest>> buffer_;
  /// The elements before the next window that are in none.
  std::int64_t gap_ = 0;
};

}  // namespace

Dataset Dataset::window(std::int64_t size, const WindowOptions& options) const {
  const std::int64_t shift = options.shift.value_or(size);
  require_count("window", "size", size, 1);
  require_count("window", "shift", shift, 1);
  require_count("window", "stride", options.stride, 1);
  const std::int64_t span = std::min(capped_product(size - 1, options.stride), kNoLimit - 1);
  const WindowShape shape{span + 1, shift, options.stride, options.drop_remainder};
  Nest spec =
      map_leaves(element_spec(), [](const Nest& leaf) { return list_dataset(leaf, {}).to_nest(); });
  return make_stage(std::move(spec), shape.count_in(cardinality()), source().randomness(),
                    [input = *this, shape](const Pass& pass) {
                      return std::make_unique<WindowCursor>(input.source().open(pass),
                                                            input.element_spec(), shape);
                    });
}

}  // namespace tideflow::data
