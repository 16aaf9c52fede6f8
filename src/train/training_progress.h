#pragma once

#include <cstdint>

#include "tideflow/data/source.h"
#include "tideflow/ops/random.h"
#include "tideflow/runtime/module.h"

namespace tideflow {

/// How far training has come, and its random streams: all that a run needs to go on, beside the
/// weights, the optimizer and the metrics.
class TrainingProgress : public Module {
 public:
  TrainingProgress();

  /// Seeds both streams from the current one, unless they were seeded or restored before.
  void seed_streams() const;
  const RandomStream& training_stream() const { return training_stream_; }
  const RandomStream& evaluation_stream() const { return evaluation_stream_; }

  /// Draws and records the next pass over the data. Passes are counted over all runs.
  data::Pass next_pass() const;
  data::Pass last_pass() const;
  /// Also counted over all runs.
  std::int64_t steps() const;
  void count_step() const;

 protected:
  bool is_part_of_parent() const override { return false; }

 private:
  RandomStream training_stream_{0};
  RandomStream evaluation_stream_{0};
  Variable is_seeded_;
  Variable pass_;
  Variable steps_;
};

}  // namespace tideflow
