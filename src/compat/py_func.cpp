#include <memory>
#include <mutex>

#include "compat/late.h"
#include "compat/session_state.h"
#include "runtime/apply.h"
#include "tideflow/compat/operations.h"
#include "tideflow/ops/host.h"

namespace tideflow::v1 {
namespace {

/// The specs of a function's results, as far as they have been seen.
class LearntSpecs {
 public:
  explicit LearntSpecs(const std::vector<DType>& dtypes) {
    for (const DType dtype : dtypes) specs_.push_back({{}, dtype});
  }

  graph::Specs get() const {
    const std::scoped_lock lock(mutex_);
    return specs_;
  }
  void set_rank(std::size_t result, int rank) {
    const std::scoped_lock lock(mutex_);
    specs_[result].shape = Ints(rank, kUnknown);
  }

 private:
  mutable std::mutex mutex_;
  graph::Specs specs_;
};

void require_ranks(const Tensors& results, const graph::Specs& compiled_for, LearntSpecs& learnt) {
  std::string complaint;
  for (std::size_t i = 0; i < std::min(results.size(), compiled_for.size()); ++i) {
    if (results[i].rank() == compiled_for[i].shape.rank()) continue;
    learnt.set_rank(i, results[i].rank());
    complaint = fmt::format(
        "py_func: a result is {}, but was taken to be {}. Call set_shape on it, with None for each "
        "size that varies.",
        results[i].spec(), compiled_for[i]);
  }
  if (!complaint.empty()) throw RanksChanged(complaint);
}

}  // namespace

Tensors py_func(const std::function<Tensors(const Tensors&)>& function, const Tensors& inputs,
                const std::vector<DType>& dtypes) {
  const ImplicitGraph implicit(inputs);
  if (!is_building_graph()) fail<StateError>(kPyFunc, "call it in a graph, outside its loops.");
  const auto learnt = std::make_shared<LearntSpecs>(dtypes);
  LateCode code{.name = std::string(kPyFunc), .results = learnt->get(), .has_effects = true};
  code.hear_rank = [learnt](std::size_t result, int rank) { learnt->set_rank(result, rank); };
  code.body = [function, learnt](const Tensors& given, GradientTape& /*tape*/) {
    const graph::Specs specs = learnt->get();
    const auto call = [=](const Tensors& arguments) {
      std::map<const void*, Tensors>& returned = *PresentRun::required(kPyFunc).returned;
      if (!returned.contains(learnt.get())) returned.emplace(learnt.get(), function(arguments));
      require_ranks(returned.at(learnt.get()), specs, *learnt);
      return returned.at(learnt.get());
    };
    return host_function(std::string(kPyFunc), call, given, specs);
  };
  Tensors results = add_late(std::move(code), inputs);
  for (const Tensor& result : results)
    Graph::State::current().set_open_rank(result.impl().value, true);
  return results;
}

}  // namespace tideflow::v1
