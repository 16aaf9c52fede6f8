#pragma once

#include <array>
#include <cstddef>
#include <functional>
#include <string>
#include <vector>

#include "tideflow/nn/metric.h"
#include "tideflow/train/per_output.h"

namespace tideflow {

/// The metrics that `compile` was given, as one that is named "compile_metrics". Its first update
/// matches them with the outputs.
class CompiledMetrics : public Metric {
 public:
  CompiledMetrics(PerOutput<MetricChoice> metrics, PerOutput<MetricChoice> weighted_metrics,
                  std::vector<std::string> output_names);

  /// Throws ValueError if the metrics, targets or weights do not fit the outputs.
  void update(const Nest& y_true, const Nest& y_pred, const Nest& sample_weight);
  void update_state(const Tensor& y_true, const Tensor& y_pred,
                    const Tensor& sample_weight = {}) override;
  /// A dict by the names in the logs.
  Nest result() const override;
  void reset_state() override;

  /// As the constructor got them.
  const PerOutput<MetricChoice>& given(bool is_weighted) const {
    return given_[is_weighted ? 1 : 0];
  }
  /// The parts, in the order of `result`. It is empty before the first update.
  std::vector<Ref<Metric>> metrics() const;
  /// The keys of `result` that do not start with an output's name.
  std::vector<std::string> plain_names() const;

  std::vector<Member> members() const override;
  /// Shows only what it was given, which never changes while a step runs.
  void visit_refs(const std::function<void(Module&)>& visit) const override;
  void clear_refs() override;

 protected:
  bool awaits_variables() const override { return !is_built_; }

 private:
  struct Part {
    /// Kept alive by `given_`, or as a member.
    Metric* metric;
    std::size_t output;
    bool is_weighted;
    std::string prefix;
    std::string log_name;
  };

  void build(const Nest& y_true, const Nest& y_pred);
  static std::string free_log_name(const Part& part, const std::vector<Part>& earlier);

  /// The plain ones, and then the weighted ones.
  std::array<PerOutput<MetricChoice>, 2> given_;
  std::vector<std::string> output_names_;
  std::vector<Part> parts_;
  bool is_built_ = false;
  /// Whether a reset came after totals were restored for parts that do not exist yet.
  bool owes_reset_ = false;
};

}  // namespace tideflow
