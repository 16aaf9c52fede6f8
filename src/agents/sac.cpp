#include "tideflow/agents/sac.h"

#include <algorithm>
#include <cmath>

#include "agents/checks.h"
#include "agents/distributions.h"
#include "agents/networks.h"
#include "agents/off_policy_fields.h"
#include "agents/updates.h"
#include "tideflow/ops/activations.h"
#include "tideflow/ops/math.h"
#include "tideflow/ops/reductions.h"
#include "tideflow/ops/shapes.h"

namespace tideflow::agents {
namespace {

/// Of two critics, which keeps an error of one from being exploited.
Tensor lesser_value(const std::array<Layer*, 2>& critics, const Tensor& observations,
                    const Tensor& actions) {
  const Tensor first = values_of(*critics[0], observations, actions);
  return minimum(first, values_of(*critics[1], observations, actions));
}

void warn_of_equal_twins(const std::array<Layer*, 2>& critics) {
  const auto is_same = [](const Tensor& a, const Tensor& b) {
    return identical(a.array(), b.array());
  };
  if (!std::ranges::equal(critics[0]->get_weights(), critics[1]->get_weights(), is_same)) return;
  warn(
      "SAC's two critics start from equal weights, so they will always agree. Give their "
      "initializers no seed.");
}

/// None if the temperature alone has a default optimizer.
std::optional<LearningRate> rate_for_networks(const SACOptions& options) {
  const bool is_spare =
      options.learn_temperature && options.actor_optimizer && options.critic_optimizer;
  return is_spare ? std::nullopt : options.learning_rate;
}

}  // namespace

Fields SACOptions::fields() {
  return off_policy_fields(*this, {{"temperature", temperature},
                                   {"learn_temperature", learn_temperature},
                                   {"target_entropy", target_entropy}});
}

SAC::SAC(const Ref<Environment>& environment, const Options& options)
    : OffPolicyAgent(environment, options.seed, config_of(options),
                     OffPolicySettings::of("SAC", /*chooses=*/false, options)),
      target_entropy_(options.target_entropy.value_or(-action_space().flat_size())),
      first_temperature_(options.temperature),
      optimizers_(add_optimizers("SAC", *this, options.actor_optimizer, options.critic_optimizer,
                                 rate_for_networks(options))) {
  require_positive("SAC", "temperature", options.temperature);
  if (!std::isfinite(target_entropy_) || (options.target_entropy && !options.learn_temperature)) {
    fail<ValueError>("SAC",
                     "`target_entropy` must be finite, and is for a temperature that is learned.");
  }
  if (options.learn_temperature) {
    log_temperature_ = add("log_temperature",
                           Variable(std::log(options.temperature), {.name = "log_temperature"}));
    temperature_optimizer_ =
        &add("temperature_optimizer", optimizer_for("SAC", {}, options.learning_rate, {}));
  }

  const std::int64_t size = action_space().flat_size();
  const Role actor{
      .name = "actor", .source = options.actor, .outputs = 2 * size, .head = Head::policy};
  const Role critic{.name = "critic", .source = options.critic, .action_size = size};
  NetworkBuilder networks("SAC", *this, {&actor, &critic}, options.hidden_units,
                          Options().hidden_units);
  actor_ = &networks.add("actor", actor);
  critics_[0] = &networks.add("critics/0", critic);
  critics_[1] = &networks.add_another("critics/1", critic, *critics_[0]);
  warn_of_equal_twins(critics_);
  for (std::size_t i = 0; i < critics_.size(); ++i) {
    target_critics_[i] =
        &networks.add_another(fmt::format("target_critics/{}", i), critic, *critics_[i]);
    add_target(*target_critics_[i], *critics_[i]);
  }
  set_policy_network(*actor_);
}

Tensor SAC::temperature() const {
  return log_temperature_.defined() ? exp(log_temperature_) : scalar(first_temperature_, float32);
}

Tensor SAC::greedy_outputs(const Tensor& outputs) const { return tanh(split(outputs, 2, 1)[0]); }

Tensor SAC::collect(const Tensor& observations) {
  return draw_squashed(outputs_of(*actor_, observations)).actions;
}

Nest SAC::train(const Transitions& batch) {
  const Tensor temperature = this->temperature();
  const SquashedDraw next = draw_squashed(outputs_of(*actor_, batch.next_observations));
  const Tensor targets =
      batch.targets(lesser_value(target_critics_, batch.next_observations, next.actions) -
                    temperature * next.log_densities);

  GradientTape critic_tape;
  Tensor critic_loss = 0.0;
  Tensor q;
  for (Layer* critic : critics_) {
    q = values_of(*critic, batch.observations, batch.actions, /*training=*/true);
    critic_loss += with_penalties(0.5 * reduce_mean(square(q - targets)), *critic);
  }
  optimizers_.critic.minimize(critic_loss, trainable_in({critics_[0], critics_[1]}), critic_tape);

  GradientTape actor_tape;
  const SquashedDraw own =
      draw_squashed(outputs_of(*actor_, batch.observations, /*training=*/true));
  const Tensor penalties = with_penalties(0.0, *actor_);
  const Tensor values = lesser_value(critics_, batch.observations, own.actions);
  const Tensor actor_loss = penalties + reduce_mean(temperature * own.log_densities - values);
  optimizers_.actor.minimize(actor_loss, actor_->trainable_variables(), actor_tape);

  const Tensor entropy = -reduce_mean(own.log_densities);
  if (temperature_optimizer_ != nullptr) {
    // The gradient of log(temperature) * (entropy - target).
    temperature_optimizer_->apply_gradients({entropy - target_entropy_}, {log_temperature_});
  }
  return Nest::dict({{"actor_loss", actor_loss},
                     {"critic_loss", critic_loss},
                     {"entropy", entropy},
                     {"max_q", reduce_max(q)},
                     {"temperature", temperature}});
}

}  // namespace tideflow::agents
