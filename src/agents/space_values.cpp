// Checking, flattening and making the values of a space.
#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>

#include "agents/space_impl.h"
#include "core/format.h"
#include "tideflow/core/error.h"

namespace tideflow::agents {
namespace {

using Leaf = Space::Impl;

template <class T>
void write_nearest(std::span<const double> elements, Array& array) {
  using Limits = std::numeric_limits<T>;
  std::ranges::transform(elements, array.mutable_values<T>().begin(), [](double x) {
    if (Limits::has_infinity && std::isinf(x)) return static_cast<T>(x);
    if (x >= static_cast<double>(Limits::max())) return Limits::max();
    if (x <= static_cast<double>(Limits::lowest())) return Limits::lowest();
    return static_cast<T>(Limits::is_integer ? std::round(x) : x);
  });
}

/// Where a part is in a value. Its text is made only for an error.
struct Place {
  const std::string& root;
  const Place* outer = nullptr;
  const Space* holder = nullptr;
  std::size_t index = 0;

  std::string text() const {
    if (outer == nullptr) return root;
    if (holder->keys().empty()) return fmt::format("{}[{}]", outer->text(), index);
    return fmt::format("{}[\"{}\"]", outer->text(), holder->keys()[index]);
  }
};

template <class E>
[[noreturn]] void refuse_value(const Place& place, std::string_view what, const Space& space) {
  throw E(fmt::format("{} {}, but its space is {}.", place.text(), what, to_string(space)));
}

const Tensor& numbers_in(const Space& space, const Nest& value, const Place& place) {
  if (value.kind() != Nest::Kind::tensor || value.tensor().dtype() == DType::string) {
    refuse_value<DTypeError>(place, "is " + to_string(value), space);
  }
  if (const Shape& shape = value.tensor().shape(); shape != space.spec().shape) {
    throw ShapeError(fmt::format("{} has the shape {}, but its space declares {}: {}.",
                                 place.text(), shape, space.spec().shape, to_string(space)));
  }
  return value.tensor();
}

/// Calls `visit(leaf, numbers, place)` for each leaf, and throws if the value has another form.
template <class Visit>
void for_each_leaf(const Space& space, const Nest& value, const Place& place, const Visit& visit) {
  if (!space.impl().has_parts()) return visit(space, numbers_in(space, value, place), place);
  const bool is_tuple = space.kind() == Space::Kind::tuple;
  const auto is_present = [&](const std::string& key) { return value.find(key) != nullptr; };
  if (value.kind() != (is_tuple ? Nest::Kind::list : Nest::Kind::dict) ||
      value.items().size() != space.parts().size() ||
      !std::ranges::all_of(space.keys(), is_present)) {
    refuse_value<ValueError>(place, "is " + to_string(value), space);
  }
  for (std::size_t i = 0; i < space.parts().size(); ++i) {
    for_each_leaf(space.parts()[i], is_tuple ? value.at(i) : value.at(space.keys()[i]),
                  {place.root, &place, &space, i}, visit);
  }
}

bool is_inside(const Leaf& leaf, std::size_t element, double x) {
  return x >= leaf.low[element] && x <= leaf.high[element] &&
         (is_floating(leaf.spec.dtype) || x == std::round(x));
}

Tensor flatten_as(const Space& whole, const Nest& value, const std::string& name, Shape shape) {
  Array flat({std::move(shape), float32});
  float* next = flat.mutable_values<float>().data();
  const auto append = [&](const Space& space, const Tensor& numbers, const Place& place) {
    const Leaf& leaf = space.impl();
    const std::vector<double> elements = numbers.to_vector<double>();
    for (std::size_t i = 0; i < elements.size(); ++i) {
      const double x = elements[i];
      if (!(std::abs(x) <= std::numeric_limits<float>::max())) {
        throw NumericsError(fmt::format("{} has {} at position {}.", place.text(), x, i));
      }
      if (leaf.kind != Space::Kind::box && !is_inside(leaf, i, x)) {
        refuse_value<ValueError>(place, fmt::format("has {}", x), space);
      }
      if (!leaf.is_one_hot()) {
        *next++ = static_cast<float>(x);
        continue;
      }
      std::fill_n(next, leaf.choices(i), 0.0F);
      next[static_cast<std::int64_t>(x - leaf.low[i])] = 1;
      next += leaf.choices(i);
    }
  };
  for_each_leaf(whole, value, {name}, append);
  return Tensor(flat);
}

/// The value whose elements are, in order, `element(leaf, index)` within their bounds.
Nest make_value(const Space& space,
                const std::function<double(const Leaf&, std::size_t)>& element) {
  const Leaf& leaf = space.impl();
  if (leaf.has_parts()) {
    std::vector<Nest> items;
    for (const Space& part : space.parts()) items.push_back(make_value(part, element));
    return leaf.nest_of(std::move(items));
  }
  std::vector<double> elements(leaf.low.size());
  for (std::size_t i = 0; i < elements.size(); ++i) {
    elements[i] = std::clamp(element(leaf, i), leaf.low[i], leaf.high[i]);
  }
  return tensor_of(elements, leaf.spec);
}

Nest value_from_flat(const Space& space, const Tensor& flat, bool scales) {
  if (flat.rank() != 1 || flat.shape()[0] != space.flat_size()) {
    throw ShapeError(fmt::format("A flat value of {} has the shape [{}], but this has {}.",
                                 to_string(space), space.flat_size(), flat.shape()));
  }
  const std::vector<double> numbers = flat.to_vector<double>();
  if (!std::ranges::all_of(numbers, [](double x) { return std::isfinite(x); })) {
    throw NumericsError(
        fmt::format("No value of {} follows from {}.", to_string(space), to_string(flat.array())));
  }
  const double* next = numbers.data();
  return make_value(space, [&](const Leaf& leaf, std::size_t i) -> double {
    const double* first = next;
    next += leaf.is_one_hot() ? leaf.choices(i) : 1;
    if (leaf.is_one_hot())
      return leaf.low[i] + static_cast<double>(std::max_element(first, next) - first);
    if (leaf.kind == Space::Kind::multi_binary) return *first > 0 ? 1 : 0;
    if (!scales || !leaf.is_bounded(i)) return *first;
    // The integers at the bounds get as wide a share as the others.
    const double margin = is_floating(leaf.spec.dtype) ? 0 : 0.5;
    return std::lerp(leaf.low[i] - margin, leaf.high[i] + margin, (*first + 1) / 2);
  });
}

/// From a uniform draw in (0, 1): exponential beside one bound, and logistic with none.
double sampled_element(const Leaf& leaf, std::size_t i, double draw) {
  const double low = leaf.low[i];
  const double high = leaf.high[i];
  if (leaf.is_bounded(i)) {
    return is_floating(leaf.spec.dtype) ? std::lerp(low, high, draw)
                                        : std::floor(std::lerp(low, high + 1, draw));
  }
  if (low == -high || (std::isinf(low) && std::isinf(high))) return std::log(draw / (1 - draw));
  return std::abs(low) < std::abs(high) ? low - std::log(draw) : high + std::log(draw);
}

}  // namespace

Tensor tensor_of(std::span<const double> elements, const TensorSpec& spec) {
  Array array(spec);
  switch (spec.dtype) {
    case float32: write_nearest<float>(elements, array); break;
    case int32: write_nearest<std::int32_t>(elements, array); break;
    case int64: write_nearest<std::int64_t>(elements, array); break;
    case uint8: write_nearest<std::uint8_t>(elements, array); break;
    case boolean: write_nearest<bool>(elements, array); break;
    default: write_nearest<double>(elements, array);
  }
  return Tensor(array);
}

TensorSpec stored_spec(const Space& space) {
  if (space.kind() != Space::Kind::box) return {{space.flat_size()}, float32};
  const TensorSpec& spec = space.spec();
  return {spec.shape.rank() > 0 ? spec.shape : Shape{1}, spec.dtype == uint8 ? uint8 : float32};
}

Tensor stored_observation(const Space& space, const Nest& value) {
  const std::string name = "the observation";
  TensorSpec spec = stored_spec(space);
  if (spec.dtype != uint8) return flatten_as(space, value, name, std::move(spec.shape));
  if (const Tensor& bytes = numbers_in(space, value, {name}); bytes.dtype() == uint8) {
    return Tensor(bytes.array().reshaped(spec.shape));
  }
  const std::vector<double> numbers =
      flatten_as(space, value, name, spec.shape).to_vector<double>();
  Tensor bytes = tensor_of(numbers, spec);
  if (bytes.to_vector<double>() != numbers) {
    refuse_value<ValueError>({name}, "has numbers that uint8 cannot hold", space);
  }
  return bytes;
}

Tensor Space::flatten(const Nest& value) const {
  return flatten_as(*this, value, "the value", {flat_size()});
}

Nest Space::unflatten(const Tensor& flat) const {
  return value_from_flat(*this, flat, /*scales=*/false);
}

Nest Space::from_outputs(const Tensor& outputs) const {
  return value_from_flat(*this, outputs, /*scales=*/true);
}

bool Space::contains(const Nest& value) const {
  bool is_all_inside = true;
  const auto check = [&](const Space& space, const Tensor& numbers, const Place& /*place*/) {
    const std::vector<double> elements = numbers.to_vector<double>();
    for (std::size_t i = 0; i < elements.size(); ++i) {
      is_all_inside = is_all_inside && is_inside(space.impl(), i, elements[i]);
    }
  };
  try {
    for_each_leaf(*this, value, {std::string()}, check);
  } catch (const ValueError&) {
    return false;
  }
  return is_all_inside;
}

Nest Space::sample(const RandomSource& source) const {
  constexpr double kMargin = std::numeric_limits<double>::epsilon();
  std::int64_t count = 0;
  for (const Space& leaf : leaves()) count += leaf.spec().shape.size();
  const Tensor draws = random::uniform(
      {count}, {.minval = kMargin, .maxval = 1 - kMargin, .dtype = float64}, source);
  const double* next = draws.values<double>().data();
  return make_value(
      *this, [&](const Leaf& leaf, std::size_t i) { return sampled_element(leaf, i, *next++); });
}

}  // namespace tideflow::agents
