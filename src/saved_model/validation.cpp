#include "saved_model/validation.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <span>

#include "graph/branch.h"
#include "graph/loop.h"
#include "tideflow/core/error.h"

namespace tideflow::saved_model {
namespace {

using Operands = std::span<const TensorSpec>;

bool may_be_alike(const TensorSpec& a, const TensorSpec& b) {
  return a.dtype == b.dtype && a.shape.is_compatible_with(b.shape);
}

bool takes(const graph::Graph& region, Operands operands) {
  return std::ranges::equal(
      region.parameters(), operands,
      [&](graph::Value value, const auto& spec) { return may_be_alike(region.spec(value), spec); });
}

bool is_within(std::int64_t value, std::size_t end) {
  return value >= 0 && static_cast<std::size_t>(value) < end;
}

bool is_sound_loop(Operands operands, const graph::Attrs& attrs) {
  const graph::Graph& body = *attrs.region("body");
  const std::size_t results = body.results().size();
  if (attrs.ints("steps").size() != 1 || body.parameters().size() != operands.size() ||
      !is_within(attrs.integer("carries"), std::min(operands.size(), results) + 1)) {
    return false;
  }
  const graph::Loop loop = graph::Loop::of(attrs);
  for (std::size_t i = 0; i < loop.carries; ++i) {
    if (!may_be_alike(body.spec(body.parameters()[i]), body.spec(body.results()[i]))) return false;
  }
  const bool has_condition = loop.carries > 0 && operands[0] == TensorSpec{{}, boolean};
  return is_within(attrs.integer("sliced"), operands.size() - loop.carries + 1) &&
         is_within(attrs.integer("residuals"), results - loop.carries + 1) &&
         (!loop.conditional || (has_condition && !loop.reversed)) &&
         std::ranges::all_of(loop.varying, [&](auto i) { return is_within(i, loop.carries); });
}

bool is_sound_branch(Operands operands, const graph::Attrs& attrs) {
  // An output that no arm gives any more keeps its place.
  constexpr std::size_t kMostOutputs = std::size_t{1} << 20U;
  const graph::Branch branch = graph::Branch::of(attrs);
  if (branch.arms.empty() || operands.empty() || operands[0] != TensorSpec{{}, int32}) return false;
  return std::ranges::all_of(branch.arms, [&](const graph::Branch::Arm& arm) {
    return takes(*arm.body, operands.subspan(1)) &&
           std::set(arm.outputs.begin(), arm.outputs.end()).size() == arm.body->results().size() &&
           arm.outputs.size() == arm.body->results().size() &&
           std::ranges::all_of(arm.outputs, [](auto i) { return is_within(i, kMostOutputs); });
  });
}

bool is_sound_rule(Operands operands, const graph::Attrs& attrs) {
  const graph::Graph& rule = *attrs.region("rule");
  const Ints& targets = attrs.ints("targets");
  return is_within(attrs.integer("outputs"), rule.parameters().size() + 1) &&
         rule.parameters().size() <= operands.size() && targets.size() == rule.results().size() &&
         std::ranges::all_of(targets, [&](auto i) { return is_within(i, operands.size()); });
}

bool is_sound(const graph::SavedOp& saved, Operands operands, const graph::Attrs& attrs) {
  if (saved.operands != graph::SavedOp::kAnyCount) return std::ssize(operands) == saved.operands;
  const std::string_view name = saved.op->name;
  if (name == graph::names::kLoop) return is_sound_loop(operands, attrs);
  if (name == graph::names::kBranch) return is_sound_branch(operands, attrs);
  if (name == "custom_gradient") return is_sound_rule(operands, attrs);
  if (name == "no_further_gradient")
    return is_within(attrs.integer("outputs"), operands.size() + 1);
  if (name == "recompute") {
    const graph::Graph& body = *attrs.region("body");
    return body.results().size() <= operands.size() &&
           takes(body, operands.subspan(body.results().size()));
  }
  return name == "host_call" || !operands.empty();
}

}  // namespace

void check_use(const graph::SavedOp& saved, const graph::Specs& inputs, const graph::Attrs& attrs) {
  const auto is_size = [](const TensorSpec& spec) {
    return spec.shape.rank() == 0 && (spec.dtype == int32 || spec.dtype == int64);
  };
  const Operands all = inputs;
  const std::size_t sizes = attrs.dynamic_count();
  if (sizes <= all.size() && std::ranges::all_of(all.last(sizes), is_size) &&
      is_sound(saved, all.first(all.size() - sizes), attrs)) {
    return;
  }
  throw ValueError(fmt::format("a \"{}\" does not fit its {} inputs.", saved.op->name, all.size()));
}

}  // namespace tideflow::saved_model
