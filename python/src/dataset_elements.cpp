// Elements to and from Python, and the Python functions that make them.

#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "dataset_callbacks.h"
#include "nests.h"
#include "tideflow/distribute/per_replica.h"
#include "tideflow/ops/host.h"

namespace tideflow::python {
namespace {

using data::Dataset;
using LeafFromPython = Nest (*)(nb::handle);
using LeafToPython = nb::object (*)(const Nest&);

/// Containers carry the host types of `nests.cpp`, except that a plain tuple has none, and so is
/// the same as a list that C++ made.
Nest structure_from_python(nb::handle object, LeafFromPython leaf) {
  if (object.is_none()) return {};
  const bool is_dict = PyDict_Check(object.ptr());
  if (!is_dict && !PyTuple_Check(object.ptr())) return leaf(object);

  const RecursionGuard guard;
  std::vector<Nest> items;
  for (const nb::handle item : is_dict ? object.attr("values")() : nb::borrow(object)) {
    items.push_back(structure_from_python(item, leaf));
  }
  if (!is_dict) {
    const bool is_named = !PyTuple_CheckExact(object.ptr()) && nb::hasattr(object, "_fields");
    return Nest::list(std::move(items), is_named ? PythonValue::strong(object.type()) : nullptr);
  }
  std::vector<std::pair<std::string, Nest>> entries;
  for (const nb::handle key : object) {
    if (!PyUnicode_Check(key.ptr())) {
      return Nest::list(std::move(items), PythonValue::strong(nb::tuple(object)));
    }
    entries.emplace_back(from_python<std::string>(key), items[entries.size()]);
  }
  const bool is_ordered = PyODict_Check(object.ptr());
  return Nest::dict(std::move(entries), is_ordered ? PythonValue::strong(object.type()) : nullptr);
}

nb::object structure_to_python(const Nest& nest, LeafToPython leaf) {
  if (nest.kind() != Nest::Kind::list && nest.kind() != Nest::Kind::dict) return leaf(nest);
  nb::list items;
  for (const Nest& item : nest.items()) items.append(structure_to_python(item, leaf));
  const nb::object host = nest_to_python(Nest::of(nest.static_value()));
  nb::dict dict;
  if (nest.kind() == Nest::Kind::dict) {
    for (const std::string& key : nest.keys()) {
      dict[nb::str(key.data(), key.size())] = items[dict.size()];
    }
    return host.is_none() ? nb::object(dict) : host(dict);
  }
  if (host.is_none() || host.is(reinterpret_cast<PyObject*>(&PyTuple_Type))) {
    return nb::tuple(items);
  }
  if (!PyTuple_Check(host.ptr())) return host.attr("_make")(items);
  for (const nb::handle key : host) dict[key] = items[dict.size()];
  return dict;
}

nb::object living(const PythonValue& callback) {
  if (nb::object object = callback.object(); !object.is_none()) return object;
  throw StateError("The dataset that this iterator reads no longer exists.");
}

/// One call of a generator function. The generator object stays with the `GeneratorRuns`.
class GeneratorRun {
 public:
  explicit GeneratorRun(PythonValue::Pointer runs) : runs_(std::move(runs)) {}
  ~GeneratorRun() {
    if (!nb::is_alive()) return;
    const HeldGil gil;
    const nb::error_scope keep_present_error;
    try {
      const nb::object runs = runs_->object();
      if (!runs.is_none()) call_python(runs.attr("finish"), key());
    } catch (nb::python_error& error) {
      error.discard_as_unraisable("the generator of a dataset");
    } catch (const std::exception&) {
      restore_current_exception();
      PyErr_WriteUnraisable(nullptr);
    }
  }
  GeneratorRun(const GeneratorRun&) = delete;
  GeneratorRun& operator=(const GeneratorRun&) = delete;

  std::optional<Nest> next() const {
    const HeldGil gil;
    const nb::object found = call_python(living(*runs_).attr("advance"), key());
    if (found.is_none()) return std::nullopt;
    return element_from_python(found[0]);
  }

 private:
  nb::object key() const { return nb::int_(reinterpret_cast<std::uintptr_t>(this)); }

