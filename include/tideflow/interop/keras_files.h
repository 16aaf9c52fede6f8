// Models in any of the files that hold one: Tideflow's, and Keras's ".keras" and ".h5". A file is
// written in the format that its name promises, and read in the one that its bytes show.
// `docs/keras_files.md` has the details.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>

#include "tideflow/saved_model/saved_model.h"
#include "tideflow/train/model_config.h"

namespace tideflow {

class KerasHost;

enum class KerasFormat : std::uint8_t {
  /// ".keras": a ZIP archive, or a folder with the same files.
  archive,
  /// ".weights.h5", or the ".weights.json" that lists shards.
  weights,
  /// ".h5" from `model.save`.
  legacy_model,
  /// ".h5" from Keras 2's `save_weights`.
  legacy_weights,
};

/// Nothing if it is no file of Keras's. Throws NotFoundError, or DataLossError if it is damaged.
std::optional<KerasFormat> keras_format_of(const std::filesystem::path& path);

struct LoadModelOptions {
  /// Without it, the model comes back uncompiled.
  bool compile = true;
  /// Makes the layers and models of your own that a file of Keras's names.
  CustomLayers custom_layers{};
  /// Makes a functional or a sequential model of stock parts from Tideflow's own file too, in place
  /// of a `LoadedModel`, so that it can be saved for Keras.
  bool prefer_config = false;
  /// Makes all objects, if it is given.
  const KerasHost* host = nullptr;
};

/// The inverse of `Model::save`, and of Keras's. A file of Keras's gives a model of real layers.
/// Tideflow's own gives a `saved_model::LoadedModel`, as does one that Tideflow wrote for Keras
/// with classes that are not known here. No code from the file is run.
///
/// Throws NotFoundError, DataLossError if the file is cut, damaged or foreign, and ValueError if it
/// holds no model, or a layer or an argument that is unknown.
Ref<Model> load_model(const std::filesystem::path& path, const LoadModelOptions& options = {});

/// The same as graphs, whatever the format. Those know the specs of their inputs and targets.
Ref<saved_model::LoadedModel> load_model_graphs(const std::filesystem::path& path,
                                                const LoadModelOptions& options = {});

struct SaveModelOptions {
  /// Without it, a file of Keras's has nothing of what `compile` was given.
  bool include_optimizer = true;
};

/// `Model::save`. A name that ends in ".keras", ".h5" or ".hdf5" gives a file that Keras opens. If
/// the model has classes or functions of your own, that file also carries its graphs.
void save_model(Model& model, const std::filesystem::path& path,
                const SaveModelOptions& options = {});

}  // namespace tideflow
