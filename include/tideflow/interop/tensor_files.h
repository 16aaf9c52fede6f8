// Any of the files of tensors that Tideflow reads, for tools that look into them.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string_view>

#include "tideflow/interop/keras_files.h"

namespace tideflow {

enum class FileFormat : std::uint8_t {
  /// A checkpoint or a model.
  tideflow,
  tensorflow,
  /// ".keras" and ".weights.h5".
  keras,
  /// Any other ".h5".
  legacy_keras,
  /// One that is not Tideflow's.
  safetensors,
  npz,
  onnx,
};

/// Such as "TensorFlow".
std::string_view name_of(FileFormat format);

struct TensorFile {
  std::filesystem::path path;
  FileFormat format = FileFormat::tideflow;
  /// Whether it is for `load_model`, or for `saved_model::load`.
  bool holds_model = false;
  /// By their names in the file, without those that only describe the others.
  StateDict tensors{};
};

/// ONNX has no signature, so its name must tell. The others are known by their bytes.
bool has_onnx_name(const std::filesystem::path& path);

/// Reads and verifies all of a file, or of a folder's latest checkpoint. Throws NotFoundError, or
/// DataLossError if it is cut, damaged or foreign.
TensorFile read_tensor_file(const std::filesystem::path& path);

/// `load_weights`, which here also takes those of an ONNX file, and of a checkpoint's "model".
void load_weights(Model& model, const TensorFile& file);

}  // namespace tideflow
