#include "tideflow/agents/ddpg.h"

#include "agents/networks.h"
#include "agents/off_policy_fields.h"
#include "agents/updates.h"
#include "tideflow/ops/activations.h"
#include "tideflow/ops/math.h"
#include "tideflow/ops/reductions.h"

namespace tideflow::agents {

Fields DDPGOptions::fields() { return off_policy_fields(*this); }

DDPG::DDPG(const Ref<Environment>& environment, const Options& options)
    : OffPolicyAgent(environment, options.seed, config_of(options),
                     OffPolicySettings::of("DDPG", /*chooses=*/false, options)),
      optimizers_(add_optimizers("DDPG", *this, options.actor_optimizer, options.critic_optimizer,
                                 options.learning_rate)) {
  add_exploration(options.exploration ? options.exploration : GaussianNoise(0.1));
  const std::int64_t size = action_space().flat_size();
  const Role actor{.name = "actor", .source = options.actor, .outputs = size, .head = Head::policy};
  const Role critic{.name = "critic", .source = options.critic, .action_size = size};
  NetworkBuilder networks("DDPG", *this, {&actor, &critic}, options.hidden_units,
                          Options().hidden_units);
  actor_ = &networks.add("actor", actor);
  critic_ = &networks.add("critic", critic);
  target_actor_ = &networks.add_another("target_actor", actor, *actor_);
  target_critic_ = &networks.add_another("target_critic", critic, *critic_);
  add_target(*target_actor_, *actor_);
  add_target(*target_critic_, *critic_);
  set_policy_network(*actor_);
}

Tensor DDPG::greedy_outputs(const Tensor& outputs) const { return tanh(outputs); }

Tensor DDPG::collect(const Tensor& observations) {
  return (*exploration())(tanh(outputs_of(*actor_, observations)), step_variable());
}

Nest DDPG::train(const Transitions& batch) {
  const Tensor next_actions = tanh(outputs_of(*target_actor_, batch.next_observations));
  const Tensor targets =
      batch.targets(values_of(*target_critic_, batch.next_observations, next_actions));

  GradientTape critic_tape;
  const Tensor q = values_of(*critic_, batch.observations, batch.actions, /*training=*/true);
  const Tensor critic_loss = with_penalties(reduce_mean(square(q - targets)), *critic_);
  optimizers_.critic.minimize(critic_loss, critic_->trainable_variables(), critic_tape);

  GradientTape actor_tape;
  const Tensor actions = tanh(outputs_of(*actor_, batch.observations, /*training=*/true));
  const Tensor penalties = with_penalties(0.0, *actor_);
  const Tensor actor_loss =
      penalties - reduce_mean(values_of(*critic_, batch.observations, actions));
  optimizers_.actor.minimize(actor_loss, actor_->trainable_variables(), actor_tape);
  return Nest::dict(
      {{"actor_loss", actor_loss}, {"critic_loss", critic_loss}, {"max_q", reduce_max(q)}});
}

}  // namespace tideflow::agents
