// The options that all optimizers share, which each options struct repeats as members of its own.
#pragma once

#include "tideflow/nn/optimizer_base.h"

namespace tideflow {

/// `own`, and then the shared fields from `clipnorm` on.
template <class Options>
Fields with_shared_optimizer_fields(Options& options, Fields own) {
  own.insert(own.end(), {{"clipnorm", options.clipnorm},
                         {"clipvalue", options.clipvalue},
                         {"global_clipnorm", options.global_clipnorm},
                         {"use_ema", options.use_ema},
                         {"ema_momentum", options.ema_momentum},
                         {"ema_overwrite_frequency", options.ema_overwrite_frequency},
                         Field::only("loss_scale_factor"),
                         {"gradient_accumulation_steps", options.gradient_accumulation_steps}});
  return own;
}

}  // namespace tideflow
