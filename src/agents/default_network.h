#pragma once

#include <cstdint>
#include <vector>

#include "tideflow/agents/space.h"
#include "tideflow/nn/activation_function.h"
#include "tideflow/nn/layer.h"

namespace tideflow::agents {

/// What a network's outputs are.
enum class Head : std::uint8_t {
  value,
  /// They start near zero, so that a policy starts undecided.
  policy,
  /// A dueling head learns them as a value and advantages, which are often far smaller.
  q_values,
};

struct NetworkDesign {
  Space observations;
  Ints hidden_units;
  ActivationFunction activation;
  std::int64_t outputs = 1;
  Head head = Head::value;
};

/// Dense layers, under the convolutions of the DQN paper for an image of bytes. It takes
/// observations, whose bytes it scales to [0, 1], or a list of those and actions.
class DefaultNetwork : public Layer {
 public:
  explicit DefaultNetwork(NetworkDesign design);

  Ref<Layer> clone() const override { return DefaultNetwork(design_); }

 protected:
  Nest call(const Nest& inputs, const CallArguments& arguments) override;

 private:
  NetworkDesign design_;
  /// Undefined if there are no bytes.
  Tensor scales_;
  std::vector<Layer*> convolutions_;
  std::vector<Layer*> layers_;
};

/// [batch, ...] as [batch, features].
Tensor as_rows(const Tensor& batch);

}  // namespace tideflow::agents