  PythonValue::Pointer runs_;
};

Tensors call_python_on_host(const std::string& name, const nb::callable& function,
                            Like<Tensors> arguments, const nb::list& results) {
  std::vector<TensorSpec> specs;
  for (const nb::handle spec : results) specs.push_back(from_python<TensorSpec>(spec));
  const auto call = [held = PythonValue::strong(function)](const Tensors& given) {
    const HeldGil gil;
    return from_python<Tensors>(call_python(living(*held), given));
  };
  const Tensors tensors = *arguments;
  return without_gil([&] { return host_function(name, call, tensors, specs); });
}

}  // namespace

nb::object pipeline_helper(const char* name) {
  return nb::module_::import_("tideflow._pipelines").attr(name);
}

bool is_dataset(nb::handle object) { return nb::isinstance<PythonDataset>(object); }

const PythonDataset& as_python_dataset(nb::handle object) {
  if (!is_dataset(object) || !nb::inst_ready(object)) throw_expected("a tf.data.Dataset", object);
  return *nb::inst_ptr<PythonDataset>(object);
}

Dataset dataset_from_python(nb::handle object) {
  const PythonDataset& given = as_python_dataset(object);
  if (!given.callbacks) return given.dataset;
  const auto owner = std::make_shared<std::pair<PythonValue::Pointer, Dataset>>(
      PythonValue::strong(given.callbacks), given.dataset);
  return Dataset({owner, &given.dataset.source()});
}

nb::object dataset_to_python(Dataset dataset) {
  return nb::cast(PythonDataset(std::move(dataset)));
}

nb::object both_callbacks(const nb::object& first, const nb::object& second) {
  if (!first || !second) return first ? first : second;
  return nb::make_tuple(first, second);
}

Nest element_from_python(nb::handle object) {
  return structure_from_python(object, [](nb::handle leaf) -> Nest {
    if (is_dataset(leaf)) return dataset_from_python(leaf).to_nest();
    return convert_to_tensor(leaf, std::nullopt);
  });
}

Nest datasets_from_python(nb::handle object) {
  return structure_from_python(
      object, [](nb::handle leaf) { return as_python_dataset(leaf).dataset.to_nest(); });
}

nb::object element_to_python(const Nest& element) {
  return structure_to_python(element, [](const Nest& leaf) {
    return Dataset::is_dataset(leaf) ? dataset_to_python(Dataset::from_nest(leaf))
                                     : nest_to_python(leaf);
  });
}

nb::object element_spec_to_python(const Nest& spec) {
  return structure_to_python(spec, [](const Nest& leaf) -> nb::object {
    if (leaf.is_none()) return nb::none();
    if (Dataset::is_dataset(leaf)) {
      const Dataset inner = Dataset::from_nest(leaf);
      return pipeline_helper("DatasetSpec")(element_spec_to_python(inner.element_spec()));
    }
    if (distribute::PerReplica::is_per_replica(leaf)) {
      const Nest each = Nest::list(distribute::PerReplica::from_nest(leaf).values());
      return nb::type<distribute::PerReplica>()(element_spec_to_python(each));
    }
    return pipeline_helper("TensorSpec")(leaf.tensor().shape(), leaf.tensor().dtype());
  });
}

data::ElementFunction element_function(PythonValue::Pointer callback) {
  return [callback = std::move(callback)](const Nest& element) {
    const HeldGil gil;
    const nb::object function = living(*callback);
    try {
      return element_from_python(call_python(function, element_to_python(element)));
    } catch (const nb::python_error& error) {
      if (executing_eagerly() || !error.matches(PyExc_Exception)) throw;
      // The library then calls the function on real elements.
      throw StateError(nb::repr(error.value()).c_str());
    }
  };
}

Dataset generator_dataset(nb::handle runs) {
  const Nest spec = structure_from_python(runs.attr("signature"), [](nb::handle leaf) -> Nest {
    return data::placeholder(from_python<TensorSpec>(leaf));
  });
  const auto start = [weak = PythonValue::key(runs)]() -> Dataset::Generator {
    return [run = std::make_shared<GeneratorRun>(weak)] { return run->next(); };
  };
  return Dataset::from_generator(start, spec);
}

void bind_host_function(nb::module_& m) {
  m.def("host_function", call_python_on_host, "name"_a, "function"_a, "arguments"_a, "results"_a,
        "Calls `function` on a list of tensors each time that the graph runs.");
}

}  // namespace tideflow::python
