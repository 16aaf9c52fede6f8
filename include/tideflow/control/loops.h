// Loops. Eagerly the body runs at each step. In a compiled function it is traced into one node,
// whatever the number of steps. Either way it is differentiable, may hold further loops and
// branches, and may assign variables and draw random numbers.
//
// What a loop carries from step to step is any nest of tensors and `TensorArray`s; plain numbers
// become tensors. A carry that changes its structure, dtype or shape throws, naming it.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <tuple>
#include <type_traits>
#include <vector>

#include "tideflow/runtime/dims.h"
#include "tideflow/runtime/nest.h"
#include "tideflow/runtime/nest_conversion.h"

namespace tideflow {

struct WhileOptions {
  /// The loop ends after this many steps, whatever the condition says.
  std::optional<Dim> maximum_iterations{};
  /// Empty, or an entry for each tensor and array that is carried, in flattened order. A tensor may
  /// change the sizes that its entry leaves `kUnknown`. Without an entry it keeps its shape.
  std::vector<std::optional<Shape>> shape_invariants{};
  /// What errors call the outermost items of the carried list, such as the body's parameters.
  std::vector<std::string> carry_names{};
};

namespace detail {

// Not an overload of the others, whose generic lambdas it would try on nests.
Nest while_loop(const std::function<Tensor(const Nest& carried)>& condition,
                const std::function<Nest(const Nest& carried)>& body, const Nest& initial,
                const WhileOptions& options);

}  // namespace detail

/// `while (condition(carried)) carried = body(carried);` The condition gives a bool scalar.
///
/// A loop is fastest when it counts: its condition is `i < n`, its body adds 1 to `i`, and it reads
/// and writes arrays at `i`.
template <class Condition, class Body>
Nest while_loop(const Condition& condition, const Body& body, const Nest& initial,
                const WhileOptions& options = {}) {
  return detail::while_loop(condition, body, initial, options);
}

/// The same with a parameter for each carry:
///
///     auto [i, power] = tf::while_loop(
///         [](auto i, auto) { return i < 10; },
///         [&](auto i, auto power) { return std::tuple(i + 1, power * x); }, std::tuple(0, 1.0));
template <class Condition, class Body, class... Initial>
auto while_loop(const Condition& condition, const Body& body, const std::tuple<Initial...>& initial,
                const WhileOptions& options = {}) {
  using Carried = std::tuple<std::conditional_t<std::is_arithmetic_v<Initial>, Tensor, Initial>...>;
  return from_nest<Carried>(detail::while_loop(
      [&](const Nest& carried) -> Tensor {
        const auto values = from_nest<Carried>(carried);
        return std::apply(condition, values);
      },
      [&](const Nest& carried) {
        const auto values = from_nest<Carried>(carried);
        return to_nest(std::apply(body, values));
      },
      to_nest(Carried(initial)), options));
}

/// Of one step of `recur`, or of all.
struct Recurred {
  Nest state;
  Nest outputs{};
};

struct RecurOptions {
  /// Needed if there are no inputs. Otherwise it must be their length.
  std::optional<Dim> steps{};
  /// Goes from the last row to the first. Row t of the outputs still belongs to row t of the
  /// inputs.
  bool reverse = false;
  /// Asked before each step. The loop ends once this bool scalar is true, and the outputs then have
  /// a row for each step taken. Not with `reverse`.
  std::function<Tensor(const Nest& state)> until{};
};

/// The loop behind every recurrent layer. Calls `step(state, row t of each input)` for each t, and
/// returns the last state and the outputs stacked along a new first axis. `inputs` may be None.
Recurred recur(const std::function<Recurred(const Nest& state, const Nest& inputs)>& step,
               const Nest& initial, const Nest& inputs, const RecurOptions& options = {});

using Accumulate = std::function<Nest(const Nest& total, const Nest& element)>;

struct ScanOptions {
  /// If it is None, the first element starts the total.
  Nest initializer{};
  /// Goes from the last element to the first.
  bool reverse = false;
};

/// The total after each row of `elements`, stacked.
Nest scan(const Accumulate& accumulate, const Nest& elements, const ScanOptions& options = {});

/// The total after all rows of `elements`, from the first or from the last. If `initializer` is
/// None, the row that comes first starts it, and there must be one.
Nest foldl(const Accumulate& accumulate, const Nest& elements, const Nest& initializer = {});
Nest foldr(const Accumulate& accumulate, const Nest& elements, const Nest& initializer = {});

/// `transform` of each row of `elements`, stacked.
Nest map_fn(const std::function<Nest(const Nest& element)>& transform, const Nest& elements);

}  // namespace tideflow
