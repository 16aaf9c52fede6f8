#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>

#include <map>
#include <memory>

#include "bindings.h"
#include "tideflow/core/error.h"
#include "tideflow/io/file.h"
#include "tideflow/io/idx.h"
#include "tideflow/io/safetensors.h"
#include "tideflow/io/tfrecord.h"

namespace tideflow::python {
namespace {

using io::Path;

/// Python closes a file before it drops the object.
class RecordWriter {
 public:
  explicit RecordWriter(const Path& path) : writer_(std::make_unique<io::TFRecordWriter>(path)) {}

  io::TFRecordWriter& open() const {
    if (!writer_) throw StateError("the TFRecordWriter is closed.");
    return *writer_;
  }
  void close() {
    if (const auto writer = std::move(writer_)) writer->flush();
  }

 private:
  std::unique_ptr<io::TFRecordWriter> writer_;
};

void bind_records(nb::module_& m) {
  nb::class_<RecordWriter>(m, "TFRecordWriter", "Writes a new, uncompressed TFRecord file.")
      .def(nb::init<const Path&>(), "path"_a)
      .def(
          "write",
          [](const RecordWriter& self, const nb::bytes& record) {
            self.open().write({record.c_str(), record.size()});
          },
          "record"_a)
      .def("flush", [](const RecordWriter& self) { self.open().flush(); })
      .def("close", &RecordWriter::close)
      .def(
          "__enter__", [](RecordWriter& self) { return &self; }, nb::rv_policy::reference)
      .def("__exit__", [](RecordWriter& self, const nb::args& /*exception*/) { self.close(); });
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

void require_eager(const char* function) {
  if (executing_eagerly()) return;
  throw StateError(std::string(function) +
                   " is not an op, and would run only while tracing. Call it outside the compiled "
                   "function, or under tf.init_scope().");
}

}  // namespace

void bind_io(nb::module_ m) {
  m.def("read_idx", io::read_idx, "path"_a, kReleaseGil,
        "Reads an IDX file, the format of MNIST, whether or not it is gzipped.");
  m.def(
      "read_file",
      [](const Path& path) {
        require_eager("read_file");
        Array contents({{}, DType::string});
        contents.mutable_values<std::string>()[0] = io::read_file(path);
        return Tensor(std::move(contents));
      },
      "filename"_a, kReleaseGil, "The whole file, as a string scalar.");
  m.def(
      "write_file",
      [](const Path& path, Like<Tensor> contents) {
        require_eager("write_file");
        const auto bytes = (*contents).item<std::string>();
        const ReleasedGil release;
        io::write_atomically(path, [&](io::OutputFile& file) { file.write(bytes); });
      },
      "filename"_a, "contents"_a, "Replaces the file atomically, creating its folder if need be.");
  bind_records(m);
  bind_safetensors(m);
}

}  // namespace tideflow::python
