#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "tideflow/runtime/nest.h"

namespace tideflow {

/// The results of a step or an epoch by name, in the order in which they were set. Most are
/// numbers, but a metric may give a tensor, and a callback may add anything.
class Logs {
 public:
  using Entry = std::pair<std::string, Nest>;

  /// Adds or replaces a value. A numeric scalar tensor becomes a number.
  void set(std::string_view name, Nest value);
  void set(std::string_view name, double value) { set(name, Nest::of(value)); }

  /// Throws ValueError, listing the names, unless there is a number of this name.
  double at(std::string_view name) const;
  /// Null if there is no such value.
  const Nest* find(std::string_view name) const;
  bool contains(std::string_view name) const { return find(name) != nullptr; }
  /// For messages: "loss, accuracy".
  std::string names() const;

  bool empty() const { return entries_.empty(); }
  auto begin() const { return entries_.begin(); }
  auto end() const { return entries_.end(); }

 private:
  std::vector<Entry> entries_;
};

/// Nothing unless `value` is a number, or a numeric tensor with one element.
std::optional<double> logged_number(const Nest& value);

}  // namespace tideflow
