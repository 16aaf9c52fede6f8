#include "tideflow/ops/random.h"

#include <limits>

#include "ops/random_keys.h"
#include "ops/reduction_rules.h"
#include "ops/saved_ops.h"
#include "ops/sizes.h"
#include "tideflow/ops/indexing.h"
#include "tideflow/ops/math.h"
#include "tideflow/ops/shapes.h"
#include "tideflow/ops/sorting.h"

namespace tideflow {
namespace {

/// The output of an op whose first input is the key.
TensorSpec drawn(const Signature& s, DType dtype) {
  if (s.dtype(0) != int64) {
    throw DTypeError(fmt::format("a key must be int32 or int64, but got {}.", s.input(0)));
  }
  if (!s.shape(0).is_compatible_with({2}) && s.input(0) != kKeyWithRows) {
    throw ShapeError(fmt::format("a key must have shape [2], but got {}.", s.shape(0)));
  }
  return {s.attrs.shape("shape"), dtype};
}

Tensor widened(const Tensor& key) { return key.dtype() == int32 ? cast(key, int64) : key; }

Specs infer_floats(const Signature& s) {
  const DType dtype = s.attrs.dtype("dtype");
  if (!is_floating(dtype)) throw DTypeError(fmt::format("cannot draw {} values.", dtype));
  return {drawn(s, dtype)};
}

/// (key) {shape, dtype}: in [0, 1).
const OpDef kUniform = {.name = "random_uniform", .infer = infer_floats};
/// (key) {shape, dtype, truncated}: with mean 0 and, before truncation, variance 1.
const OpDef kNormal = {.name = "random_normal", .infer = infer_floats};

/// (key, minval, maxval) {shape}
const OpDef kIntegers = {
    .name = "random_integers",
    .effect = Effect::validates,
    .infer = [](const Signature& s) -> Specs {
      require_index_dtype(s.input(1), "the bounds");
      require_same_dtype(s.input(1), s.input(2));
      require_scalar(s.input(1), "an integer minval");
      require_scalar(s.input(2), "an integer maxval");
      return {drawn(s, s.dtype(1))};
    },
};

/// (key, rate) {shape}: false with probability `rate`.
const OpDef kDropoutMask = {
    .name = "dropout_mask",
    .effect = Effect::validates,
    .infer = [](const Signature& s) -> Specs {
      require_floating(s.input(1));
      require_scalar(s.input(1), "the rate");
      return {drawn(s, boolean)};
    },
};

/// (logits, points): for each float64 point in [0, 1), the class at which its row's cumulative
/// probability passes it.
const OpDef kPickClasses = {
    .name = "pick_classes",
    .effect = Effect::validates,
    .infer = [](const Signature& s) -> Specs {
      require_floating(s.input(0));
      if (s.shape(0).rank() != 2 || s.shape(0)[1] == 0) {
        throw ShapeError(fmt::format(
            "needs logits [batch, classes] with at least one class, but got {}.", s.input(0)));
      }
      const TensorSpec& points = s.input(1);
      if (points.dtype != float64 || !points.shape.is_compatible_with({s.shape(0)[0], kUnknown})) {
        throw ShapeError(
            fmt::format("the points {} do not fit the logits {}.", points, s.input(0)));
      }
      return {{points.shape, int64}};
    },
};

/// A parameter of a distribution, in the dtype that is drawn.
Tensor parameter(const Tensor& given, DType dtype, std::string_view name) {
  Tensor adapted = given.adapted_to(dtype);
  if (adapted.dtype() == dtype) return adapted;
  throw DTypeError(fmt::format("{} is {}, but dtype is {}. Cast it, or change dtype.", name,
                               given.spec(), dtype));
}

Tensor draw_normal(const Dims& shape, const Tensor& key, const random::NormalOptions& options,
                   bool truncated) {
  return composed(truncated ? "truncated_normal" : "normal", [&] {
    const DType dtype = options.dtype;
    Tensor x = apply(kNormal, {widened(key)},
                     {{"shape", shape}, {"dtype", dtype}, {"truncated", truncated}});
    if (!is_literal_number(options.stddev, 1)) x *= parameter(options.stddev, dtype, "stddev");
    if (!is_literal_number(options.mean, 0)) x += parameter(options.mean, dtype, "mean");
    return x;
  });
}

}  // namespace

namespace random {

Tensor stateless_uniform(const Dims& shape, const Tensor& key, const UniformOptions& options) {
  return composed("uniform", [&] {
    const DType dtype = options.dtype;
    const bool has_maxval = options.maxval.defined();
    if (dtype == int32 || dtype == int64) {
      if (!has_maxval) throw ValueError("integers need a maxval.");
      return apply(kIntegers,
                   {widened(key), parameter(options.minval, dtype, "minval"),
                    parameter(options.maxval, dtype, "maxval")},
                   {{"shape", shape}});
    }
    Tensor unit = apply(kUniform, {widened(key)}, {{"shape", shape}, {"dtype", dtype}});
    if (!has_maxval && is_literal_number(options.minval, 0)) return unit;
    const Tensor low = parameter(options.minval, dtype, "minval");
    const Tensor high = parameter(has_maxval ? options.maxval : 1, dtype, "maxval");
    return unit * (high - low) + low;
  });
}

Tensor stateless_normal(const Dims& shape, const Tensor& key, const NormalOptions& options) {
  return draw_normal(shape, key, options, false);
}

Tensor stateless_truncated_normal(const Dims& shape, const Tensor& key,
                                  const NormalOptions& options) {
  return draw_normal(shape, key, options, true);
}

Tensor stateless_categorical(const Tensor& logits, const Dim& num_samples, const Tensor& key,
                             DType dtype) {
  return composed("categorical", [&] {
    require_position_dtype(dtype, logits.shape()[-1]);
    const Tensor points = stateless_uniform({dim(logits, 0), num_samples}, key, {.dtype = float64});
    return cast(apply(kPickClasses, {logits, points}), dtype);
  });
}

Tensor stateless_shuffle(const Tensor& x, const Tensor& key) {
  return composed("shuffle", [&] {
    if (x.rank() == 0) return x;
    return gather(x, argsort(stateless_uniform({dim(x, 0)}, key, {.dtype = float64})));
  });
}

Tensor split_key(const Tensor& key, const Dim& count) {
  return composed("split", [&] {
    require_index_dtype(key.spec(), "a key");
    const std::int64_t most = key.dtype() == int32 ? std::numeric_limits<std::int32_t>::max()
                                                   : std::numeric_limits<std::int64_t>::max();
    return stateless_uniform({count, 2}, key,
                             {.minval = -most - 1, .maxval = most, .dtype = key.dtype()});
  });
}

Tensor uniform(const Dims& shape, const UniformOptions& options, const RandomSource& source) {
  return stateless_uniform(shape, source.next_key_for_rows(), options);
}

Tensor normal(const Dims& shape, const NormalOptions& options, const RandomSource& source) {
  return stateless_normal(shape, source.next_key_for_rows(), options);
}

Tensor truncated_normal(const Dims& shape, const NormalOptions& options,
                        const RandomSource& source) {
  return stateless_truncated_normal(shape, source.next_key_for_rows(), options);
}

Tensor categorical(const Tensor& logits, const Dim& num_samples, DType dtype,
                   const RandomSource& source) {
  return stateless_categorical(logits, num_samples, source.next_key_for_rows(), dtype);
}

Tensor shuffle(const Tensor& x, const RandomSource& source) {
  return stateless_shuffle(x, source.next_key());
}

}  // namespace random

Tensor stateless_dropout(const Tensor& x, const Tensor& rate, const Tensor& key,
                         const DropoutOptions& options) {
  return composed("dropout", [&] {
    require_floating(x.spec());
    if (is_literal_number(rate, 0) && !options.noise_shape) return x;
    const Tensor share = rate.adapted_to(x.dtype());
    require_same_dtype(x.spec(), share.spec());
    Tensor keep = apply(kDropoutMask, {widened(key), share},
                        {{"shape", options.noise_shape.value_or(dims(x))}});
    if (options.noise_shape) keep = broadcast_to(keep, dims(x));
    return where(keep, x * (1 / (1 - share)), 0);
  });
}

Tensor dropout(const Tensor& x, const Tensor& rate, const DropoutOptions& options,
               const RandomSource& source) {
  // A mask that the rows share is shared by the replicas too.
  const std::optional<Dims>& shape = options.noise_shape;
  const bool is_shared =
      shape && x.rank() > 0 &&
      (std::ssize(*shape) < x.rank() || (is_known_as(shape->front(), 1) && x.shape()[0] != 1));
  return stateless_dropout(x, rate, is_shared ? source.next_key() : source.next_key_for_rows(),
                           options);
}

graph::SavedOps random_ops() {
  return {{&kUniform, 1}, {&kNormal, 1}, {&kIntegers, 3}, {&kDropoutMask, 2}, {&kPickClasses, 2}};
}

}  // namespace tideflow
