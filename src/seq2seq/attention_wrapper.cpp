#include "tideflow/seq2seq/attention_wrapper.h"

#include "runtime/apply.h"
#include "runtime/option_checks.h"
#include "seq2seq/checks.h"
#include "tideflow/ops/creation.h"
#include "tideflow/ops/shapes.h"
#include "tideflow/runtime/context.h"

namespace tideflow::seq2seq {
namespace {

constexpr std::string_view kWrapper = "AttentionWrapper";

template <class T>
Ref<T> given(const Ref<T>& part, std::string_view role) {
  if (!part) fail<ValueError>(kWrapper, "it needs {}.", role);
  return part;
}

std::optional<std::int64_t> size_of_attention(const AttentionWrapperOptions& options) {
  const std::optional<std::int64_t> size = options.attention_layer_size;
  if (size) require_count(kWrapper, "attention_layer_size", *size);
  if (size || !options.attention_layer) return size;
  const auto* dense = dynamic_cast<const Dense*>(options.attention_layer.get());
  if (dense == nullptr) {
    fail<ValueError>(kWrapper, "give attention_layer_size, the size of the output of \"{}\".",
                     options.attention_layer->name());
  }
  return dense->options().units;
}

const Tensor& one_tensor(const Nest& nest, std::string_view role) {
  if (nest.kind() != Nest::Kind::tensor) {
    fail<ValueError>(kWrapper, "{} must be one tensor, but is {}.", role, to_string(nest));
  }
  return nest.tensor();
}

}  // namespace

Nest AttentionWrapperState::to_nest() const {
  return Nest::dict({{"cell_state", cell_state},
                     {"attention", attention},
                     {"alignments", alignments},
                     {"attention_memory", attention_memory}});
}

AttentionWrapperState AttentionWrapperState::from_nest(const Nest& nest) {
  if (!matches(nest)) {
    fail<ValueError>(kWrapper, "its state must come from `initial_state_for(memory)`, but is {}.",
                     to_string(nest));
  }
  return {nest.at("cell_state"), nest.at("attention").tensor(), nest.at("alignments").tensor(),
          nest.at("attention_memory")};
}

bool AttentionWrapperState::matches(const Nest& nest) {
  return nest.keys().size() == 4 && nest.find("attention_memory") != nullptr;
}

AttentionWrapper::AttentionWrapper(const Ref<Cell>& cell,
                                   const Ref<AttentionMechanism>& attention_mechanism,
                                   const AttentionWrapperOptions& options)
    : Cell({options.name, options.dtype}),
      cell_(add("cell", given(cell, "a cell"))),
      mechanism_(add("attention_mechanism", given(attention_mechanism, "an attention mechanism"))),
      is_layer_given_(options.attention_layer),
      attention_size_(size_of_attention(options)),
      input_feeding_(options.input_feeding),
      output_attention_(options.output_attention),
      return_alignments_(options.return_alignments) {
  if (options.attention_layer) {
    attention_layer_ = &add("attention_layer", options.attention_layer);
  } else if (attention_size_) {
    attention_layer_ =
        &add("attention_layer",
             Dense({.units = *attention_size_, .use_bias = false, .dtype = options.dtype}));
  }
  if (!options.trainable) set_trainable(false);
}

Config AttentionWrapper::config() const {
  const Nest layer = is_layer_given_ ? to_option(*attention_layer_) : Nest();
  return merged(Cell::config(), Nest::dict({{"cell", to_option(cell_.as_argument())},
                                            {"attention_mechanism", to_option(mechanism_)},
                                            {"attention_layer_size", to_option(attention_size_)},
                                            {"attention_layer", layer},
                                            {"input_feeding", to_option(input_feeding_)},
                                            {"output_attention", to_option(output_attention_)},
                                            {"return_alignments", to_option(return_alignments_)}}));
}

Nest AttentionWrapper::initial_state_for(const Tensor& memory, const MemoryOptions& options) {
  const NameScope scope(name());
  const AttentionMemory prepared = mechanism_.prepare(memory, {options.lengths, options.mask});
  const Tensor& values = prepared.values;
  const Dim batch = dim(values, 0);
  const Dim size = attention_size_ ? Dim(*attention_size_) : dim(values, 2);
  return AttentionWrapperState{.cell_state = options.cell_state.is_none()
                                                 ? cell_.initial_state(batch, values.dtype())
                                                 : cell_.fit_state(options.cell_state, batch),
                               .attention = zeros({batch, size}, values.dtype()),
                               .alignments = zeros({batch, dim(values, 1)}, values.dtype()),
                               .attention_memory = prepared.to_nest()}
      .to_nest();
}

Nest AttentionWrapper::initial_state(const Dim& /*batch*/, DType /*dtype*/) {
  fail<StateError>(kWrapper,
                   "\"{}\" has no memory to attend to. Pass the result of its "
                   "`initial_state_for(memory)` as the initial state.",
                   name());
}

Nest AttentionWrapper::fit_state(const Nest& given, const Dim& batch) {
  // As Keras has it, a state may come in a list of one.
  const bool is_listed = given.kind() == Nest::Kind::list && given.items().size() == 1;
  AttentionWrapperState state = AttentionWrapperState::from_nest(is_listed ? given.at(0) : given);
  state.attention = composed(kWrapper, [&] {
    return with_sizes(state.attention, {batch, -1}, "the initial state's attention",
                      "[batch, size]");
  });
  state.cell_state = cell_.fit_state(state.cell_state, batch);
  return state.to_nest();
}

Nest AttentionWrapper::map_hidden(const Nest& state,
                                  const std::function<Tensor(const Tensor&)>& replace) const {
  AttentionWrapperState mapped = AttentionWrapperState::from_nest(state);
  mapped.cell_state = cell_.map_hidden(mapped.cell_state, replace);
  mapped.attention = replace(mapped.attention);
  return mapped.to_nest();
}

CellResult AttentionWrapper::step(const Nest& inputs, const Nest& state,
                                  const CallArguments& arguments) {
  const AttentionWrapperState last = AttentionWrapperState::from_nest(state);
  Nest fed = inputs;
  if (input_feeding_) {
    const Tensor& x = one_tensor(inputs, "under input_feeding its input");
    fed = composed(kWrapper, [&] {
      const Dims sizes = {dim(last.attention, 0), -1};
      return concat({with_sizes(x, sizes, "the input", "[batch, features]"), last.attention}, -1);
    });
  }
  const CellResult inner = cell_(fed, last.cell_state, arguments);
  const Tensor& query = one_tensor(inner.output, "the output of its cell");
  const auto [context, alignments] =
      mechanism_.attend(query, AttentionMemory::from_nest(last.attention_memory));
  const Tensor attention = attention_from(query, context);

  const Tensor& output = output_attention_ ? attention : query;
  return {
      return_alignments_ ? Nest::list({output, alignments}) : Nest(output),
      AttentionWrapperState{inner.state, attention, alignments, last.attention_memory}.to_nest()};
}

Tensor AttentionWrapper::attention_from(const Tensor& output, const Tensor& context) const {
  if (attention_layer_ == nullptr) return context;
  const Tensor attention = (*attention_layer_)(concat({output, context}, -1));
  return composed(kWrapper, [&] {
    return with_sizes(attention, {-1, *attention_size_}, "the attention layer's output",
                      "[batch, attention_layer_size]");
  });
}

}  // namespace tideflow::seq2seq
