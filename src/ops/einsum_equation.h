#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "tideflow/core/shape.h"

namespace tideflow {

/// An einsum equation with a label for every axis. A letter's label is its character. The axes that
/// "..." stands for count from the end like any others: the last is -1.
struct Equation {
  std::vector<Ints> inputs;
  Ints output;
};

constexpr bool is_broadcast_label(std::int64_t label) { return label < 0; }

/// Throws ValueError if `text` is malformed, and ShapeError if it does not fit the ranks.
Equation parse_equation(std::string_view text, const std::vector<Shape>& operands);

}  // namespace tideflow
