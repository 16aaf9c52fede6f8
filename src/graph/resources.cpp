#include "graph/resources.h"

#include "core/format.h"
#include "tideflow/core/error.h"

namespace tideflow::graph {

void VariableResource::require_assignable(const TensorSpec& spec) const {
  if (spec.covers(spec_)) return;
  const std::string message =
      fmt::format("cannot assign {} to the variable \"{}\", which is {}.", spec, name_, spec_);
  if (spec.dtype != spec_.dtype) throw DTypeError(message);
  throw ShapeError(message);
}

Array VariableResource::load() const {
  const std::lock_guard lock(mutex_);
  return value_;
}

void VariableResource::store(Array value) {
  require_assignable(value.spec());
  // Swapping frees the old buffer after the lock is gone: a borrowed one may call into its host.
  const std::lock_guard lock(mutex_);
  std::swap(value_, value);
}

Arrays HostFunction::operator()(const Arrays& arguments) const {
  Arrays results = body_(arguments);
  if (results.size() != results_.size()) {
    throw ValueError(
        fmt::format("{} returned {} values, not {}.", name_, results.size(), results_.size()));
  }
  for (std::size_t i = 0; i < results.size(); ++i) {
    if (results[i].defined() && results_[i].covers(results[i].spec())) continue;
    throw ValueError(fmt::format("{} returned {}, not {}.", name_, results[i].spec(), results_[i]));
  }
  return results;
}

VariableResource& variable_of(const Attrs& attrs) {
  return dynamic_cast<VariableResource&>(*attrs.resource("variable"));
}

const HostFunction& host_function_of(const Attrs& attrs) {
  return dynamic_cast<const HostFunction&>(*attrs.resource("function"));
}

}  // namespace tideflow::graph
