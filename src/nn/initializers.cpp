#include "tideflow/nn/initializers.h"

#include <algorithm>
#include <cmath>
#include <string_view>

#include "nn/class_table.h"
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

Initializer scaled_as(const char* class_name, VarianceScalingOptions options) {
  return {variance_scaling(options), described(class_name, {{"seed", options.seed}})};
}

template <Initializer (*kMake)()>
Initializer without_arguments(const ClassConfig& wanted) {
  read_config(wanted.class_name, wanted.config, {});
  return kMake();
}

template <Initializer (*kMake)(Seed)>
Initializer from_seed(const ClassConfig& wanted) {
  Seed seed;
  read_config(wanted.class_name, wanted.config,
              {{"seed", seed}, Field::only("input_axes"), Field::only("output_axes")});
  return kMake(seed);
}

template <Initializer (*kMake)(double, double, Seed)>
Initializer from_moments(const ClassConfig& wanted) {
  double mean = 0;
  double stddev = 0.05;
  Seed seed;
  read_config(wanted.class_name, wanted.config,
              {{"mean", mean}, {"stddev", stddev}, {"seed", seed}});
  return kMake(mean, stddev, seed);
}

Initializer uniform_from(const ClassConfig& wanted) {
  double minval = -0.05;
  double maxval = 0.05;
  Seed seed;
  read_config(wanted.class_name, wanted.config,
              {{"minval", minval}, {"maxval", maxval}, {"seed", seed}});
  return random_uniform(minval, maxval, seed);
}

Initializer constant_from(const ClassConfig& wanted) {
  Tensor value = 0.0;
  read_config(wanted.class_name, wanted.config, {{"value", value}});
  return constant(value);
}

Initializer identity_from(const ClassConfig& wanted) {
  double gain = 1;
  read_config(wanted.class_name, wanted.config, {{"gain", gain}});
  return identity(gain);
}

Initializer orthogonal_from(const ClassConfig& wanted) {
  double gain = 1;
  Seed seed;
  read_config(wanted.class_name, wanted.config, {{"gain", gain}, {"seed", seed}});
  return orthogonal(gain, seed);
}

Initializer variance_scaling_from(const ClassConfig& wanted) {
  VarianceScalingOptions options;
  Fields fields = options.fields();
  fields.insert(fields.end(), {Field::only("input_axes"), Field::only("output_axes")});
  read_config(wanted.class_name, wanted.config, fields);
  return variance_scaling(options);
}

Initializer initializer_from(ClassConfig wanted) {
  std::string& name = wanted.class_name;
  if (name == "uniform" || name == "normal") name = "random_" + name;
  if (name == "zero" || name == "one") name += 's';
  return make_from_table<Initializer>("initializer", wanted,
                                      {{"Zeros", without_arguments<zeros>},
                                       {"Ones", without_arguments<ones>},
                                       {"Constant", constant_from},
                                       {"Identity", identity_from},
                                       {"RandomUniform", uniform_from},
                                       {"RandomNormal", from_moments<random_normal>},
                                       {"TruncatedNormal", from_moments<truncated_normal>},
                                       {"VarianceScaling", variance_scaling_from},
                                       {"GlorotUniform", from_seed<glorot_uniform>},
                                       {"GlorotNormal", from_seed<glorot_normal>},
                                       {"HeUniform", from_seed<he_uniform>},
                                       {"HeNormal", from_seed<he_normal>},
                                       {"LecunUniform", from_seed<lecun_uniform>},
                                       {"LecunNormal", from_seed<lecun_normal>},
                                       {"Orthogonal", orthogonal_from}});
}

}  // namespace

Initializer zeros() {
  return {[](const TensorSpec& spec) { return tideflow::zeros(spec.shape, spec.dtype); },
          described("Zeros", {})};
}

Initializer ones() {
  return {[](const TensorSpec& spec) { return tideflow::ones(spec.shape, spec.dtype); },
          described("Ones", {})};
}

Initializer constant(Tensor value) {
  const auto fill = [value](const TensorSpec& spec) {
    return broadcast_to(cast(value.adapted_to(spec.dtype), spec.dtype), spec.shape);
  };
  return {fill, described("Constant", {{"value", value}})};
}

