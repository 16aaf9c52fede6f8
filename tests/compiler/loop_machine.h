// An interpreter for random programs with loops and branches.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "control_flow.h"
#include "tideflow/autodiff/custom_gradient.h"
#include "tideflow/ops/activations.h"
#include "tideflow/ops/math.h"
#include "tideflow/ops/matmul.h"
#include "tideflow/ops/random.h"
#include "tideflow/ops/reductions.h"
#include "tideflow/ops/softmax.h"
#include "tideflow/ops/variables.h"

namespace tideflow::testing {

/// Those from `while_loop` on take the commands that follow them as their body.
enum class Action : std::uint8_t {
  // clang-format off
  activate, add, multiply, select, mask, product, two_products, gates, normalize, rearrange,
  across_rows, embed, attend, cross_entropy, use_index, new_index, take_row, detach, draw, update,
  data_dependent_shape, renew_array, read, write, stack, append, read_growing,
  while_loop, recur, cond, switch_case, recompute,
  // clang-format on
};

/// Any numbers make a valid command, so a failing program can be cut anywhere.
struct Command {
  Action action;
  /// Which earlier values it takes.
  unsigned first;
  unsigned second;
  unsigned setting;
  unsigned body_length;
};

/// What commands can see. A body works on a copy.
struct LoopMachine {
  using Commands = std::span<const Command>;

  ControlFlow flow;
  /// False if sequences have no rows, so that nothing can be read at an index.
  bool has_steps;
  /// Whether loops take a known number of steps and keep their shapes, as most passes require.
  bool is_regular;
  int depth_left;
  /// [batch, width]
  Tensors values;
  /// [steps, batch, width]
  Tensors sequences;
  /// [steps, batch] each: bools, and integers below `width`.
  Tensor masks;
  Tensor ids;
  /// [width, width] each.
  Tensors matrices;
  /// [width, width], [2 width, 2 width] and [width].
  Variable kernel;
  Variable wide_kernel;
  Variable bias;

  /// Rows of `masks` and `ids`.
  Tensor mask{};
  Tensor id{};
  /// Scalars in [0, steps).
  Tensors indices{};
  /// Of `steps` values, and of at least one.
  Nest array{};
  Nest growing{};

  void start() {
    mask = values[0][{Slice{}, 0}] > 0;
    id = cast(mask, int32);
    indices = {scalar(0, int32)};
    array = flow.array_of(sequences[0]);
    growing = flow.write(flow.new_array({.dynamic_size = true}, values[0]), 0, values[0]);
  }

  void run(Commands commands) {
    while (!commands.empty()) {
      const Command& c = commands.front();
      const bool has_body = c.action >= Action::while_loop && depth_left > 0;
      const Commands body = commands.subspan(1).first(
          has_body ? std::min<std::size_t>(c.body_length, commands.size() - 1) : 0);
      values.push_back(has_body ? run_block(c, body) : compute(c));
      commands = commands.subspan(1 + body.size());
    }
  }

 private:
  /// Mostly recent ones, so that chains form.
  static const Tensor& pick(const Tensors& list, unsigned number, unsigned recent) {
    const std::size_t reach = number % 4 == 3 ? list.size() : std::min<size_t>(recent, list.size());
    return list[list.size() - 1 - (number / 4 % reach)];
  }
  Tensor steps() const { return to_tensor(dim(masks, 0)); }
  static Tensor ramp(const Dim& size, DType dtype) { return cast(range(size), dtype) * 0.1 + 0.5; }

  // The odd numbers keep decisions away from ties, which a change in rounding could tip.
  static Tensor verdict(const Tensor& x) { return sin(reduce_mean(x) * 37 + 0.7) > -0.3; }
  static Tensor number_from(const Tensor& x) {
    return cast(abs(reduce_mean(x)) * 97 + 0.37, int32);
  }
  /// A sum of the rows that depends on their order.
  static Tensor digest(const Tensor& rows) {
    return tanh(reduce_sum(rows * reshape(ramp(dim(rows, 0), rows.dtype()), {-1, 1, 1}), 0) * 0.3);
  }

