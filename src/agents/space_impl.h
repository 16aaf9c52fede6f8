#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "tideflow/agents/space.h"

namespace tideflow::agents {

struct Space::Impl {
  bool has_parts() const { return kind == Kind::tuple || kind == Kind::dict; }
  bool is_one_hot() const { return kind == Kind::discrete || kind == Kind::multi_discrete; }
  /// Of a discrete element.
  std::int64_t choices(std::size_t element) const {
    return static_cast<std::int64_t>(high[element] - low[element]) + 1;
  }
  bool is_bounded(std::size_t element) const;
  /// The items, as the list or the dict that a value is.
  Nest nest_of(std::vector<Nest> items) const;

  Kind kind;
  TensorSpec spec{};
  /// For each element. Both are included.
  std::vector<double> low{};
  std::vector<double> high{};
  std::vector<Space> parts{};
  std::vector<std::string> keys{};
  std::int64_t flat_size = 0;
  std::string host_dtype{};
};

/// The nearest values that the dtype has.
Tensor tensor_of(std::span<const double> elements, const TensorSpec& spec);

/// What a replay keeps of an observation: that of a `Box` in its shape, and any other flat. It is
/// float32, unless the box is of uint8.
TensorSpec stored_spec(const Space& space);
/// Throws as `flatten` does.
Tensor stored_observation(const Space& space, const Nest& value);

}  // namespace tideflow::agents
