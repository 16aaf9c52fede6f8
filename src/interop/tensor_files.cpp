#include "tideflow/interop/tensor_files.h"

#include <fmt/core.h>

#include <array>

#include "checkpoint/folder.h"
#include "interop/keras_weights.h"
#include "io/object_graph.h"
#include "io/stream.h"
#include "tideflow/checkpoint/checkpoint.h"
#include "tideflow/checkpoint/reader.h"
#include "tideflow/interop/weights_files.h"
#include "tideflow/io/onnx_contents.h"
#include "tideflow/io/safetensors.h"

namespace tideflow {
namespace {

TensorFile tensors_of_tensorflow(const io::Path& prefix) {
  StateDict tensors = load_checkpoint(prefix);
  std::erase_if(tensors, [](const auto& entry) { return io::describes_objects(entry.first); });
  return {prefix, FileFormat::tensorflow, false, std::move(tensors)};
}

TensorFile tensors_of_keras(const io::Path& path, keras::Archive archive) {
  return {path, archive.is_legacy() ? FileFormat::legacy_keras : FileFormat::keras,
          !archive.config.empty(), std::move(archive.tree.arrays)};
}

/// The model's values in what `Checkpoint(model=model, ...)` wrote. Empty for any other file.
StateDict values_of_named_model(Model& model, const TensorFile& file) {
  constexpr std::string_view kPrefix = "model/";
  StateDict values;
  if (file.format != FileFormat::tensorflow && file.format != FileFormat::tideflow) return values;
  for (const auto& [key, value] : load_checkpoint_for(Checkpoint({{"model", model}}), file.path)) {
    if (key.starts_with(kPrefix)) values.emplace(key.substr(kPrefix.size()), value);
  }
  return values;
}

void assign_named_arrays(const StateDict& arrays, const io::Path& path, Model& model) {
  WeightsAssignment assignment(path);
  keras::read_plain(arrays, model, assignment);
  assignment.commit(/*skip_mismatch=*/false);
}

}  // namespace

std::string_view name_of(FileFormat format) {
  constexpr auto kNames = std::to_array<std::string_view>(
      {"Tideflow", "TensorFlow", "Keras", "legacy Keras", "safetensors", "NumPy", "ONNX"});
  return kNames.at(static_cast<std::size_t>(format));
}

bool has_onnx_name(const io::Path& path) {
  return path.extension() == ".onnx" || path.extension() == ".ONNX";
}

TensorFile read_tensor_file(const io::Path& path) {
  if (has_onnx_name(path)) return {path, FileFormat::onnx, false, io::read_onnx_weights(path)};
  if (std::error_code ignored; is_directory(path, ignored)) {
    if (auto unzipped = keras::read_archive(path))
      return tensors_of_keras(path, std::move(*unzipped));
  }
  const io::Path chosen = checkpoint_at(path);
  if (const auto prefix = tensorflow_prefix(chosen)) return tensors_of_tensorflow(*prefix);
  const io::Path file = with_implied_suffix(chosen);
  if (auto archive = keras::read_archive(file)) return tensors_of_keras(file, std::move(*archive));

  // The header of safetensors follows its length.
  const std::string start = io::ByteStream(file).read(9);
  if (start.starts_with("PK\x03\x04")) return {file, FileFormat::npz, false, read_weights(file)};
  if (!start.ends_with('{') && file.extension() != ".safetensors") {
    throw DataLossError(fmt::format(
        "Cannot read \"{}\": it is {}.", file.string(),
        start.empty() ? "empty"
                      : "damaged, or no checkpoint, Keras file, safetensors, .npz or .onnx"));
  }
  StateDict tensors = read_weights(file);
  const bool is_own = io::SafetensorsReader(file).metadata().contains("header_crc32");
  return {file, is_own ? FileFormat::tideflow : FileFormat::safetensors,
          is_own && holds_model(file), std::move(tensors)};
}

void load_weights(Model& model, const TensorFile& file) {
  if (file.format == FileFormat::onnx) return assign_named_arrays(file.tensors, file.path, model);
  try {
    load_weights(model, file.path);
  } catch (const ValueError&) {
    const StateDict values = values_of_named_model(model, file);
    if (values.empty()) throw;
    assign_named_arrays(values, file.path, model);
  }
}

}  // namespace tideflow
