#include "graph_mode.h"

#include <algorithm>

#include "bindings.h"
#include "tideflow/compat/operations.h"
#include "tideflow/compat/variables.h"
#include "tideflow/control/branches.h"
#include "v1_calls.h"

namespace tideflow::python {
namespace {

/// Until then no op's arguments need looking through. The interpreter lock guards it.
bool has_placeholders = false;

/// A copy of nested lists, tuples and slices, with `replace` of each tensor and variable.
nb::object with_elements_replaced(nb::handle object,
                                  const std::function<nb::object(nb::handle)>& replace) {
  if (as_tensor(object) != nullptr || as_variable(object) != nullptr) return replace(object);
  const RecursionGuard guard;
  const auto part = [&](const char* name) {
    return with_elements_replaced(object.attr(name), replace);
  };
  if (PySlice_Check(object.ptr())) return object.type()(part("start"), part("stop"), part("step"));
  if (!PyList_Check(object.ptr()) && !PyTuple_Check(object.ptr())) return nb::borrow(object);
  nb::list items;
  for (const nb::handle item : object) items.append(with_elements_replaced(item, replace));
  if (PyList_Check(object.ptr())) return items;
  return nb::hasattr(object, "_make") ? object.attr("_make")(items) : nb::tuple(items);
}

std::optional<v1::Graph> owner_of(nb::handle element) {
  if (const Tensor* tensor = as_tensor(element)) return v1::graph_of(*tensor);
  const Variable* variable = as_variable(element);
  return variable != nullptr ? v1::graph_of(*variable) : std::nullopt;
}

/// The tensor itself, or the one that has a variable's name.
Tensor graph_tensor(nb::handle element, const char* attribute) {
  const Variable* variable = as_variable(element);
  if (!owner_of(element) && (variable == nullptr || !v1::is_building_graph())) {
    const std::string message = "only what belongs to a graph has `" + std::string(attribute) + "`";
    throw nb::attribute_error(message.c_str());
  }
  if (variable == nullptr) return *as_tensor(element);
  return without_gil([&] { return v1::snapshot_of(*variable); });
}

std::size_t hash_of_element(nb::handle self) {
  if (!compares_by_identity(self)) {
    throw nb::type_error("a tensor or a variable is unhashable. Use its ref() as the key.");
  }
  const Variable* variable = as_variable(self);
  return variable != nullptr ? std::hash<const void*>()(variable->state().get())
                             : v1::hash_of(*as_tensor(self));
}

}  // namespace

bool may_build_graph() { return has_placeholders || v1::is_building_graph(); }

void note_placeholders() { has_placeholders = true; }

Tensors call_for_any_rank(const OpOnObjects& op, const nb::tuple& arguments) {
  const Tensors elements = graph_elements_in(arguments).flatten();
  if (without_gil([&] { return std::ranges::none_of(elements, v1::has_open_rank); })) {
    return op(arguments);
  }
  Tensors inputs;
  const auto pattern = PythonValue::strong(with_elements_replaced(arguments, [&](nb::handle x) {
    return nb::cast(inputs.emplace_back(from_python<Tensor>(x)));
  }));
  const auto body = [op, pattern](const Tensors& given) {
    const HeldGil gil;
    auto next = given.begin();
    const auto in_turn = [&](nb::handle /*old*/) { return nb::cast(*next++); };
    return op(nb::tuple(with_elements_replaced(pattern->object(), in_turn)));
  };
  return without_gil([&] { return v1::for_any_rank(body, inputs); });
}

Tensors add_to_graph(const OpOnObjects& op, const nb::tuple& arguments, const OptionalName& name) {
  const Nest elements = graph_elements_in(arguments);
  const Tensors inputs = elements.flatten();
  std::optional<v1::ImplicitGraph> implicit;
  if (std::ranges::any_of(inputs,
                          [](const Tensor& x) { return x.is_symbolic() && v1::graph_of(x); })) {
    implicit.emplace(elements);
  }
  if (!v1::is_building_graph()) {
    const NameScope scope(name.value_or(""));
    return op(arguments);
  }
  return without_gil([&] {
    Tensors results;
    const Nest done = v1::with_effects([&] {
      const HeldGil gil;
      results = call_for_any_rank(op, arguments);
      return Nest();
    });
    // An op with results is run for them, and draws no others after it.
    if (results.empty() && !done.is_none()) results = {done.tensor()};
    for (Tensor& result : results) result = v1::apart_from(inputs, result);
    if (name && results.size() == 1) results[0] = v1::named(results[0], *name);
    return results;
  });
}

nb::object call_layer_in_graph(nb::handle layer, const nb::args& args, const nb::kwargs& kwargs) {
  const Tensors inputs = graph_elements_in(args).flatten();
  std::optional<v1::Graph> graph = inputs.empty() ? std::nullopt : v1::graph_of(inputs[0]);
  if (v1::is_inside_graph()) graph = v1::get_default_graph();
  if (!graph) return {};
  const Nest kept = Nest::of(PythonValue::strong(layer));
  without_gil([&] { graph->add_to_collection("keras_layers", kept); });

  const Tensor* training = kwargs.contains("training") ? as_tensor(kwargs["training"]) : nullptr;
  if (training == nullptr || !training->is_symbolic()) return {};
  const auto call_with = [&](bool is_training) -> BranchBody {
    return [&, is_training] {
      const HeldGil gil;
      const nb::object options = kwargs.attr("copy")();
      options["training"] = is_training;
      return nest_from_python(layer(*args, **options), Leaves::values);
    };
  };
  return nest_to_python(
      without_gil([&] { return cond(*training, call_with(true), call_with(false)); }));
}

bool compares_by_identity(nb::handle object) {
  return owner_of(object) || (as_variable(object) != nullptr && v1::is_building_graph());
}

bool are_same_elements(nb::handle a, nb::handle b) {
  if (as_tensor(a) == nullptr || as_tensor(b) == nullptr) return a.is(b);
  return v1::is_same(*as_tensor(a), *as_tensor(b));
}

nb::object v1_helper(const char* name) {
  return nb::module_::import_("tideflow.compat.v1._session").attr(name);
}

void bind_graph_members(nb::handle type) {
  const auto def_property = [&](const char* name, auto getter) {
    type.attr(name) = nb::handle(reinterpret_cast<PyObject*>(&PyProperty_Type))(
        nb::cpp_function(getter, nb::is_method(), nb::is_getter()));
  };
  def_property("graph", [](nb::handle self) -> Any {
    return v1_helper("graph_for")(*v1::graph_of(graph_tensor(self, "graph")));
  });
  def_property("op", [](nb::handle self) {
    const Tensor tensor = graph_tensor(self, "op");
    return without_gil([&] { return v1::operation_of(tensor); });
  });
  nb::cpp_function_def(hash_of_element, nb::scope(type), nb::name("__hash__"), nb::is_method());
  nb::cpp_function_def(
      [](nb::handle self, nb::handle feed_dict, nb::handle session) -> Any {
        return v1_helper("evaluate")(self, feed_dict, session);
      },
      nb::scope(type), nb::name("eval"), nb::is_method(), "feed_dict"_a = nb::none(),
      "session"_a = nb::none(), "Its value in a session of `compat.v1`, or in the default one.");
}

}  // namespace tideflow::python
