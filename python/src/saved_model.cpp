// `tf.saved_model`, a model's own saving, and the classes that loading gives.
#include "tideflow/saved_model/saved_model.h"

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "command_line.h"
#include "configs.h"
#include "function.h"
#include "keras_files.h"
#include "modules.h"
#include "nests.h"
#include "tideflow/interop/keras_files.h"
#include "tideflow/interop/weights_files.h"

namespace tideflow::python {
namespace {

using saved_model::LoadedModel;
using saved_model::SavedFunction;
using SavedPath = std::filesystem::path;

nb::object loading_helper(const char* name) {
  return nb::module_::import_("tideflow._loaded").attr(name);
}

/// Keras would ask.
void refuse_to_overwrite(const SavedPath& path, bool overwrite) {
  if (std::error_code error; overwrite || !std::filesystem::exists(path, error)) return;
  throw FileError("\"" + path.string() + "\" exists, and `overwrite` is off.");
}

/// Keras's older way to choose the format, which here the name does.
void require_named_format(const SavedPath& path, const OptionalName& format) {
  const SavedPath ending = path.extension() == ".hdf5" ? ".h5" : path.extension();
  if (!format || (ending == "." + *format && (*format == "h5" || *format == "keras"))) return;
  throw ValueError(R"(`save_format` can only be "h5" or "keras", with a name that ends alike.)");
}

void def_saving(nb::handle type) {
  const auto def = [&](const char* name, const auto& method, const auto&... extra) {
    nb::cpp_function_def(method, nb::scope(type), nb::name(name), nb::is_method(), extra...);
  };
  def(
      "save",
      [](Model& self, const SavedPath& path, bool overwrite, bool include_optimizer,
         const OptionalName& save_format) {
        require_named_format(path, save_format);
        refuse_to_overwrite(path, overwrite);
        save_model(self, path, {include_optimizer});
      },
      "filepath"_a, "overwrite"_a = true, nb::kw_only(), "include_optimizer"_a = true,
      "save_format"_a = nb::none(), kReleaseGil,
      "Writes the model and its state of training, for `load_model`. A name that ends in `.keras` "
      "or `.h5` gives a file that Keras opens too.");
  def(
      "save_weights",
      [](const Model& self, const SavedPath& path, bool overwrite,
         const OptionalName& save_format) {
        require_named_format(path, save_format);
        refuse_to_overwrite(path, overwrite);
        self.save_weights(path);
      },
      "filepath"_a, "overwrite"_a = true, "save_format"_a = nb::none(), kReleaseGil,
      "Writes a checkpoint of the model's state, or as the name says `.weights.h5`, `.h5` or "
      "`.npz`.");
  def(
      "load_weights",
      [](Model& self, const SavedPath& path, bool skip_mismatch, bool by_name) {
        load_weights(self, path, {skip_mismatch, by_name});
      },
      "filepath"_a, "skip_mismatch"_a = false, nb::kw_only(), "by_name"_a = false, kReleaseGil,
      "From a file of Tideflow's or of Keras's, or from plain safetensors or `.npz`.");
}

/// Shows what was saved in attributes as attributes again.
template <class T, class Base>
nb::class_<T, Base> loaded_class(nb::module_& m, const char* name, const char* doc) {
  return nb::class_<T, Base>(m, name, module_slots(), doc)
      .def(
          "__getattr__",
          [](nb::handle self, const nb::str& attribute) -> Any {
            return loading_helper("attribute")(self, attribute);
          },
          "name"_a)
      .def("__dir__", [](nb::handle self) -> Any { return loading_helper("names")(self); })
      .def_prop_ro("_call_parameters",
                   [](const T& self) {
                     std::vector<std::string> names = self.argument_names();
                     names.insert(names.begin(), "inputs");
                     return names;
                   })
      .def("_functions", [](const T& self) { return self.functions(); })
      .def("_members", [](const T& self) {
        nb::dict found;
        for (const Member& member : self.members()) {
          if (const auto* child = std::get_if<Ref<Module>>(&member.value)) {
            found[member.name.c_str()] = module_to_python(**child);
          } else if (const auto* variable = std::get_if<Variable>(&member.value)) {
            found[member.name.c_str()] = to_python(*variable);
          }
        }
        return found;
      });
}

/// Those of `Model` run the library's own code, for a subclass's `super()`.
void def_saved_hooks(nb::class_<LoadedModel, Model>& type) {
  const auto def_step = [&](const char* name, Nest (LoadedModel::*step)(const Nest&)) {
    const auto bound = [step](LoadedModel& self, nb::handle data) -> Any {
      const Nest batch = nest_from_python(data, Leaves::values);
      return nest_to_python(without_gil([&] { return (self.*step)(batch); }));
    };
    type.def(name, bound, "data"_a);
  };
  def_step("train_step", &LoadedModel::train_step);
  def_step("test_step", &LoadedModel::test_step);
  def_step("predict_step", &LoadedModel::predict_step);
  type.def("reset_metrics", &LoadedModel::reset_metrics, kReleaseGil)
      .def("get_metrics_result",
           [](const LoadedModel& self) -> Any {
             return nest_to_python(without_gil([&] { return self.get_metrics_result(); }));
           })
      .def_prop_ro("metrics", [](const LoadedModel& self) {
        nb::typed<nb::list, Metric> objects;
        for (const Ref<Metric>& metric : self.metrics()) objects.append(module_to_python(*metric));
        return objects;
      });
}

void bind_loaded(nb::module_& m) {
  nb::class_<SavedFunction>(m, "SavedFunction")
      .def("__call__",
           [](const SavedFunction& self, const nb::args& arguments) -> Any {
             const Nest given = nest_from_python(arguments, Leaves::values);
             return nest_to_python(without_gil([&] { return self(given.items()); }));
           })
      .def_prop_ro("notes",
                   [](const SavedFunction& self) -> Any { return nest_to_python(self.notes()); });

  loaded_class<saved_model::LoadedModule, Module>(m, "LoadedModule", "A module from a file.")
      .def("__call__", [](nb::handle self, const nb::args& args, const nb::kwargs& kwargs) -> Any {
        return loading_helper("attribute")(self, "__call__")(*args, **kwargs);
      });
  loaded_class<saved_model::LoadedLayer, Layer>(m, "LoadedLayer", "A layer from a file.");
  loaded_class<saved_model::LoadedMetric, Metric>(m, "LoadedMetric", "A metric from a file.");
  auto model = loaded_class<LoadedModel, Model>(
      m, "LoadedModel", "A model from a file. Until it is compiled again, it trains as it did.");
  def_saved_hooks(model);
}

}  // namespace

void bind_saved_model(nb::module_ m) {
  def_saving(nb::type<Model>());
  bind_loaded(m);
  m.def(
      "placeholder",
      [](nb::handle spec) { return saved_model::placeholder(from_python<TensorSpec>(spec)); },
      "spec"_a);
  m.def(
      "save",
      [](Module& root, const SavedPath& path, const nb::list& entries) {
        std::vector<saved_model::NamedFunction> functions;
        for (const nb::handle entry : entries) {
          functions.push_back({.name = nb::cast<std::string>(entry[0]),
                               .function = compiled_function_of(entry[1]),
                               .owner = nb::cast<Module*>(entry[2]),
                               .notes = option_from_python(entry[3])});
        }
        without_gil([&] { saved_model::save(root, path, functions); });
      },
      "root"_a, "path"_a, "functions"_a, "Each function is (name, function, owner, notes).");
  m.def(
      "load",
      [](const SavedPath& path) -> Any {
        return module_to_python(*without_gil([&] { return saved_model::load(path); }));
      },
      "path"_a);
  bind_keras_files(m);
  m.def("run_command", cli::run, "arguments"_a, kReleaseGil);
}

}  // namespace tideflow::python
