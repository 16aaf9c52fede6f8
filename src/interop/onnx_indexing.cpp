// Ops that take or make indices. `ops/gather_scatter.h` explains how those address a table.
#include <algorithm>

#include "interop/onnx_rules.h"

namespace tideflow::onnx {
namespace {

/// ONNX indexes the axes that follow the batch's, so those between step aside:
/// a table [batch, between, indexed, rest] becomes [batch, indexed, between, rest].
class Access {
 public:
  explicit Access(const Use& use)
      : batch(use.attrs().integer("batch_dims")),
        axis_(use.attrs().integer("axis")),
        has_coordinates_(use.attrs().flag("coordinates")),
        depth_(has_coordinates_ ? use.shape(1)[-1] : 1),
        picks_(use.rank(1) - (has_coordinates_ ? 1 : 0) - batch),
        table_rank_(use.rank(0)) {
    coordinates = as(int64, has_coordinates_ ? use[1] : unsqueezed(use[1], {-1}));
  }

  Term table_in(const Term& x) const { return swapped(x, table_rank_, axis_ - batch, depth_); }
  Term table_out(const Term& x) const { return swapped(x, table_rank_, depth_, axis_ - batch); }
  Term parts_in(const Term& x) const { return swapped(x, parts_rank(), axis_ - batch, picks_); }
  Term parts_out(const Term& x) const { return swapped(x, parts_rank(), picks_, axis_ - batch); }

  /// Of the coordinates, without their last axis.
  std::int64_t leading_rank() const { return batch + picks_; }
  std::int64_t parts_rank() const { return table_rank_ - depth_ + picks_; }
  Term is_dropped() const { return any_along(compare("Less", coordinates, 0), {-1}, false); }

  std::int64_t batch;
  Term coordinates;

 private:
  /// Exchanges the two runs of axes that follow the batch's.
  Term swapped(const Term& x, std::int64_t rank, std::int64_t first, std::int64_t second) const {
    Ints perm = axes_between(0, rank);
    const auto start = perm.begin() + batch;
    std::rotate(start, start + first, start + first + second);
    return transposed(x, perm);
  }

  std::int64_t axis_;
  bool has_coordinates_;
  std::int64_t depth_;
  std::int64_t picks_;
  std::int64_t table_rank_;
};

Term coordinates_of_true(const Term& mask) {
  return transposed(op("NonZero", {mask}, {}, int64), {1, 0});
}

Term gather_rule(const Use& use) {
  const graph::Attrs& attrs = use.attrs();
  const bool drops = attrs.flag("drop_negative");
  if (!drops && !attrs.flag("coordinates") && attrs.integer("batch_dims") == 0)
    return op("Gather", use.operands, {{"axis", attrs.integer("axis")}});

  const Access access(use);
  const Term places = drops ? larger(access.coordinates, 0) : access.coordinates;
  Term parts = op("GatherND", {access.table_in(use[0]), places}, {{"batch_dims", access.batch}});
  if (drops) {
    const Ints inner = axes_between(access.leading_rank(), access.parts_rank());
    parts = choose(unsqueezed(access.is_dropped(), inner), 0, parts);
  }
  return access.parts_out(parts);
}

Term scatter_rule(const Use& use) {
  const Access access(use);
  // `ScatterND` knows no batch, so the position in it joins the coordinates.
  Terms sizes;
  for (std::int64_t axis = 0; axis < access.leading_rank(); ++axis)
    sizes.push_back(use.dim(1, axis));
  sizes.push_back(use.builder.size(1));
  Terms columns;
  for (std::int64_t axis = 0; axis < access.batch; ++axis) {
    const Term column =
        unsqueezed(count_to(sizes[axis]), axes_between(1, std::ssize(sizes) - axis));
    columns.push_back(op("Expand", {column, use.builder.sizes(sizes)}));
  }
  columns.push_back(access.coordinates);
  Term places = unsqueezed(joined(columns, -1), {0});
  Term updates = unsqueezed(access.parts_in(use[2]), {0});
  if (use.attrs().flag("drop_negative")) {
    const Term kept = coordinates_of_true(unsqueezed(op("Not", {access.is_dropped()}), {0}));
    places = op("GatherND", {places, kept});
    updates = op("GatherND", {updates, kept});
  }
  std::string combine = use.attrs().text("combine");
  if (combine == "subtract") updates = op("Neg", {updates});
  if (combine == "subtract" || combine == "update") combine = combine == "update" ? "none" : "add";
  return access.table_out(
      op("ScatterND", {access.table_in(use[0]), places, updates}, {{"reduction", combine}}));
}

Term first_occurrences_rule(const Use& use) {
  // ONNX Runtime has no `Unique` for int32.
  const Term values = is_floating(use[0].dtype) ? use[0] : as(int64, use[0]);
  const Terms unique = use.builder.node("Unique", {values}, {}, {values.dtype, int64, int64});
  return op("Gather", {unique[1], unique[2]});
}

/// For each of the values, how many of the bounds in its row compare so with it.
Term count_bounds(const char* comparison, const Term& bounds, const Term& values) {
  const Term passed = compare(comparison, unsqueezed(bounds, {-2}), unsqueezed(values, {-1}));
  return reduced("ReduceSum", as(int64, passed), {-1}, false);
}

Term running_sum(const Term& x) { return op("CumSum", {x, x.builder->size(-1)}); }

/// Scaled by the last sum, so that rounding cannot leave a point beyond it.
Term pick_classes_rule(const Use& use) {
  const Term sums = running_sum(as(float64, op("Softmax", {use[0]})));
  return count_bounds("LessOrEqual", sums, use[1] * reduced("ReduceMax", sums, {-1}, true));
}

}  // namespace

Rules indexing_rules() {
  return {
      {"check_range",
       [](const Use& x) {
         return choose(compare("Greater", x.sizes("count")[0], 0), as(int64, x[0]), 0);
       }},
      {"first_occurrences", first_occurrences_rule},
      {"gather", gather_rule},
      {"pick_classes", pick_classes_rule},
      {"repeat_positions",
       [](const Use& x) {
         return count_bounds("LessOrEqual", running_sum(x[0]), count_to(x.sizes("shape")[0]));
       }},
      {"scatter", scatter_rule},
      {"searchsorted",
       [](const Use& x) {
         return count_bounds(x.attrs().flag("right") ? "LessOrEqual" : "Less", x[0], x[1]);
       }},
      {"segment_count",
       [](const Use& x) {
         const Term counts = joined({as(int64, x[0]) + 1, x.builder.sizes(Ints{0})}, 0);
         return reduced("ReduceMax", counts, {0}, false);
       }},
      {"true_coordinates",
       [](const Use& x) { return reshaped(coordinates_of_true(x[0]), x.size_vector("shape")); }},
      {"wrap_indices",
       [](const Use& x) {
         const Term indices = as(int64, x[0]);
         return choose(compare("Less", indices, 0), indices + x.sizes("size")[0], indices);
       }},
  };
}

}  // namespace tideflow::onnx
