#pragma once

#include "tideflow/nn/layer.h"

namespace tideflow {

/// What the copy of a model takes from the original's config. As in Keras, its dtype is left to its
/// layers, and so is whether they learn.
inline LayerOptions copied_options(const Config& config) {
  LayerOptions options;
  const auto read = [&](std::string_view key, auto& member) {
    if (const Nest* value = config.find(key)) read_option(*value, member);
  };
  read("name", options.name);
  read("activity_regularizer", options.activity_regularizer);
  read("drops_mask", options.drops_mask);
  return options;
}

}  // namespace tideflow
