// Sessions, and the iterators that they advance.

#include "dataset_callbacks.h"
#include "tideflow/compat/graph_def.h"
#include "tideflow/compat/iterator.h"
#include "v1_calls.h"

namespace tideflow::python {
namespace {

using v1::Session;

/// The base of the package's datasets for graphs.
struct GraphDataset : PythonDataset {};

/// From nested tensors, of which only the specs matter.
Nest element_spec_from(nb::handle specs) {
  return element_from_python(specs).map(
      [](const Tensor& x) { return data::placeholder(x.spec()); });
}

void bind_graph_iterator(nb::module_& m) {
  nb::class_<GraphDataset, PythonDataset>(m, "Dataset")
      .def("__init__", [](GraphDataset* self, const PythonDataset& dataset) {
        new (self) GraphDataset{dataset};
      });
  m.def("blank", [](Like<TensorSpec> spec) { return data::placeholder(*spec); });

  nb::class_<v1::Iterator>(m, "Iterator")
      .def("__init__",
           [](v1::Iterator* self, nb::handle dataset) {
             new (self) v1::Iterator(dataset_from_python(dataset));
           })
      .def_static(
          "from_string_handle",
          [](Like<OptionalTensor> handle, nb::handle specs) {
            return v1::Iterator::from_string_handle((*handle).value_or(Tensor()),
                                                    element_spec_from(specs));
          },
          nb::arg().none(), nb::arg())
      .def("get_next",
           [](const v1::Iterator& self) -> Any {
             return element_to_python(without_gil([&] { return self.get_next(); }));
           })
      .def("make_initializer",
           [](const v1::Iterator& self, Like<Tensors> inputs, Like<Callee> recipe) {
             const Tensors tensors = *inputs;
             const auto make = [callee = *recipe](const Tensors& values) {
               return callee.with(dataset_from_python, values);
             };
             return without_gil([&] { return self.make_initializer(tensors, make); });
           })
      .def("string_handle", &v1::Iterator::string_handle, kReleaseGil)
      .def_prop_ro("element_spec", [](const v1::Iterator& self) -> Any {
        return element_spec_to_python(self.element_spec());
      });
}

}  // namespace

void bind_v1_sessions(nb::module_& m) {
  nb::class_<Session> type(m, "Session");
  type.def(nb::init<const v1::Graph&>())
      .def_prop_ro(
          "address",
          [](const Session& self) { return reinterpret_cast<std::uintptr_t>(&self.state()); })
      .def_prop_ro("graph", [](const Session& self) { return self.graph(); })
      .def("run", run_from_python<const Session>, nb::arg().none(), nb::arg())
      .def("close", &Session::close, kReleaseGil)
      .def("push_default", v1::push_default_session)
      .def("withdraw_default", v1::withdraw_default_session, kReleaseGil);
  def_call(
      type, "load", +[](const Session& self, const Variable& variable, const Tensor& value) {
        self.load({{variable, value.array()}});
      });
  def_call(type, "freeze", v1::convert_variables_to_constants);
  m.def("get_default_session", v1::get_default_session);
  bind_graph_iterator(m);
}

}  // namespace tideflow::python
