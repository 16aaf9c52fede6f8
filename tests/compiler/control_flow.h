// Loops, branches and arrays behind one interface, so that a program can run on the library's or,
// as a reference, on plain C++ loops, ifs and vectors.
#pragma once

#include <algorithm>
#include <functional>
#include <vector>

#include "tideflow/control/branches.h"
#include "tideflow/control/loops.h"
#include "tideflow/control/recompute.h"
#include "tideflow/control/tensor_array.h"
#include "tideflow/ops/creation.h"
#include "tideflow/ops/indexing.h"
#include "tideflow/ops/shapes.h"

namespace tideflow::testing {

/// Steps have one output, and arrays are nests. `element` shows the shape of either.
class ControlFlow {
 public:
  using Condition = std::function<Tensor(const Nest&)>;
  using Body = std::function<Nest(const Nest&)>;
  using Step = std::function<Recurred(const Nest& state, const Nest& inputs)>;

  explicit ControlFlow(bool unrolled) : unrolled_(unrolled) {}

  Nest repeat(const Condition& condition, const Body& body, Nest carried,
              const WhileOptions& options) const {
    if (!unrolled_) return while_loop(condition, body, carried, options);
    const std::int64_t limit = options.maximum_iterations.value_or(INT64_MAX).value();
    for (std::int64_t i = 0; i < limit && condition(carried).item<bool>(); ++i) {
      carried = body(carried);
    }
    return carried;
  }

  Recurred over_rows(const Step& step, Nest state, const Nest& inputs, const RecurOptions& options,
                     const Tensor& element) const {
    if (!unrolled_) return recur(step, state, inputs, options);
    const std::int64_t steps = (options.steps ? *options.steps : dim(inputs.at(0), 0)).value();
    Tensors outputs;
    for (std::int64_t i = 0; i < steps; ++i) {
      if (options.until && options.until(state).item<bool>()) break;
      const std::int64_t t = options.reverse ? steps - 1 - i : i;
      const Recurred next = step(state, inputs.map([&](const Tensor& x) { return x[t]; }));
      state = next.state;
      outputs.push_back(next.outputs);
    }
    if (options.reverse) std::reverse(outputs.begin(), outputs.end());
    return {state, stacked(outputs, element)};
  }

  Nest either(const Tensor& predicate, const BranchBody& yes, const BranchBody& no) const {
    if (!unrolled_) return cond(predicate, yes, no);
    return predicate.item<bool>() ? yes() : no();
  }

  Nest one_of(const Tensor& index, const std::vector<BranchBody>& branches) const {
    if (!unrolled_) return switch_case(index, branches);
    return branches[std::min<std::size_t>(index.item<int>(), branches.size() - 1)]();
  }

  Nest recomputed(const Body& body, const Nest& arguments) const {
    return unrolled_ ? body(arguments) : recompute_grad(body)(arguments);
  }

  Nest new_array(const TensorArrayOptions& options, const Tensor& element) const {
    if (!unrolled_) return TensorArray(element.dtype(), options).to_nest();
    return Tensors(options.size.value(), zeros_like(element));
  }

  Nest array_of(const Tensor& rows) const {
    if (unrolled_) return unstack(rows);
    return TensorArray(rows.dtype(), {.size = dim(rows, 0)}).unstack(rows).to_nest();
  }

  Tensor size(const Nest& array) const {
    if (!unrolled_) return TensorArray::from_nest(array).size();
    return scalar(array.items().size(), int32);
  }

  Tensor read(const Nest& array, const Tensor& index) const {
    if (!unrolled_) return TensorArray::from_nest(array).read(index);
    return array.at(index.item<std::int64_t>());
  }

  Nest write(const Nest& array, const Tensor& index, const Tensor& value) const {
    if (!unrolled_) return TensorArray::from_nest(array).write(index, value).to_nest();
    Tensors elements = array.flatten();
    const std::size_t place = index.item<std::int64_t>();
    elements.resize(std::max(elements.size(), place + 1), zeros_like(value));
    elements[place] = value;
    return elements;
  }

  Tensor contents(const Nest& array, const Tensor& element) const {
    return unrolled_ ? stacked(array.flatten(), element) : TensorArray::from_nest(array).stack();
  }

 private:
  static Tensor stacked(const Tensors& rows, const Tensor& element) {
    return rows.empty() ? zeros_like(element)[kNewAxis][Slice{0, 0}] : stack(rows);
  }

  bool unrolled_;
};

}  // namespace tideflow::testing
