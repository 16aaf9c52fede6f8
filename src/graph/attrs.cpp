#include "graph/attrs.h"

#include <algorithm>
#include <bit>
#include <functional>
#include <type_traits>
#include <utility>

#include "core/format.h"
#include "tideflow/core/error.h"

namespace tideflow::graph {
namespace {

std::size_t combine(std::size_t seed, std::size_t value) { return (seed * 1000003) ^ value; }

struct AttrHash {
  template <class T>
  std::size_t operator()(const T& value) const {
    return std::hash<T>()(value);
  }
  std::size_t operator()(const Ints& values) const {
    std::size_t seed = values.size();
    for (const std::int64_t value : values) seed = combine(seed, static_cast<std::size_t>(value));
    return seed;
  }
  std::size_t operator()(const Array& array) const {
    constexpr std::size_t kHashedBytes = 64;  // Enough to tell most apart; equality does the rest.
    const std::size_t bytes =
        array.dtype() == DType::string ? 0 : std::min(array.spec().bytes(), kHashedBytes);
    return combine((*this)(array.shape().sizes()),
                   (*this)(std::string_view(static_cast<const char*>(array.data()), bytes)));
  }
};

struct AttrEqual {
  template <class A, class B>
  bool operator()(const A& a, const B& b) const {
    if constexpr (!std::is_same_v<A, B>) {
      return false;
    } else if constexpr (std::is_same_v<A, Array>) {
      return identical(a, b);
    } else if constexpr (std::is_same_v<A, double>) {
      return std::bit_cast<std::uint64_t>(a) == std::bit_cast<std::uint64_t>(b);
    } else {
      return a == b;
    }
  }
};

}  // namespace

void Attrs::set(std::string_view name, Attr value) {
  for (Entry& entry : entries_) {
    if (entry.name != name) continue;
    entry.value = std::move(value);
    return;
  }
  entries_.push_back({std::string(name), std::move(value)});
}

bool Attrs::contains(std::string_view name) const {
  return std::ranges::find(entries_, name, &Entry::name) != entries_.end();
}

const Attr& Attrs::at(std::string_view name) const {
  for (const Entry& entry : entries_) {
    if (entry.name == name) return entry.value;
  }
  throw ValueError(fmt::format("the attribute \"{}\" is missing.", name));
}

Shape Attrs::shape(std::string_view name) const {
  Ints sizes = ints(name);
  for (std::int64_t& size : sizes) {
    if (size < 0 && size != kDynamic) {
      throw ShapeError(fmt::format("a shape cannot have the negative size {}.", size));
    }
    if (size == kDynamic) size = kUnknown;
  }
  return sizes;
}

std::size_t Attrs::dynamic_count() const {
  std::size_t count = 0;
  for (const Entry& entry : entries_) {
    if (const auto* values = std::get_if<Ints>(&entry.value)) {
      count += std::count(values->begin(), values->end(), kDynamic);
    }
  }
  return count;
}

Attrs Attrs::with_sizes(std::span<const std::int64_t> sizes) const {
  Attrs filled = *this;
  auto next = sizes.begin();
  for (Entry& entry : filled.entries_) {
    auto* values = std::get_if<Ints>(&entry.value);
    if (values == nullptr) continue;
    for (std::int64_t& value : *values) {
      if (value == kDynamic) value = *next++;
    }
  }
  return filled;
}

bool Attrs::operator==(const Attrs& other) const {
  return std::equal(entries_.begin(), entries_.end(), other.entries_.begin(), other.entries_.end(),
                    [](const Entry& a, const Entry& b) {
                      return a.name == b.name && std::visit(AttrEqual(), a.value, b.value);
                    });
}

std::size_t Attrs::hash() const {
  std::size_t seed = 0;
  for (const Entry& entry : entries_) seed = combine(seed, std::visit(AttrHash(), entry.value));
  return seed;
}

std::int64_t size_from(const Array& scalar) {
  const std::int64_t size =
      scalar.dtype() == int32 ? scalar.values<std::int32_t>()[0] : scalar.values<std::int64_t>()[0];
  if (size == kDynamic) throw ValueError(fmt::format("{} is too small for a size.", size));
  return size;
}

}  // namespace tideflow::graph
