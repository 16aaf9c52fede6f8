// Moving a model or its weights from one kind of file to another. See `docs/command.md`.
#pragma once

#include <filesystem>
#include <optional>

namespace tideflow {

struct ConvertOptions {
  /// A file with the model that the source's weights belong to.
  std::optional<std::filesystem::path> model{};
  /// Leaves the model out of a ".safetensors" or an ".h5" file.
  bool weights_only = false;
  /// Without it, a model loses its loss, its metrics and its optimizer.
  bool compile = true;
};

/// Reads what `read_tensor_file` does, and writes `target` atomically in the format that its ending
/// names: ".keras", ".weights.h5", ".h5", ".safetensors", ".npz" or ".onnx". Throws ValueError for
/// any other, if that needs a model and there is none, or if `target` is the source.
void convert_file(const std::filesystem::path& source, const std::filesystem::path& target,
                  const ConvertOptions& options = {});

}  // namespace tideflow
