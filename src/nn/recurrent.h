// What cells and recurrent layers share.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "tideflow/nn/rnn.h"

namespace tideflow {

/// The size of the first axis of the first tensor.
Dim batch_size_of(const Nest& inputs, std::string_view op);

/// Throws DTypeError if a wrapper has a `dtype`, and its built `inner` layer another.
void require_wrapped_dtype(const Layer& inner, std::optional<DType> dtype, std::string_view op);

/// Builds the `inner` layer of a wrapper, for inputs that are cast to the wrapper's `dtype` if it
/// has one, and then makes that check.
void build_wrapped(Layer& inner, const InputSpecs& inputs, std::optional<DType> dtype,
                   std::string_view op);

/// The items of a list. Anything else is the only item.
std::vector<Nest> state_parts(const Nest& state);

/// The first tensor of `masks`, if any. A step is skipped for all inputs or for none.
Tensor first_mask(const Nest& masks);

/// Marks every tensor of `outputs` with `mask`, unless that is undefined.
Nest with_mask_on_each(const Nest& outputs, const Tensor& mask);

/// What a recurrent layer returns. With `spreads_output` the items of the output lead the states.
Nest sequence_result(const CellResult& result, const RNNOptions& options,
                     const CallArguments& arguments, bool spreads_output = false);

/// Calls such a layer so that it gives both, whatever its options say.
CellResult run_with_state(Layer& layer, const Nest& sequences, const SequenceArguments& arguments);

/// Calls `layer` from within a layer that was called with `outer`. The state is an empty list if
/// that layer will not return it. Unlike `run`, this works with a `call` that a user has
/// overridden.
CellResult run_inside(RNN& layer, const Nest& sequences, const SequenceArguments& arguments,
                      const CallArguments& outer);

/// Throws ValueError for a named argument that such a layer does not take.
SequenceArguments sequence_arguments(const CallArguments& arguments, std::string_view op);

}  // namespace tideflow
