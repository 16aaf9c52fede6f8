#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>

#include <map>

#include "files.h"
#include "tideflow/io/file_ops.h"
#include "tideflow/io/idx.h"
#include "tideflow/io/safetensors.h"
#include "tideflow/io/tfrecord.h"

namespace tideflow::python {
namespace {

using io::Path;

void bind_records(nb::module_& m) {
  using Writer = io::TFRecordWriter;
  nb::class_<Writer>(m, "TFRecordWriter", "Writes a TFRecord file, in place of any that is there.")
      .def(
          "__init__",
          [](Writer* self, Like<Path> path, nb::handle options) {
            const nb::object type = nb::getattr(options, "compression_type", options);
            const nb::object level = nb::getattr(options, "compression_level", nb::none());
            new (self) Writer(*path, {from_python<io::Compression>(type),
                                      level.is_none() ? -1 : nb::cast<int>(level)});
          },
          "path"_a, "options"_a = nb::none())
      // These keep the interpreter lock, which is what lets threads share a writer.
      .def(
          "write",
          [](Writer& self, Like<Tensor> record) { self.write((*record).item<std::string>()); },
          "record"_a)
      .def("flush", &Writer::flush)
      .def("close", &Writer::close)
      .def(
          "__enter__", [](Writer& self) { return &self; }, nb::rv_policy::reference)
      .def("__exit__", [](Writer& self, const nb::args& /*exception*/) { self.close(); });
}

void bind_safetensors(nb::module_& m) {
  m.def(
      "write_safetensors",
      [](const Path& path, const nb::dict& tensors, const std::optional<io::Metadata>& metadata) {
        std::map<std::string, Array> arrays;
        for (const auto [name, value] : tensors) {
          arrays.emplace(from_python<std::string>(name), from_python<Tensor>(value).array());
        }
        without_gil(
            [&] { io::write_safetensors(path, arrays, metadata.value_or(io::Metadata())); });
      },
      "path"_a, "tensors"_a, "metadata"_a = nb::none(), "Writes named tensors, atomically.");

  using Reader = io::SafetensorsReader;
  nb::class_<Reader>(m, "SafetensorsReader", "An open file, whose tensors are read one at a time.")
      .def(nb::init<Path>(), "path"_a)
      .def_prop_ro("metadata", &Reader::metadata)
      .def_prop_ro("specs",
                   [](const Reader& self) {
                     const nb::object type = nb::module_::import_("tideflow").attr("TensorSpec");
                     nb::dict specs;
                     for (const auto& [name, spec] : self.specs()) {
                       specs[nb::cast(name)] = type(spec.shape, spec.dtype);
                     }
                     return specs;
                   })
      .def(
          "read",
          [](const Reader& self, const std::string& name) { return Tensor(self.read(name)); },
          "name"_a, kReleaseGil);
}

void bind_file_ops(nb::module_& m) {
  def_op(
      m, "read_file", +[](const PathTensor& path) { return io::read_file(path.name); },
      "The whole file, as a string scalar.", "filename"_a);
  def_op(
      m, "write_file",
      +[](const PathTensor& path, const Tensor& contents) { io::write_file(path.name, contents); },
      "Replaces the file atomically, creating its folder if need be.", "filename"_a, "contents"_a);
  def_op(
      m, "decode_raw",
      +[](const Tensor& bytes, DType dtype, bool little_endian, const OptionalInt& fixed_length) {
        return io::decode_raw(bytes, dtype, {little_endian, fixed_length});
      },
      "The bytes of each string as a vector of `out_type`.", "input_bytes"_a, "out_type"_a,
      "little_endian"_a = true, "fixed_length"_a = nb::none());
}

}  // namespace

PathTensor From<PathTensor>::python(nb::handle object) {
  if (!nb::isinstance<nb::str>(object) && !nb::hasattr(object, "__fspath__")) {
    return {from_python<Tensor>(object)};
  }
  return {from_python<Tensor>(nb::module_::import_("os").attr("fsencode")(object))};
}

Path From<Path>::python(nb::handle object) {
  const Tensor name = from_python<PathTensor>(object).name;
  if (name.dtype() != DType::string) throw_expected("a path", object);
  return name.item<std::string>();
}

io::Compression From<io::Compression>::python(nb::handle object) {
  return io::compression_named(object.is_none() ? "" : from_python<std::string>(object));
}

void bind_io(nb::module_ m) {
  m.def("read_idx", io::read_idx, "path"_a, kReleaseGil,
        "Reads an IDX file, the format of MNIST, whether or not it is gzipped.");
  bind_file_ops(m);
  bind_examples(m);
  bind_images(m);
  bind_npy(m);
  bind_records(m);
  bind_safetensors(m);
}

}  // namespace tideflow::python
