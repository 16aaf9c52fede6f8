#pragma once

#include <algorithm>
#include <string_view>
#include <utility>

#include "runtime/apply.h"
#include "tideflow/nn/layer.h"

namespace tideflow {

/// Removes a named argument and reads it like an option; None and absence give `T{}`. A layer hands
/// what is left to `only_input` or `reject_named`.
template <class T>
T take_named(CallArguments& arguments, std::string_view name, std::string_view layer) {
  T value{};
  const Nest* given = arguments.find(name);
  if (given == nullptr) return value;
  if (!given->is_none()) composed(layer, [&] { Field(name, value).set(*given); });
  std::erase_if(arguments.named, [&](const auto& argument) { return argument.first == name; });
  return value;
}

}  // namespace tideflow
