#include "tideflow/compat/rnn.h"

#include <algorithm>

#include "data/elements.h"
#include "runtime/apply.h"
#include "tideflow/compat/operations.h"
#include "tideflow/control/loops.h"
#include "tideflow/ops/creation.h"
#include "tideflow/ops/math.h"
#include "tideflow/ops/reductions.h"
#include "tideflow/ops/sequences.h"
#include "tideflow/ops/shapes.h"

namespace tideflow::v1::nn {
namespace {

using rnn_cell::RNNCell;

InVariableScope enter(const ScopeChoice& choice, const char* usual) {
  if (const auto* scope = std::get_if<VariableScope>(&choice)) return InVariableScope(*scope);
  const auto* name = std::get_if<std::string>(&choice);
  return InVariableScope(name != nullptr ? *name : usual);
}

Tensor first_tensor(std::string_view op, const Nest& inputs, int least_rank) {
  const Tensors all = inputs.flatten();
  if (!all.empty() && all[0].rank() >= least_rank) return all[0];
  fail<ShapeError>(op, "its inputs need at least {} axes, but are {}.", least_rank,
                   to_string(inputs));
}

/// A placeholder for lengths is often given no shape.
Tensor lengths_of(const RnnOptions& options) {
  if (!options.sequence_length.defined()) return {};
  const auto as_vector = [](const Tensors& in) {
    return Tensors{cast(ensure_shape(in[0], {dim(in[0], 0)}), int32)};
  };
  return composed("sequence_length",
                  [&] { return for_any_rank(as_vector, {options.sequence_length})[0]; });
}

Nest first_state(RNNCell& cell, const RnnOptions& options, const Dim& batch, DType of_inputs) {
  if (options.initial_state.is_none()) {
    return cell.zero_state(batch, options.dtype.value_or(of_inputs));
  }
  return options.initial_state;
}

/// A loop's state keeps its sizes, so those that are known on one side only are made alike.
Nest with_batch(const Nest& state, const Dim& batch) {
  return state.map([&](const Tensor& part) {
    if (part.rank() == 0) return part;
    Dims sizes = dims(part);
    if (batch.is_known()) sizes[0] = batch;
    return ensure_shape(part, sizes);
  });
}

/// `is_live` says which examples have not ended, if some may have.
CellResult masked_step(RNNCell& cell, const Nest& inputs, const Nest& state,
                       const Tensor& is_live) {
  CellResult result = cell(inputs, state);
  result.state = arranged_like(state, result.state);
  if (!is_live.defined()) return result;
  const Nest nothing = result.output.map([](const Tensor& x) { return zeros_like(x); });
  return {where_rows(is_live, result.output, nothing), where_rows(is_live, result.state, state)};
}

Nest swap_batch_and_time(const Nest& values) {
  return values.map([](const Tensor& x) { return move_axis(x, 0, 1); });
}

Nest reversed(const Nest& values, const Tensor& lengths, bool time_major) {
  const std::int64_t time = time_major ? 0 : 1;
  return values.map([&](const Tensor& x) {
    return lengths.defined() ? reverse_sequence(x, lengths, {time, 1 - time}) : reverse(x, {time});
  });
}

std::vector<Nest> reversed(std::vector<Nest> steps, const Tensor& lengths) {
  if (!lengths.defined()) return {steps.rbegin(), steps.rend()};
  std::vector<Tensors> flat;
  flat.reserve(steps.size());
  for (const Nest& step : steps) flat.push_back(step.flatten());
  for (std::size_t part = 0; part < flat[0].size(); ++part) {
    Tensors column;
    for (const Tensors& step : flat) column.push_back(step[part]);
    column = unstack(reversed(Nest(stack(column)), lengths, /*time_major=*/true));
    for (std::size_t t = 0; t < flat.size(); ++t) flat[t][part] = column[t];
  }
  for (std::size_t t = 0; t < flat.size(); ++t) steps[t] = steps[t].with_tensors(flat[t]);
  return steps;
}

/// Runs `rnn` forwards in the scope "fw", and on reversed inputs in "bw".
template <class Inputs, class Rnn, class Reverse>
BothWays both_ways(RNNCell& forward, RNNCell& backward, const Inputs& inputs, RnnOptions options,
                   const Nest& backward_state, const Rnn& rnn, const Reverse& reverse_outputs,
                   const Inputs& reversed_inputs) {
  const InVariableScope scope = enter(options.scope, "bidirectional_rnn");
  BothWays result;
  options.scope = "fw";
  result.forward = rnn(forward, inputs, options);
  options.scope = "bw";
  options.initial_state = backward_state;
  result.backward = rnn(backward, reversed_inputs, options);
  result.backward.outputs = reverse_outputs(result.backward.outputs);
  return result;
}

}  // namespace

RnnResult dynamic_rnn(RNNCell& cell, const Nest& inputs, const RnnOptions& options) {
  const ImplicitGraph implicit(inputs);
  const InVariableScope scope = enter(options.scope, "rnn");
  first_tensor("dynamic_rnn", inputs, 3);
  const Nest steps = options.time_major ? inputs : swap_batch_and_time(inputs);
  const Tensor first = steps.flatten()[0];
  Nest state = first_state(cell, options, dim(first, 1), first.dtype());
  const Tensor lengths = lengths_of(options);
  const Tensor live =
      lengths.defined() ? transpose(sequence_mask(lengths, dim(first, 0))) : Tensor();

  const Recurred all = recur(
      [&](const Nest& before, const Nest& row) -> Recurred {
        const Tensor is_live = live.defined() ? row.at(1).tensor() : Tensor();
        const CellResult result = masked_step(cell, row.at(0), before, is_live);
        return {result.state, result.output};
      },
      with_batch(state, dim(first, 1)), Nest::list({steps, live}));
  return {options.time_major ? all.outputs : swap_batch_and_time(all.outputs), all.state};
}

RnnResult static_rnn(RNNCell& cell, const std::vector<Nest>& inputs, const RnnOptions& options) {
  const ImplicitGraph implicit(Nest::list(inputs));
  const InVariableScope scope = enter(options.scope, "rnn");
  const Tensor first = first_tensor("static_rnn", Nest::list(inputs), 2);
  Nest state = first_state(cell, options, dim(first, 0), first.dtype());
  const Tensor lengths = lengths_of(options);
  std::vector<Nest> outputs;
  for (const Nest& input : inputs) {
    if (!outputs.empty()) get_variable_scope()->reuse = Reuse::yes;
    const Tensor is_live = lengths.defined() ? lengths > std::ssize(outputs) : Tensor();
    CellResult result = masked_step(cell, input, state, is_live);
    outputs.push_back(std::move(result.output));
    state = std::move(result.state);
  }
  return {Nest::list(std::move(outputs)), state};
}

BothWays bidirectional_dynamic_rnn(RNNCell& forward, RNNCell& backward, const Nest& inputs,
                                   const RnnOptions& options, const Nest& backward_initial_state) {
  const ImplicitGraph implicit(inputs);
  first_tensor("bidirectional_dynamic_rnn", inputs, 3);
  const auto flip = [&, lengths = lengths_of(options)](const Nest& values) {
    return reversed(values, lengths, options.time_major);
  };
  return both_ways(forward, backward, inputs, options, backward_initial_state, dynamic_rnn, flip,
                   flip(inputs));
}

BothWays static_bidirectional_rnn(RNNCell& forward, RNNCell& backward,
                                  const std::vector<Nest>& inputs, const RnnOptions& options,
                                  const Nest& backward_initial_state) {
  const ImplicitGraph implicit(Nest::list(inputs));
  first_tensor("static_bidirectional_rnn", Nest::list(inputs), 2);
  const Tensor lengths = lengths_of(options);
  const auto flip = [&](const Nest& steps) { return Nest::list(reversed(steps.items(), lengths)); };
  return both_ways(forward, backward, inputs, options, backward_initial_state, static_rnn, flip,
                   reversed(inputs, lengths));
}

RawResult raw_rnn(RNNCell& cell, const RawFunction& loop_fn, const ScopeChoice& scope) {
  const ImplicitGraph implicit;
  const InVariableScope inside = enter(scope, "rnn");
  const Tensor start = zeros({}, int32);
  const RawStep first = loop_fn(start, {}, {}, {});
  const Dim batch = dim(first_tensor("raw_rnn", first.next_input, 1), 0);
  const auto for_each_example = [&](const Tensor& flag) { return broadcast_to(flag, {batch}); };

  const auto step = [&](const Nest& carried, const Nest& /*none*/) -> Recurred {
    const Tensor time = carried.at(0).tensor() + 1;
    const Tensor is_live = !carried.at(1).tensor();
    const CellResult result = cell(carried.at(2), carried.at(3));
    const RawStep next = loop_fn(time, result.output, result.state, carried.at(4));
    const Nest nothing = next.emit.map([](const Tensor& x) { return zeros_like(x); });
    const Nest state = arranged_like(carried.at(3), next.next_state);
    // A scalar in a state, such as a count, is of no one example.
    std::size_t part = 0;
    const Tensors before = carried.at(3).flatten();
    const Nest kept = state.map([&](const Tensor& x) -> Tensor {
      const Tensor& old = before[part++];
      return x.rank() == 0 ? x : where_rows(is_live, x, old).tensor();
    });
    return {Nest::list({time, carried.at(1).tensor() | for_each_example(next.finished),
                        arranged_like(carried.at(2), next.next_input), kept,
                        next.loop_state.is_none() ? carried.at(4) : next.loop_state}),
            where_rows(is_live, next.emit, nothing)};
  };
  const Recurred all =
      recur(step,
            Nest::list({start, for_each_example(first.finished), first.next_input,
                        with_batch(first.next_state, batch), first.loop_state}),
            {}, {.until = [](const Nest& carried) { return reduce_all(carried.at(1)); }});

  const Nest arrays = data::map_leaves(all.outputs, [](const Nest& leaf) {
    const Tensor& rows = leaf.tensor();
    return TensorArray(rows.dtype(), {.size = dim(rows, 0)}).unstack(rows).to_nest();
  });
  return {arrays, all.state.at(3), all.state.at(4)};
}

RnnResult rnn_decoder(const std::vector<Nest>& decoder_inputs, const Nest& initial_state,
                      RNNCell& cell,
                      const std::function<Nest(const Nest&, std::int64_t)>& loop_function,
                      const ScopeChoice& scope) {
  const ImplicitGraph implicit(Nest::list(decoder_inputs));
  const InVariableScope inside = enter(scope, "rnn_decoder");
  Nest state = initial_state;
  std::vector<Nest> outputs;
  for (Nest input : decoder_inputs) {
    if (!outputs.empty()) {
      if (loop_function) {
        const InVariableScope feeding("loop_function", {.reuse = Reuse::yes});
        input = loop_function(outputs.back(), std::ssize(outputs));
      }
      get_variable_scope()->reuse = Reuse::yes;
    }
    CellResult result = cell(input, state);
    outputs.push_back(std::move(result.output));
    state = std::move(result.state);
  }
  return {Nest::list(std::move(outputs)), state};
}

}  // namespace tideflow::v1::nn
