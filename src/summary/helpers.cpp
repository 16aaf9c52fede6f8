#include "tideflow/summary/helpers.h"

#include <chrono>
#include <map>
#include <mutex>
#include <utility>

#include "runtime/apply.h"
#include "runtime/thread_state.h"
#include "summary/settings.h"
#include "tideflow/ops/creation.h"
#include "tideflow/ops/math.h"
#include "tideflow/ops/reductions.h"
#include "tideflow/ops/variables.h"

namespace tideflow::summary {
namespace {

/// Eager code too computes it only if it is recorded.
void record_scalar(std::string_view tag, std::string_view part, const Tensor& step,
                   const std::function<Tensor()>& value) {
  record({.tag = fmt::format("{}/{}", tag, part)}, step, value);
}

Tensor as_real(const Tensor& x) { return is_floating(x.dtype()) ? x : cast(x, float32); }

Tensor squared_length(const Tensor& x) { return cast(reduce_sum(square(x)), float64); }

}  // namespace

void statistics(std::string_view tag, const Tensor& values, const Tensor& step) {
  histogram(fmt::format("{}/histogram", tag), values, step);
  record_scalar(tag, "mean", step, [&] { return reduce_mean(as_real(values)); });
  record_scalar(tag, "stddev", step, [&] { return reduce_std(as_real(values)); });
  record_scalar(tag, "min", step, [&] { return reduce_min(as_real(values)); });
  record_scalar(tag, "max", step, [&] { return reduce_max(as_real(values)); });
}

void activation(std::string_view tag, const Tensor& values, const Tensor& step) {
  histogram(fmt::format("{}/histogram", tag), values, step);
  record_scalar(tag, "sparsity", step,
                [&] { return reduce_mean(cast(as_real(values) == 0, float32)); });
  record_scalar(tag, "rms", step, [&] { return sqrt(reduce_mean(square(as_real(values)))); });
}

void gradient_norms(const Tensors& gradients, const Variables& variables, const Tensor& step) {
  constexpr std::string_view kTag = "gradient_norm";
  if (gradients.size() != variables.size()) {
    fail<ValueError>("summary.gradient_norms", "there are {} gradients for {} variables.",
                     gradients.size(), variables.size());
  }
  // Names need not be unique, and equal tags would merge.
  std::map<std::string, int> uses = {{"global", 1}};
  for (std::size_t i = 0; i < gradients.size(); ++i) {
    std::string name = variables[i].name();
    if (const int earlier = uses[name]++) name += fmt::format("_{}", earlier);
    if (!gradients[i].defined()) continue;
    record_scalar(kTag, name, step, [&] { return sqrt(squared_length(gradients[i])); });
  }
  record_scalar(kTag, "global", step, [&] {
    Tensor total = zeros({}, float64);
    for (const Tensor& gradient : gradients) {
      if (gradient.defined()) total = total + squared_length(gradient);
    }
    return sqrt(total);
  });
}

AveragedLoss::AveragedLoss(std::string tag, double decay) : tag_(std::move(tag)), decay_(decay) {
  if (!(decay >= 0 && decay <= 1)) {
    fail<ValueError>("AveragedLoss", "decay must lie in [0, 1], but is {}.", decay);
  }
  const auto add_zero = [&](const char* name) {
    return add(name,
               Variable([] { return zeros({}, float64); }, {.name = name, .trainable = false}));
  };
  average_ = add_zero("average");
  count_ = add_zero("count");
}

Tensor AveragedLoss::operator()(const Tensor& loss, const Tensor& step) const {
  scalar(tag_ + "/raw", loss, step);
  const Override unrecorded(thread_state().destination.recorders, {});
  const Tensor n = count_;
  const Tensor decay = where(n > 0, minimum((1 + n) / (10 + n), decay_), 0);
  Tensor average = decay * average_ + (1 - decay) * cast(loss, float64);
  average_.assign(average);
  count_.assign(n + 1);
  scalar(tag_ + "/average", average, step);
  return average;
}

struct StepRate::Last {
  std::mutex mutex;
  std::optional<std::int64_t> step;
  std::chrono::steady_clock::time_point time;
};

StepRate::StepRate(std::string tag) : tag_(std::move(tag)), last_(std::make_shared<Last>()) {}

void StepRate::operator()(const Tensor& step) const {
  const auto measure = [last = last_](const Array&, std::int64_t at) -> std::optional<Point> {
    const std::scoped_lock lock(last->mutex);
    if (last->step == at) return std::nullopt;
    const auto now = std::chrono::steady_clock::now();
    const std::chrono::duration<double> seconds = now - std::exchange(last->time, now);
    const std::optional<std::int64_t> before = std::exchange(last->step, at);
    if (!before || *before > at) return std::nullopt;
    return Point{.number = static_cast<double>(at - *before) / seconds.count()};
  };
  record({.tag = tag_}, step, [] { return Tensor(0); }, measure);
}

}  // namespace tideflow::summary
