#pragma once

#include <initializer_list>
#include <utility>
#include <vector>

#include "tideflow/runtime/config.h"

namespace tideflow {

/// An argument that is one number or a list of them.
struct Numbers {
  Numbers() = default;
  Numbers(double value) : values{value} {}
  Numbers(std::initializer_list<double> list) : values(list) {}
  Numbers(std::vector<double> list) : values(std::move(list)) {}

  /// None if there are none.
  friend Nest to_option(const Numbers& numbers) {
    if (numbers.values.empty()) return {};
    return numbers.values.size() == 1 ? to_option(numbers.values[0]) : to_option(numbers.values);
  }
  friend void read_option(const Nest& option, Numbers& numbers) {
    numbers.values.clear();
    if (!option.is_none()) read_option(option, numbers.values);
  }

  std::vector<double> values;
};

}  // namespace tideflow
