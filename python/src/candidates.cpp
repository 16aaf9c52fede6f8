#include "candidates.h"

#include "named_results.h"
#include "tideflow/core/error.h"
#include "tideflow/ops/candidates.h"

namespace tideflow::python {
namespace {

template <auto kSampler>
Candidates sample_candidates(const Tensor& true_classes, std::int64_t num_true,
                             std::int64_t num_sampled, bool unique, std::int64_t range_max,
                             OptionalInt seed) {
  return kSampler(true_classes, {num_true, num_sampled, unique, range_max}, seed);
}

Candidates sample_unigrams(const Tensor& true_classes, std::int64_t num_true,
                           std::int64_t num_sampled, bool unique, std::int64_t range_max,
                           const std::string& vocab_file, double distortion,
                           std::int64_t num_reserved_ids, std::int64_t num_shards,
                           std::int64_t shard, const Tensor& unigrams, OptionalInt seed) {
  require_default(vocab_file.empty(), "vocab_file");
  require_default(num_shards == 1, "num_shards");
  require_default(shard == 0, "shard");
  return random::fixed_unigram_candidate_sampler(true_classes,
                                                 {unigrams, distortion, num_reserved_ids},
                                                 {num_true, num_sampled, unique, range_max}, seed);
}

template <auto kLoss>
Tensor sampled_loss(const Tensor& weights, const Tensor& biases, const Tensor& labels,
                    const Tensor& inputs, std::int64_t num_sampled, std::int64_t num_classes,
                    std::int64_t num_true, const std::optional<Tensors>& sampled_values,
                    bool remove_accidental_hits, OptionalInt seed) {
  SampledLossOptions options{num_sampled, num_classes, num_true, {}, remove_accidental_hits};
  if (sampled_values) {
    const Tensors& values = *sampled_values;
    if (values.size() != 3) throw ValueError("`sampled_values` must be a sampler's three results.");
    options.sampled_values = Candidates{values[0], values[1], values[2]};
  }
  return kLoss(weights, biases, labels, inputs, options, seed);
}

}  // namespace

void bind_candidates(nb::module_& m) {
  const auto def_sampler = [&](const char* name, auto* sampler, const char* doc) {
    def_op(m, name, sampler, doc, "true_classes"_a, "num_true"_a, "num_sampled"_a, "unique"_a,
           "range_max"_a, "seed"_a = nb::none());
  };
  def_sampler("uniform_candidate_sampler", sample_candidates<random::uniform_candidate_sampler>,
              "Random classes, and the expected counts of the true classes and of those.");
  def_sampler("log_uniform_candidate_sampler",
              sample_candidates<random::log_uniform_candidate_sampler>,
              "The same for classes in order of falling frequency.");
  def_op(m, "fixed_unigram_candidate_sampler", sample_unigrams,
         "The same in proportion to `unigrams ** distortion`.", "true_classes"_a, "num_true"_a,
         "num_sampled"_a, "unique"_a, "range_max"_a, "vocab_file"_a = "", "distortion"_a = 1.0,
         "num_reserved_ids"_a = 0, "num_shards"_a = 1, "shard"_a = 0, "unigrams"_a = nb::tuple(),
         "seed"_a = nb::none());

  const auto def_loss = [&](const char* name, auto* loss, bool removes_hits, const char* doc) {
    def_op(m, name, loss, doc, "weights"_a, "biases"_a, "labels"_a, "inputs"_a, "num_sampled"_a,
           "num_classes"_a, "num_true"_a = 1, "sampled_values"_a = nb::none(),
           "remove_accidental_hits"_a = removes_hits, "seed"_a = nb::none());
  };
  def_loss("nce_loss", sampled_loss<nce_loss>, false,
           "For each example, a logistic loss that tells its labels from random classes.");
  def_loss("sampled_softmax_loss", sampled_loss<sampled_softmax_loss>, true,
           "For each example, the cross-entropy over its labels and random classes.");
}

}  // namespace tideflow::python
