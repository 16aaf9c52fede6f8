#pragma once

#include <cstddef>
#include <functional>
#include <string>
#include <vector>

#include "tideflow/nn/loss.h"
#include "tideflow/nn/metric.h"
#include "tideflow/train/per_output.h"

namespace tideflow {

class ModelOutputs;

/// Adds a batch's loss to a mean, in which it counts once for each row of the first of `rows`.
void accumulate_loss(metrics::Mean& mean, const Tensor& loss, const Nest& rows);

/// The losses that `compile` was given. The first call matches them with the outputs.
class CompiledLoss {
 public:
  CompiledLoss(PerOutput<LossChoice> losses, PerOutput<double> weights,
               std::vector<std::string> output_names);
  ~CompiledLoss();

  /// Their weighted sum. Throws ValueError if the losses, targets or weights do not fit.
  Tensor operator()(const Nest& y_true, const Nest& y_pred, const Nest& sample_weight);

  const PerOutput<LossChoice>& losses() const { return losses_; }
  const PerOutput<double>& weights() const { return weights_; }
  /// The mean of each output's loss before its weight, if there are several.
  std::vector<Ref<Metric>> means() const;
  /// Resets those that do not exist yet, but whose totals were restored.
  void drop_restored_means();
  /// Holds the means.
  Ref<Module> state() const;
  /// Shows the objects that it was given, which never change while a step runs.
  void visit_refs(const std::function<void(Module&)>& visit) const;

 private:
  class Means;
  struct Term {
    std::size_t output;
    /// Null if the choice holds the object.
    Ref<Loss> made;
    const Loss* loss;
    double weight;
  };

  void build(const ModelOutputs& outputs, const Nest& y_true, bool is_dict);
  std::vector<double> weights_by_output(const ModelOutputs& outputs) const;

  PerOutput<LossChoice> losses_;
  PerOutput<double> weights_;
  std::vector<std::string> output_names_;
  std::vector<Term> terms_;
  std::vector<bool> has_loss_;
  Ref<Means> means_;
};

}  // namespace tideflow
