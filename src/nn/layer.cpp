#include "tideflow/nn/layer.h"

#include <algorithm>

#include "nn/assign_all.h"
#include "nn/deferred_calls.h"
#include "nn/layer_state.h"
#include "nn/named_arguments.h"
#include "nn/weight_adoption.h"
#include "nn/weight_source.h"
#include "runtime/apply.h"
#include "runtime/concrete.h"
#include "runtime/open_graph.h"
#include "runtime/tensor_impl.h"
#include "runtime/thread_state.h"
#include "tideflow/ops/math.h"
#include "tideflow/ops/random.h"
#include "tideflow/runtime/context.h"
#include "tideflow/runtime/mask.h"

namespace tideflow {
namespace {

bool has_unbuilt_layers(const Module& module) {
  const std::vector<Ref<Module>> modules = module.submodules();
  return std::any_of(modules.begin(), modules.end(), [](const Ref<Module>& submodule) {
    const auto* layer = dynamic_cast<const Layer*>(submodule.get());
    return layer != nullptr && !layer->built();
  });
}

}  // namespace

bool CallArguments::is_training() const {
  if (!training && thread_state().trains_untold) {
    warn_once(fmt::format(
        "`fit` cannot tell \"{}\" to train, since the model's `call` has no parameter `training`. "
        "Add `training=None` to it.",
        graph::path_of(thread_state().scope)));
  }
  return training.value_or(false);
}

const Nest* CallArguments::find(std::string_view name) const {
  for (const auto& [key, value] : named) {
    if (key == name) return &value;
  }
  return nullptr;
}

InputSpecs::InputSpecs(const Nest& structure, std::vector<TensorSpec> specs)
    : structure_(structure.map([](const Tensor&) { return Tensor(0); })), specs_(std::move(specs)) {
  if (const std::size_t count = structure_.flatten().size(); count != specs_.size()) {
    throw ValueError(fmt::format("{} inputs cannot have {} specs.", count, specs_.size()));
  }
}

InputSpecs InputSpecs::of(const Nest& inputs) {
  std::vector<TensorSpec> specs;
  for (const Tensor& input : inputs.flatten()) specs.push_back(input.spec());
  return {inputs, std::move(specs)};
}

const TensorSpec& InputSpecs::only() const {
  if (structure_.kind() != Nest::Kind::tensor) {
    fail<ValueError>("build", "the layer takes one tensor, but was given a structure of {}.",
                     specs_.size());
  }
  return specs_.front();
}

Layer::Layer(const LayerOptions& options)
    : Module(options.name),
      dtype_(options.dtype),
      casts_inputs_(options.dtype.has_value()),
      drops_mask_(options.drops_mask),
      state_(std::make_unique<State>()) {
  if (!is_floating(dtype())) {
    throw DTypeError(fmt::format("A layer's dtype must be float32 or float64, not {}.", dtype()));
  }
  state_->anchor->module = this;
  state_->was_given_name = !options.name.empty();
  if (!options.trainable) set_trainable(false);
  set_activity_regularizer(options.activity_regularizer);
}

Layer::Layer(Layer&& other) noexcept
    : Module(static_cast<Module&&>(other)),
      dtype_(other.dtype_),
      casts_inputs_(other.casts_inputs_),
      supports_masking_(other.supports_masking_),
      drops_mask_(other.drops_mask_),
      state_(std::move(other.state_)) {
  if (state_) state_->anchor->module = this;
}

Layer::~Layer() {
  if (state_) state_->anchor->module = nullptr;
}

void Layer::State::note_first_call(const Nest& inputs, const CallArguments& arguments,
                                   const Nest& outputs) {
  const Tensors tensors = outputs.flatten();
  auto named = arguments.named;
  std::erase_if(named,
                [](const auto& entry) { return entry.first == "mask" || !is_plain(entry.second); });
  const Nest given =
      Nest::list({with_masks(inputs, mask_for(inputs, arguments)), Nest::dict(named)});
  Nest blanks = is_plain(given) ? blanks_like(given) : Nest();
  const std::scoped_lock lock(building);
  if (has_returned.exchange(true)) return;
  std::swap(first_arguments, blanks);
  for (const Tensor& output : tensors) first_output_shapes.push_back(output.shape());
}

bool Layer::built() const { return state_->is_built; }

void Layer::mark_unbuilt() {
  state_->is_built = false;
  LayerAccess::note_change(*this);
}

Config Layer::config() const {
  Config common = Nest::dict({{"name", to_option(name())},
                              {"trainable", to_option(trainable())},
                              {"dtype", to_option(dtype_)}});
  if (drops_mask_) common = merged(common, Nest::dict({{"drops_mask", to_option(true)}}));
  if (!state_->activity_regularizer) return common;
  return merged(common,
                Nest::dict({{"activity_regularizer", to_option(state_->activity_regularizer)}}));
}

Nest Layer::operator()(const Nest& inputs, const CallArguments& arguments) {
  if (is_deferred_call(inputs, arguments)) return defer_call(*this, inputs, arguments);
  const GraphEntry entry(graph_to_join_for(inputs));
  if (OpenGraph* graph = built() ? nullptr : OpenGraph::around()) {
    // A graph knows variables by their names.
    suggest_name(graph->unique_name(scoped_name(name())).substr(scoped_name("").size()));
  }
  // A layer that takes its weights from a variable scope has its name from there too.
  const NameScope scope(weight_source() ? "" : name());
  if (!state_->input_rules.empty()) state_->check_inputs(inputs);
  if (!built()) build_in_scope(InputSpecs::of(inputs));
  std::optional<bool>& training = thread_state().training;
  const Override inherited(training, arguments.training ? arguments.training : training);
  std::uint64_t& outermost = thread_state().layer_call;
  const Override calling(outermost, outermost != 0 ? outermost : next_id());
  state_->begin_call(outermost);
  CallArguments passed{.training = training, .named = arguments.named};
  const Nest mask = mask_for(inputs, arguments);
  if (!mask.is_none() && takes_mask()) {
    take_argument(passed, "mask");
    passed.named.emplace_back("mask", mask);
  }
  const Nest converted = cast_inputs(inputs);
  const Nest outputs = OpenGraph::keeping_effects([&] { return call(converted, passed); });
  if (!state_->has_returned) state_->note_first_call(converted, arguments, outputs);
  penalize_outputs(outputs);
  return mask_outputs(outputs, converted, mask);
}

Tensor Layer::operator()(const Tensor& input, const CallArguments& arguments) {
  return (*this)(Nest(input), arguments).tensor();
}

Tensor Layer::operator()(const Variable& input, const CallArguments& arguments) {
  return (*this)(input.value(), arguments);
}

Nest Layer::cast_inputs(const Nest& inputs) const {
  if (!casts_inputs_) return inputs;
  return inputs.map([&](const Tensor& x) {
    if (!is_floating(x.dtype()) || x.dtype() == dtype()) return x;
    return with_mask(cast(x, dtype()), mask_of(x));
  });
}

void Layer::build(const InputSpecs& inputs) {
  build_own_weights(inputs);
  if (has_unbuilt_layers(*this)) compute_output_spec(inputs);
}

void Layer::build_own_weights(const InputSpecs& inputs) {
  if (built()) return;
  const NameScope scope(name());
  build_in_scope(inputs);
}

void Layer::build_in_scope(const InputSpecs& inputs) {
  const std::scoped_lock lock(state_->building);
  if (built()) return;
  const std::optional<DType> given_dtype = dtype_;
  const bool did_cast = casts_inputs_;
  const std::size_t regularized_before = state_->regularized.size();
  for (const TensorSpec& spec : inputs.specs()) {
    if (!dtype_ && is_floating(spec.dtype)) dtype_ = spec.dtype;
  }
  const EagerScope eager;
  // Initial values that restored ones will replace must not use up draws of a restored stream.
  std::optional<RandomScope> spare_stream;
  if (holds_restored_values()) spare_stream.emplace(RandomStream(0));
  try {
    create_variables([&] { on_build(inputs); });
  } catch (...) {
    dtype_ = given_dtype;
    casts_inputs_ = did_cast;
    state_->regularized.resize(regularized_before);
    throw;
  }
  if (!state_->has_returned && is_plain(inputs.structure())) {
    Tensors blanks;
    for (const TensorSpec& spec : inputs.specs()) blanks.push_back(blank_of(spec));
    state_->first_arguments = Nest::list({inputs.structure().with_tensors(blanks), Nest::dict({})});
  }
  state_->is_built = true;
}

Variable Layer::add_weight(std::string name, const Shape& shape, const WeightOptions& options) {
  if (!shape.is_known()) {
    fail<ShapeError>("add_weight",
                     "\"{}\" cannot have the shape {}. Give the layer inputs whose size along "
                     "that axis is known.",
                     name, shape);
  }
  if (state_->made_at < thread_state().client_start) {
    fail<StateError>("add_weight",
                     "clients share \"{}\", so its weights would depend on which came first. Build "
                     "it before `map`.",
                     this->name());
  }
  const TensorSpec spec{shape, options.dtype.value_or(dtype())};
  const Initializer initializer = options.initializer.value_or(
      is_floating(spec.dtype) ? initializers::glorot_uniform() : initializers::zeros());
  const bool learns = options.trainable && is_floating(spec.dtype);
  Variable weight = take_adopted_weight(*this, name, spec);
  const WeightSource& source = weight_source();
  if (source) weight = source(name, spec, {initializer, options.regularizer, {}, {}, learns});
  if (!weight.defined()) {
    std::optional<std::int64_t>& allowance = weight_allowance();
    if (allowance) *allowance -= shape.size();
    if (allowance.value_or(0) < 0) {
      throw ValueError(
          fmt::format("\"{}\" would have a \"{}\" of {}, far more than the file holds.",
                      this->name(), name, spec));
    }
    weight = Variable([&] { return initializer(spec); }, {name, learns, options.aggregation});
  }
  add(name, weight);
  state_->constraints[std::move(name)] = options.constraint;
  if (options.regularizer && !source) state_->regularized.emplace_back(weight, options.regularizer);
  set_constraint(weight, options.constraint);
  if (!options.dtype) {
    dtype_ = spec.dtype;
    casts_inputs_ = true;
  }
  return weight;
}

Tensors Layer::get_weights() const {
  const OutsideGraph outside;
  const Variables all = weights();
  return {all.begin(), all.end()};
}

void Layer::set_weights(const Tensors& values) {
  const OutsideGraph outside;
  const Variables all = weights();
  if (values.size() != all.size()) {
    fail<ValueError>("set_weights", "\"{}\" has {} weights, but {} values were given.{}", name(),
                     all.size(), values.size(), built() ? "" : " Build or call it first.");
  }
  assign_all(all, values);
}

std::int64_t Layer::count_params() const {
  if (!built()) {
    fail<StateError>("count_params", "\"{}\" has no weights yet. Build or call it first.", name());
  }
  std::int64_t count = 0;
  for (const Variable& weight : weights()) count += weight.shape().size();
  return count;
}

const Tensor& Layer::only_input(const Nest& inputs, const CallArguments& arguments) const {
  if (inputs.kind() != Nest::Kind::tensor) {
    fail<ValueError>(default_name(), "it takes one tensor, but was given {}.", to_string(inputs));
  }
  reject_named(arguments);
  return inputs.tensor();
}

void Layer::reject_named(const CallArguments& arguments) const {
  if (arguments.named.empty()) return;
  fail<ValueError>(default_name(), "it takes no argument \"{}\".", arguments.named.front().first);
}

}  // namespace tideflow
