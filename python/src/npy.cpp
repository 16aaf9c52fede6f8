#include <nanobind/stl/map.h>
#include <nanobind/stl/string.h>

#include "file_datasets.h"
#include "tideflow/io/npy.h"

namespace tideflow::python {

void bind_npy(nb::module_& m) {
  m.def(
      "read_npy",
      [](Like<io::Path> filename) {
        const io::Path path = *filename;
        return without_gil([&] { return io::read_npy(path); });
      },
      "path"_a, "The array in an .npy file.");
  m.def(
      "read_npz",
      [](Like<io::Path> filename, nb::handle names) {
        const io::Path path = *filename;
        const std::vector<std::string> chosen = strings_from_python(names);
        return without_gil([&] { return io::read_npz(path, chosen); });
      },
      "path"_a, "names"_a = nb::none(),
      "The arrays in an .npz file: all, or those that are named.");
  m.def(
      "write_npy",
      [](Like<io::Path> filename, Like<Tensor> value) {
        const io::Path path = *filename;
        const Tensor tensor = *value;
        without_gil([&] { io::write_npy(path, tensor); });
      },
      "path"_a, "tensor"_a, "Writes an .npy file, atomically.");
  m.def(
      "write_npz",
      [](Like<io::Path> filename, const nb::dict& values, bool compress) {
        const io::Path path = *filename;
        std::map<std::string, Tensor> tensors;
        for (const auto [name, value] : values) {
          tensors.emplace(from_python<std::string>(name), from_python<Tensor>(value));
        }
        without_gil([&] { io::write_npz(path, tensors, compress); });
      },
      "path"_a, "tensors"_a, "compress"_a = false, "Writes a dict as an .npz file, atomically.");
}

}  // namespace tideflow::python
