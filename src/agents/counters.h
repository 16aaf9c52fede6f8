// Numbers that live in variables, so that checkpoints hold them, and seeds that follow from one.
#pragma once

#include <cstdint>
#include <limits>
#include <string>

#include "tideflow/ops/random.h"
#include "tideflow/runtime/module.h"

namespace tideflow::agents {

inline Variable add_state(Module& owner, const std::string& name, const Tensor& initial) {
  return owner.add(name, Variable(initial, {.name = name, .trainable = false}));
}

template <class T>
T number_in(const Variable& variable) {
  return variable.value().item<T>();
}

template <class T>
void set_number(const Variable& variable, T number) {
  variable.assign(Tensor(scalar_array(number)));
}

/// Each has random numbers of its own, so that changing one leaves the others' draws alone.
enum class Purpose : std::uint8_t { networks, updates, evaluation, first_collector };

/// It fits in int32, so that any environment can take it.
inline std::int64_t small_seed_from(const Tensor& key) {
  const random::UniformOptions range{.maxval = std::numeric_limits<std::int32_t>::max(),
                                     .dtype = int64};
  return random::stateless_uniform({}, key, range).item<std::int64_t>();
}

inline std::int64_t seed_for(std::int64_t seed, Purpose purpose, std::int64_t index = 0) {
  return small_seed_from(constant({seed, static_cast<std::int64_t>(purpose) + index}));
}

}  // namespace tideflow::agents
