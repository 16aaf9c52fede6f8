// Making and describing spaces.
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "agents/space_impl.h"
#include "runtime/apply.h"
#include "tideflow/ops/shapes.h"
#include "tideflow/runtime/context.h"

namespace tideflow::agents {
namespace {

using Kind = Space::Kind;

constexpr std::array kKindNames = {"Box",           "Discrete", "MultiBinary",
                                   "MultiDiscrete", "Tuple",    "Dict"};
/// Keeps the choices of a discrete element exact as doubles.
constexpr double kLargestChoice = 1e15;

const char* name_of(Kind kind) { return kKindNames[static_cast<std::size_t>(kind)]; }

std::vector<double> spread(Kind kind, const Tensor& bound, const Shape& shape) {
  const EagerScope eager;
  return composed(name_of(kind), [&] {
    return broadcast_to(Tensor(bound.adapted_to(float64).array()), shape).to_vector<double>();
  });
}

Space::Impl leaf(Kind kind, const TensorSpec& spec, const Tensor& low, const Tensor& high) {
  if (!is_numeric(spec.dtype) && spec.dtype != boolean) {
    fail<DTypeError>(name_of(kind), "it cannot hold {}.", spec.dtype);
  }
  if (spec.shape.size() < 1) {
    fail<ShapeError>(name_of(kind), "the shape must be known and have elements, but is {}.",
                     spec.shape);
  }
  Space::Impl impl{kind, spec, spread(kind, low, spec.shape), spread(kind, high, spec.shape)};
  for (std::size_t i = 0; i < impl.low.size(); ++i) {
    if (impl.low[i] <= impl.high[i] && impl.low[i] != INFINITY && impl.high[i] != -INFINITY)
      continue;
    fail<ValueError>(name_of(kind), "nothing lies between the bounds {} and {}.", impl.low[i],
                     impl.high[i]);
  }
  // As the dtype has them, so that what is clipped to them lies inside.
  impl.low = tensor_of(impl.low, spec).to_vector<double>();
  impl.high = tensor_of(impl.high, spec).to_vector<double>();
  for (std::size_t i = 0; i < impl.low.size(); ++i) {
    impl.flat_size += impl.is_one_hot() ? impl.choices(i) : 1;
  }
  return impl;
}

Space::Impl choices_leaf(Kind kind, const Tensor& counts, const Tensor& start) {
  if (is_floating(counts.dtype()) || is_floating(start.dtype())) {
    fail<DTypeError>(name_of(kind), "it takes integers, but was given floats.");
  }
  const std::vector<double> low = spread(kind, start, counts.shape());
  std::vector<double> high = counts.to_vector<double>();
  for (std::size_t i = 0; i < high.size(); ++i) {
    if (high[i] < 1 || high[i] + std::abs(low[i]) > kLargestChoice) {
      fail<ValueError>(name_of(kind), "there cannot be {} choices from {} on.", high[i], low[i]);
    }
    high[i] += low[i] - 1;
  }
  return leaf(kind, {counts.shape(), int64}, constant(low, counts.shape()),
              constant(high, counts.shape()));
}

Space::Impl branch(Kind kind, std::vector<Space> parts, std::vector<std::string> keys = {}) {
  if (parts.empty()) fail<ValueError>(name_of(kind), "it needs at least one part.");
  Space::Impl impl{.kind = kind, .parts = std::move(parts), .keys = std::move(keys)};
  for (const Space& part : impl.parts) impl.flat_size += part.flat_size();
  return impl;
}

Space::Impl named_branch(const std::vector<std::pair<std::string, Space>>& entries) {
  std::vector<Space> parts;
  std::vector<std::string> keys;
  for (const auto& [key, part] : entries) {
    if (std::ranges::count(keys, key) > 0) fail<ValueError>("Dict", "\"{}\" is there twice.", key);
    keys.push_back(key);
    parts.push_back(part);
  }
  return branch(Kind::dict, std::move(parts), std::move(keys));
}

const Space::Impl& only_leaf(const Space& space) {
  if (!space.impl().has_parts()) return space.impl();
  fail<StateError>(name_of(space.kind()), "only its parts have a shape and bounds.");
}

/// One number if all are equal, as those of an image are.
std::vector<double> condensed(const std::vector<double>& numbers) {
  const bool is_uniform = std::ranges::count(numbers, numbers[0]) == std::ssize(numbers);
  return is_uniform ? std::vector{numbers[0]} : numbers;
}

std::string bounds_text(const std::vector<double>& bounds) {
  const std::vector<double> numbers = condensed(bounds);
  if (numbers.size() == 1) return fmt::format("{:g}", numbers[0]);
  return to_string(constant(numbers).array());
}

template <class T>
T entry_of(const Config& config, std::string_view key) {
  T value;
  read_option(config.at(key), value);
  return value;
}

Space::Impl leaf_from_config(Kind kind, const Config& config) {
  const auto shape = entry_of<Shape>(config, "shape");
  if (kind == Kind::multi_binary) return MultiBinary(shape).impl();
  const auto bound = [&](std::string_view key) {
    const auto numbers = entry_of<std::vector<double>>(config, key);
    return constant(numbers, numbers.size() == 1 ? Shape() : shape);
  };
  if (kind == Kind::box)
    return leaf(kind, {shape, entry_of<DType>(config, "dtype")}, bound("low"), bound("high"));
  const std::vector<double> low = spread(kind, bound("low"), shape);
  std::vector<double> counts = spread(kind, bound("high"), shape);
  for (std::size_t i = 0; i < counts.size(); ++i) counts[i] += 1 - low[i];
  return choices_leaf(kind, tensor_of(counts, {shape, int64}), tensor_of(low, {shape, int64}));
}

}  // namespace

bool Space::Impl::is_bounded(std::size_t element) const {
  // Many environments write the largest number of their dtype where they mean no bound.
  const double largest = spec.dtype == int64 ? 0x1p62 : std::numeric_limits<float>::max();
  return low[element] > -largest && high[element] < largest;
}

Nest Space::Impl::nest_of(std::vector<Nest> items) const {
  if (kind == Kind::tuple) return Nest::list(std::move(items));
  std::vector<std::pair<std::string, Nest>> entries;
  entries.reserve(items.size());
  for (Nest& item : items) entries.emplace_back(keys[entries.size()], std::move(item));
  return Nest::dict(std::move(entries));
}

Space::Space(Impl impl) : impl_(std::make_shared<const Impl>(std::move(impl))) {}

Box::Box(const Tensor& low, const Tensor& high, DType dtype)
    : Box(low, high, composed("Box", [&] { return broadcast_shapes(low.shape(), high.shape()); }),
          dtype) {}

Box::Box(const Tensor& low, const Tensor& high, const Shape& shape, DType dtype)
    : Space(leaf(Kind::box, {shape, dtype}, low, high)) {}

Discrete::Discrete(std::int64_t n, std::int64_t start)
    : Space(choices_leaf(Kind::discrete, n, start)) {}

MultiBinary::MultiBinary(const Shape& shape)
    : Space(leaf(Kind::multi_binary, {shape, int32}, 0, 1)) {}

MultiDiscrete::MultiDiscrete(const Tensor& nvec, const Tensor& start)
    : Space(choices_leaf(Kind::multi_discrete, nvec, start)) {}

Tuple::Tuple(std::vector<Space> parts) : Space(branch(Kind::tuple, std::move(parts))) {}

Dict::Dict(const std::vector<std::pair<std::string, Space>>& entries)
    : Space(named_branch(entries)) {}

Space::Kind Space::kind() const { return impl_->kind; }
const std::vector<Space>& Space::parts() const { return impl_->parts; }
const std::vector<std::string>& Space::keys() const { return impl_->keys; }
const TensorSpec& Space::spec() const { return only_leaf(*this).spec; }
Tensor Space::low() const { return tensor_of(impl_->low, spec()); }
Tensor Space::high() const { return tensor_of(impl_->high, spec()); }
std::int64_t Space::flat_size() const { return impl_->flat_size; }

const std::string& Space::host_dtype() const { return impl_->host_dtype; }

Space Space::with_host_dtype(std::string name) const {
  Impl named = only_leaf(*this);
  named.host_dtype = std::move(name);
  return Space(std::move(named));
}

std::vector<Space> Space::leaves() const {
  if (!impl_->has_parts()) return {*this};
  std::vector<Space> all;
  for (const Space& part : parts()) std::ranges::copy(part.leaves(), std::back_inserter(all));
  return all;
}

bool Space::is_bounded() const {
  for (std::size_t i = 0; i < impl_->low.size(); ++i) {
    if (!impl_->is_bounded(i)) return false;
  }
  return std::ranges::all_of(parts(), &Space::is_bounded);
}

bool Space::operator==(const Space& other) const {
  const Impl& a = *impl_;
  const Impl& b = *other.impl_;
  return a.kind == b.kind && a.spec == b.spec && a.low == b.low && a.high == b.high &&
         a.keys == b.keys && a.parts == b.parts;
}

Config Space::config() const {
  const Nest kind = to_option(name_of(impl_->kind));
  if (!impl_->has_parts()) {
    return Nest::dict({{"kind", kind},
                       {"shape", to_option(spec().shape)},
                       {"dtype", to_option(spec().dtype)},
                       {"host_dtype", to_option(host_dtype())},
                       {"low", to_option(condensed(impl_->low))},
                       {"high", to_option(condensed(impl_->high))}});
  }
  std::vector<Nest> configs;
  for (const Space& part : parts()) configs.push_back(part.config());
  return Nest::dict({{"kind", kind}, {"parts", impl_->nest_of(std::move(configs))}});
}

Space Space::from_config(const Config& config) {
  const auto* named = std::ranges::find(kKindNames, entry_of<std::string>(config, "kind"));
  if (named == kKindNames.end()) refuse_option("the kind of a space", config.at("kind"));
  const auto kind = static_cast<Kind>(named - kKindNames.begin());
  if (kind == Kind::tuple || kind == Kind::dict) {
    const Nest& configs = config.at("parts");
    std::vector<Space> parts;
    for (const Config& part : configs.items()) parts.push_back(from_config(part));
    if (kind == Kind::tuple) return Tuple(std::move(parts));
    if (configs.kind() != Nest::Kind::dict) refuse_option("a dict of spaces", configs);
    return Space(branch(kind, std::move(parts), configs.keys()));
  }
  return Space(leaf_from_config(kind, config))
      .with_host_dtype(entry_of<std::string>(config, "host_dtype"));
}

std::string to_string(const Space& space) {
  const Space::Impl& impl = space.impl();
  std::vector<std::string> arguments;
  if (impl.has_parts()) {
    for (std::size_t i = 0; i < impl.parts.size(); ++i) {
      arguments.push_back((impl.keys.empty() ? "" : impl.keys[i] + ": ") +
                          to_string(impl.parts[i]));
    }
  } else if (impl.is_one_hot()) {
    Ints counts(impl.low.size());
    for (std::size_t i = 0; i < counts.size(); ++i) counts[i] = impl.choices(i);
    arguments = {to_string(constant(counts, impl.spec.shape).array())};
    if (condensed(impl.low) != std::vector{0.0})
      arguments.push_back("start=" + bounds_text(impl.low));
  } else if (impl.kind == Kind::box) {
    arguments = {bounds_text(impl.low), bounds_text(impl.high), to_string(impl.spec)};
  } else {
    arguments = {to_string(impl.spec.shape)};
  }
  return fmt::format("{}({})", name_of(impl.kind), fmt::join(arguments, ", "));
}

}  // namespace tideflow::agents
