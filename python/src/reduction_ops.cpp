// Reductions, running totals, segments and counts.

#include <initializer_list>

#include "bindings.h"
#include "tideflow/core/error.h"
#include "tideflow/ops/reductions.h"
#include "tideflow/ops/segments.h"
#include "tideflow/ops/statistics.h"

namespace tideflow::python {
namespace {

template <auto kOp>
Tensor position(const Tensor& input, OptionalInt axis, DType output_type) {
  return kOp(input, axis.value_or(0), output_type);
}

template <auto kOp>
Tensor cumulative(const Tensor& x, std::int64_t axis, bool exclusive, bool reverse) {
  return kOp(x, axis, {.exclusive = exclusive, .reverse = reverse});
}

void bind_segments(nb::module_& m) {
  for (const BinaryOp& op : std::initializer_list<BinaryOp>{
           {"segment_sum", segment_sum, "Sums the rows that share an id. The ids are sorted."},
           {"segment_mean", segment_mean, "Averages them."},
           {"segment_max", segment_max, "Their maximum, or 0 for an empty segment."},
           {"segment_min", segment_min, "Their minimum, or 0 for an empty segment."},
       }) {
    def_op(m, op.name, op.function, op.doc, "data"_a, "segment_ids"_a);
  }
  using Unsorted = Op<const Tensor&, const Tensor&, const Dim&>;
  for (const Unsorted& op : std::initializer_list<Unsorted>{
           {"unsorted_segment_sum", unsorted_segment_sum,
            "Sums the rows that share an id. Rows with a negative id are dropped."},
           {"unsorted_segment_mean", unsorted_segment_mean, "Averages them."},
           {"unsorted_segment_max", unsorted_segment_max, "Their maximum."},
           {"unsorted_segment_min", unsorted_segment_min, "Their minimum."},
       }) {
    def_op(m, op.name, op.function, op.doc, "data"_a, "segment_ids"_a, "num_segments"_a);
  }
}

void bind_statistics(nb::module_& m) {
  def_op(
      m, "bincount",
      +[](const Tensor& values, const OptionalTensor& weights, const std::optional<Dim>& minlength,
          const std::optional<Dim>& maxlength, DType dtype) {
        return bincount(values, {weights.value_or(Tensor()), minlength, maxlength, dtype});
      },
      "How often each of 0, 1, 2 and so on appears, or the sum of its weights.", "arr"_a,
      "weights"_a = nb::none(), "minlength"_a = nb::none(), "maxlength"_a = nb::none(),
      "dtype"_a = int32);
  def_op(
      m, "searchsorted",
      +[](const Tensor& sequence, const Tensor& values, const std::string& side, DType out_type) {
        if (side != "left" && side != "right") {
          throw ValueError(R"(`side` must be "left" or "right", not ")" + side + "\".");
        }
        return searchsorted(sequence, values, side == "left" ? Side::left : Side::right, out_type);
      },
      "Where each value would be inserted to keep its row of the sequence in order.",
      "sorted_sequence"_a, "values"_a, "side"_a = "left", "out_type"_a = int32);
  m.def(
      "unique_with_counts",
      [](Like<Tensor> x, Like<DType> out_idx, Like<OptionalName> name) -> Any {
        const UniqueWithCounts found = [&](const Tensor& vector, DType dtype) {
          const OpCall call(*name);
          return unique_with_counts(vector, dtype);
        }(*x, *out_idx);
        const nb::object named = nb::module_::import_("tideflow._results").attr("UniqueWithCounts");
        return named(found.values, found.indices, found.counts);
      },
      "x"_a, "out_idx"_a = int32, "name"_a = nb::none(),
      "`y` and `idx` as `unique` gives them, and the `count` of each element of `y`.");
}

}  // namespace

void bind_reductions(nb::module_ m) {
  using Reduction = Op<const Tensor&, const Axes&, bool>;
  for (const Reduction& op : std::initializer_list<Reduction>{
           {"reduce_sum", reduce_sum, "The sum over `axis`, or over all axes."},
           {"reduce_mean", reduce_mean, "The mean. That of integers is an integer."},
           {"reduce_prod", reduce_prod, "The product."},
           {"reduce_max", reduce_max, "The maximum. Ties share the gradient."},
           {"reduce_min", reduce_min, "The minimum. Ties share the gradient."},
           {"reduce_any", reduce_any, "Whether any of the bools is true."},
           {"reduce_all", reduce_all, "Whether all of the bools are true."},
           {"reduce_logsumexp", reduce_logsumexp, "log(sum(exp(x))), without overflow."},
           {"reduce_variance", reduce_variance, "The mean squared distance from the mean."},
           {"reduce_std", reduce_std, "The square root of the variance."},
       }) {
    def_op(m, op.name, op.function, op.doc, "input_tensor"_a, "axis"_a = nb::none(),
           "keepdims"_a.none() = false);
  }
  def_op(m, "count_nonzero", count_nonzero, "How many elements are not zero, false or empty.",
         "input"_a, "axis"_a = nb::none(), "keepdims"_a.none() = false, "dtype"_a = int64);

  def_op(m, "argmax", position<argmax>, "The position of the first maximum along `axis`, or 0.",
         "input"_a, "axis"_a = nb::none(), "output_type"_a = int64);
  def_op(m, "argmin", position<argmin>, "The position of the first minimum along `axis`, or 0.",
         "input"_a, "axis"_a = nb::none(), "output_type"_a = int64);
  def_op(m, "cumsum", cumulative<cumsum>, "Running totals along `axis`.", "x"_a, "axis"_a = 0,
         "exclusive"_a = false, "reverse"_a = false);
  def_op(m, "cumprod", cumulative<cumprod>, "Running products along `axis`.", "x"_a, "axis"_a = 0,
         "exclusive"_a = false, "reverse"_a = false);
  bind_segments(m);
  bind_statistics(m);
}

}  // namespace tideflow::python
