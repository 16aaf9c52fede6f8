#include "tideflow/control/branches.h"

#include <algorithm>
#include <utility>

#include "control/array_state.h"
#include "control/branch_op.h"
#include "control/hoisting.h"
#include "control/leaf_parts.h"
#include "control/leaves.h"
#include "ops/definition.h"
#include "ops/rows.h"
#include "runtime/open_graph.h"
#include "tideflow/ops/math.h"
#include "tideflow/ops/reductions.h"
#include "tideflow/ops/shapes.h"

namespace tideflow {
namespace {

/// One place in what the arms return.
struct Returned {
  std::string name;
  /// By arm. An array is dense.
  std::vector<Nest> leaves{};

  /// The leaf that says most about the parts, the dtype and the shape.
  const Nest& model() const {
    const auto weight = [](const Nest& leaf) {
      const Tensors parts = parts_of(leaf);
      return std::tuple(!is_shapeless(leaf), parts.size(), parts[0].rank(), !parts[0].is_literal(),
                        is_floating(parts[0].dtype()));
    };
    return *std::ranges::max_element(leaves, {}, weight);
  }
  bool is_same_in_all() const {
    return std::ranges::all_of(leaves, [&](const Nest& leaf) {
      return std::ranges::equal(parts_of(leaf), parts_of(leaves[0]), {}, &Tensor::id, &Tensor::id);
    });
  }
  /// Whether some arm can give only the size of an array, to which another gives a row per element.
  bool needs_size() const {
    return std::ranges::any_of(leaves, is_shapeless) && !is_shapeless(model()) &&
           parts_of(model()).size() == 1;
  }
};

class BranchTracer {
 public:
  BranchTracer(std::string_view op, const std::vector<BranchBody>& bodies)
      : pairing_{op, "result", {}, "of one branch is", "that of another is"} {
    for (const BranchBody& body : bodies) trace(body);
  }

  Nest emit(const Tensor& choice) const {
    std::vector<ArmDraft> drafts(arms_.size());
    for (std::size_t arm = 0; arm < arms_.size(); ++arm) drafts[arm] = draft_of(arm);
    const Tensors outputs = emit_branch(choice, drafts);

    auto next = outputs.begin();
    auto place = places_.begin();
    return zip_leaves(structure_, structure_, pairing_, [&](auto&&...) {
      const Returned& returned = *place++;
      const Nest& model = returned.model();
      if (returned.is_same_in_all()) return model;
      Tensors parts = parts_of(model);
      for (Tensor& part : parts) part = *next++;
      if (returned.needs_size()) {
        const Tensor& size = *next++;
        const bool is_fixed = !TensorArray::from_nest(model).dynamic_size();
        if (!is_fixed || parts[0].shape()[0] == kUnknown) parts[0] = resize_rows(parts[0], size);
      }
      return with_parts(model, parts);
    });
  }

 private:
  void trace(const BranchBody& body) {
    Trace trace;
    const Nest given = with_numbers_as_tensors(body());
    if (arms_.empty()) structure_ = given;
    Tensors results;
    std::size_t place = 0;
    zip_leaves(structure_, given, pairing_, [&](const Nest&, const Nest& leaf, auto& name) {
      if (arms_.empty()) places_.push_back({name});
      const Tensors parts = parts_of(leaf);
      places_[place++].leaves.push_back(with_parts(leaf, parts));
      results.insert(results.end(), parts.begin(), parts.end());
      return leaf;
    });
    arms_.push_back(trace.finish(results));
  }

