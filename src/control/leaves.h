// The tensors and arrays in what a loop carries or a branch returns.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <string_view>

#include "tideflow/runtime/nest.h"

namespace tideflow {

/// `nest` with each number as a literal, and each variable as its present value.
Nest with_numbers_as_tensors(const Nest& nest);

/// How errors speak of two nests that must match.
struct Pairing {
  std::string_view op;
  /// Of the whole: "the carry".
  std::string_view name;
  /// Of the outermost items, as far as there are any.
  std::span<const std::string> item_names{};
  /// Goes between the name and the two values: "was {}, but the body returns {}".
  std::string_view first_verb;
  std::string_view second_verb;

  /// "carry 2 was float32[], but the body returns int32[]"
  std::string describe(const std::string& place, const std::string& first,
                       const std::string& second) const;
};

/// Sees a tensor or an array of each nest, and the name of their place.
using LeafRule =
    std::function<Nest(const Nest& first, const Nest& second, const std::string& name)>;

/// The structure of `first` around what `rule` makes of each pair of leaves, in flattened order.
/// Lists and tuples match, and so do dicts in another order. Throws ValueError if the structures
/// differ in any other way.
Nest zip_leaves(const Nest& first, const Nest& second, const Pairing& pairing,
                const LeafRule& rule);

/// `predicate` as a scalar. Throws unless it is one bool.
Tensor as_predicate(const Tensor& predicate, std::string_view op);

}  // namespace tideflow
