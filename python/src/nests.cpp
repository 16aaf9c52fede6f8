#include "nests.h"

#include <cstddef>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "arguments.h"
#include "numpy.h"
#include "python_value.h"
#include "tideflow/control/tensor_array.h"
#include "tideflow/distribute/per_replica.h"
#include "tideflow/seq2seq/attention_wrapper.h"

namespace tideflow::python {
namespace {

using distribute::PerReplica;

// A nest has only lists, and dicts with string keys. Other containers carry a host type:
//   a tuple or named tuple           list, with its class
//   an OrderedDict                   dict, with its class
//   a dict with other keys           list of the values, with the tuple of the keys

nb::handle tuple_class() { return reinterpret_cast<PyObject*>(&PyTuple_Type); }

std::vector<Nest> items_from_python(nb::handle sequence, Leaves leaves) {
  std::vector<Nest> items;
  items.reserve(nb::len(sequence));
  for (const nb::handle item : sequence) items.push_back(nest_from_python(item, leaves));
  return items;
}

Nest from_tuple(nb::handle tuple, Leaves leaves) {
  const bool is_named = !PyTuple_CheckExact(tuple.ptr()) && nb::hasattr(tuple, "_fields");
  return Nest::list(items_from_python(tuple, leaves),
                    PythonValue::strong(is_named ? tuple.type() : tuple_class()));
}

Nest from_dict(nb::handle object, Leaves leaves) {
  // An OrderedDict may differ in order from the dict that it derives from.
  const bool is_ordered = PyODict_Check(object.ptr());
  const nb::handle dict_class = reinterpret_cast<PyObject*>(&PyDict_Type);
  const auto dict = nb::borrow<nb::dict>(is_ordered ? dict_class(object) : object);
  for (const auto [key, value] : dict) {
    if (PyUnicode_CheckExact(key.ptr())) continue;
    return Nest::list(items_from_python(dict.values(), leaves),
                      PythonValue::strong(nb::tuple(dict.keys())));
  }
  std::vector<std::pair<std::string, Nest>> entries;
  entries.reserve(dict.size());
  for (const auto [key, value] : dict) {
    entries.emplace_back(from_python<std::string>(key), nest_from_python(value, leaves));
  }
  return Nest::dict(std::move(entries), is_ordered ? PythonValue::strong(object.type()) : nullptr);
}

Nest::Static static_from_python(nb::handle object, Leaves leaves) {
  if (PyBool_Check(object.ptr())) return object.is(Py_True);
  if (PyFloat_CheckExact(object.ptr())) return PyFloat_AS_DOUBLE(object.ptr());
  if (PyUnicode_CheckExact(object.ptr())) return from_python<std::string>(object);
  if (std::int64_t value = 0; PyLong_CheckExact(object.ptr()) && nb::try_cast(object, value)) {
    return value;
  }
  return leaves == Leaves::keys ? PythonValue::key(object) : PythonValue::strong(object);
}

struct StaticToPython {
  nb::object operator()(std::monostate /*none*/) const { return nb::none(); }
  nb::object operator()(const std::string& text) const { return nb::str(text.data(), text.size()); }
  nb::object operator()(const Nest::Host& host) const {
    return host ? dynamic_cast<const PythonValue&>(*host).object() : nb::none();
  }
  nb::object operator()(const auto& value) const { return nb::cast(value); }
};

nb::object zipped(nb::handle keys, const nb::list& values) {
  nb::dict dict;
  for (std::size_t i = 0; i < values.size(); ++i) dict[keys[i]] = values[i];
  return dict;
}

Nest::Host container_type(const Nest& nest) {
  const auto* host = std::get_if<Nest::Host>(&nest.static_value());
  return host != nullptr ? *host : nullptr;
}

/// The keys of the dict that a nest stands for, or None if it is a sequence.
nb::object keys_of(const Nest& container) {
  if (container.kind() == Nest::Kind::dict) {
    nb::list keys;
    for (const std::string& key : container.keys()) keys.append(StaticToPython()(key));
    return keys;
  }
  const nb::object host = StaticToPython()(container_type(container));
  return PyTuple_Check(host.ptr()) ? host : nb::none();
}

}  // namespace

Nest nest_from_python(nb::handle object, Leaves leaves) {
  if (const Tensor* tensor = as_tensor(object)) return *tensor;
  if (object.is_none()) return {};

  const RecursionGuard guard;
  if (PyList_Check(object.ptr())) return Nest::list(items_from_python(object, leaves));
  if (PyTuple_Check(object.ptr())) return from_tuple(object, leaves);
  if (PyDict_Check(object.ptr())) return from_dict(object, leaves);
  if (nb::isinstance<TensorArray>(object)) return nb::cast<const TensorArray&>(object).to_nest();
  if (nb::isinstance<PerReplica>(object)) return nb::cast<const PerReplica&>(object).to_nest();
  if (leaves == Leaves::tensors) return convert_to_tensor(object, std::nullopt);
  const Variable* variable = as_variable(object);
  if (variable != nullptr && leaves == Leaves::keys) return Nest::of(*variable);
  if (is_array(object)) return convert_to_tensor(object, std::nullopt);
  return Nest::of(static_from_python(object, leaves));
}

nb::object items_like(const Nest& model, nb::handle object) {
  const nb::object keys = keys_of(model);
  const bool is_alike = keys.is_none() ? is_list_or_tuple(object) : PyDict_Check(object.ptr());
  if (!is_alike || nb::len(object) != model.items().size()) return nb::none();
  if (keys.is_none()) return nb::borrow(object);
  nb::list items;
  for (const nb::handle key : keys) {
    if (!nb::borrow<nb::dict>(object).contains(key)) return nb::none();
    items.append(object[key]);
  }
  return items;
}

Nest nest_like(const Nest& model, nb::handle object) {
  if (model.kind() == Nest::Kind::tensor && !is_container(object) && is_tensor_like(object)) {
    return from_python<Tensor>(object);
  }
  const bool is_leaf =
      model.kind() == Nest::Kind::tensor || model.kind() == Nest::Kind::static_value;
  const nb::object found = is_leaf ? nb::none() : items_like(model, object);
  if (found.is_none()) return nest_from_python(object, Leaves::tensors);

  std::vector<Nest> items;
  for (const Nest& item : model.items()) items.push_back(nest_like(item, found[items.size()]));
  return container_like(model, std::move(items));
}

Nest container_like(const Nest& model, std::vector<Nest> items) {
  if (model.kind() == Nest::Kind::list) return Nest::list(std::move(items), container_type(model));
  std::vector<std::pair<std::string, Nest>> entries;
  entries.reserve(items.size());
  for (const std::string& key : model.keys()) entries.emplace_back(key, items[entries.size()]);
  return Nest::dict(std::move(entries), container_type(model));
}

nb::object nest_to_python(const Nest& nest) {
  if (nest.kind() == Nest::Kind::tensor) return nb::cast(nest.tensor());
  if (TensorArray::is_array(nest)) return nb::cast(TensorArray::from_nest(nest));
  if (PerReplica::is_per_replica(nest)) return nb::cast(PerReplica::from_nest(nest));
  nb::object host = std::visit(StaticToPython(), nest.static_value());
  if (nest.kind() == Nest::Kind::static_value) return host;

  nb::list items;
  for (const Nest& item : nest.items()) items.append(nest_to_python(item));
  if (nest.kind() == Nest::Kind::dict) {
    const nb::object keys = keys_of(nest);
    if (seq2seq::AttentionWrapperState::matches(nest)) {
      host = nb::module_::import_("tideflow.seq2seq").attr("AttentionWrapperState");
    }
    return host.is_none() ? zipped(keys, items) : host(zipped(keys, items));
  }
  if (host.is_none()) return items;
  if (host.is(tuple_class())) return nb::tuple(items);
  return PyTuple_Check(host.ptr()) ? zipped(host, items) : host.attr("_make")(items);
}

}  // namespace tideflow::python
