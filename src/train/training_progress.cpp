#include "train/training_progress.h"

#include "ops/random_keys.h"
#include "runtime/variable_state.h"

namespace tideflow {

TrainingProgress::TrainingProgress() {
  const auto keep = [&](const char* name, const Tensor& value) {
    return add(name, Variable(value, {.name = name, .trainable = false}));
  };
  add("training_stream", training_stream_.state());
  add("evaluation_stream", evaluation_stream_.state());
  is_seeded_ = keep("is_seeded", false);
  pass_ = keep("pass", constant<std::int64_t>({0, -1}));
  steps_ = keep("steps", Tensor(scalar_array<std::int64_t>(0)));
}

void TrainingProgress::seed_streams() const {
  if (is_seeded_.value().item<bool>()) return;
  training_stream_.reset(draw_seed());
  evaluation_stream_.reset(draw_seed());
  is_seeded_.assign(true);
}

data::Pass TrainingProgress::next_pass() const {
  const data::Pass pass{.seed = draw_seed(training_stream_), .epoch = last_pass().epoch + 1};
  pass_.assign(constant({pass.seed, pass.epoch}));
  return pass;
}

data::Pass TrainingProgress::last_pass() const {
  const Ints pass = pass_.value().to_vector<std::int64_t>();
  return {.seed = pass[0], .epoch = pass[1]};
}

std::int64_t TrainingProgress::steps() const {
  return steps_.state()->load().values<std::int64_t>()[0];
}

void TrainingProgress::count_step() const { steps_.state()->store(scalar_array(steps() + 1)); }

}  // namespace tideflow
