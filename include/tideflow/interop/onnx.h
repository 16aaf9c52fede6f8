// Inference graphs as ONNX files, for other runtimes. See `docs/onnx.md`.
//
// Variables become initializers with their present values, and unknown sizes stay unknown. Checks
// and summaries are left out. An op that cannot be exported throws a ValueError that names it and
// its scope. The file is replaced atomically.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "tideflow/nn/layer.h"
#include "tideflow/runtime/function.h"
#include "tideflow/saved_model/loaded.h"

namespace tideflow {

struct OnnxOptions {
  /// A layer's inputs, or a function's list of arguments. Sizes may be `kUnknown`.
  std::optional<InputSpecs> input_signature{};
  /// One for each tensor, in flattened order, or none. Where one is missing or empty, it comes from
  /// the key in a dict, from the model, or from the position: "input_0", "output_0".
  std::vector<std::string> input_names{};
  std::vector<std::string> output_names{};
  /// From 18 to 21.
  int opset_version = 18;
};

/// Exports a call that is not training. Without a signature it takes `inference_inputs(layer)`.
void export_onnx(Layer& layer, const std::filesystem::path& path, const OnnxOptions& options = {});
/// Without a signature the function must have its own, or just one trace; else it throws
/// StateError.
void export_onnx(const Function& function, const std::filesystem::path& path,
                 const OnnxOptions& options = {});
void export_onnx(const saved_model::SavedFunction& function, const std::filesystem::path& path,
                 const OnnxOptions& options = {});

/// Tensors that have only specs: a model's `Input`s, or the inputs of its first call with each size
/// unknown that may vary. Throws StateError if it has neither.
Nest inference_inputs(Layer& layer);

}  // namespace tideflow
