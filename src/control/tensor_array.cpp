#include "tideflow/control/tensor_array.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "control/ragged_array.h"
#include "graph/branch.h"
#include "graph/loop.h"
#include "ops/blocks.h"
#include "ops/gather_scatter.h"
#include "ops/rows.h"
#include "ops/sizes.h"
#include "runtime/tensor_impl.h"
#include "tideflow/ops/creation.h"
#include "tideflow/ops/math.h"
#include "tideflow/ops/reductions.h"
#include "tideflow/ops/shapes.h"
#include "tideflow/runtime/context.h"

namespace tideflow {
namespace {

using ArrayState = TensorArray::State;

/// An array as a leaf of a nest.
struct ArrayLeaf final : HostValue {
  explicit ArrayLeaf(TensorArray array) : array(std::move(array)) {}

  bool equals(const HostValue& other) const override {
    const auto* leaf = dynamic_cast<const ArrayLeaf*>(&other);
    const auto traits = [](const ArrayState& state) {
      const ArrayFamily& family = *state.family;
      return std::tie(state.is_shaped, family.dtype, family.dynamic_size, family.infer_shape,
                      family.element_shape, family.label);
    };
    return leaf != nullptr && traits(array.state()) == traits(leaf->array.state());
  }
  std::string describe() const override { return array.state().family->label; }
  Tensors tensors() const override {
    const ArrayState dense = array.state().as_dense();
    return dense.is_ragged() ? Tensors{dense.rows, dense.spans} : Tensors{dense.rows};
  }
  Nest::Host with_tensors(const Tensors& tensors) const override {
    return std::make_shared<ArrayLeaf>(as_array(array.state().made_of(tensors)));
  }

