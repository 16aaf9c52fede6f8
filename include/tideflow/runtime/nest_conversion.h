// Between C++ values and nests, so that compiled functions can take and return ordinary types.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <tuple>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

#include "tideflow/runtime/nest.h"

namespace tideflow {
namespace detail {

template <class T>
inline constexpr bool kIsVector = false;
template <class T>
inline constexpr bool kIsVector<std::vector<T>> = true;

template <class T>
concept TupleLike = requires { std::tuple_size<T>::value; };

template <class T>
concept ConvertsItself = requires(const T& value) { T::from_nest(value.to_nest()); };

/// The alternative of `Nest::Static` that holds a `T`.
template <class T>
using StaticType = std::conditional_t<
    std::is_floating_point_v<T>, double,
    std::conditional_t<std::is_integral_v<T> && !std::is_same_v<T, bool>, std::int64_t, T>>;

}  // namespace detail

/// Tensors stay tensors; vectors, pairs and tuples become lists; numbers, strings and variables
/// become static values. Any other type needs a `to_nest()` and a static `from_nest(nest)`.
template <class T>
Nest to_nest(const T& value) {
  if constexpr (std::is_same_v<T, Nest> || std::is_same_v<T, Tensor>) {
    return value;
  } else if constexpr (detail::ConvertsItself<T>) {
    return value.to_nest();
  } else if constexpr (detail::kIsVector<T>) {
    std::vector<Nest> items;
    items.reserve(value.size());
    for (const auto& item : value) items.push_back(to_nest<typename T::value_type>(item));
    return Nest::list(std::move(items));
  } else if constexpr (detail::TupleLike<T>) {
    return std::apply([](const auto&... items) { return Nest::list({to_nest(items)...}); }, value);
  } else {
    return Nest::of(static_cast<detail::StaticType<T>>(value));
  }
}

/// The inverse of `to_nest`.
template <class T>
T from_nest(const Nest& nest) {
  if constexpr (std::is_same_v<T, Nest>) {
    return nest;
  } else if constexpr (std::is_same_v<T, Tensor>) {
    return nest.is_none() ? Tensor() : nest.tensor();
  } else if constexpr (detail::ConvertsItself<T>) {
    return T::from_nest(nest);
  } else if constexpr (detail::kIsVector<T>) {
    T values;
    for (const Nest& item : nest.items()) values.push_back(from_nest<typename T::value_type>(item));
    return values;
  } else if constexpr (detail::TupleLike<T>) {
    return [&]<std::size_t... kIndex>(std::index_sequence<kIndex...>) {
      return T{from_nest<std::tuple_element_t<kIndex, T>>(nest.at(kIndex))...};
    }(std::make_index_sequence<std::tuple_size_v<T>>());
  } else {
    return static_cast<T>(std::get<detail::StaticType<T>>(nest.static_value()));
  }
}

}  // namespace tideflow