  /// The parts that an arm gives for a place. One is undefined if the arm cannot know its shape.
  Tensors fitted(const Returned& returned, const Nest& traced, Tensors parts) const {
    const Tensors wanted = parts_of(returned.model());
    const Tensor given = parts_of(traced)[0];
    const auto mismatch = [&] {
      return pairing_.describe(returned.name, to_string(wanted[0].spec()), to_string(given.spec()));
    };
    if (given.is_literal() && given.dtype() != wanted[0].dtype()) {
      parts[0] = composed(pairing_.op, [&] { return given.adapted_to(wanted[0].dtype()); });
    }
    if (parts[0].dtype() != wanted[0].dtype())
      fail<DTypeError>(pairing_.op, "{}. Cast one.", mismatch());

    const bool lacks_shape = is_shapeless(traced) && !is_shapeless(returned.model());
    const Tensor size = returned.needs_size() ? to_tensor(dim(parts[0], 0), int64) : Tensor();
    parts = parts_of(raised_to(with_parts(traced, parts), returned.model(), [] { return Dims(); }));
    if (size.defined()) parts.push_back(size);
    if (!lacks_shape && parts[0].rank() == wanted[0].rank()) return parts;
    if (!lacks_shape && !ElementGuesses::any()) {
      fail<ShapeError>(pairing_.op, "{}. In a compiled function their ranks must match.",
                       mismatch());
    }
    parts[0] = {};
    return parts;
  }

  ArmDraft draft_of(std::size_t arm) const {
    const HoistedRegion region(arms_[arm]);
    Trace trace;
    const Tensors replayed = region.replay({});
    auto next = replayed.begin();
    ArmDraft draft;
    Tensors results;
    std::int64_t output = 0;
    for (const Returned& returned : places_) {
      const Nest& traced = returned.leaves[arm];
      const auto first = std::exchange(next, next + std::ssize(parts_of(traced)));
      if (returned.is_same_in_all()) continue;
      for (const Tensor& part : fitted(returned, traced, {first, next})) {
        if (part.defined()) results.push_back(part);
        if (part.defined()) draft.outputs.push_back(output);
        ++output;
      }
    }
    draft.body = trace.finish(results);
    return draft;
  }

  Pairing pairing_;
  std::vector<Traced> arms_;
  /// What the first arm returned.
  Nest structure_;
  std::vector<Returned> places_;
};

/// `choice` is an int32 scalar.
Nest choose(std::string_view op, const Tensor& choice, const std::vector<BranchBody>& bodies) {
  const GraphEntry entry(graph_to_join({&choice, 1}));
  if (choice.is_symbolic()) {
    return OpenGraph::keeping_effects([&] { return BranchTracer(op, bodies).emit(choice); });
  }
  const auto index = static_cast<std::uint32_t>(choice.item<std::int32_t>());
  return with_numbers_as_tensors(bodies[std::min<std::size_t>(index, bodies.size() - 1)]());
}

}  // namespace

Nest switch_case(const Tensor& index, const std::vector<BranchBody>& branches) {
  if (branches.empty()) fail<ValueError>("switch_case", "needs at least one branch.");
  const Tensor choice = composed("switch_case", [&] {
    Tensor given = Dim(index).tensor();
    if (given.dtype() == int32) return given;
    return cast(minimum(maximum(given, -1), branches.size()), int32);
  });
  return choose("switch_case", choice, branches);
}

Nest cond(const Tensor& predicate, const BranchBody& if_true, const BranchBody& if_false) {
  const Tensor choice = cast(logical_not(as_predicate(predicate, "cond")), int32);
  return choose("cond", choice, {if_true, if_false});
}

Nest first_case(const std::vector<Case>& cases, const CaseOptions& options) {
  if (cases.empty() && !options.otherwise) fail<ValueError>("case", "needs at least one case.");
  std::vector<BranchBody> bodies;
  Tensor choice = scalar(cases.size(), int32);
  Tensor true_count = scalar(0, int32);
  for (const Case& one : cases) {
    const Tensor predicate = as_predicate(one.predicate, "case");
    choice = where(predicate, minimum(choice, bodies.size()), choice);
    true_count = true_count + cast(predicate, int32);
    bodies.push_back(one.body);
  }
  composed("case", [&] {
    if (options.exclusive) check_true(true_count <= 1, "more than one exclusive case is true.");
    if (!options.otherwise) check_true(true_count > 0, "no case is true, and there is no default.");
  });
  if (options.otherwise) bodies.push_back(options.otherwise);
  return choose("case", choice, bodies);
}

}  // namespace tideflow
