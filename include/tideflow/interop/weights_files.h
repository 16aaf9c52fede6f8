// Weights in any of the files that hold some: Tideflow's, Keras's, and plain safetensors or .npz.
#pragma once

#include <filesystem>

#include "tideflow/train/model.h"

namespace tideflow {

/// The arrays of such a file by their paths there, such as "layers/dense/vars/0". Throws
/// NotFoundError, or DataLossError if the file is cut, damaged or foreign.
StateDict read_weights(const std::filesystem::path& path);

/// `model.weights()` by their checkpoint keys, such as "layers/0/kernel".
StateDict weights_by_key(const Model& model);

struct LoadWeightsOptions {
  /// Warns of the weights that have no value that fits, and leaves them as they are.
  bool skip_mismatch = false;
  /// Only for a legacy ".h5": matches layers by their names, and leaves the others as they are.
  bool by_name = false;
};

/// `Model::load_weights`. Unless the file is Tideflow's own, the model must be built. If a weight
/// has no value that fits, it throws ValueError, listing all such, and changes nothing.
///
/// The arrays of a plain file are named by the model's keys ("layers/0/kernel"), by Keras's paths
/// ("dense/kernel", "layers/dense/vars/0"), or by their positions in `weights()` ("arr_0").
void load_weights(Model& model, const std::filesystem::path& path,
                  const LoadWeightsOptions& options = {});

/// `Model::save_weights`. The name decides: ".weights.h5" is Keras 3's format, any other ".h5"
/// Keras 2's, ".npz" has the weights by their keys, and anything else is a checkpoint.
void save_weights(const Model& model, const std::filesystem::path& path);

}  // namespace tideflow