Initializer identity(double gain) {
  const auto fill = [gain](const TensorSpec& spec) {
    if (spec.shape.rank() != 2) {
      fail<ShapeError>("identity", "it makes matrices, but was asked for {}.", spec);
    }
    return gain * eye(spec.shape[0], {.num_columns = spec.shape[1], .dtype = spec.dtype});
  };
  return {fill, described("Identity", {{"gain", gain}})};
}

Initializer random_uniform(double minval, double maxval, Seed seed) {
  const auto draw = [=](const TensorSpec& spec) {
    return random::stateless_uniform(spec.shape, key_for(seed), {minval, maxval, spec.dtype});
  };
  return {draw,
          described("RandomUniform", {{"minval", minval}, {"maxval", maxval}, {"seed", seed}})};
}

Initializer random_normal(double mean, double stddev, Seed seed) {
  const auto draw = [=](const TensorSpec& spec) {
    return random::stateless_normal(spec.shape, key_for(seed), {mean, stddev, spec.dtype});
  };
  return {draw, described("RandomNormal", {{"mean", mean}, {"stddev", stddev}, {"seed", seed}})};
}

Initializer truncated_normal(double mean, double stddev, Seed seed) {
  const auto draw = [=](const TensorSpec& spec) {
    return random::stateless_truncated_normal(spec.shape, key_for(seed),
                                              {mean, stddev, spec.dtype});
  };
  return {draw, described("TruncatedNormal", {{"mean", mean}, {"stddev", stddev}, {"seed", seed}})};
}

Fields VarianceScalingOptions::fields() {
  return {{"scale", scale}, {"mode", mode}, {"distribution", distribution}, {"seed", seed}};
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
  const auto draw = [=](const TensorSpec& spec) {
    const double stddev =
        std::sqrt(options.scale / std::max(1.0, fan_of(spec.shape, options.mode)));
    if (is_truncated) return truncated_normal(0, stddev / kTruncatedStddev, options.seed)(spec);
    const double limit = std::sqrt(3.0) * stddev;
    return is_uniform ? random_uniform(-limit, limit, options.seed)(spec)
                      : random_normal(0, stddev, options.seed)(spec);
  };
  return {draw, to_option(ClassConfig{"VarianceScaling", config_of(options)})};
}

Initializer glorot_uniform(Seed seed) {
  return scaled_as("GlorotUniform", {.mode = "fan_avg", .distribution = "uniform", .seed = seed});
}
Initializer glorot_normal(Seed seed) {
  return scaled_as("GlorotNormal", {.mode = "fan_avg", .seed = seed});
}
Initializer he_uniform(Seed seed) {
  return scaled_as("HeUniform", {.scale = 2, .distribution = "uniform", .seed = seed});
}
Initializer he_normal(Seed seed) { return scaled_as("HeNormal", {.scale = 2, .seed = seed}); }
Initializer lecun_uniform(Seed seed) {
  return scaled_as("LecunUniform", {.distribution = "uniform", .seed = seed});
}
Initializer lecun_normal(Seed seed) { return scaled_as("LecunNormal", {.seed = seed}); }

}  // namespace initializers

Initializer::Initializer(const std::string& name)
    : Initializer(initializers::initializer_from({name})) {}

Nest to_option(const Initializer& value) {
  return value.option_.is_none() ? hold(value.function_) : value.option_;
}

void read_option(const Nest& option, Initializer& value) {
  if (const auto* function = held<Initializer::Body>(option)) {
    value = {*function, option};
  } else if (const auto object = object_of(option)) {
    const auto call = [object](const TensorSpec& spec) {
      const Config named = Nest::dict({{"dtype", to_option(spec.dtype)}});
      Tensor result;
      read_option(object->call({to_option(spec.shape)}, named), result);
      // NumPy computes in float64, whatever it was asked for.
      return is_floating(result.dtype()) && is_floating(spec.dtype) ? cast(result, spec.dtype)
                                                                    : result;
    };
    value = {call, option};
  } else {
    value = initializers::initializer_from(class_config_of(option));
  }
}

Tensor Initializer::operator()(const TensorSpec& spec) const {
  Tensor value = function_(spec).adapted_to(spec.dtype);
  if (value.spec() == spec) return value;
  const std::string message =
      fmt::format("An initializer was asked for {}, but returned {}.", spec, value.spec());
  if (value.shape() != spec.shape) throw ShapeError(message);
  throw DTypeError(message);
}

}  // namespace tideflow
