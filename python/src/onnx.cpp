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

void bind_onnx(nb::module_ m) {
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
