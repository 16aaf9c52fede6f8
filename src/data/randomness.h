// Every random choice of a pipeline follows from its pass and an element's position, and from
// nothing that happened before. That is what lets an iterator's state be a few numbers.
#pragma once

#include <cstdint>
#include <optional>
#include <utility>

#include "tideflow/data/source.h"

namespace tideflow::data {

/// The number at `position` in the sequence of `seed`, which may itself serve as a seed.
std::int64_t draw_at(std::int64_t seed, std::int64_t position);

/// The pass for a stage's input, or for its `index`-th, unrelated to the stage's own choices.
Pass input_pass(const Pass& pass, std::int64_t index = 0);

/// `upstream`, and last a stage with this seed, or one from the current random stream.
Randomness with_random_stage(Randomness upstream, std::optional<std::int64_t> seed = {});
Randomness merged(Randomness first, const Randomness& second);
std::int64_t seed_of(const Variable& stage);
/// One number that changes with the seed of any stage.
std::int64_t joint_seed(const Randomness& randomness);

/// A pass that none of the stages has had. The count lives in them and not in the dataset, so that
/// `shuffled.batch(8)` gives a new order even if it is written anew for each epoch.
Pass begin_pass(const Randomness& randomness);

/// Where a stage that picks an order gets the seed for one pass.
class OrderSeed {
 public:
  /// `stage` was made with a seed of the user's if `is_given`.
  OrderSeed(Variable stage, bool is_given, bool varies)
      : stage_(std::move(stage)), is_given_(is_given), varies_(varies) {}

  std::int64_t operator()(const Pass& pass) const;

 private:
  Variable stage_;
  bool is_given_;
  bool varies_;
};

}  // namespace tideflow::data
