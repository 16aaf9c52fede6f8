#include "tideflow/agents/exploration.h"

#include <cmath>
#include <utility>

#include "agents/checks.h"
#include "agents/counters.h"
#include "tideflow/ops/creation.h"
#include "tideflow/ops/math.h"
#include "tideflow/ops/reductions.h"
#include "tideflow/ops/shapes.h"
#include "tideflow/runtime/context.h"

namespace tideflow::agents {
namespace {

void require_q_values(std::string_view who, const Tensor& values) {
  if (values.rank() == 2) return;
  fail<ShapeError>(who, "it takes Q-values [batch, choices], but was given {}.", values.spec());
}

Tensor standard_normal_like(const Tensor& x) {
  return random::normal(dims(x), {.dtype = x.dtype()});
}

}  // namespace

Exploration::Exploration(std::string level_name, double level, const std::optional<Decay>& decay,
                         double most)
    : level_name_(std::move(level_name)), level_(level), decay_(decay) {
  require_up_to("Exploration", level_name_, level, most);
  if (!decay) return;
  require_up_to("Exploration", "start", decay->start, most);
  require_at_least("Exploration", "decay_steps", decay->steps);
}

Tensor Exploration::level(const Tensor& step) const {
  if (!decay_) return scalar(level_, float32);
  const Tensor remaining = maximum(1 - cast(step, float32) / static_cast<double>(decay_->steps), 0);
  return level_ + (decay_->start - level_) * remaining;
}

EpsilonGreedy::EpsilonGreedy(double epsilon, const std::optional<Decay>& decay)
    : Exploration("epsilon", epsilon, decay, 1) {}

Tensor EpsilonGreedy::operator()(const Tensor& best, const Tensor& step) {
  require_q_values("EpsilonGreedy", best);
  const Tensor strays = random::uniform({dim(best, 0)}) < level(step);
  const Tensor any =
      random::uniform({dim(best, 0)}, {.maxval = to_tensor(dim(best, 1), int64), .dtype = int64});
  return where(strays, any, argmax(best, 1));
}

Boltzmann::Boltzmann(double temperature, const std::optional<Decay>& decay)
    : Exploration("temperature", temperature, decay, INFINITY) {
  require_positive("Boltzmann", "temperature", temperature);
  if (decay) require_positive("Boltzmann", "start", decay->start);
}

Tensor Boltzmann::operator()(const Tensor& best, const Tensor& step) {
  require_q_values("Boltzmann", best);
  return squeeze(random::categorical(best / cast(level(step), best.dtype()), 1), {1});
}

GaussianNoise::GaussianNoise(double stddev, const std::optional<Decay>& decay)
    : Exploration("stddev", stddev, decay, INFINITY) {}

Tensor GaussianNoise::operator()(const Tensor& best, const Tensor& step) {
  return clip_by_value(best + cast(level(step), best.dtype()) * standard_normal_like(best), -1, 1);
}

OrnsteinUhlenbeck::OrnsteinUhlenbeck(double stddev, const OrnsteinUhlenbeckOptions& options)
    : Exploration("stddev", stddev, options.decay, INFINITY),
      theta_(options.theta),
      dt_(options.dt) {
  require_positive("OrnsteinUhlenbeck", "dt", dt_);
  require_up_to("OrnsteinUhlenbeck", "theta", theta_, 1 / dt_);
}

Tensor OrnsteinUhlenbeck::operator()(const Tensor& best, const Tensor& step) {
  if (!noise_.defined()) {
    const EagerScope eager;
    Variable created;
    create_variables(
        [&] { created = add_state(*this, "noise", zeros(best.shape(), best.dtype())); });
    noise_ = created;
  }
  const Tensor stddev = cast(level(step), best.dtype()) * std::sqrt(dt_);
  noise_.assign(noise_ * (1 - theta_ * dt_) + stddev * standard_normal_like(best));
  return clip_by_value(best + noise_, -1, 1);
}

void OrnsteinUhlenbeck::reset() {
  if (noise_.defined()) noise_.assign(zeros(noise_.shape(), noise_.dtype()));
}

}  // namespace tideflow::agents
