// Graphs, their operations and gradients, and graphs as data.

#include <algorithm>

#include "graph_mode.h"
#include "tideflow/compat/graph_def.h"
#include "tideflow/compat/operations.h"
#include "v1_calls.h"

namespace tideflow::python {
namespace {

using v1::Graph;
using v1::GraphDef;

/// Tensors and variables as they are, and anything else as an opaque value.
Nest collection_item(nb::handle object) {
  if (const Tensor* tensor = as_tensor(object)) return *tensor;
  const Variable* variable = as_variable(object);
  return variable != nullptr ? Nest::of(*variable) : Nest::of(PythonValue::strong(object));
}

void bind_graph_class(nb::module_& m) {
  nb::class_<Graph> type(m, "Graph");
  type.def(nb::init<>())
      .def_prop_ro(
          "address",
          [](const Graph& self) { return reinterpret_cast<std::uintptr_t>(&self.state()); })
      .def_prop_ro("seed", &Graph::seed)
      .def("as_default", [](const Graph& self) { return Scope::of<v1::GraphScope>(self); })
      .def(
          "add_to_collection",
          [](const Graph& self, const std::string& key, nb::handle value) {
            const Nest item = collection_item(value);
            without_gil([&] { self.add_to_collection(key, item); });
          },
          nb::arg(), nb::arg().none())
      .def("operations", &Graph::operations, kReleaseGil)
      .def("collection_keys", &Graph::collection_keys, kReleaseGil)
      .def("finalize", &Graph::finalize, kReleaseGil)
      .def("finalized", &Graph::finalized, kReleaseGil);
  def_call(type, "set_seed", +[](const Graph& self, OptionalInt seed) { self.set_seed(seed); });
  def_call(
      type, "find", +[](const Graph& self, const std::string& name) { return self.find(name); });
  def_call(
      type, "collection",
      +[](const Graph& self, const std::string& key, const OptionalName& scope) {
        return Nest::list(self.collection(key, scope.value_or("")));
      });
  def_call(
      type, "clear_collection",
      +[](const Graph& self, const std::string& key) { self.clear_collection(key); });

  m.def("get_default_graph", v1::get_default_graph);
  m.def("reset_default_graph", v1::reset_default_graph, kReleaseGil);
  m.def("disable_eager_execution", v1::disable_eager_execution);
  m.def("enable_eager_execution", v1::enable_eager_execution);
  m.def("note_placeholders", note_placeholders);
  m.def("is_building_graph", v1::is_building_graph);
  m.def("implicit_graph", [](nb::handle arguments) {
    return Scope::of<v1::ImplicitGraph>(graph_elements_in(arguments));
  });
  m.def("unique_name_scope",
        [](const std::string& name) { return Scope::of<v1::UniqueNameScope>(name); });
}

void bind_graph_operations(nb::module_& m) {
  def_call(
      m, "placeholder",
      +[](DType dtype, const std::optional<Shape>& shape, const std::string& name) {
        return shape ? v1::placeholder({*shape, dtype}, name) : v1::placeholder(dtype, name);
      });
  def_call(
      m, "placeholder_with_default",
      +[](const Tensor& value, const std::optional<Shape>& shape, const std::string& name) {
        return v1::placeholder_with_default(value, shape, name);
      });
  def_call(
      m, "named", +[](const Tensor& x, const std::string& name) { return v1::named(x, name); });
  def_call(
      m, "group",
      +[](const Tensors& parts, const std::string& name) { return v1::group(parts, name); });
  def_call(
      m, "effects_of", +[](const Callee& body, const std::string& name) {
        return v1::effects_of([&] { body.call(); }, name);
      });
  m.def("py_func", [](Like<Callee> function, Like<Tensors> inputs, nb::handle dtypes) {
    const auto call = [callee = *function](const Tensors& given) {
      return callee.call<Tensors>(given);
    };
    const Tensors arguments = *inputs;
    const std::vector<DType> types = all_from_python<DType>(dtypes);
    return without_gil([&] { return v1::py_func(call, arguments, types); });
  });
  m.def("is_operation", v1::is_operation, kReleaseGil);
  m.def("any_open_rank", [](nb::handle nested) {
    return std::ranges::any_of(graph_elements_in(nested).flatten(), v1::has_open_rank);
  });
  m.def("belongs_to_graph", [](const Tensor& x) { return v1::graph_of(x).has_value(); });
  m.def(
      "control_dependencies",
      [](Like<std::optional<Tensors>> earlier) {
        return Scope::of<v1::ControlDependencies>(*earlier);
      },
      nb::arg().none());
  m.def("for_any_rank", [](Like<Callee> function, const nb::tuple& arguments) {
    const auto call = [callee = *function](const nb::tuple& given) {
      return from_python<Tensors>(callee.function->object()(*given));
    };
    return call_for_any_rank(call, arguments);
  });
  def_call(
      m, "gradients",
      +[](const Tensors& ys, const std::vector<v1::GradientSource>& xs, const Tensors& grad_ys,
          const Tensors& stops, bool gives_zeros) {
        return v1::gradients(ys, xs,
                             {grad_ys, stops, gives_zeros ? Unconnected::zero : Unconnected::none});
      });
}

void bind_graph_def(nb::module_& m) {
  nb::class_<GraphDef> type(m, "GraphDef");
  type.def(nb::init<const Graph&>(), kReleaseGil)
      .def_static(
          "parse",
          [](const nb::bytes& bytes) {
            return without_gil([&] { return GraphDef::parse({bytes.c_str(), bytes.size()}); });
          })
      .def("serialize",
           [](const GraphDef& self) {
             const std::string bytes = without_gil([&] { return self.serialize(); });
             return nb::bytes(bytes.data(), bytes.size());
           })
      .def("nodes", [](const GraphDef& self) {
        std::vector<std::pair<std::string, std::string>> nodes;
        for (const GraphDef::Node& node : self.nodes()) nodes.emplace_back(node.name, node.type);
        return nodes;
      });
  def_call(
      type, "import_into_default",
      +[](const GraphDef& self, const std::string& name, const Texts& replaced,
          const Tensors& replacements, const Texts& wanted) {
        return v1::import_graph_def(self, {name, input_map_of(replaced, replacements), wanted});
      });
  def_call(m, "extract_sub_graph", v1::extract_sub_graph);
}

}  // namespace

void bind_v1_graphs(nb::module_& m) {
  bind_graph_class(m);
  bind_graph_operations(m);
  bind_graph_def(m);
}

}  // namespace tideflow::python
