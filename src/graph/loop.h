// The one loop op, as passes see it. `control/` builds its nodes and has its gradient.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "graph/graph.h"

namespace tideflow::graph {

namespace names {

/// (carries..., sliced..., invariants...) {`Loop`} -> (final carries..., stacked...)
inline constexpr std::string_view kLoop = "loop";

}  // namespace names

/// The three runs of a loop's inputs, or of its body's parameters.
template <class T>
struct LoopInputs {
  std::vector<T> carries{};
  std::vector<T> sliced{};
  std::vector<T> invariants{};

  std::vector<T> joined() const {
    std::vector<T> all = carries;
    all.insert(all.end(), sliced.begin(), sliced.end());
    all.insert(all.end(), invariants.begin(), invariants.end());
    return all;
  }
};

/// The attributes of a loop.
struct Loop {
  /// (carries..., slices..., invariants...) -> (next carries..., outputs...). Step t sees row t of
  /// each sliced input, and its outputs become row t of the stacked ones.
  Region body;
  std::size_t carries = 0;
  std::size_t sliced = 0;
  /// The number of steps, which is the first size of every sliced input, or `kDynamic`.
  std::int64_t steps = 0;
  /// Whether t counts down.
  bool reversed = false;
  /// Whether carry 0 is a bool that ends the loop once it is false. `steps` is then only a limit,
  /// and the stacked outputs have a row for each step taken. Never with `reversed`.
  bool conditional = false;
  /// The carries that may change the sizes that their parameters leave unknown.
  Ints varying{};
  /// The body's results from this one on are kept for gradients. If their shape changes between
  /// steps, they are padded with zeros to the largest; for the others that is an error.
  std::size_t first_residual = kNoResiduals;

  static constexpr std::size_t kNoResiduals = std::size_t{1} << 31U;

  static Loop of(const Attrs& attrs);
  Attrs attrs() const;

  bool varies(std::size_t carry) const;

  /// Sorts one item for each operand into the three runs. Any further items are left out.
  template <class T>
  LoopInputs<T> split(const std::vector<T>& items) const {
    const auto at = [&](std::size_t index) {
      return items.begin() + static_cast<std::ptrdiff_t>(index);
    };
    return {{at(0), at(carries)},
            {at(carries), at(carries + sliced)},
            {at(carries + sliced), at(body->parameters().size())}};
  }
};

Specs infer_loop(const Signature& use);

/// The spec of one row of `spec`, and of `rows` of them stacked.
TensorSpec row_of(const TensorSpec& spec);
TensorSpec stack_of(const TensorSpec& spec, std::int64_t rows);

}  // namespace tideflow::graph
