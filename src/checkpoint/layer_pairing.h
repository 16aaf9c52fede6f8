// Which layer of a Keras model in a TensorFlow checkpoint is which of a model's own.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "checkpoint/object_match.h"

namespace tideflow {

/// Such as "layers/2".
std::string layer_path(std::size_t position);

/// The saved layers that have weights, each named by the `layer_path` of its partner in `own`,
/// which may have nulls. Empty if the object is no functional or sequential model.
std::vector<io::SavedObject::Child> pair_layers(const SavedObjects& objects, std::size_t model,
                                                const std::vector<const Module*>& own);

}  // namespace tideflow
