// Finds a stock class by its name in a config.
#pragma once

#include <fmt/core.h>

#include <initializer_list>
#include <string>
#include <string_view>

#include "tideflow/core/error.h"
#include "tideflow/runtime/config.h"

namespace tideflow {

template <class T>
struct ClassEntry {
  std::string_view class_name;
  T (*make)(const ClassConfig& wanted);
};

/// Takes "GlorotUniform" or "glorot_uniform". `kind` names the table in the error for any other.
template <class T>
T make_from_table(std::string_view kind, const ClassConfig& wanted,
                  std::initializer_list<ClassEntry<T>> table) {
  std::string names;
  for (const ClassEntry<T>& entry : table) {
    const std::string snake = snake_case(entry.class_name);
    if (wanted.class_name == entry.class_name || wanted.class_name == snake) {
      return entry.make({std::string(entry.class_name), wanted.config});
    }
    names += fmt::format("{}{}", names.empty() ? "" : ", ", snake);
  }
  throw ValueError(
      fmt::format("There is no {} \"{}\". Choose from: {}.", kind, wanted.class_name, names));
}

/// The plain form of something that was made from these arguments.
inline Nest described(const char* class_name, const Fields& fields) {
  return to_option(ClassConfig{class_name, config_of(fields)});
}

}  // namespace tideflow
