#pragma once

#include <atomic>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

#include "runtime/deferred.h"
#include "runtime/tree_revision.h"
#include "tideflow/nn/input_rule.h"
#include "tideflow/nn/layer.h"

namespace tideflow {

/// What calls change. Several threads may call at once; this is kept apart so that a layer can
/// still move.
struct Layer::State {
  /// Forgets the losses of earlier outermost calls.
  void begin_call(std::uint64_t outermost_call);
  /// Throws ValueError unless they meet `input_rules`.
  void check_inputs(const Nest& inputs) const;
  void note_first_call(const Nest& inputs, const CallArguments& arguments, const Nest& outputs);

  std::recursive_mutex building;
  std::atomic<bool> is_built = false;
  std::atomic<bool> has_warned = false;

  /// No two layers have the same. See `LayerAccess::note_change`.
  std::atomic<std::uint64_t> revision = next_id();

  const std::uint64_t made_at = next_id();
  bool was_given_name = false;
  std::vector<InputRule> input_rules;

  std::shared_ptr<ModuleAnchor> anchor = std::make_shared<ModuleAnchor>();
  /// The first on the tensors of a functional model.
  std::shared_ptr<const DeferredCall> first_call;
  /// A model that makes such a call when it is asked for its wiring.
  std::shared_ptr<const ModuleAnchor> container;
  /// For summaries. The lock of `building` guards them.
  std::atomic<bool> has_returned = false;
  std::vector<Shape> first_output_shapes;
  /// For saving: a list of the inputs and a dict of the named arguments, without their data.
  Nest first_arguments;

  Regularizer activity_regularizer;
  std::vector<std::pair<Variable, Regularizer>> regularized;
  /// For copies: the variables themselves keep only the functions, not their configs.
  std::map<std::string, Constraint> constraints;

  struct LastCall {
    /// When the outermost call around it began, by `next_id`.
    std::uint64_t began = 0;
    /// Each with when it was added.
    std::vector<std::pair<std::uint64_t, Tensor>> losses;
  };
  /// That of this thread's lane. The caller holds `losses_mutex`.
  LastCall& last_call();

  std::mutex losses_mutex;
  std::vector<LastCall> last_calls;
};

/// For the parts of the library that join layers into models.
struct LayerAccess {
  static Layer::State& state(const Layer& layer) { return *layer.state_; }
  static std::string default_name(const Layer& layer) { return layer.default_name(); }
  /// None unless it has been called or built.
  static Nest first_arguments(const Layer& layer) {
    const std::scoped_lock lock(layer.state_->building);
    return layer.state_->first_arguments;
  }
  /// Has models trace the layer again, after a change that its variables do not show.
  static void note_change(Layer& layer) {
    layer.state_->revision = next_id();
    note_tree_change();
  }
};

}  // namespace tideflow
