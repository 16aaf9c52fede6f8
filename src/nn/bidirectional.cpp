#include "tideflow/nn/bidirectional.h"

#include <array>

#include "nn/enum_names.h"
#include "nn/recurrent.h"
#include "runtime/apply.h"
#include "tideflow/ops/math.h"
#include "tideflow/ops/shapes.h"

namespace tideflow {
namespace {

constexpr std::array kMergeModeNames = {"concat", "sum", "mul", "ave"};

Ref<RNN> backward_layer_for(const RNN& forward, const Ref<RNN>& given) {
  if (given) return given;
  RNNOptions options = forward.options();
  options.go_backwards = true;
  options.name.clear();
  options.trainable = forward.trainable();
  const Config config = forward.config();
  if (const Nest* penalty = config.find("activity_regularizer"))
    read_option(*penalty, options.activity_regularizer);
  try {
    return RNN(clone_of(forward.cell()), options);
  } catch (const StateError& error) {
    fail<StateError>("Bidirectional", "it needs a `backward_layer`, or a cell that it can copy. {}",
                     error.what());
  }
}

}  // namespace

Nest to_option(MergeMode value) {
  return value == MergeMode::none ? Nest() : enum_option(value, kMergeModeNames);
}

void read_option(const Nest& option, MergeMode& value) {
  value = option.is_none() ? MergeMode::none : read_enum<MergeMode>(option, kMergeModeNames);
}

Tensor merge_directions(MergeMode mode, const Tensors& directions) {
  if (mode == MergeMode::concat) return concat(directions, -1);
  Tensor total = directions.front();
  for (std::size_t i = 1; i < directions.size(); ++i) {
    if (!directions[i].shape().is_compatible_with(total.shape())) {
      throw ShapeError(fmt::format("The directions give {} and {}, which only concat can merge.",
                                   total.spec(), directions[i].spec()));
    }
    total = mode == MergeMode::mul ? total * directions[i] : total + directions[i];
  }
  return mode == MergeMode::ave ? total / directions.size() : total;
}

Fields Bidirectional::Options::fields() {
  return {required("layer", layer),
          {"merge_mode", merge_mode},
          Field::only("weights"),
          {"backward_layer", backward_layer}};
}

Bidirectional::Bidirectional(const Ref<RNN>& layer, const BidirectionalOptions& options)
    : Layer({options.name, options.dtype, options.trainable}),
      merge_mode_(options.merge_mode),
      given_dtype_(options.dtype),
      forward_(add("forward_layer", layer)),
      backward_(add("backward_layer", backward_layer_for(forward_, options.backward_layer))) {
  const RNNOptions& a = forward_.options();
  const RNNOptions& b = backward_.options();
  if (a.go_backwards == b.go_backwards) {
    fail<ValueError>("Bidirectional", "its layers must differ in go_backwards, but both have {}.",
                     a.go_backwards);
  }
  if (a.return_sequences != b.return_sequences || a.return_state != b.return_state ||
      a.stateful != b.stateful) {
    fail<ValueError>("Bidirectional",
                     "its layers must agree in return_sequences, return_state and stateful.");
  }
  forward_.set_zero_output_for_mask(a.return_sequences);
  backward_.set_zero_output_for_mask(a.return_sequences);
}

Config Bidirectional::config() const {
  return merged(Layer::config(), Nest::dict({{"layer", to_option(forward_)},
                                             {"merge_mode", to_option(merge_mode_)},
                                             {"backward_layer", to_option(backward_)}}));
}

void Bidirectional::on_build(const InputSpecs& inputs) {
  for (RNN* layer : {&forward_, &backward_}) {
    build_wrapped(*layer, inputs, given_dtype_, "Bidirectional");
    require_wrapped_dtype(layer->cell(), given_dtype_, "Bidirectional");
  }
}

Nest Bidirectional::call(const Nest& inputs, const CallArguments& arguments) {
  SequenceArguments ahead = sequence_arguments(arguments, "Bidirectional");
  SequenceArguments behind = ahead;
  if (!ahead.initial_state.is_none()) {
    const std::vector<Nest> items = state_parts(ahead.initial_state);
    if (items.size() % 2 != 0) {
      fail<ValueError>("Bidirectional",
                       "initial_state must list the forward states and then as many backward "
                       "ones, but is {}.",
                       to_string(ahead.initial_state));
    }
    const auto middle = items.begin() + std::ssize(items) / 2;
    ahead.initial_state = Nest::list({items.begin(), middle});
    behind.initial_state = Nest::list({middle, items.end()});
  }
  const CellResult forward = run_inside(forward_, inputs, ahead, arguments);
  const CellResult backward = run_inside(backward_, inputs, behind, arguments);

  const RNNOptions& options = forward_.options();
  const Nest aligned = backward.output.map(
      [&](const Tensor& y) { return options.return_sequences ? reverse(y, {1}) : y; });
  Nest output = Nest::list({forward.output, aligned});
  if (merge_mode_ != MergeMode::none) {
    const Tensors twins = arranged_like(forward.output, aligned).flatten();
    std::size_t index = 0;
    output = forward.output.map(
        [&](const Tensor& y) { return merge_directions(merge_mode_, {y, twins[index++]}); });
  }
  if (options.return_sequences) output = with_mask_on_each(output, ahead.mask);

  std::vector<Nest> states = state_parts(forward.state);
  for (const Nest& state : state_parts(backward.state)) states.push_back(state);
  return sequence_result({output, Nest::list(std::move(states))}, options, arguments,
                         /*spreads_output=*/merge_mode_ == MergeMode::none);
}

CellResult Bidirectional::run(const Nest& sequences, const SequenceArguments& arguments) {
  return run_with_state(*this, sequences, arguments);
}

Nest Bidirectional::compute_mask(const Nest& inputs, const Nest& mask) const {
  const Nest each = forward_.compute_mask(inputs, mask);
  return merge_mode_ == MergeMode::none && !each.is_none() ? Nest::list({each, each}) : each;
}

Variables Bidirectional::states() const {
  Variables states = forward_.states();
  for (const Variable& state : backward_.states()) states.push_back(state);
  return states;
}

void Bidirectional::reset_state() {
  if (!forward_.options().stateful) {
    fail<StateError>("reset_state", "the layers of \"{}\" are not stateful.", name());
  }
  forward_.reset_state();
  backward_.reset_state();
}

}  // namespace tideflow
