// Iterators over datasets, for Python's loops and for traced ones.

#include <nanobind/stl/string.h>

#include <new>

#include "dataset_callbacks.h"
#include "modules.h"
#include "tideflow/data/traced_pass.h"

namespace tideflow::python {
namespace {

using data::Iterator;

Any next_element(Iterator& self) {
  const std::optional<Nest> element =
      without_gil([&] { return executing_eagerly() ? self.next() : self.get_next(); });
  if (!element) throw nb::stop_iteration();
  return element_to_python(*element);
}

void bind_traced_pass(nb::module_& m) {
  using data::TracedPass;
  const auto construct = [](TracedPass* self, nb::handle source) {
    const auto begin = [&](const auto& from) {
      new (self) TracedPass(without_gil([&] { return TracedPass(from); }));
    };
    if (is_dataset(source)) return begin(dataset_from_python(source));
    begin(Ref<Iterator>(nb::cast<Iterator&>(source)));
  };
  nb::class_<TracedPass>(m, "TracedPass", "Reads a dataset or an iterator at each call of a graph.")
      .def("__init__", construct, "source"_a)
      .def("advance", &TracedPass::advance, kReleaseGil)
      .def("close", &TracedPass::close, kReleaseGil)
      .def("element", [](const TracedPass& self) -> Any {
        return element_to_python(without_gil([&] { return self.element(); }));
      });
}

}  // namespace

void bind_iterator(nb::module_& m) {
  bind_traced_pass(m);
  nb::class_<Iterator, Module>(m, "Iterator", module_slots(),
                               "A place in a pass over a dataset, which a `Checkpoint` can save.")
      .def("__iter__",
           [](nb::handle_t<Iterator> self) {
             Iterator::require_untraced();
             return self;
           })
      .def("__next__", next_element)
      .def(
          "get_next",
          [](Iterator& self) -> Any {
            return element_to_python(without_gil([&] { return self.get_next(); }));
          },
          "Raises `OutOfRangeError` at the end. In a `tf.function` it advances at every call.")
      .def_prop_ro(
          "element_spec",
          [](const Iterator& self) -> Any { return element_spec_to_python(self.element_spec()); },
          "That of its dataset.");
}

}  // namespace tideflow::python
