#include "graph/resources.h"

#include "core/format.h"
#include "tideflow/core/error.h"

namespace tideflow::graph {

VariableView*& VariableView::present() {
  thread_local VariableView* view = nullptr;
  return view;
}

void VariableResource::require_assignable(const TensorSpec& spec) const {
  if (spec.covers(spec_)) return;
  const std::string message =
      fmt::format("cannot assign {} to the variable \"{}\", which is {}.", spec, name_, spec_);
  if (spec.dtype != spec_.dtype) throw DTypeError(message);
  throw ShapeError(message);
}

VariableStorage& VariableResource::storage() {
  VariableView* view = VariableView::present();
  return view != nullptr ? view->storage_of(*this) : shared_;
}

Array VariableResource::load() {
  VariableStorage& own = storage();
  const std::lock_guard lock(own.mutex);
  return own.value;
}

void VariableResource::store(Array value) {
  require_assignable(value.spec());
  VariableStorage& own = storage();
  // Swapping frees the old buffer after the lock is gone: a borrowed one may call into its host.
  const std::lock_guard lock(own.mutex);
  std::swap(own.value, value);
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
