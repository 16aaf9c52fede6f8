#include "tideflow/ops/candidates.h"

#include <cmath>
#include <limits>
#include <string>

#include "ops/definition.h"
#include "ops/detach.h"
#include "ops/saved_ops.h"
#include "tideflow/ops/activations.h"
#include "tideflow/ops/creation.h"
#include "tideflow/ops/indexing.h"
#include "tideflow/ops/math.h"
#include "tideflow/ops/matmul.h"
#include "tideflow/ops/reductions.h"
#include "tideflow/ops/shapes.h"
#include "tideflow/ops/softmax.h"
#include "tideflow/runtime/context.h"

namespace tideflow {
namespace {

/// (key, totals) {distribution, count, classes, unique} -> (candidates, the number of draws).
/// `totals` are the running sums of the weights of a "table", and are otherwise empty.
const OpDef kDrawCandidates = {
    .name = "draw_candidates",
    .effect = Effect::validates,
    .infer = [](const Signature& s) -> Specs {
      const std::int64_t classes = s.attrs.integer("classes");
      const bool is_table = s.attrs.text("distribution") == "table";
      require_sound_use(classes > 0 && s.attrs.integer("count") > 0 &&
                        s.input(0) == TensorSpec{{2}, int64} &&
                        s.input(1) == TensorSpec{{is_table ? classes : 0}, float64});
      return {{{s.attrs.integer("count")}, int64}, {{}, float64}};
    },
};

struct ClassDistribution {
  const char* name;
  /// Maps class numbers to float64.
  std::function<Tensor(const Tensor&)> probability;
  /// How many classes can be drawn.
  std::int64_t support;
  Tensor totals = Tensor(Array({{0}, float64}));
};

void require_true_classes(const Tensor& classes, std::int64_t num_true) {
  require_index_dtype(classes.spec(), "the true classes");
  if (num_true > 0 && classes.shape().is_compatible_with({kUnknown, num_true})) return;
  throw ShapeError(
      fmt::format("the true classes must be [batch, num_true], but they are {} and "
                  "num_true is {}.",
                  classes.spec(), num_true));
}

Candidates draw_candidates(const Tensor& true_classes, const ClassDistribution& distribution,
                           const random::CandidateOptions& options, const RandomSource& source) {
  require_true_classes(true_classes, options.num_true);
  const std::int64_t count = options.num_sampled;
  if (count < 1 || distribution.support < (options.unique ? count : 1)) {
    throw ValueError(fmt::format("cannot draw num_sampled = {} {}candidates from {} classes.",
                                 count, options.unique ? "different " : "", distribution.support));
  }
  const Tensors drawn = apply_multi(kDrawCandidates, {source.next_key(), distribution.totals},
                                    {{"distribution", std::string(distribution.name)},
                                     {"count", count},
                                     {"classes", options.range_max},
                                     {"unique", options.unique}});
  const Tensor& draws = drawn[1];
  const auto expected_count = [&](const Tensor& classes) {
    const Tensor p = distribution.probability(classes);
    // Once repeats have been rejected, it is the chance of turning up at all.
    return cast(where(draws == count, p * count, -expm1(draws * log1p(-p))), float32);
  };
  return {drawn[0], expected_count(true_classes), expected_count(drawn[0])};
}

/// Each corrected by the logarithm of its expected count.
struct CandidateLogits {
  /// [batch, num_true]
  Tensor of_true;
  /// [batch, num_sampled]
  Tensor of_sampled;
};

CandidateLogits candidate_logits(const Tensor& weights, const Tensor& biases, const Tensor& labels,
                                 const Tensor& inputs, const SampledLossOptions& options,
                                 bool removes_hits_by_default, const RandomSource& source) {
  const Tensor classes = cast(labels, int64);
  require_true_classes(classes, options.num_true);
  if (!inputs.shape().is_compatible_with({classes.shape()[0], kUnknown}) ||
      !weights.shape().is_compatible_with({options.num_classes, inputs.shape()[1]}) ||
      !biases.shape().is_compatible_with({options.num_classes})) {
    throw ShapeError(fmt::format(
        "with num_classes = {0} and labels {1} it needs weights [{0}, features], biases [{0}] and "
        "inputs [batch, features], but got {2}, {3} and {4}.",
        options.num_classes, labels.shape(), weights.shape(), biases.shape(), inputs.shape()));
  }
  const Candidates candidates =
      options.sampled_values
          ? *options.sampled_values
          : random::log_uniform_candidate_sampler(
                classes, {options.num_true, options.num_sampled, true, options.num_classes},
                source);
  const Tensor sampled = cast(candidates.sampled_candidates, int64);
  if (!sampled.shape().is_compatible_with({options.num_sampled})) {
    throw ShapeError(fmt::format("num_sampled is {}, but `sampled_values` has the candidates {}.",
                                 options.num_sampled, sampled.shape()));
  }

  const DType dtype = inputs.dtype();
  const auto offsets = [&](const Tensor& ids, const Tensor& expected_count) {
    return cast(gather(biases, ids), dtype) -
           log(ensure_shape(detach(cast(expected_count, dtype)), dims(ids)));
  };
  CandidateLogits logits{
      reduce_sum(cast(gather(weights, classes), dtype) * expand_dims(inputs, 1), -1) +
          offsets(classes, candidates.true_expected_count),
      matmul(inputs, cast(gather(weights, sampled), dtype), {.transpose_b = true}) +
          offsets(sampled, candidates.sampled_expected_count)};
  if (options.remove_accidental_hits.value_or(removes_hits_by_default)) {
    const Tensor hits = reduce_any(expand_dims(classes, -1) == sampled, 1);
    logits.of_sampled = where(hits, -std::numeric_limits<double>::infinity(), logits.of_sampled);
  }
  return logits;
}

}  // namespace

namespace random {

Candidates uniform_candidate_sampler(const Tensor& true_classes, const CandidateOptions& options,
                                     const RandomSource& source) {
  const auto probability = [&](const Tensor& classes) {
    return ones_like(classes, float64) / options.range_max;
  };
  return composed("uniform_candidate_sampler", [&] {
    return draw_candidates(true_classes, {"uniform", probability, options.range_max}, options,
                           source);
  });
}

Candidates log_uniform_candidate_sampler(const Tensor& true_classes,
                                         const CandidateOptions& options,
                                         const RandomSource& source) {
  const auto probability = [&](const Tensor& classes) {
    return log1p(1 / (cast(classes, float64) + 1)) / std::log1p(options.range_max);
  };
  return composed("log_uniform_candidate_sampler", [&] {
    return draw_candidates(true_classes, {"log_uniform", probability, options.range_max}, options,
                           source);
  });
}

Candidates fixed_unigram_candidate_sampler(const Tensor& true_classes, const Unigrams& unigrams,
                                           const CandidateOptions& options,
                                           const RandomSource& source) {
  const auto table = [&]() -> ClassDistribution {
    const EagerScope once_per_trace;
    const Tensor counts = cast(unigrams.counts, float64);
    if (counts.rank() != 1 || counts.shape()[0] + unigrams.num_reserved_ids != options.range_max) {
      throw ShapeError(
          fmt::format("range_max is {}, but there are {} reserved ids and `unigrams` {}.",
                      options.range_max, unigrams.num_reserved_ids, counts.shape()));
    }
    const Tensor weights =
        concat({zeros({unigrams.num_reserved_ids}, float64), pow(counts, unigrams.distortion)}, 0);
    if (!(reduce_all(counts >= 0) & reduce_all(is_finite(weights))).item<bool>()) {
      throw ValueError("`unigrams` must be finite and not negative.");
    }
    const Tensor shares = weights / reduce_sum(weights);
    return {"table", [shares](const Tensor& classes) { return gather(shares, classes); },
            count_nonzero(weights).item<std::int64_t>(), cumsum(shares)};
  };
  return composed("fixed_unigram_candidate_sampler",
                  [&] { return draw_candidates(true_classes, table(), options, source); });
}

}  // namespace random

Tensor nce_loss(const Tensor& weights, const Tensor& biases, const Tensor& labels,
                const Tensor& inputs, const SampledLossOptions& options,
                const RandomSource& source) {
  return composed("nce_loss", [&] {
    const auto [of_true, of_sampled] =
        candidate_logits(weights, biases, labels, inputs, options, false, source);
    const Tensor shares = ones_like(of_true) / options.num_true;
    return reduce_sum(sigmoid_cross_entropy_with_logits(shares, of_true), -1) +
           reduce_sum(softplus(of_sampled), -1);
  });
}

Tensor sampled_softmax_loss(const Tensor& weights, const Tensor& biases, const Tensor& labels,
                            const Tensor& inputs, const SampledLossOptions& options,
                            const RandomSource& source) {
  return composed("sampled_softmax_loss", [&] {
    const auto [of_true, of_sampled] =
        candidate_logits(weights, biases, labels, inputs, options, true, source);
    const Tensor of_all = log_softmax(concat({of_true, of_sampled}, 1));
    return -reduce_mean(of_all[{Slice{}, Slice{.stop = options.num_true}}], -1);
  });
}

graph::SavedOps candidates_ops() { return {{&kDrawCandidates, 2}}; }

}  // namespace tideflow
