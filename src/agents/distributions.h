// The distributions of actions that a network's outputs stand for.
#pragma once

#include <cstdint>
#include <vector>

#include "tideflow/agents/space.h"

namespace tideflow::agents {

struct SquashedDraw {
  Tensor actions;
  /// [batch]
  Tensor log_densities;
};

/// The tanh of a normal draw, with gradients. `outputs` are the means and then the logarithms of
/// the standard deviations.
SquashedDraw draw_squashed(const Tensor& outputs);

/// Independent draws for the parts of a flat action: one of several, bits, and normal numbers.
class ActionDistribution {
 public:
  /// `outputs` are [batch, flat size]. `log_stddev` has one number for each element of a box.
  ActionDistribution(const Space& space, const Tensor& outputs, const Tensor& log_stddev);

  static std::int64_t box_elements(const Space& space);

  /// What `Space::from_outputs` takes: one-hot choices, bits as -1 or 1, and unclipped numbers.
  Tensor sample() const;
  /// Both are [batch].
  Tensor log_probability(const Tensor& actions) const;
  Tensor entropy() const;

 private:
  struct Part {
    Space::Kind kind;
    Tensor outputs;
    Tensor log_stddev{};
  };

  std::vector<Part> parts_;
  Ints sizes_;
};

}  // namespace tideflow::agents
