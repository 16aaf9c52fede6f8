#include "tideflow/interop/conversion.h"

#include <algorithm>

#include "interop/keras_archive.h"
#include "runtime/apply.h"
#include "tideflow/interop/onnx.h"
#include "tideflow/interop/tensor_files.h"
#include "tideflow/interop/weights_files.h"
#include "tideflow/io/npy.h"
#include "tideflow/io/safetensors.h"

namespace tideflow {
namespace {

constexpr std::string_view kConvert = "convert";

struct ConversionTarget {
  io::Path path;
  FileFormat format;
  bool may_hold_model = true;
  bool must_hold_model = false;
};

ConversionTarget conversion_target(const io::Path& path) {
  const io::Path ending = path.extension();
  if (path.string().ends_with(".weights.h5")) return {path, FileFormat::keras, false};
  if (ending == ".keras") return {path, FileFormat::keras, true, true};
  if (has_keras_name(path)) return {path, FileFormat::legacy_keras};
  if (ending == ".safetensors") return {path, FileFormat::tideflow};
  if (ending == ".npz") return {path, FileFormat::npz, false};
  if (has_onnx_name(path)) return {path, FileFormat::onnx, true, true};
  fail<ValueError>(kConvert,
                   "cannot tell what to write as \"{}\". End the name in .keras, .weights.h5, .h5, "
                   ".safetensors, .npz or .onnx.",
                   path.string());
}

/// As in "layers/dense/vars/0".
bool has_keras_layout(const StateDict& tensors) {
  return std::ranges::all_of(tensors, [](const auto& entry) {
    return ("/" + entry.first).find("/vars/") != std::string::npos;
  });
}

/// Writes the tensors under the names that they have.
void copy_tensors(const TensorFile& source, const ConversionTarget& target) {
  if (target.format == FileFormat::npz) {
    std::map<std::string, Tensor> tensors;
    for (const auto& [name, array] : source.tensors) tensors.emplace(name, Tensor(array));
    return io::write_npz(target.path, tensors);
  }
  if (target.format == FileFormat::tideflow) {
    // A checkpoint stays one. The others stay plain, which has `load_weights` work out their names.
    const bool is_checkpoint =
        source.format == FileFormat::tideflow || source.format == FileFormat::tensorflow;
    return is_checkpoint ? write_checkpoint_file(target.path, {source.tensors})
                         : io::write_safetensors(target.path, source.tensors);
  }
  if (target.may_hold_model || !has_keras_layout(source.tensors)) {
    fail<ValueError>(kConvert,
                     "only the weights of \"{}\" can be read, but \"{}\" needs their model too. "
                     "Name a file that holds it as `model`, or with --model.",
                     source.path.string(), target.path.string());
  }
  keras::write_archive(target.path, {.format = KerasFormat::weights, .tree = {source.tensors}});
}

}  // namespace

void convert_file(const io::Path& source, const io::Path& target, const ConvertOptions& options) {
  const EagerWork now(kConvert);
  const ConversionTarget wanted = conversion_target(target);
  if (options.weights_only && wanted.must_hold_model) {
    fail<ValueError>(kConvert, "\"{}\" cannot hold only weights.", target.string());
  }
  const TensorFile file = read_tensor_file(source);
  if (std::error_code ignored; equivalent(file.path, target, ignored)) {
    fail<ValueError>(kConvert, "\"{}\" is the source. Name another file.", target.string());
  }
  const bool writes_model = wanted.may_hold_model && !options.weights_only;
  // Keras 3's names need no translating, so its weights come out even if a layer is unknown.
  const bool keeps_names = !writes_model && file.format == FileFormat::keras &&
                           wanted.format != FileFormat::legacy_keras;
  if (!options.model && (!file.holds_model || keeps_names)) return copy_tensors(file, wanted);

  const Ref<Model> model =
      load_model(options.model.value_or(file.path),
                 {.compile = options.compile && writes_model && wanted.format != FileFormat::onnx,
                  .prefer_config = wanted.format != FileFormat::tideflow || options.model});
  if (options.model) load_weights(*model, file);
  if (wanted.format == FileFormat::onnx) return export_onnx(*model, target);
  writes_model ? save_model(*model, target) : save_weights(*model, target);
}

}  // namespace tideflow
