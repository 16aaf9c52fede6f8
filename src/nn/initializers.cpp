#include "tideflow/nn/initializers.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <string_view>

#include "runtime/apply.h"
#include "tideflow/ops/creation.h"
#include "tideflow/ops/math.h"
#include "tideflow/ops/random.h"
#include "tideflow/ops/shapes.h"

namespace tideflow {
namespace initializers {
namespace {

/// Of a standard normal distribution that is cut off at two standard deviations.
constexpr double kTruncatedStddev = 0.87962566103423978;

Tensor key_for(const Seed& seed) {
  return seed ? tideflow::constant<std::int64_t>({*seed, 0}) : RandomSource().next_key();
}

double fan_of(const Shape& shape, std::string_view mode) {
  double inputs = 1;
  double outputs = 1;
  if (shape.rank() == 1) {
    inputs = outputs = static_cast<double>(shape[0]);
  } else if (shape.rank() > 1) {
    double window = 1;
    for (int axis = 0; axis < shape.rank() - 2; ++axis) window *= static_cast<double>(shape[axis]);
    inputs = window * static_cast<double>(shape[-2]);
    outputs = window * static_cast<double>(shape[-1]);
  }
  if (mode == "fan_in") return inputs;
  return mode == "fan_out" ? outputs : (inputs + outputs) / 2;
}

struct Named {
  std::string_view name;
  std::string_view class_name;
  Initializer (*make)();
};

constexpr auto kNamed = std::to_array<Named>({
    {"zeros", "Zeros", zeros},
    {"ones", "Ones", ones},
    {"random_uniform", "RandomUniform", [] { return random_uniform(); }},
    {"uniform", "RandomUniform", [] { return random_uniform(); }},
    {"random_normal", "RandomNormal", [] { return random_normal(); }},
    {"normal", "RandomNormal", [] { return random_normal(); }},
    {"truncated_normal", "TruncatedNormal", [] { return truncated_normal(); }},
    {"variance_scaling", "VarianceScaling", [] { return variance_scaling(); }},
    {"glorot_uniform", "GlorotUniform", [] { return glorot_uniform(); }},
    {"glorot_normal", "GlorotNormal", [] { return glorot_normal(); }},
    {"he_uniform", "HeUniform", [] { return he_uniform(); }},
    {"he_normal", "HeNormal", [] { return he_normal(); }},
    {"lecun_uniform", "LecunUniform", [] { return lecun_uniform(); }},
    {"lecun_normal", "LecunNormal", [] { return lecun_normal(); }},
    {"orthogonal", "Orthogonal", [] { return orthogonal(); }},
});

Initializer named(const std::string& name) {
  std::string names;
  for (const Named& entry : kNamed) {
    if (name == entry.name || name == entry.class_name) return entry.make();
    names += fmt::format("{}{}", names.empty() ? "" : ", ", entry.name);
  }
  throw ValueError(fmt::format("There is no initializer \"{}\". Choose from: {}.", name, names));
}

}  // namespace

Initializer zeros() {
  return [](const TensorSpec& spec) { return tideflow::zeros(spec.shape, spec.dtype); };
}

Initializer ones() {
  return [](const TensorSpec& spec) { return tideflow::ones(spec.shape, spec.dtype); };
}

Initializer constant(const Tensor& value) {
  return [value](const TensorSpec& spec) {
    return broadcast_to(cast(value.adapted_to(spec.dtype), spec.dtype), spec.shape);
  };
}

Initializer random_uniform(double minval, double maxval, Seed seed) {
  return [=](const TensorSpec& spec) {
    return random::stateless_uniform(spec.shape, key_for(seed), {minval, maxval, spec.dtype});
  };
}

Initializer random_normal(double mean, double stddev, Seed seed) {
  return [=](const TensorSpec& spec) {
    return random::stateless_normal(spec.shape, key_for(seed), {mean, stddev, spec.dtype});
  };
}

Initializer truncated_normal(double mean, double stddev, Seed seed) {
  return [=](const TensorSpec& spec) {
    return random::stateless_truncated_normal(spec.shape, key_for(seed),
                                              {mean, stddev, spec.dtype});
  };
}

Initializer variance_scaling(const VarianceScalingOptions& options) {
  constexpr std::string_view kOp = "variance_scaling";
  if (!(options.scale > 0)) {
    fail<ValueError>(kOp, "scale must be positive, but is {}.", options.scale);
  }
  if (options.mode != "fan_in" && options.mode != "fan_out" && options.mode != "fan_avg") {
    fail<ValueError>(kOp, "mode must be fan_in, fan_out or fan_avg, not \"{}\".", options.mode);
  }
  const bool is_uniform = options.distribution == "uniform";
  const bool is_truncated =
      options.distribution == "truncated_normal" || options.distribution == "normal";
  if (!is_uniform && !is_truncated && options.distribution != "untruncated_normal") {
    fail<ValueError>(
        kOp, "distribution must be truncated_normal, untruncated_normal or uniform, not \"{}\".",
        options.distribution);
  }
  return [=](const TensorSpec& spec) {
    const double stddev =
        std::sqrt(options.scale / std::max(1.0, fan_of(spec.shape, options.mode)));
    if (is_truncated) return truncated_normal(0, stddev / kTruncatedStddev, options.seed)(spec);
    const double limit = std::sqrt(3.0) * stddev;
    return is_uniform ? random_uniform(-limit, limit, options.seed)(spec)
                      : random_normal(0, stddev, options.seed)(spec);
  };
}

Initializer glorot_uniform(Seed seed) {
  return variance_scaling({.mode = "fan_avg", .distribution = "uniform", .seed = seed});
}
Initializer glorot_normal(Seed seed) { return variance_scaling({.mode = "fan_avg", .seed = seed}); }
Initializer he_uniform(Seed seed) {
  return variance_scaling({.scale = 2, .distribution = "uniform", .seed = seed});
}
Initializer he_normal(Seed seed) { return variance_scaling({.scale = 2, .seed = seed}); }
Initializer lecun_uniform(Seed seed) {
  return variance_scaling({.distribution = "uniform", .seed = seed});
}
Initializer lecun_normal(Seed seed) { return variance_scaling({.seed = seed}); }

}  // namespace initializers

Initializer::Initializer(const std::string& name) : Initializer(initializers::named(name)) {}

Tensor Initializer::operator()(const TensorSpec& spec) const {
  Tensor value = function_(spec).adapted_to(spec.dtype);
  if (value.spec() == spec) return value;
  const std::string message =
      fmt::format("An initializer was asked for {}, but returned {}.", spec, value.spec());
  if (value.shape() != spec.shape) throw ShapeError(message);
  throw DTypeError(message);
}

}  // namespace tideflow
