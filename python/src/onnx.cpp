// `tf.onnx`. An input signature arrives as a nest of placeholders, or None.
#include "onnx.h"

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "bindings.h"
#include "function.h"
#include "nests.h"
#include "tideflow/interop/onnx.h"

namespace tideflow::python {
namespace {

void bind_model_export() {
  nb::borrow<nb::class_<Model>>(nb::type<Model>())
      .def(
          "export",
          [](nb::pointer_and_handle<Model> self, const std::filesystem::path& filepath,
             const OptionalName& format, std::optional<bool> verbose, nb::handle input_signature,
             std::optional<int> opset_version) {
            nb::module_::import_("tideflow.onnx")
                .attr("_export_model")(self.h, filepath.string(), format, verbose, input_signature,
                                       opset_version);
          },
          "filepath"_a, "format"_a = nb::none(), "verbose"_a = nb::none(),
          "input_signature"_a = nb::none(), nb::kw_only(), "opset_version"_a = nb::none(),
          R"(Writes one file for inference, with no code and no state of training.

Args:
    filepath: Where to write it.
    format: "onnx", or "tf_saved_model" for a module that `tf.saved_model.load` opens, with the
        function `serve`. By default it is "onnx" only if the name ends in ".onnx".
    verbose: Whether to print where the file is.
    input_signature: A list that holds the `TensorSpec`s of the inputs. By default the model's.
    opset_version: For ONNX, from 18 to 21.)");
}

}  // namespace

void bind_onnx(nb::module_ m) {
  bind_model_export();
  m.def(
      "export",
      [](nb::handle source, const std::filesystem::path& path, nb::handle blanks,
         std::vector<std::string> input_names, std::vector<std::string> output_names,
         std::optional<int> opset_version) {
        OnnxOptions options{{}, std::move(input_names), std::move(output_names)};
        if (opset_version) options.opset_version = *opset_version;
        if (!blanks.is_none())
          options.input_signature = InputSpecs::of(nest_from_python(blanks, Leaves::tensors));
        const auto write = [&](auto& what) {
          without_gil([&] { export_onnx(what, path, options); });
        };
        if (nb::isinstance<Layer>(source)) return write(nb::cast<Layer&>(source));
        if (nb::isinstance<saved_model::SavedFunction>(source))
          return write(nb::cast<const saved_model::SavedFunction&>(source));
        const Function function = compiled_function_of(source);
        write(function);
      },
      "source"_a, "path"_a, "blanks"_a.none(), "input_names"_a, "output_names"_a,
      "opset_version"_a.none());
  m.def(
      "inference_inputs",
      [](Layer& layer) -> Any {
        return nest_to_python(without_gil([&] { return inference_inputs(layer); }));
      },
      "layer"_a);
}

}  // namespace tideflow::python
