#include "train/compiled_step.h"

#include <algorithm>
#include <cstddef>
#include <exception>
#include <optional>
#include <utility>
#include <vector>

#include "graph/branch.h"
#include "nn/layer_state.h"
#include "runtime/tree_revision.h"

namespace tideflow {
namespace {

using BatchSpecs = std::vector<TensorSpec>;

// A step that needs its sizes has a trace for each shape, and each trace keeps an arena.
constexpr std::size_t kMostStepTraces = 64;

/// What a trace depends on. Each layer and each weight is paired with whether it is trainable.
struct ModelOutline {
  bool operator==(const ModelOutline&) const = default;

  const Layer* model = nullptr;
  /// By revision, because a new layer may get the address of one that is gone.
  std::vector<std::pair<std::uint64_t, bool>> layers{};
  std::vector<std::pair<const void*, bool>> weights{};
};

ModelOutline outline_of(const Layer& model) {
  ModelOutline outline{.model = &model};
  const auto note = [&](const Layer& layer) {
    outline.layers.emplace_back(LayerAccess::state(layer).revision.load(), layer.trainable());
  };
  note(model);
  for (const Ref<Module>& part : model.submodules()) {
    if (const auto* layer = dynamic_cast<const Layer*>(part.get())) note(*layer);
  }
  for (const Variable& weight : model.weights()) {
    outline.weights.emplace_back(weight.state().get(), weight.trainable());
  }
  return outline;
}

BatchSpecs specs_of_batch(const Nest& batch, bool rows_vary) {
  BatchSpecs specs;
  for (const Tensor& tensor : batch.flatten()) {
    Ints sizes = tensor.shape().sizes();
    if (rows_vary && !sizes.empty()) sizes.front() = kUnknown;
    specs.push_back({sizes, tensor.dtype()});
  }
  return specs;
}

void forget_differing_sizes(BatchSpecs& specs, const BatchSpecs& others) {
  for (std::size_t i = 0; i < specs.size(); ++i) {
    if (specs[i].shape.rank() != others[i].shape.rank()) continue;
    specs[i] = graph::common_spec(specs[i], {others[i].shape, specs[i].dtype});
  }
}

Function traced_for(const std::string& name, Layer& model, const Function::Body& step,
                    const Nest& batch, const BatchSpecs& specs) {
  const auto body = [&model, step](const Nest& data) {
    // What the layers add during a trace has no value after it.
    try {
      Nest results = step(data);
      model.clear_losses();
      return results;
    } catch (...) {
      model.clear_losses();
      throw;
    }
  };
  Function function(body, {.name = name, .input_signature = specs});
  function.graph(batch);
  return function;
}

}  // namespace

struct CompiledStep::Traces {
  struct Entry {
    /// Holds no data.
    Nest structure;
    BatchSpecs specs;
    Function function;
  };

  const Function* find(const Nest& batch) const {
    const Tensors tensors = batch.flatten();
    const auto covers = [](const TensorSpec& spec, const Tensor& x) {
      return spec.covers(x.spec());
    };
    for (const Entry& entry : entries) {
      if (std::equal(entry.specs.begin(), entry.specs.end(), tensors.begin(), tensors.end(),
                     covers) &&
          entry.structure.has_structure_of(batch)) {
        return &entry.function;
      }
    }
    return nullptr;
  }

  BatchSpecs specs_for(const Nest& batch, bool rows_vary) const {
    if (needs_sizes) return specs_of_batch(batch, false);
    BatchSpecs specs = specs_of_batch(batch, rows_vary);
    for (const Entry& entry : entries) {
      if (entry.structure.has_structure_of(batch)) forget_differing_sizes(specs, entry.specs);
    }
    return specs;
  }

  ModelOutline outline;
  std::vector<Entry> entries;
  bool needs_sizes = false;
};

Nest CompiledStep::operator()(Layer& model, const Function::Body& step, const Nest& batch,
                              bool rows_vary) {
  const std::shared_ptr<const Traces> traces = valid_traces(model);
  if (const Function* function = traces ? traces->find(batch) : nullptr) return (*function)(batch);
  return trace(model, step, batch, rows_vary)(batch);
}

void CompiledStep::forget() { publish(nullptr); }

std::shared_ptr<const CompiledStep::Traces> CompiledStep::valid_traces(const Layer& model) {
  const std::uint64_t revision = tree_revision();
  const bool is_checked = revision == checked_revision_;
  std::shared_ptr<const Traces> traces = [&] {
    const std::scoped_lock lock(listing_);
    return traces_;
  }();
  // A model that was moved has left its traces behind.
  if (!traces || (is_checked && traces->outline.model == &model)) return traces;
  if (traces->outline != outline_of(model)) {
    forget();
    return nullptr;
  }
  checked_revision_ = revision;
  return traces;
}

Function CompiledStep::trace(Layer& model, const Function::Body& step, const Nest& batch,
                             bool rows_vary) {
  const std::scoped_lock lock(tracing_);
  const std::shared_ptr<const Traces> before = valid_traces(model);
  Traces after = before ? *before : Traces();
  if (const Function* function = after.find(batch)) return *function;

  BatchSpecs specs = after.specs_for(batch, rows_vary);
  std::optional<Function> function;
  if (BatchSpecs exact = specs_of_batch(batch, false); specs != exact) {
    try {
      function = traced_for(name_, model, step, batch, specs);
    } catch (const std::exception&) {
      // An error that has another cause comes again, and then shows the sizes.
      specs = std::move(exact);
      after.needs_sizes = true;
    }
  }
  if (!function) function = traced_for(name_, model, step, batch, specs);

  if (after.entries.size() == kMostStepTraces) after.entries.erase(after.entries.begin());
  const Nest structure = batch.map([](const Tensor&) { return Tensor(0); });
  after.entries.push_back({structure, std::move(specs), *function});
  after.outline = outline_of(model);
  publish(std::make_shared<const Traces>(std::move(after)));
  return *function;
}

void CompiledStep::publish(std::shared_ptr<const Traces> traces) {
  const std::scoped_lock lock(listing_);
  traces_.swap(traces);  // The old ones are freed after the lock.
}

}  // namespace tideflow
