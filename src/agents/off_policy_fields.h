#pragma once

#include "tideflow/runtime/config.h"

namespace tideflow::agents {

/// The fields that DQN, DDPG and SAC share, and then `own`.
template <class Options>
Fields off_policy_fields(Options& options, const Fields& own = {}) {
  Fields fields = {{"seed", options.seed},
                   {"hidden_units", options.hidden_units},
                   {"learning_rate", options.learning_rate},
                   {"discount", options.discount},
                   {"n_step", options.n_step},
                   {"replay_capacity", options.replay_capacity},
                   {"batch_size", options.batch_size},
                   {"warmup_steps", options.warmup_steps},
                   {"train_every", options.train_every},
                   {"gradient_steps", options.gradient_steps},
                   {"tau", options.tau},
                   {"target_update_every", options.target_update_every}};
  fields.insert(fields.end(), own.begin(), own.end());
  return fields;
}

}  // namespace tideflow::agents
