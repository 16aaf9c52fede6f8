#include "ops/selection.h"

#include <algorithm>
#include <limits>

#include "ops/gather_scatter.h"
#include "ops/sizes.h"
#include "runtime/tensor_impl.h"
#include "runtime/thread_state.h"
#include "tideflow/ops/shapes.h"
#include "tideflow/runtime/context.h"
#include "tideflow/runtime/example_matching.h"

namespace tideflow {
namespace {

using Use = Selection::Use;

int axes_consumed(const Index& index) {
  if (const auto* tensor = std::get_if<Tensor>(&index.value())) {
    return tensor->dtype() == boolean ? tensor->rank() : 1;
  }
  const bool is_marker = std::holds_alternative<Ellipsis>(index.value()) ||
                         std::holds_alternative<NewAxis>(index.value());
  return is_marker ? 0 : 1;
}

Dim wrap_position(const Dim& position, const Dim& size, int axis) {
  if (position.is_known() && size.is_known()) {
    const std::int64_t wrapped = position.value() + (position.value() < 0 ? size.value() : 0);
    if (wrapped >= 0 && wrapped < size.value()) return wrapped;
    throw IndexError(fmt::format("index {} is outside the range [{}, {}) of axis {}.",
                                 position.value(), -size.value(), size.value(), axis));
  }
  return wrap_indices(position.tensor(), size, axis);
}

/// Visits the indices in order, each of which takes the next axes of the source.
class Selector {
 public:
  Selector(const Dims& shape, std::span<const Index> indices) : source_(shape) {
    selection_.block = Block::whole(shape);
    spare_axes_ = static_cast<int>(shape.size());
    for (const Index& index : indices) spare_axes_ -= axes_consumed(index);
    if (spare_axes_ < 0) {
      throw IndexError(fmt::format("got indices for {} axes, but the shape is {}.",
                                   std::ssize(shape) - spare_axes_, static_shape(shape)));
    }
  }

  void operator()(const Dim& position) {
    join_picks();
    selection_.block.begin[axis()] = wrap_position(position, source_[axis()], axis());
    selection_.block.size[axis()] = 1;
    selection_.uses.push_back(position.is_known() ? Use::cut : Use::looked_up);
  }

  void operator()(const Slice& slice) {
    after_picks_ = picks_start_.has_value();
    const bool whole = !slice.start && !slice.stop && is_known_as(slice.step, 1);
    if (!whole) cut(slice);
    selection_.shape.push_back(selection_.block.size[axis()]);
    selection_.uses.push_back(whole ? Use::whole : Use::cut);
  }

  void operator()(Ellipsis /*ellipsis*/) {
    if (seen_ellipsis_) throw IndexError("only one ellipsis is allowed.");
    seen_ellipsis_ = true;
    after_picks_ = picks_start_.has_value();
    for (; spare_axes_ > 0; --spare_axes_) (*this)(Slice{});
  }

  void operator()(NewAxis /*new_axis*/) {
    after_picks_ = picks_start_.has_value();
    selection_.shape.emplace_back(1);
  }

  void operator()(const Tensor& tensor) {
    if (tensor.dtype() == boolean) {
      for (const Tensor& column : unstack(mask_coordinates(tensor, source_, axis()), 1))
        pick(column);
      return;
    }
    require_index_dtype(tensor.spec(), "an index that is not a mask");
    if (tensor.rank() == 0) return (*this)(Dim(tensor));
    pick(wrap_indices(tensor, source_[axis()], axis()));
  }

  Selection finish() && {
    if (!seen_ellipsis_) (*this)(kEllipsis);
    Tensors& picks = selection_.picks;
    if (picks.empty()) return std::move(selection_);

    Dims common;
    for (const Tensor& positions : picks) common = broadcast_dims(common, dims(positions));
    for (Tensor& positions : picks) {
      if (picks.size() > 1) positions = broadcast_to(positions, common);
      if (positions.rank() > 1) positions = reshape(positions, {-1});
    }
    // As in NumPy, the picks' axes stand where the picks did, or first if those were apart.
    Dims& shape = selection_.shape;
    shape.insert(shape.begin() + (picks_apart_ ? 0 : picks_start_.value_or(0)), common.begin(),
                 common.end());
    if (picks_apart_) selection_.picks_at = 0;
    return std::move(selection_);
  }

 private:
  int axis() const { return static_cast<int>(selection_.uses.size()); }

  /// NumPy counts single positions among the picks when it asks whether those stand together.
  void join_picks() {
    if (!picks_start_) picks_start_ = static_cast<int>(selection_.shape.size());
    picks_apart_ = picks_apart_ || after_picks_;
  }

  void pick(const Tensor& positions) {
    join_picks();
    if (selection_.picks.empty()) selection_.picks_at = axis();
    selection_.picks.push_back(positions);
    selection_.uses.push_back(Use::picked);
  }

  void cut(const Slice& slice) {
    if (is_known_as(slice.step, 0)) throw ValueError("the step of a slice cannot be zero.");
    // The lowest integer has no negation, and selects no more than its neighbour does.
    const Dim step = max_dim(slice.step, -std::numeric_limits<std::int64_t>::max());
    const Dim& size = source_[axis()];
    // Going backwards, the bounds lie one place lower: -1 is before the first element.
    const Dim lowest = if_less(step, 0, -1, 0);
    const Dim highest = size + lowest;
    const auto clamped = [&](const Dim& bound) {
      return if_less(bound, 0, max_dim(min_dim(bound, 0) + size, lowest), min_dim(bound, highest));
    };
    const Dim start = slice.start ? clamped(*slice.start) : if_less(step, 0, highest, lowest);
    const Dim stop = slice.stop ? clamped(*slice.stop) : if_less(step, 0, lowest, highest);
    selection_.block.begin[axis()] = start;
    selection_.block.size[axis()] = max_dim(0 - ((start - stop) / step), 0);
    selection_.block.step[axis()] = step;
  }

