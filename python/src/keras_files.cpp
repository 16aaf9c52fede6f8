// `load_model`. `keras/_saving.py` makes and describes Python's objects for it.
#include "keras_files.h"

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/string.h>

#include "configs.h"
#include "modules.h"
#include "nests.h"
#include "tideflow/interop/keras_files.h"
#include "tideflow/interop/keras_host.h"

namespace tideflow::python {
namespace {

class PythonKerasHost : public KerasHost {
 public:
  explicit PythonKerasHost(nb::handle maker) : maker_(maker) {}

  bool knows(const std::string& name) const override {
    const HeldGil gil;
    return from_python<bool>(maker_.attr("knows")(name));
  }
  Ref<Model> make_model(const Config& described) const override {
    const HeldGil gil;
    return nb::cast<Model&>(maker_.attr("make_model")(nest_to_python(described)));
  }
  void compile(Model& model, const Config& arguments) const override {
    const HeldGil gil;
    maker_.attr("compile")(module_to_python(model), nest_to_python(arguments));
  }

 private:
  nb::handle maker_;
};

Config describe_python_object(const Nest& object) {
  const HeldGil gil;
  const auto own = object_of(object);
  const Module* module = own ? own->module() : nullptr;
  if (module != nullptr && module->host_object() == nullptr) return {};
  const nb::object describe = nb::module_::import_("tideflow.keras._saving").attr("describe");
  try {
    return option_from_python(describe(option_to_python(object)));
  } catch (const nb::python_error& error) {
    if (!error.matches(PyExc_ValueError) && !error.matches(PyExc_NotImplementedError)) throw;
    throw ValueError(error.what());
  }
}

}  // namespace

void bind_keras_files(nb::module_& m) {
  set_host_describer(describe_python_object);
  m.def(
      "load_model",
      [](const std::filesystem::path& path, bool compile, nb::handle maker) -> Any {
        const PythonKerasHost host(maker);
        return module_to_python(
            *without_gil([&] { return load_model(path, {.compile = compile, .host = &host}); }));
      },
      "path"_a, "compile"_a, "maker"_a);
  m.def(
      "compile_arguments",
      [](const Model& model) -> Any { return option_to_python(compile_arguments(model)); },
      "model"_a, "What `compile` was given, or None.");
}

}  // namespace tideflow::python
