// The settings of one use of an op. Their names and meanings are part of the file format.
#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <limits>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "tideflow/core/array.h"

namespace tideflow::graph {

class Graph;

/// A graph nested in a node. It sees nothing of the outer graph but the node's inputs.
using Region = std::shared_ptr<const Graph>;

/// Something outside the graph that an effect acts on. Compared by identity.
class Resource {
 public:
  virtual ~Resource() = default;
  virtual const std::string& name() const = 0;
};

/// Stands in an `Ints` attribute for a size that the graph computes. The node has one trailing
/// scalar input for each, in order. Shape rules see the placeholder; kernels never do, because the
/// sizes are filled in first: when planning if they follow from shapes, and otherwise at each run.
inline constexpr std::int64_t kDynamic = std::numeric_limits<std::int64_t>::min();

using Attr = std::variant<bool, std::int64_t, double, std::string, DType, Ints, Array, Region,
                          std::shared_ptr<Resource>>;

class Attrs {
 public:
  struct Entry {
    std::string name;
    Attr value;
  };

  Attrs() = default;
  Attrs(std::initializer_list<Entry> entries) : entries_(entries) {}

  void set(std::string_view name, Attr value);

  bool contains(std::string_view name) const;
  bool flag(std::string_view name) const { return std::get<bool>(at(name)); }
  std::int64_t integer(std::string_view name) const { return std::get<std::int64_t>(at(name)); }
  double real(std::string_view name) const { return std::get<double>(at(name)); }
  const std::string& text(std::string_view name) const { return std::get<std::string>(at(name)); }
  DType dtype(std::string_view name) const { return std::get<DType>(at(name)); }
  const Ints& ints(std::string_view name) const { return std::get<Ints>(at(name)); }
  const Array& array(std::string_view name) const { return std::get<Array>(at(name)); }
  const Region& region(std::string_view name) const { return std::get<Region>(at(name)); }
  const std::shared_ptr<Resource>& resource(std::string_view name) const {
    return std::get<std::shared_ptr<Resource>>(at(name));
  }
  /// An `Ints` attribute as a shape, with dynamic sizes unknown. Throws ShapeError if one is
  /// negative.
  Shape shape(std::string_view name) const;

  const std::vector<Entry>& entries() const { return entries_; }

  /// How many `kDynamic` placeholders there are.
  std::size_t dynamic_count() const;
  /// A copy with the placeholders replaced by `sizes`, which may themselves be `kDynamic`.
  Attrs with_sizes(std::span<const std::int64_t> sizes) const;

  bool operator==(const Attrs& other) const;
  std::size_t hash() const;

 private:
  const Attr& at(std::string_view name) const;

  std::vector<Entry> entries_;
};

/// The value of an int32 or int64 scalar that fills a placeholder.
std::int64_t size_from(const Array& scalar);

}  // namespace tideflow::graph