  TensorArray array;
};

const ArrayLeaf* array_leaf(const Nest& nest) {
  const auto* host = std::get_if<Nest::Host>(&nest.static_value());
  return host != nullptr ? dynamic_cast<const ArrayLeaf*>(host->get()) : nullptr;
}

const ArrayState& used(const std::shared_ptr<const ArrayState>& state) {
  if (state->receipt) state->receipt->is_used = true;
  return *state;
}

TensorArray written(ArrayState state, const std::shared_ptr<const ArrayState>& source) {
  state.receipt = std::make_shared<ArrayState::Receipt>(source);
  return as_array(std::move(state));
}

std::optional<Shape> known_element_shape(const ArrayState& state) {
  if (state.is_shaped && state.is_dense()) {
    const TensorSpec element =
        state.is_ragged() ? state.rows.spec() : graph::row_of(state.rows.spec());
    const bool may_be_ragged = !state.family->infer_shape && element.shape.rank() > 0 &&
                               !state.family->element_shape.value_or(Shape{kUnknown}).is_known();
    return may_be_ragged ? graph::stack_of(graph::row_of(element), kUnknown).shape : element.shape;
  }
  return state.model.defined() && state.family->infer_shape ? state.model.shape()
                                                            : state.family->element_shape;
}

/// `given` in the array's dtype. Throws unless it is `leading_axes` axes of elements.
Tensor checked_elements(const ArrayState& state, const Tensor& given, int leading_axes) {
  const Tensor value = without_literal(given.adapted_to(state.family->dtype));
  if (value.dtype() != state.family->dtype) {
    throw DTypeError(fmt::format("{} holds {}, but got {}. Cast it first.", state.family->label,
                                 state.family->dtype, value.spec()));
  }
  if (value.rank() < leading_axes) throw ShapeError("needs rows of elements, but got a scalar.");
  const Shape element = Ints(value.shape().begin() + leading_axes, value.shape().end());
  const std::optional<Shape> expected = known_element_shape(state);
  if (expected && !expected->is_compatible_with(element)) {
    throw ShapeError(fmt::format("the elements of {} have the shape {}, but got one of {}.",
                                 state.family->label, *expected, element));
  }
  return value;
}

Tensor check_read(const ArrayState& state, const Positions& positions) {
  return check_range(positions, state.size(), "read " + state.family->label);
}

Tensor check_write(const ArrayState& state, const Positions& positions) {
  const Dim size =
      state.family->dynamic_size ? std::numeric_limits<std::int32_t>::max() : state.size();
  return check_range(positions, size, "write " + state.family->label);
}

/// `indices`, once `check` has passed the lowest and the highest of them.
template <class Check>
Tensor checked_indices(const Tensor& indices, const Check& check) {
  require_index_dtype(indices.spec(), "indices");
  if (indices.rank() != 1) {
    throw ShapeError(fmt::format("indices must be a vector, but got {}.", indices.spec()));
  }
  const Tensor wide = cast(indices, int64);
  const Tensor with_zero = concat({wide, zeros({1}, int64)}, 0);
  const Dim count = min_dim(dim(indices, 0), 1);
  // Clipping changes nothing, but keeps the checks alive.
  return minimum(maximum(wide, check({reduce_min(with_zero), count})),
                 check({reduce_max(with_zero), count}));
}

/// Dense, with elements of this shape and room for those below `end`.
ArrayState with_room(const ArrayState& state, const Dims& element, const Dim& end) {
  ArrayState dense = state.as_shaped(element);
  if (state.family->dynamic_size) dense.rows = resize_rows(dense.rows, max_dim(dense.size(), end));
  return dense;
}

/// Whether the array is ragged, or must be once it is dense and holds such an element too.
bool needs_room_to_differ(const ArrayState& state, const Shape& element) {
  if (state.family->infer_shape) return false;
  return needs_spans(state, element) || (!state.is_dense() && state.as_dense().is_ragged());
}

ArrayState with_ragged_rows(const ArrayState& state, const Tensor& indices,
                            const Tensor& elements) {
  const Tensor lengths = fill({dim(indices, 0)}, to_tensor(dim(elements, 1), int64));
  return with_pieces(state, indices, lengths, join_leading_axes(elements));
}

bool stays_listed(const ArrayState& state) { return !state.is_dense() || executing_eagerly(); }

void put_item(ArrayState& listed, std::int64_t index, const Tensor& value) {
  listed.items.set(index, value);
  listed.item_count = std::max(listed.item_count, index + 1);
  listed.is_shaped = true;
  if (!listed.model.defined()) listed.model = value;
}

/// Writes `values[i]` at `indices[i]`.
ArrayState with_written(const ArrayState& state, const Ints& indices, const Tensors& values) {
  ArrayState listed = state.as_listed();
  for (std::size_t i = 0; i < indices.size(); ++i) {
    check_write(listed, {indices[i]});
    put_item(listed, indices[i], checked_elements(listed, values[i], 0));
  }
  return listed;
}

Ints first_indices(std::size_t count) { return positions(count).to_vector<std::int64_t>(); }

}  // namespace

TensorArray::TensorArray(DType dtype, const TensorArrayOptions& options) {
  if (options.size.is_known() && options.size.value() < 0) {
    fail<ValueError>("TensorArray", "size cannot be negative, but is {}.", options.size.value());
  }
  const std::string label =
      options.name.empty() ? "a TensorArray" : fmt::format("TensorArray \"{}\"", options.name);
  const std::optional<Shape>& shape = options.element_shape;
  State state{
      std::make_shared<ArrayFamily>(dtype, options.dynamic_size, options.infer_shape, shape, label),
      shape && shape->is_known()};
  if (options.size.is_known()) {
    state.item_count = options.size.value();
  } else {
    state.rows = zeros(stacked_dims(options.size, state.is_shaped ? Dims(*shape) : Dims{0}), dtype);
  }
  state_ = std::make_shared<const State>(std::move(state));
}

DType TensorArray::dtype() const { return state_->family->dtype; }

bool TensorArray::dynamic_size() const { return state_->family->dynamic_size; }

std::optional<Shape> TensorArray::element_shape() const { return known_element_shape(*state_); }

Tensor TensorArray::size() const { return to_tensor(used(state_).size(), int32); }

Tensor TensorArray::read(const Dim& index) const {
  return composed("TensorArray.read", [&] {
    const State& state = used(state_);
    const Tensor position = check_read(state, {index});
    if (state.is_shaped && (state.is_dense() || !index.is_known())) {
      const State dense = state.as_dense();
      if (!dense.is_ragged()) return gather_at(dense.rows, position, {});
      return joined_pieces(dense, gather_at(dense.spans, expand_dims(position, 0), {}));
    }
    const Tensor item = index.is_known() ? state.items.at(index.value()) : Tensor();
    return item.defined() ? item : zeros(state.element_dims(), dtype());
  });
}

Tensor TensorArray::gather(const Tensor& indices) const {
  return composed("TensorArray.gather", [&] {
    const State& state = used(state_);
    const Tensor places =
        checked_indices(indices, [&](const Positions& some) { return check_read(state, some); });
    if (state.is_dense() || places.is_symbolic() || places.shape()[0] == 0) {
      const State dense = state.as_shaped(state.element_dims());
      if (dense.is_ragged()) return stacked_pieces(dense, gather_at(dense.spans, places, {}));
      return gather_at(dense.rows, places, {});
    }
    Tensors items;
    for (const std::int64_t index : places.to_vector<std::int64_t>()) items.push_back(read(index));
    return tideflow::stack(items);
  });
}

Tensor TensorArray::stack() const {
  return composed("TensorArray.stack", [&] {
    const State& state = used(state_);
    if (state.is_shaped) {
      const State dense = state.as_dense();
      return dense.is_ragged() ? stacked_pieces(dense, dense.spans) : dense.rows;
    }
    if (!is_known_as(state.size(), 0)) return state.as_shaped(state.element_dims()).rows;
    const TensorSpec element = {state.family->element_shape.value_or(Shape()), dtype()};
    return Tensor(graph::absent_value(graph::stack_of(element, 0)));
  });
}

Tensor TensorArray::concat() const {
  return composed("TensorArray.concat", [&] {
    const State& state = used(state_);
    if (!state.is_dense() && state.item_count > 0) {
      Tensors items;
      for (std::int64_t index = 0; index < state.item_count; ++index) items.push_back(read(index));
      return tideflow::concat(items, 0);
    }
    if (state.is_ragged()) return joined_pieces(state, state.spans);
    const Tensor rows = stack();
    if (rows.rank() == 1 && state.is_shaped) throw ShapeError("cannot join scalars. Use stack.");
    return rows.rank() == 1 ? rows : join_leading_axes(rows);
  });
}

TensorArray TensorArray::write(const Dim& index, const Tensor& value) const {
  return composed("TensorArray.write", [&] {
    const State& state = used(state_);
    if (index.is_known() && stays_listed(state)) {
      return written(with_written(state, {index.value()}, {value}), state_);
    }
    const Tensor element = checked_elements(state, value, 0);
    const Tensor position = check_write(state, {index});
    if (needs_room_to_differ(state, element.shape())) {
      return written(with_ragged_rows(state, expand_dims(position, 0), expand_dims(element, 0)),
                     state_);
    }
    State dense = with_room(state, dims(element), Dim(position) + 1);
    dense.rows = scatter_at(dense.rows, position, element, {}, Combine::update);
    return written(std::move(dense), state_);
  });
}

TensorArray TensorArray::scatter(const Tensor& indices, const Tensor& values) const {
  return composed("TensorArray.scatter", [&] {
    const State& state = used(state_);
    const Tensor rows = checked_elements(state, values, 1);
    const Tensor places =
        checked_indices(indices, [&](const Positions& some) { return check_write(state, some); });
    if (!may_equal(places.shape()[0], rows.shape()[0])) {
      throw ShapeError(fmt::format("there are {} indices for {}.", places.shape()[0], rows.spec()));
    }
    if (executing_eagerly()) {
      return written(with_written(state, places.to_vector<std::int64_t>(), tideflow::unstack(rows)),
                     state_);
    }
    if (needs_room_to_differ(state, graph::row_of(rows.spec()).shape)) {
      return written(with_ragged_rows(state, places, rows), state_);
    }
    const Tensor end = largest_or_zero(places + 1);
    State dense = with_room(state, row_dims(rows), end);
    dense.rows = scatter_at(dense.rows, places, rows, {}, Combine::update);
    return written(std::move(dense), state_);
  });
}

TensorArray TensorArray::unstack(const Tensor& values) const {
  return composed("TensorArray.unstack", [&] {
    const State& state = used(state_);
    const Tensor rows = checked_elements(state, values, 1);
    if (needs_room_to_differ(state, graph::row_of(rows.spec()).shape)) {
      return scatter(positions(dim(rows, 0)), rows);
    }
    Block block = Block::whole(dims(rows));
    block.begin[0] = check_write(state, {0, block.size[0]});
    State dense = with_room(state, row_dims(rows), block.size[0]);
    dense.rows = put_block(dense.rows, block, rows);
    return written(executing_eagerly() ? dense.as_listed() : dense, state_);
  });
}

TensorArray TensorArray::split(const Tensor& values, const Dims& lengths) const {
  return composed("TensorArray.split", [&] {
    const State& state = used(state_);
    const Tensors pieces = tideflow::split(values, lengths, 0);
    State target = state;
    const auto is_like_first = [&](const Tensor& x) { return x.shape() == pieces[0].shape(); };
    if (!std::all_of(pieces.begin(), pieces.end(), is_like_first)) {  // Uneven lengths are meant.
      const ArrayFamily& family = *state.family;
      target.family = std::make_shared<ArrayFamily>(family.dtype, family.dynamic_size, false,
                                                    family.element_shape, family.label);
    }
    if (stays_listed(state)) {
      return written(with_written(target, first_indices(pieces.size()), pieces), state_);
    }
    TensorArray result = as_array(target);
    for (std::size_t i = 0; i < pieces.size(); ++i) result = result.write(i, pieces[i]);
    return result;
  });
}

Nest TensorArray::to_nest() const {
  used(state_);
  return Nest::of(std::make_shared<ArrayLeaf>(*this));
}

TensorArray TensorArray::from_nest(const Nest& nest) {
  if (const ArrayLeaf* leaf = array_leaf(nest)) return leaf->array;
  throw ValueError(fmt::format("Expected a TensorArray, but got {}.", to_string(nest)));
}

bool TensorArray::is_array(const Nest& nest) { return array_leaf(nest) != nullptr; }

}  // namespace tideflow
