#pragma once

#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "data/randomness.h"

namespace tideflow::data {

/// Gives the items of a stream in random order, each drawn from the next `capacity`.
template <class Item>
class ShuffleBuffer {
 public:
  ShuffleBuffer(std::int64_t capacity, std::int64_t seed) : capacity_(capacity), seed_(seed) {}

  /// `read` gives the stream's next item, or nothing.
  template <class Read>
  std::optional<Item> draw(const Read& read) {
    while (std::ssize(items_) < capacity_) {
      std::optional<Item> item = read();
      if (!item) break;
      items_.push_back(std::move(*item));
    }
    if (items_.empty()) return std::nullopt;
    // The remainder of 64 bits has no bias that any buffer could show.
    const auto bits = static_cast<std::uint64_t>(draw_at(seed_, drawn_++));
    std::swap(items_[bits % items_.size()], items_.back());
    std::optional<Item> item = std::move(items_.back());
    items_.pop_back();
    return item;
  }

  bool is_untouched() const { return drawn_ == 0 && items_.empty(); }
  const std::vector<Item>& items() const { return items_; }
  /// Goes on as a buffer would that holds `items` after so many draws.
  void resume(std::vector<Item> items, std::int64_t drawn) {
    items_ = std::move(items);
    drawn_ = drawn;
  }

 private:
  std::int64_t capacity_;
  std::int64_t seed_;
  std::int64_t drawn_ = 0;
  std::vector<Item> items_;
};

}  // namespace tideflow::data
