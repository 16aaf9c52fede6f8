// The commands of `LoopMachine` that have a body.
#pragma once

#include <optional>

#include "loop_machine.h"

namespace tideflow::testing {

/// Two values, a scalar sum over all steps and rows, and perhaps each of the arrays.
inline Nest LoopMachine::carried(const Command& c) const {
  const Tensor first = pick(values, c.first, 2);
  return Nest::list({c.first % 5 == 0 ? zeros_like(first) : first, pick(values, c.second, 5),
                     scalar(0, first.dtype()), c.second % 3 == 0 ? Nest() : array,
                     c.second % 5 < 2 && !is_regular ? growing : Nest()});
}

inline void LoopMachine::receive(const Nest& state) {
  values.push_back(state.at(1));
  values.push_back(state.at(0));
  if (!state.at(3).is_none()) array = state.at(3);
  if (!state.at(4).is_none()) growing = state.at(4);
}

inline Nest LoopMachine::next_carried(const Command& c, const Nest& state) const {
  const Tensor last = tanh(values.back());
  const Tensor a = state.at(0);
  const Tensor b = state.at(1);
  const std::vector<Tensors> choices = {{last, tanh(values.rbegin()[1])},
                                        {last, b * 0.5 + last},
                                        {last, a},
                                        {last, b},
                                        {last, last},
                                        {last, values[0]},
                                        {b, a},
                                        {a + last * 0.1, b + values[1] * 0.1}};
  const Tensors& next = choices[c.setting % choices.size()];
  return Nest::list({next[0], next[1], state.at(2).tensor() + reduce_mean(square(last)),
                     state.at(3).is_none() ? Nest() : array,
                     state.at(4).is_none() ? Nest() : growing});
}

inline Tensor LoopMachine::run_while(const Command& c, Commands body) {
  enum Kind : std::uint8_t {
    counted,
    limited,
    from_one,
    by_twos,
    downwards,
    triangular,
    never,
    until,
    endless
  };
  const int drawn = static_cast<int>(c.setting / 8 % 13);
  const Kind kind =
      drawn <= (is_regular ? downwards : endless) ? static_cast<Kind>(drawn) : counted;
  const Tensor outer_index = indices.back();
  const auto goes_on = [&](const Nest& all) -> Tensor {
    const Tensor i = all.at(0);
    switch (kind) {
      case downwards: return i >= 0;
      case triangular: return i < outer_index;
      case never: return i < 0;
      case until: return (i < steps()) & verdict(all.at(1).at(0));
      case endless: return verdict(all.at(1).at(0));
      default: return i < steps();
    }
  };

  // Without an element shape, an array can be stacked only if something was written.
  const bool collects = has_steps && (kind == counted || kind == limited || kind == downwards);
  const bool remembers = c.first % 7 == 0 && !is_regular;
  const auto step = [&](const Nest& all) {
    const Tensor i = all.at(0);
    LoopMachine machine = inner();
    machine.indices.push_back(i);
    if (collects) machine.values.push_back(flow.read(flow.array_of(sequences.back()), i));
    if (remembers) machine.values.push_back(digest(all.at(3)));
    machine.receive(all.at(1));
    machine.run(body);
    const Tensor last = tanh(machine.values.back());
    return Nest::list({i + (kind == downwards ? -1 : 1 + int{kind == by_twos}),
                       machine.next_carried(c, all.at(1)),
                       collects ? flow.write(all.at(2), i, last) : Nest(),
                       remembers ? concat({all.at(3), last[kNewAxis]}, 0) : Tensor()});
  };

  const Tensor like = values.back();
  const Nest state = carried(c);
  WhileOptions options;
  if (kind == limited || kind == endless) options.maximum_iterations = steps();
  if (remembers) {
    const auto is_carried = [](const Nest& item) { return !item.is_none(); };
    options.shape_invariants.resize(1 + std::ranges::count_if(state.items(), is_carried) +
                                    int{collects});
    options.shape_invariants.emplace_back(Shape{kUnknown, like.shape()[0], like.shape()[1]});
  }
  const Tensor start = kind == downwards ? steps() - 1 : scalar(int{kind == from_one}, int32);
  const Nest all = flow.repeat(
      goes_on, step,
      Nest::list({start, state, collects ? flow.new_array({.size = steps()}, like) : Nest(),
                  remembers ? like[kNewAxis] : Tensor()}),
      options);

  receive(all.at(1));
  Tensor result = values.back() + sin(all.at(1).at(2).tensor() + cast(all.at(0), like.dtype()));
  if (c.second % 7 == 0) result = values.back();
  if (remembers) result += digest(all.at(3));
  if (collects) sequences.push_back(flow.contents(all.at(2), like));
  return collects && c.first % 3 != 0 ? result + digest(sequences.back()) : result;
}

inline Tensor LoopMachine::run_recur(const Command& c, Commands body) {
  enum Kind : std::uint8_t { forwards, reversed, without_inputs, until };
  const auto kind = static_cast<Kind>(c.setting / 8 % 6 % (is_regular ? 2 : 4));
  const auto step = [&](const Nest& state, const Nest& row) -> Recurred {
    LoopMachine machine = inner();
    if (kind != without_inputs) {
      machine.values.push_back(row.at(0));
      machine.mask = row.at(1);
      machine.id = row.at(2);
      machine.indices.push_back(row.at(3));
    }
    machine.receive(state);
    machine.run(body);
    const Nest next = machine.next_carried(c, state);
    const Tensors outputs = {next.at(0), sin(machine.values.back()), state.at(0),
                             pick(machine.values, c.second, 5)};
    return {next, outputs[c.first / 8 % outputs.size()]};
  };

  RecurOptions options{.reverse = kind == reversed};
  if (kind == until) options.until = [](const Nest& state) { return !verdict(state.at(0)); };
  Nest inputs;
  if (kind == without_inputs) {
    options.steps = c.second % 4;
  } else {
    inputs = Tensors{pick(sequences, c.second, 1), masks, ids, range(steps())};
  }
  const Recurred all = flow.over_rows(step, carried(c), inputs, options, values.back());

  receive(all.state);
  if (kind == forwards || kind == reversed) sequences.push_back(all.outputs);
  const Tensor result = c.second % 7 < 3 ? values.back() : values.back() + sin(all.state.at(2));
  return c.first % 3 != 0 ? result + digest(all.outputs) : result;
}

inline Tensor LoopMachine::run_block(const Command& c, Commands body) {
  if (c.action == Action::while_loop) return run_while(c, body);
  if (c.action == Action::recur) return run_recur(c, body);

  const auto part = [&](const Nest& state, std::size_t index, std::size_t count) {
    const std::size_t begin = body.size() * index / count;
    LoopMachine machine = inner();
    machine.receive(state);
    machine.run(body.subspan(begin, (body.size() * (index + 1) / count) - begin));
    Command varied = c;
    varied.setting += index;
    return machine.next_carried(varied, state);
  };
  Nest state = carried(c);
  const auto arm = [&](std::size_t index, std::size_t count) -> BranchBody {
    return [&, index, count] { return part(state, index, count); };
  };
  const Tensor number = c.setting / 8 % 2 == 0 ? indices.back() : number_from(values.back());
  if (c.action == Action::cond) {
    const BranchBody nothing = [&] { return state; };
    receive(flow.either(number % 2 == 0, arm(0, 2), c.setting / 16 % 4 == 0 ? nothing : arm(1, 2)));
  } else if (c.action == Action::switch_case) {
    receive(flow.one_of(number % 4, {arm(0, 3), arm(1, 3), arm(2, 3)}));
  } else {
    receive(flow.recomputed([&](const Nest& given) { return part(given, 0, 1); }, state));
  }
  return values.back() + values.rbegin()[1] * 0.5;
}

}  // namespace tideflow::testing
