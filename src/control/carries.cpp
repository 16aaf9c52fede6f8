#include "control/carries.h"

#include <algorithm>

#include "control/array_state.h"
#include "control/leaf_parts.h"
#include "control/saved_ops.h"
#include "graph/loop.h"
#include "ops/definition.h"
#include "runtime/tensor_impl.h"
#include "tideflow/runtime/context.h"

namespace tideflow {
namespace {

const OpDef kKeepsShape = {
    .name = kKeepsShapeName,
    .kind = OpKind::view,
    .infer = [](const Signature& use) -> Specs {
      Ints sizes = use.attrs.ints("shape");
      std::replace(sizes.begin(), sizes.end(), kDynamic, kUnknown);
      if (use.shape(0).rank() != sizes.size()) {
        throw ShapeError(fmt::format("{} must keep its rank of {}, but the body returns {}.",
                                     use.attrs.text("carry"), sizes.size(), use.input(0)));
      }
      if (!use.shape(0).is_compatible_with(sizes)) {
        throw ShapeError(fmt::format(
            "{} must keep the shape {}, but the body returns {}. In while_loop, shape_invariants "
            "can let sizes change.",
            use.attrs.text("carry"), Shape(sizes), use.input(0)));
      }
      std::transform(sizes.begin(), sizes.end(), use.shape(0).begin(), sizes.begin(), merge_sizes);
      return {{std::move(sizes), use.dtype(0)}};
    },
    .gradient = [](const Backward& b) -> Gradients { return {b.upstream()}; },
};

Tensor keeping_shape(const Tensor& x, const Dims& shape, const std::string& carry) {
  bool is_sure = x.rank() == shape.size();
  for (int axis = 0; is_sure && axis < x.rank(); ++axis) {
    const Dim& size = shape[axis];
    is_sure = size.is_known() && (size.value() == kUnknown || size.value() == x.shape()[axis]);
  }
  return is_sure ? x : apply(kKeepsShape, {x}, {{"shape", shape}, {"carry", carry}});
}

DType dtype_of_leaf(const Nest& leaf) {
  return TensorArray::is_array(leaf) ? TensorArray::from_nest(leaf).dtype() : leaf.tensor().dtype();
}

}  // namespace

Nest Carries::initial() const {
  const Nest given = with_numbers_as_tensors(loop_.initial);
  std::size_t count = 0;
  Nest state = map(given, given, [&](std::size_t i, const Nest& leaf, const Nest&, auto& name) {
    count = i + 1;
    if (TensorArray::is_array(leaf)) return leaf;
    const std::optional<Shape> allowed = invariant(i);
    if (allowed && !allowed->is_compatible_with(leaf.tensor().shape())) {
      fail<ShapeError>(loop_.op, "{} is {}, which its shape invariant {} does not allow.", name,
                       leaf.tensor().spec(), *allowed);
    }
    return Nest(without_literal(leaf.tensor()));
  });
  if (!loop_.shape_invariants.empty() && loop_.shape_invariants.size() != count) {
    fail<ValueError>(loop_.op, "there are {} shape invariants for {} carries.",
                     loop_.shape_invariants.size(), count);
  }
  return state;
}

std::optional<Shape> Carries::open_shape(std::size_t index, const Nest& leaf,
                                         std::size_t part) const {
  const TensorSpec spec = parts_of(leaf)[part].spec();
  if (TensorArray::is_array(leaf)) {
    const TensorArray array = TensorArray::from_nest(leaf);
    const bool grows = array.dynamic_size() || (array.state().is_ragged() && part == 0);
    if (!grows) return std::nullopt;
    return graph::stack_of(graph::row_of(spec), kUnknown).shape;
  }
  Ints sizes = invariant(index).value_or(Shape()).sizes();
  if (Shape(sizes).is_known()) return std::nullopt;
  sizes.resize(spec.shape.rank(), kUnknown);  // A mask has the leading axes of its tensor.
  return sizes;
}

Nest Carries::checked(const Nest& given, const Nest& returned) const {
  return map(given, with_numbers_as_tensors(returned),
             [&](auto&&... arguments) { return checked_leaf(arguments...); });
}

std::optional<Shape> Carries::invariant(std::size_t index) const {
  return index < loop_.shape_invariants.size() ? loop_.shape_invariants[index] : std::nullopt;
}

Nest Carries::checked_leaf(std::size_t index, const Nest& before, const Nest& returned,
                           const std::string& name) const {
  const DType dtype = dtype_of_leaf(before);
  const bool is_array = TensorArray::is_array(before);
  Nest after = is_array ? returned : composed(fmt::format("{}: {}", loop_.op, name), [&] {
    return Nest(without_literal(returned.tensor().adapted_to(dtype)));
  });
  if (dtype_of_leaf(after) != dtype) {
    fail<DTypeError>(
        loop_.op, "{}. A carry keeps its dtype, so cast one of them.",
        pairing_.describe(name, fmt::format("{}", dtype), fmt::format("{}", dtype_of_leaf(after))));
  }
  if (is_array && executing_eagerly()) return after;
  after = with_parts(after, parts_of(after));
  if (ElementGuesses::any() || (is_array && knows_more(after, before))) return after;

  const Tensors old_parts = parts_of(before);
  if (!executing_eagerly()) after = raised_to(after, before);
  Tensors parts = parts_of(after);
  for (std::size_t i = 0; i < (executing_eagerly() ? 1 : old_parts.size()); ++i) {
    if (parts[i].id() == old_parts[i].id()) continue;
    const std::optional<Shape> open = open_shape(index, before, i);
    parts[i] = composed(loop_.op, [&] {
      return keeping_shape(parts[i], open ? Dims(open->sizes()) : dims(old_parts[i]), name);
    });
  }
  return with_parts(after, parts);
}

graph::SavedOps carries_ops() { return {{&kKeepsShape, 1}}; }

}  // namespace tideflow
