#include "tideflow/agents/dqn.h"

#include "agents/checks.h"
#include "agents/networks.h"
#include "agents/off_policy_fields.h"
#include "agents/updates.h"
#include "tideflow/ops/indexing.h"
#include "tideflow/ops/math.h"
#include "tideflow/ops/reductions.h"

namespace tideflow::agents {
namespace {

Tensor values_at(const Tensor& q, const Tensor& choices) {
  return gather(q, choices, {.axis = 1, .batch_dims = 1});
}

Tensor loss_of(const Tensor& errors, std::optional<double> huber_delta) {
  if (!huber_delta) return 0.5 * square(errors);
  const Tensor near = minimum(abs(errors), *huber_delta);
  return near * (abs(errors) - 0.5 * near);
}

}  // namespace

Fields DQNOptions::fields() {
  return off_policy_fields(*this, {{"double_q", double_q}, {"huber_delta", huber_delta}});
}

DQN::DQN(const Ref<Environment>& environment, const Options& options)
    : OffPolicyAgent(environment, options.seed, config_of(options),
                     OffPolicySettings::of("DQN", /*chooses=*/true, options)),
      double_q_(options.double_q),
      huber_delta_(options.huber_delta),
      optimizer_(add("optimizer", optimizer_for("DQN", options.optimizer, options.learning_rate,
                                                {.learning_rate = 5e-4}))) {
  require_positive("DQN", "huber_delta", huber_delta_.value_or(1));
  add_exploration(options.exploration ? options.exploration
                                      : EpsilonGreedy(0.05, Decay{.start = 1, .steps = 20'000}));
  const Role role{.name = "network",
                  .source = options.network,
                  .outputs = action_space().flat_size(),
                  .head = Head::q_values};
  NetworkBuilder networks("DQN", *this, {&role}, options.hidden_units, Options().hidden_units);
  network_ = &networks.add("network", role);
  target_network_ = &networks.add_another("target_network", role, *network_);
  add_target(*target_network_, *network_);
  set_policy_network(*network_);
}

Tensor DQN::collect(const Tensor& observations) {
  return (*exploration())(outputs_of(*network_, observations), step_variable());
}

Nest DQN::train(const Transitions& batch) {
  const Tensor next_q = outputs_of(*target_network_, batch.next_observations);
  const Tensor best =
      argmax(double_q_ ? outputs_of(*network_, batch.next_observations) : next_q, 1);
  const Tensor targets = batch.targets(values_at(next_q, best));

  GradientTape tape;
  const Tensor q = outputs_of(*network_, batch.observations, /*training=*/true);
  const Tensor errors = values_at(q, batch.actions) - targets;
  const Tensor loss = with_penalties(reduce_mean(loss_of(errors, huber_delta_)), *network_);
  optimizer_.minimize(loss, network_->trainable_variables(), tape);
  return Nest::dict({{"loss", loss}, {"max_q", reduce_max(q)}});
}

}  // namespace tideflow::agents
