// Training with very many classes, by comparing the true ones with a random few of the others.
#pragma once

#include <cstdint>
#include <optional>

#include "tideflow/ops/random.h"
#include "tideflow/runtime/tensor.h"

namespace tideflow {

struct Candidates {
  /// int64[num_sampled], shared by the whole batch.
  Tensor sampled_candidates;
  /// How often such a draw is expected to hold each true class, and each candidate, as float32.
  Tensor true_expected_count;
  Tensor sampled_expected_count;
};

namespace random {

struct CandidateOptions {
  std::int64_t num_true = 1;
  std::int64_t num_sampled = 0;
  /// Draws until there are that many different ones.
  bool unique = true;
  /// The number of classes.
  std::int64_t range_max = 0;
};

// `true_classes` is [batch, num_true], or these throw ShapeError. They throw ValueError for a count
// that is not positive, and if there are too few classes for a unique draw.

Candidates uniform_candidate_sampler(const Tensor& true_classes, const CandidateOptions& options,
                                     const RandomSource& source = {});
/// For classes in order of falling frequency: class c has the probability
/// log((c + 2) / (c + 1)) / log(range_max + 1).
Candidates log_uniform_candidate_sampler(const Tensor& true_classes,
                                         const CandidateOptions& options,
                                         const RandomSource& source = {});

struct Unigrams {
  /// A count for each class after the reserved ones. It needs its data, even in a trace.
  Tensor counts;
  /// The power to which the counts are raised.
  double distortion = 1.0;
  /// How many classes at the start are never drawn.
  std::int64_t num_reserved_ids = 0;
};

Candidates fixed_unigram_candidate_sampler(const Tensor& true_classes, const Unigrams& unigrams,
                                           const CandidateOptions& options,
                                           const RandomSource& source = {});

}  // namespace random

struct SampledLossOptions {
  std::int64_t num_sampled = 0;
  std::int64_t num_classes = 0;
  std::int64_t num_true = 1;
  /// By default a unique draw of `log_uniform_candidate_sampler`.
  std::optional<Candidates> sampled_values{};
  /// Whether an example passes over candidates that are among its own labels. By default
  /// `sampled_softmax_loss` does and `nce_loss` does not.
  std::optional<bool> remove_accidental_hits{};
};

// Both map weights [num_classes, features], biases [num_classes], labels [batch, num_true] and
// inputs [batch, features] to losses [batch], or throw ShapeError. A label outside the classes
// throws IndexError. The gradients of weights and biases are sparse.

/// Noise-contrastive estimation: a logistic loss that tells true classes from candidates.
Tensor nce_loss(const Tensor& weights, const Tensor& biases, const Tensor& labels,
                const Tensor& inputs, const SampledLossOptions& options,
                const RandomSource& source = {});
/// The softmax cross-entropy over the true classes and the candidates.
Tensor sampled_softmax_loss(const Tensor& weights, const Tensor& biases, const Tensor& labels,
                            const Tensor& inputs, const SampledLossOptions& options,
                            const RandomSource& source = {});

}  // namespace tideflow
