// The tables behind `tf.lookup`.

#include "tideflow/data/lookup.h"

#include <nanobind/stl/filesystem.h>

#include "bindings.h"

namespace tideflow::python {

void bind_lookup(nb::module_ m) {
  using lookup::Table;
  nb::class_<Table>(m, "Table")
      .def(nb::init<const Tensor&, const Tensor&, const Tensor&>(), kReleaseGil)
      .def_static("with_buckets", &Table::with_buckets, kReleaseGil)
      .def("lookup", &Table::lookup, kReleaseGil)
      .def("size", &Table::size);
  m.def("read_tokens", [](const io::Path& path, Like<DType> dtype) {
    const DType wanted = *dtype;
    return without_gil([&] { return lookup::read_tokens(path, wanted); });
  });
}

}  // namespace tideflow::python
