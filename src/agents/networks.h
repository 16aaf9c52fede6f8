// Making and calling the networks of an agent, whether they are its own or the user's.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

#include "agents/default_network.h"
#include "tideflow/agents/agent.h"
#include "tideflow/agents/network_source.h"

namespace tideflow::agents {

/// What a network is for.
struct Role {
  /// The option that gives it.
  std::string name;
  const NetworkSource& source;
  std::int64_t outputs = 1;
  /// The size of the actions that it takes beside observations, if it does.
  std::int64_t action_size = 0;
  Head head = Head::value;
};

/// Adds networks to an agent and builds them, from random numbers that follow from its seed.
class NetworkBuilder {
 public:
  /// Throws ValueError if `units` are not the `usual_units`, but no role would use them.
  NetworkBuilder(std::string_view who, Agent& agent, std::initializer_list<const Role*> roles,
                 const Ints& units, const Ints& usual_units,
                 ActivationFunction activation = "relu");

  /// The user's own layer, if there is one. Throws ValueError if it does not fit the role.
  Layer& add(const std::string& key, const Role& role);
  /// Another like `first`, with its own weights to train. A clone has the same frozen ones.
  Layer& add_another(const std::string& key, const Role& role, Layer& first);

 private:
  Layer& add_built(const std::string& key, const Role& role, const Ref<Layer>& network);

  std::string_view who_;
  Agent& agent_;
  NetworkDesign design_;
  RandomScope for_initial_values_;
};

/// [batch, outputs] for a batch of stored observations.
Tensor outputs_of(Layer& network, const Tensor& observations, bool training = false);
/// [batch]. `actions` may be undefined.
Tensor values_of(Layer& critic, const Tensor& observations, const Tensor& actions,
                 bool training = false);

/// `loss`, and what the network's last call and its regularizers add.
Tensor with_penalties(Tensor loss, Layer& network);

struct ActorCriticOutputs {
  Tensor outputs;
  Tensor values;
  Tensor penalties;
};
/// Both in training. A layer that they share is penalised once.
ActorCriticOutputs call_together(Layer& actor, Layer& critic, const Tensor& observations);

/// Its `variables()`, without what a compiled model holds for its own training.
std::map<std::string, Variable> weights_by_path(const Module& network);
/// Each once, though the networks may share some.
Variables trainable_in(std::initializer_list<const Layer*> networks);

}  // namespace tideflow::agents
