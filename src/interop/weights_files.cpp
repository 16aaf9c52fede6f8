#include "tideflow/interop/weights_files.h"

#include <algorithm>

#include "checkpoint/folder.h"
#include "interop/keras_masks.h"
#include "interop/keras_weights.h"
#include "io/stream.h"
#include "runtime/apply.h"
#include "tideflow/checkpoint/checkpoint.h"
#include "tideflow/checkpoint/reader.h"
#include "tideflow/io/npy.h"
#include "tideflow/io/safetensors.h"
#include "tideflow/runtime/context.h"
#include "train/model_weights.h"

namespace tideflow {
namespace {

/// Nothing for a file of Tideflow's own.
std::optional<StateDict> read_plain_arrays(const io::Path& path) {
  StateDict arrays;
  if (io::ByteStream(path).read(4) == "PK\x03\x04") {
    for (const auto& [name, tensor] : io::read_npz(path)) arrays.emplace(name, tensor.array());
    return arrays;
  }
  const io::SafetensorsReader file(path);
  const auto format = file.metadata().find("format");
  // Damage to one of the two must not have the checksums passed over.
  if (file.metadata().contains("header_crc32") ||
      (format != file.metadata().end() && format->second.starts_with("tideflow."))) {
    return std::nullopt;
  }
  for (const auto& [name, spec] : file.specs()) arrays.emplace(name, file.read(name));
  return arrays;
}

/// It has neither for a checkpoint, be that Tideflow's or TensorFlow's.
struct ForeignWeights {
  explicit ForeignWeights(const io::Path& path) {
    if (tensorflow_prefix(path)) return;
    const io::Path file = with_implied_suffix(path);
    archive = keras::read_archive(file);
    if (std::error_code ignored; !archive && !is_directory(file, ignored))
      plain = read_plain_arrays(file);
  }

  std::optional<keras::Archive> archive;
  std::optional<StateDict> plain;
};

void require_weights(std::string_view op, const Model& model) {
  if (model.built() || !model.weights().empty()) return;
  fail<StateError>(op, "\"{}\" has no weights yet. Build or call it first.", model.name());
}

void read_from_keras(const keras::Archive& archive, const io::Path& path, Model& model,
                     bool by_name, WeightsAssignment& assignment) {
  if (!archive.is_from_tideflow) keras::warn_of_lost_mask(model, archive.version, path);
  if (!archive.is_legacy())
    return keras::read_by_path(archive, model, {}, /*builds_optimizer=*/false, assignment);
  composed(fmt::format("Loading \"{}\"", path.string()), [&] {
    keras::read_by_layer(archive, model, keras::LayerOrder::of(archive), by_name, assignment);
  });
}

}  // namespace

StateDict read_weights(const std::filesystem::path& path) {
  ForeignWeights file(path);
  if (file.archive) return std::move(file.archive->tree.arrays);
  return file.plain ? std::move(*file.plain) : load_checkpoint(path);
}

StateDict weights_by_key(const Model& model) {
  const Variables weights = model.weights();
  StateDict values;
  for (const auto& [key, variable] : model.named_variables()) {
    const auto is_same = [wanted = variable](const Variable& weight) { return weight.is(wanted); };
    if (std::ranges::any_of(weights, is_same)) values.emplace(key, variable.value().array());
  }
  return values;
}

void load_weights(Model& model, const std::filesystem::path& path,
                  const LoadWeightsOptions& options) {
  const EagerWork now("load_weights");
  const auto [archive, plain] = ForeignWeights(path);
  if (options.by_name && !(archive && archive->is_legacy())) {
    fail<ValueError>("load_weights",
                     "`by_name` is only for legacy \".h5\" files, which \"{}\" is not.",
                     path.string());
  }
  if (!archive && !plain) return load_native_weights(model, path, options.skip_mismatch);

  require_weights("load_weights", model);
  const EagerScope unrecorded;
  WeightsAssignment assignment(path);
  if (archive) read_from_keras(*archive, path, model, options.by_name, assignment);
  if (plain) keras::read_plain(*plain, model, assignment);
  assignment.commit(options.skip_mismatch);
}

void save_weights(const Model& model, const std::filesystem::path& path) {
  const EagerWork now("save_weights");
  if (path.extension() == ".keras" || path.string().ends_with(".weights.json")) {
    fail<ValueError>("save_weights",
                     "cannot write \"{}\". End the name in \".weights.h5\", or call `save`.",
                     path.string());
  }
  if (!has_keras_name(path) && path.extension() != ".npz") return save_native_weights(model, path);
  require_weights("save_weights", model);
  const EagerScope unrecorded;
  if (path.extension() == ".npz") {
    std::map<std::string, Tensor> tensors;
    for (const auto& [key, array] : weights_by_key(model)) tensors.emplace(key, Tensor(array));
    return io::write_npz(path, tensors);
  }
  const bool is_legacy = !path.string().ends_with(".weights.h5");
  keras::Archive archive{.format = is_legacy ? KerasFormat::legacy_weights : KerasFormat::weights};
  is_legacy ? keras::write_by_layer(model, "", archive.tree)
            : keras::write_by_path(model, /*with_optimizers=*/true, archive.tree);
  keras::write_archive(path, std::move(archive));
}

void Model::save_weights(const std::filesystem::path& path) const {
  tideflow::save_weights(*this, path);
}

void Model::load_weights(const std::filesystem::path& path, bool skip_mismatch) {
  tideflow::load_weights(*this, path, {.skip_mismatch = skip_mismatch});
}

}  // namespace tideflow
