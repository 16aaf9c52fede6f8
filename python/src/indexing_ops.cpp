// Picking, replacing and ordering elements.

#include <nanobind/stl/pair.h>

#include <initializer_list>
#include <utility>

#include "bindings.h"
#include "tideflow/core/error.h"
#include "tideflow/ops/indexing.h"
#include "tideflow/ops/math.h"
#include "tideflow/ops/sequences.h"
#include "tideflow/ops/sorting.h"

namespace tideflow::python {

TIDEFLOW_ARGUMENT(Direction, "str");

Direction From<Direction>::python(nb::handle object) {
  const auto name = from_python<std::string>(object);
  if (name == "ASCENDING") return Direction::ascending;
  if (name == "DESCENDING") return Direction::descending;
  throw ValueError("`direction` must be ASCENDING or DESCENDING, not " + name + ".");
}

namespace {

Tensor select(const Tensor& condition, const OptionalTensor& x, const OptionalTensor& y) {
  if (x.has_value() != y.has_value()) throw ValueError("where: give both x and y, or neither.");
  return x && y ? where(condition, *x, *y) : where(condition);
}

void bind_scatters(nb::module_& m) {
  using Scatter = Op<const Tensor&, const Tensor&, const Tensor&>;
  for (const Scatter& op : std::initializer_list<Scatter>{
           {"tensor_scatter_nd_update", tensor_scatter_nd_update,
            "`tensor` with the parts that `gather_nd` reads replaced. The last update wins."},
           {"tensor_scatter_nd_add", tensor_scatter_nd_add, "Adds to those parts."},
           {"tensor_scatter_nd_sub", tensor_scatter_nd_sub, "Subtracts from those parts."},
           {"tensor_scatter_nd_max", tensor_scatter_nd_max, "Keeps the larger values there."},
           {"tensor_scatter_nd_min", tensor_scatter_nd_min, "Keeps the smaller values there."},
       }) {
    def_op(m, op.name, op.function, op.doc, "tensor"_a, "indices"_a, "updates"_a);
  }
  def_op(m, "scatter_nd", scatter_nd, "`updates` added to zeros of this shape.", "indices"_a,
         "updates"_a, "shape"_a);
}

}  // namespace

void bind_indexing(nb::module_ m) {
  def_op(
      m, "gather",
      +[](const Tensor& params, const Tensor& indices, OptionalInt axis, std::int64_t batch_dims) {
        return gather(params, indices, {.axis = axis, .batch_dims = batch_dims});
      },
      "The entries at `indices` along `axis`. On axis 0 the gradient is sparse.", "params"_a,
      "indices"_a, nb::kw_only(), "axis"_a = nb::none(), "batch_dims"_a = 0);
  def_op(m, "gather_nd", gather_nd, "The entries at the coordinates in the last axis of `indices`.",
         "params"_a, "indices"_a, "batch_dims"_a = 0);
  def_op(m, "take_along_axis", take_along_axis, "As NumPy's function.", "arr"_a, "indices"_a,
         "axis"_a);
  def_op(
      m, "boolean_mask",
      +[](const Tensor& x, const Tensor& mask, OptionalInt axis) {
        return boolean_mask(x, mask, axis.value_or(0));
      },
      "The entries where `mask` is true.", "tensor"_a, "mask"_a, "axis"_a = nb::none());
  def_op(m, "where", select,
         "x where the condition holds and y elsewhere, or the coordinates where it holds.",
         "condition"_a, "x"_a = nb::none(), "y"_a = nb::none());
  def_op(
      m, "reverse_sequence",
      +[](const Tensor& x, const Tensor& lengths, OptionalInt seq_axis, OptionalInt batch_axis) {
        if (!seq_axis) throw ValueError("reverse_sequence: `seq_axis` must be given.");
        return reverse_sequence(x, lengths, {*seq_axis, batch_axis.value_or(0)});
      },
      "Reverses the first `seq_lengths[i]` steps of row i, and leaves the rest in place.",
      "input"_a, "seq_lengths"_a, "seq_axis"_a = nb::none(), "batch_axis"_a = nb::none());
  bind_scatters(m);

  def_op(m, "sort", sort, "Each line along `axis` in order. NaN counts as the largest.", "values"_a,
         "axis"_a = -1, "direction"_a = "ASCENDING");
  def_op(
      m, "argsort",
      +[](const Tensor& x, std::int64_t axis, Direction direction, bool /*stable*/) {
        return argsort(x, axis, direction);
      },
      "The positions from which `sort` takes its elements. The order is always stable.", "values"_a,
      "axis"_a = -1, "direction"_a = "ASCENDING", "stable"_a = false);

  // The package wraps these two in named tuples.
  def_op(
      m, "_unique",
      +[](const Tensor& x, DType out_idx) {
        const Unique result = unique(x, out_idx);
        return std::pair(result.values, result.indices);
      },
      "The distinct elements, and where each element is among them.", "x"_a, "out_idx"_a);
  def_op(
      m, "_top_k",
      +[](const Tensor& x, const Dim& k, DType index_type) {
        const TopK result = top_k(x, k, index_type);
        return std::pair(result.values, result.indices);
      },
      "The largest elements, and their positions.", "input"_a, "k"_a, "index_type"_a);
}

}  // namespace tideflow::python
