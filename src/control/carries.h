#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "control/leaves.h"
#include "control/user_loop.h"

namespace tideflow {

/// (x) {shape, carry} -> x; a view that throws, naming the carry, unless x has that shape.
inline constexpr std::string_view kKeepsShapeName = "keeps_shape";

/// Holds each step's carries to those that the loop began with.
class Carries {
 public:
  explicit Carries(const UserLoop& loop)
      : loop_(loop), pairing_{loop.op, "carry", loop.carry_names, "is", "the body returns"} {}

  /// What `rule` makes of each leaf of `state` and of `other`, given their number and their name.
  template <class Rule>
  Nest map(const Nest& state, const Nest& other, const Rule& rule) const {
    std::size_t index = 0;
    return zip_leaves(state, other, pairing_,
                      [&](const Nest& first, const Nest& second, const std::string& name) -> Nest {
                        return rule(index++, first, second, name);
                      });
  }

  /// What the user gave, as tensors and arrays.
  Nest initial() const;

  /// For a leaf that may change shape: that of a part, with the sizes that may change unknown.
  std::optional<Shape> open_shape(std::size_t index, const Nest& leaf, std::size_t part) const;

  /// What the body returned, in the structure of what it was given. While tracing, each leaf that
  /// the loop knew enough about has the same parts as before.
  Nest checked(const Nest& given, const Nest& returned) const;

 private:
  std::optional<Shape> invariant(std::size_t index) const;
  Nest checked_leaf(std::size_t index, const Nest& before, const Nest& returned,
                    const std::string& name) const;

  const UserLoop& loop_;
  Pairing pairing_;
};

}  // namespace tideflow
