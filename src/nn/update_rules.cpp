// Each rule is plain elementwise arithmetic, which the compiler turns into one pass per variable.
#include "runtime/apply.h"
#include "tideflow/nn/optimizer.h"
#include "tideflow/ops/math.h"
#include "tideflow/ops/variables.h"

namespace tideflow {
namespace {

template <class Options>
OptimizerOptions common_part(const Options& options) {
  return {.learning_rate = options.learning_rate,
          .weight_decay = options.weight_decay,
          .clipnorm = options.clipnorm,
          .clipvalue = options.clipvalue,
          .global_clipnorm = options.global_clipnorm};
}

/// Assigns `value` and passes it on, which saves reading the variable again.
Tensor assigned(const Variable& variable, Tensor value) {
  variable.assign(value);
  return value;
}

/// Moves `average` by this fraction of the way to `sample`.
Tensor move_towards(const Variable& average, const Tensor& sample, double fraction) {
  const Tensor old = average;
  return assigned(average, old + (sample - old) * fraction);
}

}  // namespace

SGD::SGD(const SGDOptions& options)
    : Optimizer(common_part(options)), momentum_(options.momentum), nesterov_(options.nesterov) {
  if (momentum_ >= 0 && momentum_ <= 1) return;
  fail<ValueError>("SGD", "momentum must lie in [0, 1], but is {}.", momentum_);
}

std::vector<std::string> SGD::slot_names() const {
  if (momentum_ == 0) return {};
  return {"momentum"};
}

void SGD::update(const std::vector<Update>& updates, const Tensor& learning_rate) {
  for (const auto& [variable, gradient] : updates) {
    if (momentum_ != 0) {
      const Variable momentum = slot(variable, "momentum");
      const Tensor step = gradient * learning_rate;
      const Tensor m = assigned(momentum, momentum * momentum_ - step);
      variable.assign(variable + (nesterov_ ? m * momentum_ - step : m));
    } else if (const std::optional<SparseRows> rows = gradient.sparse_rows()) {
      scatter_sub(variable, rows->indices, rows->values * learning_rate);
    } else {
      variable.assign(variable - gradient * learning_rate);
    }
  }
}

Adam::Adam(const AdamOptions& options)
    : Optimizer(common_part(options)),
      beta_1_(options.beta_1),
      beta_2_(options.beta_2),
      epsilon_(options.epsilon),
      amsgrad_(options.amsgrad) {
  for (const auto& [name, beta] : {std::pair{"beta_1", beta_1_}, std::pair{"beta_2", beta_2_}}) {
    if (beta >= 0 && beta < 1) continue;
    fail<ValueError>("Adam", "{} must lie in [0, 1), but is {}.", name, beta);
  }
  if (!(epsilon_ >= 0)) fail<ValueError>("Adam", "epsilon cannot be {}.", epsilon_);
}

std::vector<std::string> Adam::slot_names() const {
  if (amsgrad_) return {"momentum", "velocity", "velocity_hat"};
  return {"momentum", "velocity"};
}

void Adam::update(const std::vector<Update>& updates, const Tensor& learning_rate) {
  const Tensor step = cast(iterations() + 1, learning_rate.dtype());
  const Tensor rate = learning_rate * sqrt(1 - pow(beta_2_, step)) / (1 - pow(beta_1_, step));
  for (const auto& [variable, gradient] : updates) {
    const Tensor m = move_towards(slot(variable, "momentum"), gradient, 1 - beta_1_);
    Tensor v = move_towards(slot(variable, "velocity"), square(gradient), 1 - beta_2_);
    if (amsgrad_) {
      const Variable largest = slot(variable, "velocity_hat");
      v = assigned(largest, maximum(largest, v));
    }
    variable.assign(variable - m * rate / (sqrt(v) + epsilon_));
  }
}

Ref<Optimizer> make_optimizer(const std::string& name) {
  if (name == "sgd" || name == "SGD") return SGD();
  if (name == "adam" || name == "Adam") return Adam();
  throw ValueError(fmt::format("There is no optimizer \"{}\". Choose from: sgd, adam.", name));
}

}  // namespace tideflow
