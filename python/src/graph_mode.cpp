#include "graph_mode.h"

#include <algorithm>

#include "bindings.h"
#include "tideflow/compat/operations.h"
#include "tideflow/compat/variables.h"
#include "v1_calls.h"

namespace tideflow::python {
namespace {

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
  if (!owner_of(element) && (variable == nullptr || !builds_graph())) {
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

bool builds_graph() { return v1::is_building_graph(); }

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
    const nb::gil_scoped_acquire gil;
    auto next = given.begin();
    const auto in_turn = [&](nb::handle /*old*/) { return nb::cast(*next++); };
    return op(nb::tuple(with_elements_replaced(pattern->object(), in_turn)));
  };
  return without_gil([&] { return v1::for_any_rank(body, inputs); });
}

Tensors add_to_graph(const OpOnObjects& op, const nb::tuple& arguments, const OptionalName& name) {
  Tensors results;
  const Nest done = without_gil([&] {
    return v1::with_effects([&] {
      const nb::gil_scoped_acquire gil;
      results = call_for_any_rank(op, arguments);
      return Nest();
    });
  });
  // An op with results is run for them, and draws no others after it.
  if (results.empty() && !done.is_none()) results = {done.tensor()};
  if (!name || results.size() != 1) return results;
  return {without_gil([&] { return v1::named(results[0], *name); })};
}

bool compares_by_identity(nb::handle object) {
  return owner_of(object) || (as_variable(object) != nullptr && builds_graph());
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
