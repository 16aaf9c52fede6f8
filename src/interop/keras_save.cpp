// From a model to a file of the format that its name promises.
#include "interop/keras_config.h"
#include "interop/keras_masks.h"
#include "interop/keras_weights.h"
#include "runtime/apply.h"
#include "saved_model/contents.h"
#include "tideflow/runtime/context.h"

namespace tideflow::keras {
namespace {

bool has_unnamed_part(const Json& json) {
  return custom_names(json).contains({kUnnamed, kUnnamed});
}

/// With its config, if it has only stock parts, so that it can be converted for Keras later.
void save_native(Model& model, const io::Path& path) {
  CheckpointFile contents = saved_model::contents_of(model);
  if (const std::string kind = model.class_name(); kind == "Model" || kind == "Sequential") {
    Json entry = describe_model(model);
    entry["compile_config"] = describe_compilation(model);
    try {
      const std::string text = custom_names(entry).empty() ? dump_json(entry) : "";
      Array bytes({{std::ssize(text)}, uint8});
      std::ranges::copy(text, bytes.mutable_values<std::uint8_t>().begin());
      if (!text.empty()) contents.state.emplace(kConfigKey, bytes);
    } catch (const ValueError&) {  // NOLINT(bugprone-empty-catch): graphs can hold any bytes.
    }
  }
  write_checkpoint_file(path, contents);
}

/// Nothing if they cannot be saved, but the classes could make the model again.
std::optional<CheckpointFile> graphs_if_possible(Model& model, const io::Path& path,
                                                 bool is_needed) {
  try {
    return saved_model::contents_of(model);
  } catch (const Error& error) {
    if (is_needed) throw;
    warn(fmt::format("\"{}\" is saved without graphs, so loading it needs `custom_objects`. {}",
                     path.string(), error.what()));
    return std::nullopt;
  }
}

/// Keras builds a legacy `Sequential` only if one of its layers is in the legacy form.
void mark_as_legacy(Json& entry) {
  if (class_of(entry) != "Sequential" || !entry.contains("build_config")) return;
  if (Json& first = entry["config"]["layers"].at(0); class_of(first) == "InputLayer")
    first.erase("module");
}

void save_for_keras(Model& model, const io::Path& path, bool include_optimizer) {
  Json entry = describe_model(model);
  Json compilation = include_optimizer ? describe_compilation(model) : Json();
  const std::string foreign_op = translate_for_keras(entry);
  if (!foreign_op.empty()) {
    warn(fmt::format(
        "Only Tideflow can open \"{}\": Keras has no form of the op \"{}\" as it is used between "
        "the layers. Move it into a layer.",
        path.string(), foreign_op));
  } else if (class_of(entry) == kUnnamed) {
    warn(fmt::format("Only Tideflow can open \"{}\": \"{}\" has no config.", path.string(),
                     model.name()));
  } else {
    warn_of_lost_mask(model, kWrittenVersion, path);
  }
  Archive archive{.format = path.extension() == ".keras" ? KerasFormat::archive
                                                         : KerasFormat::legacy_model};
  if (!custom_names(entry).empty() || !custom_names(compilation).empty()) {
    archive.graphs = graphs_if_possible(model, path, has_unnamed_part(entry));
  }
  if (archive.is_legacy()) {
    write_by_layer(model, "model_weights/", archive.tree);
    mark_as_legacy(entry);
    if (!compilation.is_null()) {
      write_legacy_optimizer(model, archive.tree);
      compilation["optimizer_config"] = Json(compilation["optimizer"]);
      compilation.erase("optimizer");
      archive.training_config = dump_json(compilation);
    }
  } else {
    write_by_path(model, include_optimizer, archive.tree);
    if (!compilation.is_null()) entry["compile_config"] = compilation;
  }
  archive.config = dump_json(entry);
  write_archive(path, std::move(archive));
}

}  // namespace
}  // namespace tideflow::keras

namespace tideflow {

void save_model(Model& model, const std::filesystem::path& path, const SaveModelOptions& options) {
  const EagerWork now("save");
  const EagerScope unrecorded;
  if (has_keras_name(path)) return keras::save_for_keras(model, path, options.include_optimizer);
  if (!options.include_optimizer) {
    fail<ValueError>("save",
                     "`include_optimizer` can be turned off only for \".keras\" and \".h5\".");
  }
  keras::save_native(model, path);
}

void Model::save(const std::filesystem::path& path) { save_model(*this, path); }

}  // namespace tideflow
