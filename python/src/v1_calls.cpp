#include "v1_calls.h"

#include "numpy.h"
#include "tideflow/core/error.h"

namespace tideflow::python {
namespace {

void gather_graph_elements(nb::handle object, std::vector<Nest>& found) {
  if (const Tensor* tensor = as_tensor(object)) {
    found.emplace_back(*tensor);
  } else if (const Variable* variable = as_variable(object)) {
    found.push_back(Nest::of(*variable));
  } else if (PyDict_Check(object.ptr())) {
    gather_graph_elements(nb::borrow<nb::dict>(object).values(), found);
  } else if (PySlice_Check(object.ptr())) {
    for (const char* part : {"start", "stop", "step"})
      gather_graph_elements(object.attr(part), found);
  } else if (PyList_Check(object.ptr()) || PyTuple_Check(object.ptr())) {
    const RecursionGuard guard;
    for (const nb::handle item : object) gather_graph_elements(item, found);
  }
}

Nest with_numpy_leaves(const Nest& nest) {
  if (nest.kind() == Nest::Kind::tensor)
    return Nest::of(PythonValue::strong(to_numpy(nest.tensor())));
  if (nest.kind() == Nest::Kind::static_value) return nest;
  std::vector<Nest> items;
  for (const Nest& item : nest.items()) items.push_back(with_numpy_leaves(item));
  return container_like(nest, std::move(items));
}

}  // namespace

Nest From<Nest>::python(nb::handle object) { return nest_from_python(object, Leaves::tensors); }

Variables From<Variables>::python(nb::handle object) { return all_from_python<Variable>(object); }

Texts From<Texts>::python(nb::handle object) {
  if (nb::isinstance<nb::str>(object)) throw_expected("a list of strings", object);
  return all_from_python<std::string>(object);
}

v1::GradientSource From<v1::GradientSource>::python(nb::handle object) {
  if (const Variable* variable = as_variable(object)) return *variable;
  return from_python<Tensor>(object);
}

std::vector<v1::GradientSource> From<std::vector<v1::GradientSource>>::python(nb::handle object) {
  return all_from_python<v1::GradientSource>(object);
}

v1::Feeds From<v1::Feeds>::python(nb::handle object) {
  v1::Feeds feeds;
  for (const nb::handle pair : object) {
    const Tensor* target = as_tensor(pair[0]);
    if (target == nullptr) throw_expected("a tensor as the key of a feed", pair[0]);
    feeds.push_back({*target, convert_to_tensor(pair[1], target->dtype())});
  }
  return feeds;
}

v1::Reuse From<v1::Reuse>::python(nb::handle object) {
  if (object.is(nb::module_::import_("tideflow.compat.v1._scopes").attr("AUTO_REUSE"))) {
    return v1::Reuse::automatic;
  }
  return !object.is_none() && from_python<bool>(object) ? v1::Reuse::yes : v1::Reuse::inherit;
}

Initializer From<Initializer>::python(nb::handle object) {
  return read_from_python<Initializer>(PyType_Check(object.ptr()) ? object() : nb::borrow(object));
}

Regularizer From<Regularizer>::python(nb::handle object) {
  return read_from_python<Regularizer>(object);
}

Constraint From<Constraint>::python(nb::handle object) {
  return read_from_python<Constraint>(object);
}

Callee From<Callee>::python(nb::handle object) {
  if (object.is_none()) return {};
  if (PyCallable_Check(object.ptr()) == 0) throw_expected("a function", object);
  return {PythonValue::strong(object)};
}

Nest graph_elements_in(nb::handle arguments) {
  std::vector<Nest> found;
  gather_graph_elements(arguments, found);
  return Nest::list(std::move(found));
}

Nest fetches_from_python(nb::handle fetches) { return nest_from_python(fetches, Leaves::keys); }

nb::object fetched_to_python(const Nest& results) {
  return nest_to_python(with_numpy_leaves(results));
}

std::map<std::string, Tensor> input_map_of(const Texts& names, const Tensors& tensors) {
  std::map<std::string, Tensor> by_name;
  for (std::size_t i = 0; i < names.size(); ++i) by_name.emplace(names[i], tensors.at(i));
  return by_name;
}

void bind_v1(nb::module_ m) {
  bind_v1_graphs(m);
  bind_v1_sessions(m);
  bind_v1_variables(m);
  bind_v1_layers(m);
  bind_v1_recurrent(m);
  bind_v1_summaries(m);
  bind_v1_training(m);
  bind_v1_hooks(m);
  bind_v1_estimator(m);
}

}  // namespace tideflow::python
