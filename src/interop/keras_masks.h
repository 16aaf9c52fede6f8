// Where Keras 3 loses a mask that Tideflow keeps, so that equal weights predict differently.
#pragma once

#include "interop/keras_archive.h"
#include "tideflow/train/model.h"

namespace tideflow::keras {

/// Whether this version drops the mask after a recurrent layer or a `TimeDistributed`.
bool drops_recurrent_masks(const std::string& version);

/// Warns if a layer of the model reads a mask that this version of Keras would have lost by then.
void warn_of_lost_mask(const Model& model, const std::string& version, const io::Path& path);

}  // namespace tideflow::keras