  Dims source_;
  Selection selection_;
  int spare_axes_ = 0;
  bool seen_ellipsis_ = false;
  std::optional<int> picks_start_;
  bool after_picks_ = false;
  bool picks_apart_ = false;
};

/// The part of a shape vector, if its elements and the selection are known.
std::optional<Tensor> read_known_elements(const Tensor& x, const Selection& selection) {
  const std::span<const Tensor> elements = known_elements(x);
  if (elements.empty() || !selection.picks.empty()) return std::nullopt;
  const Block& block = selection.block;
  if (!block.begin[0].is_known() || !block.size[0].is_known() || !block.step[0].is_known() ||
      selection.shape.size() > 1 || x.dtype() == uint8) {
    return std::nullopt;
  }
  if (selection.shape.empty()) return elements[block.begin[0].value()];
  Dims part;
  for (std::int64_t index = 0; index < block.size[0].value(); ++index) {
    part.emplace_back(elements[block.begin[0].value() + (index * block.step[0].value())]);
  }
  return to_tensor(part, x.dtype());
}

/// Gathers the picks into one axis, which takes the place of the first picked axis in `x` and in
/// `block`. Returns that axis.
int gather_picks(Tensor& x, Block& block, const Selection& selection) {
  const std::vector<Use>& uses = selection.uses;
  const auto first = std::find(uses.begin(), uses.end(), Use::picked) - uses.begin();
  Ints picked;
  Ints perm;
  Block rest;
  for (int axis = 0; axis < uses.size(); ++axis) {
    (uses[axis] == Use::picked ? picked : perm).push_back(axis);
    if (uses[axis] == Use::picked && axis != first) continue;
    rest.begin.push_back(block.begin[axis]);
    rest.size.push_back(axis == first ? dim(selection.picks[0], 0) : block.size[axis]);
    rest.step.push_back(block.step[axis]);
  }
  perm.insert(perm.begin() + first, picked.begin(), picked.end());
  x = picked.size() == 1 ? gather_at(x, selection.picks[0], {.axis = first})
                         : gather_at(transpose(x, perm), stack(selection.picks, 1),
                                     {.axis = first, .coordinates = true});
  block = std::move(rest);
  return static_cast<int>(first);
}

// Gathers come before the slice, so that reading a few rows never costs the whole table.
Tensor read(Tensor x, const Selection& selection) {
  Block block = selection.block;
  for (int axis = 0; axis < selection.uses.size(); ++axis) {
    if (selection.uses[axis] != Use::looked_up) continue;
    // Unlike a slice, a gather need not be bound again whenever the position changes.
    x = gather_at(x, reshape(block.begin[axis].tensor(), {1}), {.axis = axis});
    block.begin[axis] = 0;
  }
  const bool has_picks = !selection.picks.empty();
  const int picks_axis = has_picks ? gather_picks(x, block, selection) : 0;
  if (std::count(selection.uses.begin(), selection.uses.end(), Use::cut) > 0) {
    x = take_block(x, block);
  }
  if (has_picks) x = move_axis(x, picks_axis, selection.picks_at);
  return reshape(x, selection.shape);
}

/// Whether an op on `x` would do no more than run its kernel.
bool is_unobserved(const Tensor& x) {
  const ThreadState& state = thread_state();
  return executing_eagerly() && state.destination.recorders.empty() && !state.check_numerics &&
         ExampleMatching::current() == nullptr && x.impl().data.defined() &&
         x.impl().graph.expired();
}

/// `x[i]` in eager code, for which a slice and a reshape would take far longer than the copy.
std::optional<Tensor> copy_small_row(const Tensor& x, std::span<const Index> indices) {
  constexpr std::size_t kMostBytes = 1 << 16;
  const Dim* position = indices.size() == 1 ? std::get_if<Dim>(&indices[0].value()) : nullptr;
  if (position == nullptr || !position->is_known() || x.rank() == 0 || x.dtype() == DType::string ||
      !is_unobserved(x) || !known_elements(x).empty()) {
    return std::nullopt;
  }
  const std::int64_t index = wrap_position(*position, x.shape()[0], 0).value();
  TensorSpec spec{Ints(x.shape().begin() + 1, x.shape().end()), x.dtype()};
  const std::size_t bytes = spec.bytes();
  if (bytes > kMostBytes) return std::nullopt;
  Array row(std::move(spec));
  std::copy_n(static_cast<const std::byte*>(x.array().data()) + index * bytes, bytes,
              static_cast<std::byte*>(row.mutable_data()));
  return make_tensor(std::move(row), {&kSlice, thread_state().scope, x.impl().origin.variables});
}

}  // namespace

Selection select(const Dims& shape, std::span<const Index> indices) {
  Selector selector(shape, indices);
  for (const Index& index : indices) std::visit(selector, index.value());
  return std::move(selector).finish();
}

Tensor subscript(const Tensor& x, std::span<const Index> indices) {
  return composed("subscript", [&] {
    if (std::optional<Tensor> row = copy_small_row(x, indices)) return *std::move(row);
    const Selection selection = select(dims(x), indices);
    if (std::optional<Tensor> part = read_known_elements(x, selection)) return *std::move(part);
    return read(x, selection);
  });
}

Tensor Tensor::operator[](const Index& index) const { return subscript(*this, {&index, 1}); }

Tensor Tensor::operator[](std::initializer_list<Index> indices) const {
  return subscript(*this, {indices.begin(), indices.size()});
}

}  // namespace tideflow
