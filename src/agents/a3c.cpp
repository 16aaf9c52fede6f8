#include "tideflow/agents/a3c.h"

#include "agents/checks.h"
#include "agents/collector.h"
#include "agents/distributions.h"
#include "agents/networks.h"
#include "agents/report.h"
#include "agents/space_impl.h"
#include "agents/updates.h"
#include "tideflow/autodiff/custom_gradient.h"
#include "tideflow/ops/creation.h"
#include "tideflow/ops/host.h"
#include "tideflow/ops/math.h"
#include "tideflow/ops/reductions.h"
#include "tideflow/ops/shapes.h"
#include "tideflow/ops/variables.h"
#include "tideflow/runtime/threads.h"

namespace tideflow::agents {
namespace {

constexpr std::string_view kA3C = "A3C";
constexpr std::int64_t kMostWorkers = 1024;

Transitions joined_rollouts(const std::vector<Transitions>& rollouts) {
  Transitions all;
  for (Tensor Transitions::* field :
       {&Transitions::observations, &Transitions::actions, &Transitions::rewards,
        &Transitions::next_observations, &Transitions::discounts}) {
    Tensors parts;
    for (const Transitions& rollout : rollouts) parts.push_back(rollout.*field);
    all.*field = concat(parts, 0);
  }
  return all;
}

/// A graph reads each variable once between host calls. Without one here, a worker would update
/// the weights as it found them before its gradients, and undo the others' work since.
void read_variables_again() {
  host_function("read_variables_again", [](const Tensors&) { return Tensors(); }, {}, {});
}

}  // namespace

Fields A3COptions::fields() {
  return {
      {"seed", seed},         {"hidden_units", hidden_units}, {"learning_rate", learning_rate},
      {"workers", workers},   {"synchronous", synchronous},   {"rollout_steps", rollout_steps},
      {"discount", discount}, {"value_weight", value_weight}, {"entropy_weight", entropy_weight}};
}

A3C::A3C(const Ref<Environment>& environment, const Options& options)
    : Agent(environment, options.seed, config_of(options)),
      synchronous_(options.synchronous),
      rollout_{options.rollout_steps, options.rollout_steps, options.discount},
      value_weight_(options.value_weight),
      entropy_weight_(options.entropy_weight),
      optimizer_(add("optimizer", optimizer_for(kA3C, options.optimizer, options.learning_rate,
                                                {.learning_rate = 5e-4, .epsilon = 1e-5}))) {
  require_at_least(kA3C, "workers", options.workers);
  require_up_to(kA3C, "workers", static_cast<double>(options.workers), kMostWorkers);
  require_at_least(kA3C, "rollout_steps", options.rollout_steps);
  require_up_to(kA3C, "discount", options.discount, 1);
  require_up_to(kA3C, "value_weight", value_weight_);
  require_up_to(kA3C, "entropy_weight", entropy_weight_);
  {
    const Role actor{.name = "actor",
                     .source = options.actor,
                     .outputs = action_space().flat_size(),
                     .head = Head::policy};
    const Role critic{.name = "critic", .source = options.critic};
    NetworkBuilder networks(kA3C, *this, {&actor, &critic}, options.hidden_units,
                            Options().hidden_units, "tanh");
    actor_ = &networks.add("actor", actor);
    critic_ = &networks.add("critic", critic);
  }
  if (const std::int64_t count = ActionDistribution::box_elements(action_space()); count > 0) {
    log_stddev_ = add("log_stddev", Variable(zeros({count}), {.name = "log_stddev"}));
  }
  set_policy_network(*actor_);
  while (std::ssize(workers_) < options.workers) workers_.push_back(add_worker());
}

ActionDistribution A3C::policy_for(const Tensor& outputs) const {
  return {action_space(), outputs, log_stddev_.defined() ? log_stddev_.value() : Tensor()};
}

A3C::Worker A3C::add_worker() {
  // As a replay of one rollout, whose n-step returns all reach to its end.
  ReplayBuffer& rollout =
      add(fmt::format("rollouts/{}", workers_.size()),
          ReplayBuffer(stored_spec(observation_space()), {{action_space().flat_size()}}, rollout_));
  Collector& collector = add_collector(rollout);
  const auto collect = [this, &collector](const Tensor& observation) {
    const RandomScope of_collector(collector.random());
    return squeeze(policy_for(outputs_of(*actor_, expand_dims(observation, 0))).sample(), {0});
  };
  return {&collector, &rollout, function(collect, {.name = "collect"})};
}

void A3C::compile_updates() {
  updates_.clear();
  const std::size_t team = synchronous_ ? workers_.size() : 1;
  for (std::size_t first = 0; first < workers_.size(); first += team) {
    updates_.push_back(compile_update(std::span(workers_).subspan(first, team)));
  }
}

TypedFunction<Nest> A3C::compile_update(std::span<const Worker> workers) {
  const auto update = [this, workers] {
    const RandomScope of_first(workers[0].collector->random());
    std::vector<Transitions> rollouts;
    for (const Worker& worker : workers)
      rollouts.push_back(worker.rollout->latest(rollout_.capacity));
    return train(joined_rollouts(rollouts));
  };
  return function(update, {.name = "update"});
}

Nest A3C::train(const Transitions& batch) {
  const Tensor returns = batch.targets(values_of(*critic_, batch.next_observations, {}));

  GradientTape tape;
  const auto [outputs, values, penalties] = call_together(*actor_, *critic_, batch.observations);
  const Tensor advantages = returns - values;
  const Tensor critic_loss = reduce_mean(square(advantages));
  const ActionDistribution policy = policy_for(outputs);
  const Tensor actor_loss =
      -reduce_mean(policy.log_probability(batch.actions) * stop_gradient(advantages));
  const Tensor entropy = reduce_mean(policy.entropy());

  Variables weights = trainable_in({actor_, critic_});
  if (log_stddev_.defined()) weights.push_back(log_stddev_);
  const Tensors gradients = tape.gradient(
      actor_loss + value_weight_ * critic_loss - entropy_weight_ * entropy + penalties, weights);
  if (!synchronous_) read_variables_again();
  optimizer_.apply_gradients(gradients, weights);
  assign_add(updates_variable(), 1);
  return Nest::dict({{"actor_loss", actor_loss},
                     {"critic_loss", critic_loss},
                     {"entropy", entropy},
                     {"max_value", reduce_max(values)}});
}

std::int64_t A3C::take_step(std::size_t worker, Report& report) {
  Collector& collector = *workers_[worker].collector;
  const Tensor action = workers_[worker].collect(collector.observe());
  return report.count_step(worker, collector.step(action_space().from_outputs(action), action));
}

void A3C::advance(std::int64_t until, Report& report) {
  if (has_other_trainables()) are_updates_current_ = false;
  if (!are_updates_current_) {
    compile_updates();
    if (!synchronous_) trace_for_workers();
    are_updates_current_ = true;
  }
  synchronous_ ? take_turns(until, report) : run_workers(until, report);
}

void A3C::take_turns(std::int64_t until, Report& report) {
  for (std::int64_t step = report.step(); step < until; report.show()) {
    step = take_step(step % workers_.size(), report);
    if (step % (workers_.size() * rollout_.capacity) != 0) continue;
    report.add_update(checked_figures(updates_[0]()));
  }
}

/// Tracing changes layers and the optimizer, so the workers must not all do it at once. A trace
/// serves only threads like the one that made it, so this is not done by the caller either.
void A3C::trace_for_workers() const {
  const TensorSpec observation = stored_spec(observation_space());
  run_on_threads(1, [&](int /*index*/, const std::atomic<bool>& /*is_cancelled*/) {
    for (std::size_t i = 0; i < workers_.size(); ++i) {
      workers_[i].collect.graph(zeros(observation.shape, observation.dtype));
      updates_[i].graph();
    }
  });
}

void A3C::run_workers(std::int64_t until, Report& report) {
  const std::int64_t first = report.step();
  const std::int64_t count = std::ssize(workers_);
  run_on_threads(static_cast<int>(count), [&](int worker, const std::atomic<bool>& is_cancelled) {
    const Report::Scope summaries(report);
    // Equal shares, so that none starves where there are more workers than cores.
    const std::int64_t own_first = first + (worker + count - first % count) % count;
    for (std::int64_t step = own_first; step < until && !is_cancelled; step += count) {
      take_step(worker, report);
      if (workers_[worker].rollout->added() % rollout_.capacity == 0) {
        report.add_update(checked_figures(updates_[worker]()));
      }
      report.show();
    }
  });
}

std::string A3C::reason_for_no_update() const {
  return fmt::format("before its {} workers had taken {} steps each", workers_.size(),
                     rollout_.capacity);
}

}  // namespace tideflow::agents
