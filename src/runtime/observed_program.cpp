#include "runtime/observed_program.h"

#include <algorithm>
#include <optional>
#include <unordered_map>
#include <utility>

#include "compiler/observers.h"
#include "compiler/regions.h"
#include "runtime/rerun.h"

namespace tideflow {

/// The graph with one choice of its summaries.
struct ObservedProgram::Variant {
  explicit Variant(const Traced& chosen)
      : chosen(chosen),
        tapped({compiler::guard_observers(chosen.graph), chosen.captures}, Program::kAsItIs) {}

  Traced chosen;
  Program tapped;

  std::mutex mutex;
  /// By the id of a plan of `tapped`.
  std::unordered_map<std::uint64_t, bool> is_harmless;
  std::optional<Rerun> rerun;
};

std::unique_ptr<const ObservedProgram> ObservedProgram::of(const Traced& traced) {
  std::vector<const graph::Observer*> observers;
  compiler::for_each_node(traced.graph, [&](const graph::Node& node) {
    if (const graph::Observer* observer = graph::observer_of(node)) observers.push_back(observer);
  });
  if (observers.empty()) return nullptr;
  return std::make_unique<const ObservedProgram>(traced, std::move(observers));
}

ObservedProgram::ObservedProgram(Traced traced, std::vector<const graph::Observer*> observers)
    : traced_(std::move(traced)),
      observers_(std::move(observers)),
      quiet_({compiler::keep_observers(traced_.graph, [](const auto&) { return false; }),
              traced_.captures},
             Program::kAsItIs),
      has_loops_(compiler::has_loops(traced_.graph)) {}

Tensors ObservedProgram::run(const Tensors& arguments) const {
  std::vector<bool> wanted;
  wanted.reserve(observers_.size());
  for (const graph::Observer* observer : observers_) wanted.push_back(observer->is_wanted());
  if (std::find(wanted.begin(), wanted.end(), true) == wanted.end()) return quiet_.run(arguments);

  const Override chosen(thread_state().runs_chosen_observers, true);
  const std::shared_ptr<Variant> variant = variant_for(wanted);
  if (!has_loops_ || can_tap(*variant, arguments)) return variant->tapped.run(arguments);
  return variant->rerun.value().run(arguments);
}

std::shared_ptr<ObservedProgram::Variant> ObservedProgram::variant_for(
    const std::vector<bool>& wanted) const {
  constexpr std::size_t kMostVariants = 16;
  const std::scoped_lock lock(mutex_);
  if (const auto found = variants_.find(wanted); found != variants_.end()) return found->second;
  if (variants_.size() == kMostVariants) variants_.clear();
  const auto is_wanted = [&](const graph::Observer& observer) -> bool {
    return wanted[std::ranges::find(observers_, &observer) - observers_.begin()];
  };
  return variants_[wanted] = std::make_shared<Variant>(
             Traced{compiler::keep_observers(traced_.graph, is_wanted), traced_.captures});
}

bool ObservedProgram::can_tap(Variant& variant, const Tensors& arguments) const {
  constexpr std::size_t kMostVerdicts = 1024;
  const std::shared_ptr<const Plan> plan = variant.tapped.plan_for(arguments);
  const std::scoped_lock lock(variant.mutex);
  if (const auto found = variant.is_harmless.find(plan->id); found != variant.is_harmless.end()) {
    return found->second;
  }
  const bool is_same =
      compiler::have_same_arithmetic(plan->graph, quiet_.plan_for(arguments)->graph);
  if (!is_same && !variant.rerun) variant.rerun.emplace(quiet_.graph(), variant.chosen);
  if (variant.is_harmless.size() == kMostVerdicts) variant.is_harmless.clear();
  return variant.is_harmless[plan->id] = is_same;
}

}  // namespace tideflow
