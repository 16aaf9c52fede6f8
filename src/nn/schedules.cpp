#include "tideflow/nn/schedules.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "nn/class_table.h"
#include "runtime/apply.h"
#include "tideflow/ops/creation.h"
#include "tideflow/ops/math.h"

namespace tideflow {
namespace {

/// float32 would count steps exactly only up to 2^24.
Tensor exact_step(const Tensor& step) { return cast(step.adapted_to(float64), float64); }

void require_positive_steps(const Module& schedule, const char* argument, double steps) {
  if (steps > 0) return;
  fail<ValueError>(schedule.class_name(), "{} must be positive, but is {}.", argument, steps);
}

Tensor periods_in(const Tensor& step, double decay_steps, bool staircase) {
  return staircase ? floordiv(exact_step(step), decay_steps) : exact_step(step) / decay_steps;
}

/// From 1 at 0 to 0 at 1.
Tensor falling_cosine(const Tensor& fraction) {
  return 0.5 * (1 + cos(fraction * std::numbers::pi));
}

template <class Schedule>
ClassEntry<LearningRate> schedule_entry(std::string_view class_name) {
  return {
      class_name, [](const ClassConfig& wanted) -> LearningRate {
        return Schedule(options_from<typename Schedule::Options>(wanted.class_name, wanted.config));
      }};
}

LearningRate schedule_from(const ClassConfig& wanted) {
  return make_from_table<LearningRate>(
      "schedule", wanted,
      {schedule_entry<ExponentialDecay>("ExponentialDecay"),
       schedule_entry<InverseTimeDecay>("InverseTimeDecay"),
       schedule_entry<PiecewiseConstantDecay>("PiecewiseConstantDecay"),
       schedule_entry<PolynomialDecay>("PolynomialDecay"),
       schedule_entry<CosineDecay>("CosineDecay"),
       schedule_entry<CosineDecayRestarts>("CosineDecayRestarts")});
}

}  // namespace

Fields ExponentialDecayOptions::fields() {
  return {required("initial_learning_rate", initial_learning_rate),
          required("decay_steps", decay_steps),
          required("decay_rate", decay_rate),
          {"staircase", staircase},
          {"name", name}};
}

ExponentialDecay::ExponentialDecay(Options options) : StockSchedule(std::move(options)) {
  require_positive_steps(*this, "decay_steps", this->options().decay_steps);
}

Tensor ExponentialDecay::operator()(const Tensor& step) const {
  const Options& o = options();
  const Tensor periods = periods_in(step, o.decay_steps, o.staircase);
  return cast(o.initial_learning_rate * pow(o.decay_rate, periods), float32);
}

Fields InverseTimeDecayOptions::fields() {
  return {required("initial_learning_rate", initial_learning_rate),
          required("decay_steps", decay_steps),
          required("decay_rate", decay_rate),
          {"staircase", staircase},
          {"name", name}};
}

InverseTimeDecay::InverseTimeDecay(Options options) : StockSchedule(std::move(options)) {
  require_positive_steps(*this, "decay_steps", this->options().decay_steps);
}

Tensor InverseTimeDecay::operator()(const Tensor& step) const {
  const Options& o = options();
  const Tensor periods = periods_in(step, o.decay_steps, o.staircase);
  return cast(o.initial_learning_rate / (1 + o.decay_rate * periods), float32);
}

Fields PiecewiseConstantDecayOptions::fields() {
  return {required("boundaries", boundaries), required("values", values), {"name", name}};
}

PiecewiseConstantDecay::PiecewiseConstantDecay(Options options)
    : StockSchedule(std::move(options)) {
  const Options& o = this->options();
  if (o.values.size() != o.boundaries.size() + 1) {
    fail<ValueError>(class_name(), "{} boundaries need {} values, but there are {}.",
                     o.boundaries.size(), o.boundaries.size() + 1, o.values.size());
  }
  if (!std::is_sorted(o.boundaries.begin(), o.boundaries.end())) {
    fail<ValueError>(class_name(), "the boundaries must be in rising order.");
  }
}

Tensor PiecewiseConstantDecay::operator()(const Tensor& step) const {
  const Options& o = options();
  const Tensor position = exact_step(step);
  Tensor rate = zeros_like(position) + o.values.front();
  for (std::size_t i = 0; i < o.boundaries.size(); ++i) {
    rate = where(greater(position, o.boundaries[i]), o.values[i + 1], rate);
  }
  return cast(rate, float32);
}

Fields PolynomialDecayOptions::fields() {
  return {required("initial_learning_rate", initial_learning_rate),
          required("decay_steps", decay_steps),
          {"end_learning_rate", end_learning_rate},
          {"power", power},
          {"cycle", cycle},
          {"name", name}};
}

PolynomialDecay::PolynomialDecay(Options options) : StockSchedule(std::move(options)) {
  require_positive_steps(*this, "decay_steps", this->options().decay_steps);
}

Tensor PolynomialDecay::operator()(const Tensor& step) const {
  const Options& o = options();
  const Tensor periods = exact_step(step) / o.decay_steps;
  const Tensor done = o.cycle ? periods / maximum(ceil(periods), 1) : minimum(periods, 1);
  const double drop = o.initial_learning_rate - o.end_learning_rate;
  return cast(drop * pow(1 - done, o.power) + o.end_learning_rate, float32);
}

Fields CosineDecayOptions::fields() {
  return {required("initial_learning_rate", initial_learning_rate),
          required("decay_steps", decay_steps),
          {"alpha", alpha},
          {"name", name},
          {"warmup_target", warmup_target},
          {"warmup_steps", warmup_steps}};
}

CosineDecay::CosineDecay(Options options) : StockSchedule(std::move(options)) {
  const Options& o = this->options();
  require_positive_steps(*this, "decay_steps", o.decay_steps);
  if (o.warmup_steps == 0) return;
  require_positive_steps(*this, "warmup_steps", o.warmup_steps);
  if (!o.warmup_target) warn("CosineDecay has `warmup_steps`, but no `warmup_target` to rise to.");
}

Tensor CosineDecay::operator()(const Tensor& step) const {
  const Options& o = options();
  const double peak = o.warmup_target.value_or(o.initial_learning_rate);
  const double warmup_steps = o.warmup_target ? o.warmup_steps : 0;
  const Tensor position = exact_step(step);
  const Tensor done = minimum((position - warmup_steps) / o.decay_steps, 1);
  const Tensor falling = peak * ((1 - o.alpha) * falling_cosine(done) + o.alpha);
  if (warmup_steps == 0) return cast(falling, float32);
  const double slope = (peak - o.initial_learning_rate) / warmup_steps;
  const Tensor rising = o.initial_learning_rate + slope * position;
  return cast(where(less(position, warmup_steps), rising, falling), float32);
}

Fields CosineDecayRestartsOptions::fields() {
  return {required("initial_learning_rate", initial_learning_rate),
          required("first_decay_steps", first_decay_steps),
          {"t_mul", t_mul},
          {"m_mul", m_mul},
          {"alpha", alpha},
          {"name", name}};
}

CosineDecayRestarts::CosineDecayRestarts(Options options) : StockSchedule(std::move(options)) {
  require_positive_steps(*this, "first_decay_steps", this->options().first_decay_steps);
  require_positive_steps(*this, "t_mul", this->options().t_mul);
}

Tensor CosineDecayRestarts::operator()(const Tensor& step) const {
  // Keeps a logarithm that was rounded down from putting a restart off by one step.
  constexpr double kSlack = 1e-12;
  const Options& o = options();
  const Tensor periods = exact_step(step) / o.first_decay_steps;
  Tensor restarts = floor(periods);
  Tensor done = periods - restarts;
  if (o.t_mul != 1) {
    // The lengths are a geometric series, whose sum is inverted here.
    restarts = floor(log(1 + periods * (o.t_mul - 1)) / std::log(o.t_mul) + kSlack);
    const Tensor length = pow(o.t_mul, restarts);
    done = (periods - (length - 1) / (o.t_mul - 1)) / length;
  }
  const Tensor height = pow(o.m_mul, restarts) * falling_cosine(done);
  return cast(o.initial_learning_rate * ((1 - o.alpha) * height + o.alpha), float32);
}

LearningRateSchedule* LearningRate::schedule() const {
  const auto object = object_of(option_);
  return object ? dynamic_cast<LearningRateSchedule*>(object->module()) : nullptr;
}

Tensor LearningRate::at(const Tensor& step) const {
  if (const double* value = number()) return *value;
  Tensor rate;
  if (const Variable* source = variable()) {
    rate = *source;
  } else if (const LearningRateSchedule* rule = schedule()) {
    rate = (*rule)(step);
  } else if (const auto* function = held<Function>(option_)) {
    rate = (*function)();
  } else {
    read_option(object_of(option_)->call({}, Nest::dict({})), rate);
  }
  if (rate.defined() && rate.rank() == 0) return rate;
  fail<ShapeError>("Optimizer", "the learning rate must be a scalar, but is {}.",
                   to_string(Nest(rate)));
}

void read_option(const Nest& option, LearningRate& value) {
  if (object_of(option) || std::holds_alternative<Variable>(option.static_value())) {
    value.option_ = option;
  } else if (option.kind() == Nest::Kind::dict) {
    value = schedule_from(class_config_of(option));
  } else {
    double number = 0;
    read_option(option, number);
    value = number;
  }
}

}  // namespace tideflow