  Tensor times_matrix(const Tensor& x, unsigned setting) const {
    const Tensor matrix = setting % 3 == 0 ? kernel.value() : matrices[setting % 3 - 1];
    if (setting / 3 % 8 == 0) return matmul(x, tanh(matrix));
    return matmul(x, matrix, {.transpose_b = setting / 3 % 8 == 1});
  }

  Tensor compute(const Command& c);
  Tensor rearrange(const Tensor& a, const Tensor& b, unsigned setting) const;
  Tensor across_rows(const Tensor& a, const Tensor& b, unsigned setting) const;
  Tensor update(const Tensor& a, unsigned setting) const;
  Tensor use_index(const Command& c, const Tensor& a);

  LoopMachine inner() const {
    LoopMachine machine = *this;
    --machine.depth_left;
    return machine;
  }
  Nest carried(const Command& c) const;
  void receive(const Nest& state);
  Nest next_carried(const Command& c, const Nest& state) const;
  Tensor run_block(const Command& c, Commands body);
  Tensor run_while(const Command& c, Commands body);
  Tensor run_recur(const Command& c, Commands body);
};

inline Tensor LoopMachine::compute(const Command& c) {
  Tensor a = pick(values, c.first, 2);
  const Tensor b = pick(values, c.second, 5);
  const unsigned s = c.setting;
  // In float32, some element of thousands would fall on the other side of a kink.
  const bool allows_kinks = a.dtype() == float64;
  switch (c.action) {
    case Action::add: return s % 2 == 0 ? a + b : a - b * 0.5;
    case Action::multiply: return s % 2 == 0 ? a * tanh(b) : a / (square(b) + 1);
    case Action::select: return allows_kinks ? where(a > b + 0.123, a, relu(b - 0.21)) : a;
    case Action::mask: return where(expand_dims(mask, 1), a, b);
    case Action::product: return s % 2 == 0 ? times_matrix(a, s / 2) : times_matrix(b, s / 2) + a;
    case Action::two_products: return tanh(times_matrix(a, s) + times_matrix(b, s / 24) + bias);
    case Action::gates: {
      const Tensors gates = split(matmul(concat({b, a}, 1), wide_kernel), 2, 1);
      return sigmoid(gates[0] + bias) * a + tanh(gates[1]) * 0.5;
    }
    case Action::normalize: {
      if (s % 2 == 0) return softmax(a) + b;
      return (a - reduce_mean(a, 1, true)) * rsqrt(reduce_variance(a, 1, true) + 0.1) + bias;
    }
    case Action::rearrange: return rearrange(a, b, s);
    case Action::across_rows: return across_rows(a, b, s);
    case Action::embed: {
      const bool feeds_back = allows_kinks && s % 2 == 0;
      const Tensor rows = feeds_back ? argmax(a + ramp(dim(a, 1), a.dtype()) * 0.0137, 1) : id;
      return a + gather(s / 2 % 2 == 0 ? kernel.value() : matrices[0], rows);
    }
    case Action::cross_entropy: return b + expand_dims(sparse_cross_entropy(id, a), 1) * 0.1;
    case Action::detach: return stop_gradient(a) * 0.5 + b;
    case Action::draw: {
      if (s % 2 == 0) return dropout(a, 0.25);
      return a + random::normal(s / 2 % 2 == 0 ? dims(a) : Dims{}, {.dtype = a.dtype()}) * 0.3;
    }
    case Action::update: return update(a, s);
    case Action::data_dependent_shape: return a + tanh(reduce_sum(boolean_mask(b, mask), 0) * 0.1);
    case Action::renew_array: {
      const bool is_fresh = s % 2 == 0 && a.shape().is_known();
      const Tensor rows = pick(sequences, c.second, 2);
      array = is_fresh ? flow.new_array({.size = steps(), .element_shape = a.shape()}, a)
                       : flow.array_of(s % 2 == 0 ? zeros_like(rows) : rows);
      return a;
    }
    case Action::stack: {
      sequences.push_back(flow.contents(array, a));
      return a + digest(sequences.back());
    }
    case Action::append: {
      const Tensor size = flow.size(growing);
      growing = flow.write(growing, s % 4 == 0 ? indices.back() : size + (s % 4 == 1 ? 1 : 0), a);
      return a;
    }
    case Action::read_growing: {
      if (s % 2 == 0) return a + digest(flow.contents(growing, a));
      return a * 0.5 + flow.read(growing, number_from(b) % flow.size(growing));
    }
    case Action::attend:
    case Action::use_index:
    case Action::new_index:
    case Action::take_row:
    case Action::read:
    case Action::write: return has_steps ? use_index(c, a) : a;
    default: return s % 2 == 0 ? tanh(a) : sigmoid(a + bias);
  }
}

inline Tensor LoopMachine::rearrange(const Tensor& a, const Tensor& b, unsigned setting) const {
  switch (setting % 5) {
    case 0: return concat({a[{Slice{}, Slice{1}}], b[{Slice{}, Slice{0, 1}}]}, 1);
    case 1: return reverse(a, {1});
    case 2: return transpose(tanh(transpose(a)) + transpose(b));
    case 3: return reshape(reshape(a, {-1}) * sin(reshape(b, {-1})), dims(a));
    default: return reduce_sum(sin(stack({a, b * 2}, setting / 5 % 3)), setting / 5 % 3);
  }
}

inline Tensor LoopMachine::across_rows(const Tensor& a, const Tensor& b, unsigned setting) const {
  switch (setting % 6) {
    case 0: return a - reduce_mean(b, 0) * 0.5;
    case 1: return a * cos(reduce_mean(b));
    case 2: return reverse(a, {0});
    case 3: return matmul(a, tanh(matmul(a, b, {.transpose_a = true}) * 0.02)) * 0.2;
    case 4: return a + b[0];
    default: return a * expand_dims(sin(ramp(dim(a, 0), a.dtype())), 1);
  }
}

inline Tensor LoopMachine::update(const Tensor& a, unsigned setting) const {
  const Tensor row = tanh(reduce_mean(a, 0));
  const Tensor before = bias;
  switch (setting % 5) {
    case 0: bias.assign(row); break;
    case 1: assign_add(bias, row * 0.01); break;
    case 2: kernel.assign(kernel * 0.9 + row * 0.02); break;
    case 3: scatter_update(kernel, id[Slice{0, 1}], row[kNewAxis] * 0.1); break;
    default: assign_at(bias, {indices.back() % to_tensor(dim(a, 1))}, row[0]);
  }
  return a + (setting / 5 % 2 == 0 ? before : bias.value());
}

inline Tensor LoopMachine::use_index(const Command& c, const Tensor& a) {
  const Tensor index = pick(indices, c.setting, 1);
  const Tensor sequence = pick(sequences, c.second, 2);
  switch (c.action) {
    case Action::attend: {
      const Tensor keys = transpose(sequence, {1, 0, 2});
      const Tensor weights = softmax(matmul(expand_dims(a, 1), keys, {.transpose_b = true}) * 0.2);
      return squeeze(matmul(weights, keys), {1});
    }
    case Action::use_index: return a * cos(cast(index, a.dtype()));
    case Action::new_index: {
      const Tensors choices = {index + 1, index - 1, -1 - index, index * 2, number_from(a)};
      indices.push_back(choices[c.second % choices.size()] % steps());
      return a;
    }
    case Action::take_row:
      mask = masks[index];
      id = gather(ids, index);
      return a * 0.5 + (c.first % 2 == 0 ? sequence[index] : gather(sequence, index));
    case Action::read: return a * 0.5 + flow.read(array, index);
    default: array = flow.write(array, index, tanh(a)); return a;
  }
}

}  // namespace tideflow::testing
