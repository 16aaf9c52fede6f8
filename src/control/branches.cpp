#include "tideflow/control/branches.h"

#include <algorithm>

#include "control/array_state.h"
#include "control/branch_op.h"
#include "control/hoisting.h"
#include "control/leaves.h"
#include "ops/definition.h"
#include "ops/rows.h"
#include "tideflow/ops/math.h"
#include "tideflow/ops/reductions.h"
#include "tideflow/ops/shapes.h"

namespace tideflow {
namespace {

/// One place in what the arms return.
struct Returned {
  std::string name;
  /// By arm. An array is dense.
  std::vector<Nest> leaves;

  Tensor tensor(std::size_t arm) const { return leaves[arm].flatten()[0]; }
  bool is_array() const { return TensorArray::is_array(leaves[0]); }
  bool is_shapeless(std::size_t arm) const {
    return is_array() && !TensorArray::from_nest(leaves[arm]).state().is_shaped;
  }
  /// The arm whose leaf says most about the dtype and the shape.
  std::size_t model() const {
    const auto weight = [&](std::size_t arm) {
      return std::tuple(!is_shapeless(arm), tensor(arm).rank(), !tensor(arm).is_literal(),
                        is_floating(tensor(arm).dtype()));
    };
    std::size_t best = 0;
    for (std::size_t arm = 1; arm < leaves.size(); ++arm) {
      if (weight(arm) > weight(best)) best = arm;
    }
    return best;
  }
  bool is_same_in_all() const {
    const auto is_first = [&](const Nest& leaf) {
      return leaf.flatten()[0].id() == tensor(0).id();
    };
    return std::all_of(leaves.begin(), leaves.end(), is_first);
  }
  /// Whether an arm has an array with no shape yet, and another has written to it.
  bool is_partly_shaped() const {
    bool any_shapeless = false;
    for (std::size_t arm = 0; arm < leaves.size(); ++arm) any_shapeless |= is_shapeless(arm);
    return any_shapeless && !is_shapeless(model());
  }
};

class BranchTracer {
 public:
  BranchTracer(std::string_view op, const std::vector<BranchBody>& bodies)
      : pairing_{op, "result", {}, "of one branch is", "that of another is"} {
    for (const BranchBody& body : bodies) trace(body);
  }

  Nest emit(const Tensor& choice) const {
    std::vector<ArmDraft> drafts;
    for (std::size_t arm = 0; arm < arms_.size(); ++arm) drafts.push_back(draft_of(arm));
    const Tensors outputs = emit_branch(choice, drafts);

    auto next = outputs.begin();
    auto place = places_.begin();
    return zip_leaves(structure_, structure_, pairing_, [&](auto&&...) {
      const Returned& returned = *place++;
      const Nest& model = returned.leaves[returned.model()];
      if (returned.is_same_in_all()) return model;
      Tensor output = *next++;
      if (returned.is_partly_shaped()) {
        const Tensor& rows = *next++;
        const bool is_fixed = !TensorArray::from_nest(model).dynamic_size();
        if (!is_fixed || output.shape()[0] == kUnknown) output = resize_rows(output, rows);
      }
      return model.with_tensors(Tensors{output});
    });
  }

 private:
  void trace(const BranchBody& body) {
    Trace trace;
    const Nest given = with_numbers_as_tensors(body());
    const Nest dense = given.with_tensors(given.flatten());
    if (arms_.empty()) structure_ = dense;
    Tensors results;
    zip_leaves(structure_, dense, pairing_, [&](const Nest&, const Nest& leaf, auto& name) {
      if (arms_.empty()) places_.push_back({name});
      places_[results.size()].leaves.push_back(leaf);
      results.push_back(leaf.flatten()[0]);
      return leaf;
    });
    arms_.push_back(trace.finish(results));
  }

  /// What an arm gives for a place. It is undefined if the arm cannot know the shape.
  Tensor fitted(const Returned& returned, std::size_t arm, const Tensor& replayed) const {
    const Tensor model = returned.tensor(returned.model());
    const Tensor traced = returned.tensor(arm);
    const auto mismatch = [&] {
      return pairing_.describe(returned.name, to_string(model.spec()), to_string(traced.spec()));
    };
    const Tensor result =
        traced.is_literal() && traced.dtype() != model.dtype()
            ? composed(pairing_.op, [&] { return traced.adapted_to(model.dtype()); })
            : replayed;
    if (result.dtype() != model.dtype()) fail<DTypeError>(pairing_.op, "{}. Cast one.", mismatch());
    if (returned.is_shapeless(arm) && returned.is_partly_shaped()) return {};
    if (result.rank() == model.rank()) return result;
    if (ElementGuesses::any()) return {};
    fail<ShapeError>(pairing_.op, "{}. In a compiled function their ranks must match.", mismatch());
  }

  ArmDraft draft_of(std::size_t arm) const {
    const HoistedRegion region(arms_[arm]);
    Trace trace;
    const Tensors replayed = region.replay({});
    ArmDraft draft;
    Tensors results;
    std::int64_t output = 0;
    const auto give = [&](const Tensor& result) {
      if (result.defined()) results.push_back(result);
      if (result.defined()) draft.outputs.push_back(output);
      ++output;
    };
    for (std::size_t i = 0; i < places_.size(); ++i) {
      if (places_[i].is_same_in_all()) continue;
      give(fitted(places_[i], arm, replayed[i]));
      if (places_[i].is_partly_shaped()) give(to_tensor(dim(replayed[i], 0), int64));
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
  if (choice.is_symbolic()) return BranchTracer(op, bodies).emit(choice);
  const auto index = static_cast<std::uint32_t>(choice.item<std::int32_t>());
  return with_numbers_as_tensors(bodies[std::min<std::size_t>(index, bodies.size() - 1)]());
}

}  // namespace

Nest switch_case(const Tensor& index, const std::vector<BranchBody>& branches) {
  if (branches.empty()) fail<ValueError>("switch_case", "needs at least one branch.");
  const Tensor choice = composed("switch_case", [&] {
    const Tensor given = Dim(index).tensor();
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
