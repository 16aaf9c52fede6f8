// Making, converting and rearranging tensors.

#include <nanobind/stl/vector.h>

#include <cctype>
#include <cstddef>
#include <string>
#include <utility>
#include <vector>

#include "bindings.h"
#include "numpy.h"
#include "tideflow/autodiff/custom_gradient.h"
#include "tideflow/core/error.h"
#include "tideflow/ops/creation.h"
#include "tideflow/ops/math.h"
#include "tideflow/ops/shapes.h"

namespace tideflow::python {
namespace {

using OptionalDim = std::optional<Dim>;
using PadWidths = std::vector<PadWidth>;

/// A number of equal pieces, or the size of each.
struct Pieces {
  OptionalInt count;
  Dims sizes{};
};

/// A list of tensors, or one tensor or array.
struct Joinable {
  Tensors parts;
  Tensor lone{};
};

/// What `cast` takes: also NumPy arrays of the narrow dtypes that tensors lack.
struct Widened {
  Tensor tensor;
};

}  // namespace

TIDEFLOW_ARGUMENT(Pieces, "tideflow.types.DimsLike");
TIDEFLOW_ARGUMENT(PadWidths, "tideflow.types.TensorLike");
TIDEFLOW_ARGUMENT(PadMode, "str");
TIDEFLOW_ARGUMENT(Joinable, "tideflow.types.TensorsLike");
TIDEFLOW_ARGUMENT(Widened, "tideflow.types.TensorLike");

Joinable From<Joinable>::python(nb::handle object) {
  if (!is_list_or_tuple(object) && is_array(object)) return {{}, from_python<Tensor>(object)};
  return {from_python<Tensors>(object)};
}

Widened From<Widened>::python(nb::handle object) {
  if (is_tensor_or_variable(object) || !is_array(object)) {
    return {from_python<Tensor>(object)};
  }
  const nb::object array = numpy().attr("asarray")(object);
  const auto name = from_python<std::string>(array.attr("dtype").attr("name"));
  using Row = std::pair<const char*, const char*>;
  for (const auto& [narrow, wide] :
       {Row{"int8", "int32"}, Row{"int16", "int32"}, Row{"uint16", "int32"}, Row{"uint32", "int64"},
        Row{"float16", "float32"}}) {
    if (name == narrow) return {from_python<Tensor>(array.attr("astype")(wide))};
  }
  return {from_python<Tensor>(array)};
}

Pieces From<Pieces>::python(nb::handle object) {
  const nb::list sizes = elements_of(object);
  if (sizes.size() == 1 && object.is(sizes[0])) return {from_python<std::int64_t>(object)};
  return {std::nullopt, from_python<Dims>(sizes)};
}

PadWidths From<PadWidths>::python(nb::handle object) {
  PadWidths widths;
  for (const nb::handle row : elements_of(object)) {
    const auto pair = from_python<Dims>(row);
    if (pair.size() != 2) throw_expected("`paddings` to hold a pair for each axis", object);
    widths.push_back({pair[0], pair[1]});
  }
  return widths;
}

PadMode From<PadMode>::python(nb::handle object) {
  auto name = from_python<std::string>(object);
  for (char& letter : name) letter = static_cast<char>(std::toupper(letter & 0xFF));
  if (name == "CONSTANT") return PadMode::constant;
  if (name == "REFLECT") return PadMode::reflect;
  if (name == "SYMMETRIC") return PadMode::symmetric;
  throw ValueError("`mode` must be CONSTANT, REFLECT or SYMMETRIC, not " + name + ".");
}

namespace {

void bind_creation(nb::module_& m) {
  def_op(m, "zeros", zeros, "A tensor of zeros.", "shape"_a, "dtype"_a = float32);
  def_op(m, "ones", ones, "A tensor of ones.", "shape"_a, "dtype"_a = float32);
  def_op(m, "fill", fill, "A tensor whose every element is `value`.", "dims"_a, "value"_a);
  def_op(m, "zeros_like", zeros_like, "Zeros in the shape of `input`.", "input"_a,
         "dtype"_a = nb::none());
  def_op(m, "ones_like", ones_like, "Ones in the shape of `input`.", "input"_a,
         "dtype"_a = nb::none());
  def_op(
      m, "range",
      +[](const Tensor& start, const OptionalTensor& limit, const Tensor& delta,
          OptionalDType dtype) {
        return limit ? range(start, *limit, delta, dtype) : range(0, start, delta, dtype);
      },
      "As Python's `range`, and also for floats.", "start"_a, "limit"_a = nb::none(), "delta"_a = 1,
      "dtype"_a = nb::none());
  def_op(m, "linspace", linspace, "`num` evenly spaced values, from `start` to exactly `stop`.",
         "start"_a, "stop"_a, "num"_a, nb::kw_only(), "axis"_a = 0);
  def_op(
      m, "eye",
      +[](const Dim& rows, const OptionalDim& columns, const std::optional<Dims>& batch,
          DType dtype) {
        return eye(rows,
                   {.num_columns = columns, .batch_shape = batch.value_or(Dims()), .dtype = dtype});
      },
      "Identity matrices.", "num_rows"_a, "num_columns"_a = nb::none(),
      "batch_shape"_a = nb::none(), "dtype"_a = float32);
  def_op(
      m, "one_hot",
      +[](const Tensor& indices, const Dim& depth, const OptionalTensor& on,
          const OptionalTensor& off, OptionalInt axis, OptionalDType dtype) {
        return one_hot(indices, depth,
                       {.on_value = on.value_or(Tensor()),
                        .off_value = off.value_or(Tensor()),
                        .axis = axis.value_or(-1),
                        .dtype = dtype});
      },
      "Adds an axis that is on at each index. An index outside it gives a row that is all off.",
      "indices"_a, "depth"_a, "on_value"_a = nb::none(), "off_value"_a = nb::none(),
      "axis"_a = nb::none(), "dtype"_a = nb::none());
  def_op(m, "sequence_mask", sequence_mask, "Adds a last axis that is true below each length.",
         "lengths"_a, "maxlen"_a = nb::none(), "dtype"_a = boolean);
}

void bind_shapes(nb::module_& m) {
  def_op(m, "shape", shape, "The sizes of the axes, as a vector.", "input"_a, "out_type"_a = int32);
  def_op(m, "size", size, "The number of elements.", "input"_a, "out_type"_a = int32);
  def_op(m, "rank", rank, "The number of axes.", "input"_a);
  def_op(
      m, "ensure_shape",
      +[](const Tensor& x, const Shape& shape) { return ensure_shape(x, shape.sizes()); },
      "`x`, checked against `shape`, where None accepts any size.", "x"_a, "shape"_a);
  def_op(m, "reshape", reshape, "The same elements in another shape. One size may be -1.",
         "tensor"_a, "shape"_a);
  def_op(m, "expand_dims", expand_dims, "Inserts an axis of size 1.", "input"_a, "axis"_a);
  def_op(
      m, "squeeze",
      +[](const Tensor& x, const std::optional<Ints>& axes) {
        return squeeze(x, axes.value_or(Ints()));
      },
      "Removes these axes of size 1, or all such axes.", "input"_a, "axis"_a = nb::none());
  def_op(
      m, "transpose",
      +[](const Tensor& x, const std::optional<Ints>& perm) {
        return perm ? transpose(x, *perm) : transpose(x);
      },
      "Axis i of the result is axis `perm[i]` of `a`. By default the axes are reversed.", "a"_a,
      "perm"_a = nb::none());
  def_op(m, "moveaxis", move_axis, "Moves one axis, and keeps the order of the others.", "a"_a,
         "source"_a, "destination"_a);
  def_op(m, "broadcast_to", broadcast_to, "Repeats along new axes and those of size 1.", "input"_a,
         "shape"_a);
  def_op(
      m, "broadcast_dynamic_shape",
      +[](const Dims& x, const Dims& y) { return to_tensor(broadcast_dims(x, y)); },
      "The shape that two shapes broadcast to.", "shape_x"_a, "shape_y"_a);
}

Tensor roll_axes(const Tensor& input, const Dims& shifts, const Ints& axes) {
  if (shifts.size() != axes.size()) throw ShapeError("roll: give one `shift` for each `axis`.");
  Tensor rolled = input;
  for (std::size_t i = 0; i < axes.size(); ++i) rolled = roll(rolled, shifts[i], axes[i]);
  return rolled;
}

void bind_movement(nb::module_& m) {
  def_op(
      m, "concat",
      +[](const Joinable& values, std::int64_t axis) {
        // As in TensorFlow, a lone tensor is a list of one, rather than the list of its rows.
        return values.lone.defined() ? concat({values.lone}, axis) : concat(values.parts, axis);
      },
      "Joins tensors along an axis.", "values"_a, "axis"_a);
  def_op(
      m, "stack",
      +[](const Joinable& values, std::int64_t axis) {
        if (!values.lone.defined()) return stack(values.parts, axis);
        // A tensor is the stack of its rows already, even if their number is unknown.
        return axis == 0 ? values.lone : move_axis(values.lone, 0, axis);
      },
      "Joins tensors along a new axis.", "values"_a, "axis"_a = 0);
  def_op(
      m, "unstack",
      +[](const Tensor& x, OptionalInt count, std::int64_t axis) {
        return unstack(x, axis, count);
      },
      "The inverse of `stack`.", "value"_a, "num"_a = nb::none(), "axis"_a = 0);
  def_op(
      m, "split",
      +[](const Tensor& x, const Pieces& pieces, std::int64_t axis) {
        return pieces.count ? split_evenly(x, *pieces.count, axis) : split(x, pieces.sizes, axis);
      },
      "Cuts an axis into equal pieces, or into pieces of these sizes.", "value"_a,
      "num_or_size_splits"_a, "axis"_a = 0);
  def_op(m, "slice", slice, "The block at `begin`. A size of -1 reaches to the end.", "input_"_a,
         "begin"_a, "size"_a);
  def_op(m, "reverse", reverse, "Reverses the elements along these axes.", "tensor"_a, "axis"_a);
  def_op(m, "roll", roll_axes, "Shifts elements along axes, wrapping around.", "input"_a, "shift"_a,
         "axis"_a);
  def_op(m, "tile", tile, "Lays copies end to end along each axis.", "input"_a, "multiples"_a);
  def_op(m, "repeat", repeat, "Repeats each element along `axis`, or of the flattened input.",
         "input"_a, "repeats"_a, "axis"_a = nb::none());
  def_op(
      m, "pad",
      +[](const Tensor& x, const PadWidths& widths, PadMode mode, const OptionalTensor& value) {
        return pad(x, widths, {.mode = mode, .constant_values = value.value_or(Tensor())});
      },
      "Adds elements, by default zeros, before and after each axis.", "tensor"_a, "paddings"_a,
      "mode"_a = "CONSTANT", "constant_values"_a = nb::none());
}

}  // namespace

void bind_arrays(nb::module_ m) {
  bind_creation(m);
  bind_shapes(m);
  bind_movement(m);
  def_op(m, "identity", identity, "The same value, as a new tensor.", "input"_a);
  def_op(m, "stop_gradient", stop_gradient, "The same value, as a constant to every gradient.",
         "input"_a);
  def_op(
      m, "cast", +[](const Widened& x, DType dtype) { return cast(x.tensor, dtype); },
      "Converts to `dtype`. A float drops its fraction.", "x"_a, "dtype"_a);
  def_op(m, "clip_by_value", clip_by_value, "Limits each element to a range.", "t"_a,
         "clip_value_min"_a, "clip_value_max"_a);
}

}  // namespace tideflow::python
