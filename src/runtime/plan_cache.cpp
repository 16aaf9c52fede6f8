#include "runtime/plan_cache.h"

#include "compiler/passes.h"
#include "runtime/op_table.h"

namespace tideflow {

std::shared_ptr<const Plan> PlanCache::add(graph::Specs specs, const graph::Graph& specialized,
                                           const graph::Device& device) const {
  constexpr std::size_t kMostPlans = 32;
  auto plan =
      std::make_shared<const Plan>(compiler::optimize(specialized, op_table(), device), device);
  const std::lock_guard lock(mutex_);
  entries_.insert(entries_.begin(), {std::move(specs), plan});
  if (entries_.size() > kMostPlans) entries_.pop_back();
  return plan;
}

}  // namespace tideflow
