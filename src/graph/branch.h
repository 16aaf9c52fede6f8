// The op behind `cond` and `case`, as passes see it. `control/` builds its nodes and has its
// gradient.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "graph/graph.h"

namespace tideflow::graph {

namespace names {

/// (choice, operands...) {`Branch`} -> the results of one arm. The choice is an int32 scalar, and
/// one that is out of range takes the last arm.
inline constexpr std::string_view kBranch = "branch";

}  // namespace names

/// The attributes of a branch.
struct Branch {
  struct Arm {
    /// Takes all the operands.
    Region body;
    /// Which output each of its results is. The outputs that it leaves out are `absent_value`s.
    /// That is how an arm keeps a value for its own gradient.
    Ints outputs;

    std::optional<std::size_t> result_for(std::size_t output) const;
  };

  std::vector<Arm> arms;

  static Branch of(const Attrs& attrs);
  Attrs attrs() const;

  /// The arm that the choice at this address takes.
  std::size_t chosen(const void* choice) const {
    return std::min<std::size_t>(*static_cast<const std::uint32_t*>(choice), arms.size() - 1);
  }
  Specs output_specs() const;
};

/// The sizes on which both agree. Throws ShapeError if their dtypes or ranks differ.
TensorSpec common_spec(const TensorSpec& a, const TensorSpec& b);

/// What stands for a value that was never computed: zeros, with 0 for any size that is not known.
Shape absent_shape(const TensorSpec& spec);
Array absent_value(const TensorSpec& spec);

}  // namespace tideflow::graph
