// What `saved_model::load` makes: modules whose code is the graphs that were saved with them.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "tideflow/nn/metric.h"
#include "tideflow/train/model.h"

namespace tideflow {

struct Concrete;

namespace saved_model {

/// The traces of one function. It has gradients, and joins the trace that calls it.
class SavedFunction {
 public:
  using Traces = std::vector<std::shared_ptr<const Concrete>>;

  SavedFunction(std::string name, Traces traces, Config notes = {});

  /// Runs the trace that fits these arguments. If none does as they are, it converts numbers to the
  /// trace's dtypes, and adds or drops a last axis of size 1. Throws ValueError, listing the
  /// traces, if that does not help.
  Nest operator()(const std::vector<Nest>& arguments) const;

  /// For each trace, a list of arguments whose tensors have only specs.
  std::vector<Nest> signatures() const;
  const Traces& traces() const { return traces_; }
  const Config& notes() const { return notes_; }

 private:
  std::string name_;
  Traces traces_;
  Config notes_;
};

/// What every loaded module has beside its base class.
class SavedParts {
 public:
  virtual ~SavedParts() = default;

  /// Those that were given to `save`.
  const std::map<std::string, SavedFunction>& functions() const { return functions_; }
  /// The named arguments that a layer's call was saved with, in their order.
  std::vector<std::string> argument_names() const;

 protected:
  friend class Exporter;
  friend class Importer;

  /// Throws StateError, with the reason, if it was not saved.
  const SavedFunction& method(const std::string& name) const;
  bool was_saved_with_mask() const;
  const SavedFunction& call_for(const Layer& layer, std::optional<bool> training) const;
  Nest call_saved_layer(Layer& layer, const Nest& inputs, const CallArguments& arguments) const;

  std::string saved_class_;
  bool is_part_ = true;
  std::vector<Member> saved_members_;
  std::map<std::string, SavedFunction> functions_;
  /// Such as "call" and "train_step", and why others are missing.
  std::map<std::string, SavedFunction> methods_;
  std::map<std::string, std::string> excuses_;
};

template <class Base>
class Loaded : public Base, public SavedParts {
 public:
  using Base::Base;

  /// Of the module that was saved.
  std::string class_name() const override { return saved_class_; }
  bool is_part_of_parent() const override { return is_part_; }
  std::vector<Member> members() const override {
    std::vector<Member> all = saved_members_;
    for (Member& member : Base::members()) all.push_back(std::move(member));
    return all;
  }
};

class LoadedModule : public Loaded<Module> {
 public:
  using Loaded::Loaded;
};

class LoadedLayer : public Loaded<Layer> {
 public:
  explicit LoadedLayer(const LayerOptions& options) : Loaded(options) {}

  bool takes_mask() const override { return was_saved_with_mask(); }

 protected:
  Nest call(const Nest& inputs, const CallArguments& arguments) override {
    return call_saved_layer(*this, inputs, arguments);
  }
};

/// Only the saved steps of its model update it.
class LoadedMetric : public Loaded<Metric> {
 public:
  LoadedMetric(const MetricOptions& options, Improvement improvement)
      : Loaded(options), improvement_(improvement) {}

  /// Throws StateError.
  void update_state(const Tensor& y_true, const Tensor& y_pred,
                    const Tensor& sample_weight = {}) override;
  Nest result() const override { return method("result")({}); }
  Improvement improvement() const override { return improvement_; }

 private:
  Improvement improvement_;
};

/// Until it is compiled again, it trains and evaluates by the steps that were saved, with whatever
/// losses, metrics and `train_step` they had. Those steps throw StateError once the optimizer has
/// been replaced, or other weights are trainable.
class LoadedModel : public Loaded<Model> {
 public:
  explicit LoadedModel(const LayerOptions& options) : Loaded(options) {}

  /// A model that has only a `train_step` is not.
  bool is_callable() const { return methods_.contains("call"); }
  /// What it takes, as tensors that have only specs.
  Nest input_signature() const;
  /// The same for the `Batch` of `fit`. Throws StateError if no step was saved.
  Batch batch_signature() const;

  bool takes_mask() const override { return was_saved_with_mask(); }
  std::vector<std::string> input_names() const override { return input_names_; }
  std::vector<std::string> output_names() const override { return output_names_; }
  Nest train_step(const Nest& data) override;
  Nest test_step(const Nest& data) override;
  Nest predict_step(const Nest& data) override;
  Nest get_metrics_result() const override;
  std::vector<Ref<Metric>> metrics() const override;
  void reset_metrics() override;
  std::vector<Member> members() const override;

 protected:
  Nest call(const Nest& inputs, const CallArguments& arguments) override;
  bool can_split_steps() const override { return false; }

 private:
  friend class Importer;

  bool has_saved_steps() const;
  Nest run_step(const std::string& name, const Nest& data) const;

  std::vector<std::string> input_names_;
  std::vector<std::string> output_names_;
  /// The rest are empty unless steps were saved.
  Ref<Metric> mean_loss_;
  Ref<Optimizer> optimizer_;
  std::vector<Member> optimizer_members_;
  Variables trained_;
  std::vector<Ref<Metric>> metrics_;
  std::vector<Member> training_members_;
};

}  // namespace saved_model
}  // namespace tideflow
