// Loops, branches and `tf.TensorArray`. `tideflow/_control.py` adds TensorFlow's signatures.

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <cstddef>
#include <new>
#include <utility>
#include <vector>

#include "bindings.h"
#include "nests.h"
#include "tideflow/autodiff/custom_gradient.h"
#include "tideflow/control/branches.h"
#include "tideflow/control/loops.h"
#include "tideflow/control/recompute.h"
#include "tideflow/control/tensor_array.h"
#include "tideflow/control/traced_block.h"
#include "tideflow/core/error.h"

namespace tideflow::python {
namespace {

using OptionalDim = std::optional<Dim>;

Nest tensors_from(nb::handle object) { return nest_from_python(object, Leaves::tensors); }

template <class Work>
Any run_control(const Work& work) {
  return nest_to_python(without_gil(work));
}

/// Converts the results of several calls that must agree, in the containers of the first.
class Alike {
 public:
  Nest operator()(nb::handle result) {
    if (first_) return nest_like(*first_, result);
    return first_.emplace(tensors_from(result));
  }

 private:
  std::optional<Nest> first_;
};

/// None and `TensorShape(None)` say nothing.
std::optional<Shape> partial_shape(nb::handle object) {
  if (object.is_none() || nb::getattr(object, "rank", object).is_none()) return std::nullopt;
  return from_python<Shape>(object);
}

/// Appends the entry of `given` for each tensor and array in `carried`.
void flatten_invariants(const Nest& carried, nb::handle given,
                        std::vector<std::optional<Shape>>& invariants) {
  if (carried.is_none()) return;
  const bool is_tensor = carried.kind() == Nest::Kind::tensor;
  if (is_tensor || TensorArray::is_array(carried)) {
    std::optional<Shape> shape = partial_shape(nb::getattr(given, "shape", given));
    if (is_tensor && !shape && !given.is_none()) shape = Ints(carried.tensor().rank(), kUnknown);
    invariants.push_back(std::move(shape));
    return;
  }
  const nb::object items = items_like(carried, given);
  if (items.is_none()) {
    throw ValueError("while_loop: shape_invariants must have the structure of loop_vars, but has " +
                     std::string(nb::repr(given).c_str()) + " for " + to_string(carried) + ".");
  }
  for (std::size_t i = 0; i < carried.items().size(); ++i) {
    flatten_invariants(carried.at(i), items[i], invariants);
  }
}

std::function<Tensor(const Nest&)> predicate_from(nb::handle function) {
  return [function](const Nest& carried) {
    const HeldGil gil;
    return from_python<Tensor>(function(nest_to_python(carried)));
  };
}

Any run_while(nb::handle condition, nb::handle body, nb::handle loop_vars, nb::handle invariants,
              Like<OptionalDim> maximum_iterations, std::vector<std::string> names) {
  const Nest initial = tensors_from(loop_vars);
  WhileOptions options{.maximum_iterations = *maximum_iterations, .carry_names = std::move(names)};
  if (!invariants.is_none()) flatten_invariants(initial, invariants, options.shape_invariants);
  const auto step = [&](const Nest& carried) {
    const HeldGil gil;
    return nest_like(initial, body(nest_to_python(carried)));
  };
  return run_control([&] { return while_loop(predicate_from(condition), step, initial, options); });
}

Any run_recur(nb::handle step, nb::handle initial, nb::handle inputs, Like<OptionalDim> steps,
              Like<bool> reverse, nb::handle until) {
  const Nest first = tensors_from(initial);
  const Nest rows = tensors_from(inputs);
  RecurOptions options{.steps = *steps, .reverse = *reverse};
  if (!until.is_none()) options.until = predicate_from(until);
  Alike outputs;
  const auto take_step = [&](const Nest& state, const Nest& row) -> Recurred {
    const HeldGil gil;
    const nb::object pair = step(nest_to_python(state), nest_to_python(row));
    if (!is_list_or_tuple(pair) || nb::len(pair) != 2) {
      throw_expected("recur's step to return (state, outputs)", pair);
    }
    return {nest_like(first, pair[0]), outputs(pair[1])};
  };
  const Recurred all = without_gil([&] { return recur(take_step, first, rows, options); });
  return nb::make_tuple(nest_to_python(all.state), nest_to_python(all.outputs));
}

Accumulate accumulate_from(nb::handle function) {
  return [function](const Nest& total, const Nest& element) {
    const HeldGil gil;
    return nest_like(total, function(nest_to_python(total), nest_to_python(element)));
  };
}

Any run_scan(nb::handle function, nb::handle elements, nb::handle initializer, Like<bool> reverse) {
  const Nest rows = tensors_from(elements);
  const ScanOptions options{.initializer = tensors_from(initializer), .reverse = *reverse};
  return run_control([&] { return scan(accumulate_from(function), rows, options); });
}

Any run_fold(nb::handle function, nb::handle elements, nb::handle initializer, bool reverse) {
  const Nest rows = tensors_from(elements);
  const Nest first = tensors_from(initializer);
  const auto fold = reverse ? foldr : foldl;
  return run_control([&] { return fold(accumulate_from(function), rows, first); });
}

Any run_map(nb::handle function, nb::handle elements) {
  const Nest rows = tensors_from(elements);
  Alike results;
  const auto transform = [&](const Nest& row) {
    const HeldGil gil;
    return results(function(nest_to_python(row)));
  };
  return run_control([&] { return map_fn(transform, rows); });
}

BranchBody branch_from(nb::handle function, Alike& results) {
  if (PyCallable_Check(function.ptr()) == 0) throw_expected("a function as a branch", function);
  return [function, &results] {
    const HeldGil gil;
    return results(function());
  };
}

Any run_cond(Like<Tensor> predicate, nb::handle if_true, nb::handle if_false) {
  const Tensor choice = *predicate;
  Alike results;
  const BranchBody first = branch_from(if_true, results);
  const BranchBody second = branch_from(if_false, results);
  return run_control([&] { return cond(choice, first, second); });
}

Any run_switch(Like<Tensor> index, const nb::tuple& functions) {
  const Tensor choice = *index;
  Alike results;
  std::vector<BranchBody> branches;
  for (const nb::handle function : functions) branches.push_back(branch_from(function, results));
  return run_control([&] { return switch_case(choice, branches); });
}

Any run_case(const nb::tuple& pairs, nb::handle otherwise, Like<bool> exclusive) {
  Alike results;
  std::vector<Case> cases;
  for (const nb::handle pair : pairs) {
    cases.push_back({from_python<Tensor>(pair[0]), branch_from(pair[1], results)});
  }
  CaseOptions options{.exclusive = *exclusive};
  if (!otherwise.is_none()) options.otherwise = branch_from(otherwise, results);
  return run_control([&] { return first_case(cases, options); });
}

Any run_recomputed(nb::handle function) {
  const auto body = [function] {
    const HeldGil gil;
    return nest_from_python(function(), Leaves::values);
  };
  return run_control([&] { return call_and_recompute(body); });
}

Any stop_gradients(nb::handle values) {
  const Nest nest = tensors_from(values);
  return run_control([&] {
    return nest.map([](const Tensor& x) { return is_floating(x.dtype()) ? stop_gradient(x) : x; });
  });
}

void construct_array(TensorArray* self, Like<DType> dtype, Like<OptionalDim> size,
                     Like<bool> dynamic_size, Like<bool> /*clear_after_read*/,
                     Like<OptionalName> tensor_array_name, nb::handle handle, nb::handle flow,
                     Like<bool> infer_shape, nb::handle element_shape,
                     Like<bool> /*colocate_with_first_write_call*/, Like<OptionalName> name) {
  require_default(handle.is_none(), "handle");
  require_default(flow.is_none(), "flow");
  const OptionalDim count = *size;
  if (!count) throw ValueError("TensorArray: give a size. One that grows may start at 0.");
  const DType element_dtype = *dtype;
  const TensorArrayOptions options{.size = *count,
                                   .dynamic_size = *dynamic_size,
                                   .element_shape = partial_shape(element_shape),
                                   .infer_shape = *infer_shape,
                                   .name = (*tensor_array_name).value_or((*name).value_or(""))};
  new (self) TensorArray(without_gil([&] { return TensorArray(element_dtype, options); }));
}

/// As `def_op`, for a method.
template <class Result, class... Parameters, class... Names>
void def_method(nb::class_<TensorArray>& type, const char* name,
                Result (TensorArray::*method)(const Parameters&...) const, const char* doc,
                const Names&... parameters) {
  const auto bound = [method](const TensorArray& self, Like<Parameters>... arguments,
                              Like<OptionalName> scope) {
    return [&](const Parameters&... values) {
      const OpCall call(*scope);
      return (self.*method)(values...);
    }(*arguments...);
  };
  type.def(name, bound, parameters..., "name"_a = nb::none(), doc);
}

Any element_shape_of(const TensorArray& self) {
  if (const std::optional<Shape> shape = self.element_shape()) return to_python(*shape);
  return nb::module_::import_("tideflow._shapes").attr("TensorShape")(nb::none());
}

void bind_tensor_array(nb::module_& m) {
  nb::class_<TensorArray> type(
      m, "TensorArray",
      "A list of tensors that loops can carry, and read and write at computed indices. It is a "
      "value: keep the array that `write` returns. An element that was never written is zeros.");
  type.def("__init__", construct_array, "dtype"_a, "size"_a = nb::none(),
           "dynamic_size"_a = nb::none(), "clear_after_read"_a = nb::none(),
           "tensor_array_name"_a = nb::none(), "handle"_a = nb::none(), "flow"_a = nb::none(),
           "infer_shape"_a = true, "element_shape"_a = nb::none(),
           "colocate_with_first_write_call"_a = true, "name"_a = nb::none(),
           "With `dynamic_size`, a write past the end makes it longer. `clear_after_read` and "
           "`colocate_with_first_write_call` are hints with no effect: an element can be read "
           "again.")
      .def_prop_ro("dtype", &TensorArray::dtype, "Of its elements.")
      .def_prop_ro("dynamic_size", &TensorArray::dynamic_size, "Whether it grows.")
      .def_prop_ro("element_shape", element_shape_of, "What is known so far.")
      .def(
          "identity", [](const TensorArray& self) { return self; }, "The same array.")
      .def(
          "close", [](const TensorArray& /*self*/, nb::handle /*name*/) {}, "name"_a = nb::none(),
          "Does nothing: the memory is freed with the last reference.")
      .def(
          "mark_used", [](const TensorArray& self) { static_cast<void>(self.to_nest()); },
          "Silences the warning that this result of a write was dropped. The array that was "
          "written to stays as it was.")
      .def("__repr__", [](const TensorArray& self) {
        return nb::str("<tf.TensorArray: element_shape={}, dtype={}>")
            .format(element_shape_of(self), std::string(name_of(self.dtype())).c_str());
      });
  def_method(type, "size", &TensorArray::size, "The number of elements, as an int32 scalar.");
  def_method(type, "read", &TensorArray::read, "The element at `index`.", "index"_a);
  def_method(type, "gather", &TensorArray::gather, "The elements at these indices, stacked.",
             "indices"_a);
  def_method(type, "stack", &TensorArray::stack, "All elements along a new first axis.");
  def_method(type, "concat", &TensorArray::concat, "All elements joined along their first axis.");
  def_method(type, "write", &TensorArray::write, "An array with `value` at `index`.", "index"_a,
             "value"_a);
  def_method(type, "scatter", &TensorArray::scatter,
             "An array with row i of `value` at `indices[i]`.", "indices"_a, "value"_a);
  def_method(type, "unstack", &TensorArray::unstack, "An array with row i of `value` at i.",
             "value"_a);
  def_method(type, "split", &TensorArray::split,
             "An array of the pieces of `value` that have these lengths along its first axis.",
             "value"_a, "lengths"_a);
}

void bind_traced_block(nb::module_& m) {
  const auto construct = [](TracedBlock* self, nb::handle function) {
    const auto body = [function] {
      const HeldGil gil;
      return tensors_from(function());
    };
    new (self) TracedBlock(without_gil([&] { return TracedBlock(body); }));
  };
  nb::class_<TracedBlock>(m, "TracedBlock", "A function's ops, which calling it adds to a trace.")
      .def("__init__", construct, "function"_a)
      .def_prop_ro("results",
                   [](const TracedBlock& self) -> Any { return nest_to_python(self.results()); })
      .def("__call__", [](const TracedBlock& self) { return run_control(self); });
}

}  // namespace

void bind_control(nb::module_ m) {
  bind_traced_block(m);
  bind_tensor_array(m);
  m.def("while_loop", run_while, "condition"_a, "body"_a, "loop_vars"_a, "invariants"_a.none(),
        "maximum_iterations"_a.none(), "names"_a);
  m.def("recur", run_recur, "step"_a, "initial"_a.none(), "inputs"_a.none(), "steps"_a.none(),
        "reverse"_a, "until"_a.none());
  m.def("scan", run_scan, "function"_a, "elements"_a.none(), "initializer"_a.none(), "reverse"_a);
  m.def("fold", run_fold, "function"_a, "elements"_a.none(), "initializer"_a.none(), "reverse"_a);
  m.def("map_fn", run_map, "function"_a, "elements"_a.none());
  m.def("cond", run_cond, "predicate"_a.none(), "if_true"_a.none(), "if_false"_a.none());
  m.def("switch_case", run_switch, "index"_a.none(), "functions"_a);
  m.def("first_case", run_case, "pairs"_a, "otherwise"_a.none(), "exclusive"_a);
  m.def("call_and_recompute", run_recomputed, "function"_a);
  m.def("stop_gradients", stop_gradients, "values"_a.none());
}

}  // namespace tideflow::python
