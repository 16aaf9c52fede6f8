#include "tideflow/checkpoint/checkpoint.h"

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <new>

#include "modules.h"
#include "tideflow/checkpoint/reader.h"
#include "tideflow/checkpoint/watcher.h"

namespace tideflow::python {
namespace {

using Path = std::filesystem::path;

/// TensorFlow gives paths as strings.
OptionalName text(const std::optional<Path>& path) {
  return path ? OptionalName(path->string()) : std::nullopt;
}

SaveOptions or_default(const SaveOptions* options) {
  return options != nullptr ? *options : SaveOptions();
}

void bind_watcher(nb::module_& m) {
  nb::class_<CheckpointWatcher>(m, "CheckpointWatcher")
      .def(
          "__init__",
          [](CheckpointWatcher* self, const Path& directory, double min_interval,
             std::optional<double> timeout) {
            CheckpointWatcherOptions options{.min_interval =
                                                 std::chrono::duration<double>(min_interval)};
            if (timeout) options.timeout.emplace(*timeout);
            new (self) CheckpointWatcher(directory, options);
          },
          "directory"_a, "min_interval"_a, "timeout"_a.none())
      .def("next", [](CheckpointWatcher& self) { return text(self.next()); }, kReleaseGil);
}

void bind_reader(nb::module_& m) {
  nb::class_<CheckpointReader>(m, "CheckpointReader")
      .def(nb::init<Path>(), "path"_a, kReleaseGil)
      .def("contains", &CheckpointReader::contains, "key"_a)
      .def("shapes",
           [](const CheckpointReader& self) {
             std::map<std::string, Ints> shapes;
             for (const auto& [key, entry] : self.entries())
               shapes.emplace(key, entry.shape.sizes());
             return shapes;
           })
      .def("dtypes",
           [](const CheckpointReader& self) {
             std::map<std::string, DType> dtypes;
             for (const auto& [key, entry] : self.entries()) {
               if (entry.dtype) dtypes.emplace(key, *entry.dtype);
             }
             return dtypes;
           })
      .def(
          "read",
          [](const CheckpointReader& self, const std::string& key) {
            return Tensor(self.read(key));
          },
          "key"_a, kReleaseGil);
  m.def("checkpoint_at", &checkpoint_at, "path"_a);
  m.def(
      "all_checkpoints",
      [](const Path& directory, const std::string& latest_filename) {
        const std::vector<Path> paths = all_checkpoints(directory, latest_filename);
        return std::vector<std::string>(paths.begin(), paths.end());
      },
      "directory"_a, "latest_filename"_a);
}

struct PythonManager : CheckpointManager {
  using CheckpointManager::CheckpointManager;

  int traverse(visitproc visit, void* arg) const {
    Py_VISIT(existing_object(*checkpoint()).ptr());
    return 0;
  }
  /// Any cycle through a manager also runs through the attributes of its checkpoint.
  void clear() {}
};

void bind_manager(nb::module_& m) {
  nb::class_<PythonManager>(m, "CheckpointManager", collector_slots<PythonManager>(),
                            "Keeps the newest few checkpoints in a folder.")
      .def(
          "__init__",
          [](PythonManager* self, Checkpoint& checkpoint, const Path& directory,
             std::optional<int> max_to_keep, const std::string& checkpoint_name) {
            new (self) PythonManager(checkpoint, directory, {max_to_keep, checkpoint_name});
          },
          "checkpoint"_a, "directory"_a, "max_to_keep"_a, nb::kw_only(),
          "checkpoint_name"_a = "ckpt")
      .def(
          "save",
          [](PythonManager& self, Like<OptionalInt> checkpoint_number, const SaveOptions* options) {
            const OptionalInt number = *checkpoint_number;
            return without_gil([&] { return self.save(number, or_default(options)).string(); });
          },
          "checkpoint_number"_a = nb::none(), nb::kw_only(), "options"_a = nb::none(),
          "Saves, deletes the oldest, and returns the path.")
      .def(
          "sync", [](const PythonManager& self) { self.checkpoint()->sync(); }, kReleaseGil,
          "Waits for a save in the background.")
      .def(
          "restore_or_initialize",
          [](PythonManager& self, bool allow_missing, bool allow_unused) {
            return text(self.restore_or_initialize({allow_missing, allow_unused}));
          },
          nb::kw_only(), "allow_missing"_a = false, "allow_unused"_a = false, kReleaseGil,
          "Restores the latest checkpoint and returns its path, or None if there is none.")
      .def_prop_ro(
          "checkpoints",
          [](const PythonManager& self) {
            const std::vector<Path> paths = without_gil([&] { return self.checkpoints(); });
            return std::vector<std::string>(paths.begin(), paths.end());
          },
          "Oldest first.")
      .def_prop_ro(
          "latest_checkpoint",
          [](const PythonManager& self) { return text(self.latest_checkpoint()); }, kReleaseGil)
      .def_prop_ro("checkpoint",
                   [](const PythonManager& self) -> nb::typed<nb::object, Checkpoint> {
                     return module_to_python(*self.checkpoint());
                   })
      .def_prop_ro("directory",
                   [](const PythonManager& self) { return self.directory().string(); });
}

}  // namespace

void bind_checkpoint(nb::module_& m) {
  nb::class_<SaveOptions>(
      m, "CheckpointOptions",
      "With `enable_async`, a save takes the values and writes them on another thread.")
      .def(
          "__init__",
          [](SaveOptions* self, bool enable_async, bool experimental) {
            new (self) SaveOptions{enable_async || experimental};
          },
          nb::kw_only(), "enable_async"_a = false, "experimental_enable_async_checkpoint"_a = false)
      .def_ro("enable_async", &SaveOptions::in_background);
  nb::class_<Checkpoint, Module, Tracking<Checkpoint>>(m, "Checkpoint", module_slots())
      .def("__init__", [](Checkpoint* self) { new (self) Tracking<Checkpoint>(); })
      .def(
          "write",
          [](const Checkpoint& self, const Path& path, const SaveOptions* options) {
            self.write(path, or_default(options));
            return path.string();
          },
          "file_prefix"_a, "options"_a = nb::none(), kReleaseGil,
          "Writes one file at exactly this path, atomically.")
      .def(
          "save",
          [](Checkpoint& self, const Path& prefix, const SaveOptions* options) {
            return self.save(prefix, {}, or_default(options)).string();
          },
          "file_prefix"_a, "options"_a = nb::none(), kReleaseGil,
          "Writes \"<prefix>-<save_counter>.safetensors\", and makes it the latest of its folder.")
      .def(
          "_restore",
          [](Checkpoint& self, const Path& path, bool allow_missing) {
            std::map<std::string, Tensor> unused;
            for (const auto& [key, array] : self.restore(path, {allow_missing, true}))
              unused.emplace(key, Tensor(array));
            return unused;
          },
          "path"_a, "allow_missing"_a, kReleaseGil)
      .def("sync", &Checkpoint::sync, kReleaseGil, "Waits for a save in the background.")
      .def_prop_ro(
          "save_counter",
          [](const Checkpoint& self) { return Tensor(scalar_array(self.save_counter())); },
          "How often `save` was called.");
  bind_manager(m);
  bind_watcher(m);
  bind_reader(m);
}

}  // namespace tideflow::python
