#include "tideflow/agents/off_policy.h"

#include <algorithm>

#include "agents/checks.h"
#include "agents/collector.h"
#include "agents/counters.h"
#include "agents/report.h"
#include "agents/space_impl.h"
#include "agents/updates.h"
#include "tideflow/agents/targets.h"
#include "tideflow/ops/creation.h"
#include "tideflow/ops/shapes.h"
#include "tideflow/ops/variables.h"
#include "tideflow/runtime/context.h"

namespace tideflow::agents {
namespace {

OffPolicySettings checked_settings(const OffPolicySettings& settings) {
  const std::string_view who = settings.agent;
  require_at_least(who, "replay_capacity", settings.replay.capacity);
  require_at_least(who, "n_step", settings.replay.n_step);
  require_up_to(who, "discount", settings.replay.discount, 1);
  require_at_least(who, "batch_size", settings.batch_size);
  require_at_least(who, "warmup_steps", settings.warmup_steps, 0);
  require_at_least(who, "train_every", settings.train_every);
  require_at_least(who, "gradient_steps", settings.gradient_steps);
  require_positive(who, "tau", settings.tau, 1);
  require_at_least(who, "target_update_every", settings.target_update_every);
  return settings;
}

/// Throws ValueError if the agent cannot take such actions.
TensorSpec stored_action(const OffPolicySettings& settings, const Space& space) {
  const auto refuse = [&](std::string_view need, std::string_view advice) {
    fail<ValueError>(settings.agent, "it needs actions {}, but these are {}. {}", need,
                     to_string(space), advice);
  };
  if (settings.chooses) {
    if (space.kind() == Space::Kind::discrete) return {{}, int64};
    refuse("that are Discrete", "SAC and DDPG take boxes and bits, and A3C takes any.");
  }
  const auto is_discrete = [](const Space& leaf) { return leaf.impl().is_one_hot(); };
  if (std::ranges::all_of(space.leaves(), is_discrete))
    refuse("with a box or bits",
           space.kind() == Space::Kind::discrete ? "Use DQN or A3C." : "Use A3C.");
  if (!space.is_bounded()) refuse("with finite bounds", "Declare some, or use A3C.");
  return {{space.flat_size()}, float32};
}

}  // namespace

OffPolicyAgent::OffPolicyAgent(const Ref<Environment>& environment,
                               std::optional<std::int64_t> seed, Config config,
                               const OffPolicySettings& settings)
    : Agent(environment, seed, std::move(config)),
      settings_(checked_settings(settings)),
      replay_(
          add("replay", ReplayBuffer(stored_spec(observation_space()),
                                     stored_action(settings, action_space()), settings.replay))),
      collector_(add_collector(replay_)),
      random_(seed_for(this->seed(), Purpose::updates)),
      collect_(function(
          [this](const Tensor& observation, bool is_warm) {
            const RandomScope of_collector(collector_.random());
            return is_warm ? squeeze(collect(expand_dims(observation, 0)), {0}) : random_action();
          },
          {.name = "collect"})),
      update_(compile_update()) {
  add("random", random_.state());
}

void OffPolicyAgent::add_target(Layer& target, Layer& source) {
  hard_update(target, source);
  target.set_trainable(false);
  targets_.emplace_back(&target, &source);
}

void OffPolicyAgent::add_exploration(const Ref<Exploration>& exploration) {
  if (exploration->chooses() != settings_.chooses) {
    fail<ValueError>(
        settings_.agent, "it cannot explore by {}. Use {}.", exploration->class_name(),
        settings_.chooses ? "EpsilonGreedy or Boltzmann" : "GaussianNoise or OrnsteinUhlenbeck");
  }
  exploration_ = &add("exploration", exploration);
  // Now, so that every checkpoint has any variables that it makes.
  const EagerScope eager;
  const RandomScope aside{RandomStream(0)};
  (*exploration_)(zeros({1, action_space().flat_size()}), step_variable());
  exploration_->reset();
}

Tensor OffPolicyAgent::random_action() const {
  const std::int64_t size = action_space().flat_size();
  return settings_.chooses ? random::uniform({}, {.maxval = size, .dtype = int64})
                           : random::uniform({size}, {.minval = -1, .maxval = 1});
}

Nest OffPolicyAgent::action_for(const Tensor& stored) const {
  if (!settings_.chooses) return action_space().from_outputs(stored);
  const auto first = static_cast<std::int64_t>(action_space().impl().low[0]);
  return Tensor(scalar_array(first + stored.item<std::int64_t>()));
}

TypedFunction<Nest, bool> OffPolicyAgent::compile_update() {
  const auto update = [this](bool moves_targets) {
    const RandomScope of_updates(random_);
    Nest figures = train(replay_.sample(settings_.batch_size));
    if (moves_targets) {
      for (const auto& [target, source] : targets_) soft_update(*target, *source, settings_.tau);
    }
    assign_add(updates_variable(), 1);
    return figures;
  };
  return function(update, {.name = "update"});
}

Figures OffPolicyAgent::update() {
  if (!executing_eagerly()) fail<StateError>("update", "it cannot be part of a compiled function.");
  if (replay_.added() == 0) fail<StateError>("update", "the replay is empty.");
  const EagerScope unrecorded;
  if (has_other_trainables()) update_ = compile_update();
  return run_update();
}

Figures OffPolicyAgent::run_update() {
  return checked_figures(update_((updates() + 1) % settings_.target_update_every == 0));
}

void OffPolicyAgent::advance(std::int64_t until, Report& report) {
  if (has_other_trainables()) update_ = compile_update();
  for (std::int64_t step = report.step(); step < until;) {
    const Tensor observation = collector_.observe();
    if (exploration_ != nullptr && collector_.is_at_start()) exploration_->reset();
    const Tensor action = collect_(observation, step >= settings_.warmup_steps);
    step = report.count_step(0, collector_.step(action_for(action), action));
    if (step > settings_.warmup_steps && step % settings_.train_every == 0) {
      for (std::int64_t i = 0; i < settings_.gradient_steps; ++i) report.add_update(run_update());
    }
    report.show();
  }
}

std::string OffPolicyAgent::reason_for_no_update() const {
  if (step() > settings_.warmup_steps) {
    return fmt::format("and it trains only every {} steps", settings_.train_every);
  }
  return fmt::format("inside its warm-up of {} steps", settings_.warmup_steps);
}

Figures OffPolicyAgent::levels() const {
  if (exploration_ == nullptr) return {};
  return {{exploration_->level_name(), exploration_->level(step_variable()).item()}};
}

}  // namespace tideflow::agents
