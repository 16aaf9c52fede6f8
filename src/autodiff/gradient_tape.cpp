#include "tideflow/autodiff/gradient_tape.h"

#include <atomic>
#include <unordered_set>
#include <utility>

#include "autodiff/backpropagate.h"
#include "autodiff/compiled_call.h"
#include "runtime/apply.h"
#include "runtime/variable_state.h"
#include "tideflow/ops/creation.h"

namespace tideflow {
namespace {

void require_differentiable(const TensorSpec& spec, std::string_view op, std::string_view role) {
  if (is_floating(spec.dtype)) return;
  fail<DTypeError>(op, "only floating-point values have gradients, but the {} is {}.", role, spec);
}

std::vector<Seed> seeds_for(const Tensors& targets, const Tensors& output_gradients) {
  if (output_gradients.size() > targets.size()) {
    fail<ValueError>("gradient", "there are {} output gradients for {} targets.",
                     output_gradients.size(), targets.size());
  }
  std::vector<Seed> seeds;
  for (const Tensor& target : targets) {
    require_differentiable(target.spec(), "gradient", "target");
    const std::size_t index = seeds.size();
    const bool is_given = index < output_gradients.size() && output_gradients[index].defined();
    const Tensor gradient =
        is_given ? output_gradients[index].adapted_to(target.dtype()) : ones_like(target);
    if (gradient.dtype() != target.dtype() ||
        !gradient.shape().is_compatible_with(target.shape())) {
      fail<ShapeError>("gradient", "the output gradient is {}, but its target is {}.",
                       gradient.spec(), target.spec());
    }
    seeds.push_back({target, gradient});
  }
  return seeds;
}

}  // namespace

struct GradientTape::Recording final : Recorder {
  explicit Recording(TapeOptions options) : options(options) {}

  void will_read(const Variable& variable) override {
    // Frozen weights count too, as in Keras: gradients at a frozen model's activations need them.
    const bool is_weight = variable.trainable() || variable.state()->was_made_trainable;
    if (is_recording && options.watch_accessed_variables && is_weight &&
        is_floating(variable.dtype())) {
      watch(variable);
    }
  }

  bool watches(const Tensor& tensor) const override {
    return is_recording && watched.contains(tensor.id());
  }

  void record(const std::shared_ptr<const Record>& record) override {
    for (const Tensor& output : record->outputs) {
      if (is_floating(output.dtype())) watched.insert(output.id());
    }
    records.push_back(record);
  }

  Tensors call(const Program& program, const Tensors& arguments) override {
    return record_compiled_call(program, arguments);
  }

  void watch(const Variable& variable) {
    if (watched.insert(as_source(variable).id()).second) variables.push_back(variable);
  }

  TapeOptions options;
  // A tape that is stopped from another thread or trace stays listed where it was started, so being
  // listed is not enough.
  std::atomic<bool> is_recording = false;
  bool is_spent = false;
  std::unordered_set<std::uint64_t> watched;
  Variables variables;
  Records records;
};

GradientTape::GradientTape(TapeOptions options) : recording_(std::make_shared<Recording>(options)) {
  start_recording();
}

GradientTape::~GradientTape() {
  stop_recording();
  reset();
}

void GradientTape::watch(const Tensor& source) {
  require_differentiable(source.spec(), "watch", "tensor");
  recording_->watched.insert(source.id());
}

void GradientTape::watch(const Variable& source) {
  require_differentiable(source.spec(), "watch", "variable");
  recording_->watch(source);
}

const Variables& GradientTape::watched_variables() const { return recording_->variables; }

void GradientTape::stop_recording() {
  recording_->is_recording = false;
  stop_recorder(*recording_);
}

void GradientTape::start_recording() {
  recording_->is_recording = true;
  start_recorder(recording_);
}

bool GradientTape::is_recording() const { return recording_->is_recording; }

void GradientTape::reset() {
  Recording& tape = *recording_;
  tape.is_spent = false;
  tape.watched.clear();
  tape.variables.clear();
  tape.records.clear();
}

Tensors GradientTape::gradient(const Tensors& targets, const Tensors& sources,
                               const GradientOptions& options) {
  Recording& tape = *recording_;
  if (tape.is_spent) {
    fail<StateError>("gradient", "this tape has been used. Make it persistent to use it again.");
  }
  const std::vector<Seed> seeds = seeds_for(targets, options.output_gradients);
  // What was never watched is unconnected, even if a recorded op happened to use it.
  Tensors watched;
  for (const Tensor& source : sources) {
    if (tape.watched.contains(source.id())) watched.push_back(source);
  }

  if (!tape.options.persistent) {
    stop_recording();
    tape.is_spent = !options.keep_records;
  }
  const Tensors found =
      backpropagate(tape.is_spent ? std::exchange(tape.records, {}) : tape.records, seeds, watched);

  Tensors gradients;
  std::size_t next = 0;
  for (const Tensor& source : sources) {
    const bool was_watched = next < watched.size() && watched[next].id() == source.id();
    Tensor gradient = was_watched ? found[next++] : Tensor();
    if (!gradient.defined() && options.unconnected_gradients == Unconnected::zero) {
      gradient = zeros(dims(source), source.dtype());
    }
    gradients.push_back(std::move(gradient));
  }
  return gradients;
}

Tensors GradientTape::gradient(const Tensor& target, const Tensors& sources,
                               const GradientOptions& options) {
  return gradient(Tensors{target}, sources, options);
}

Tensors GradientTape::gradient(const Tensor& target, const Variables& sources,
                               const GradientOptions& options) {
  Tensors tensors;
  for (const Variable& source : sources) tensors.push_back(as_source(source));
  return gradient(target, tensors, options);
}

Tensor GradientTape::gradient(const Tensor& target, const Tensor& source,
                              const GradientOptions& options) {
  return gradient(target, Tensors{source}, options).front();
}

Tensor GradientTape::gradient(const Tensor& target, const Variable& source,
                              const GradientOptions& options) {
  return gradient(target, as_source(source), options);
}

Tensor as_source(const Variable& variable) { return variable.state()->source; }

}  // namespace tideflow
