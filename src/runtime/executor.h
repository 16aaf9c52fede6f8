#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "runtime/plan.h"
#include "tideflow/runtime/tensor.h"

namespace tideflow {

/// Runs plans, one call at a time. It keeps its arena and its tables between calls, so that calling
/// the same plan again allocates nothing but the results.
class Executor {
 public:
  Tensors run(const Plan& plan, const Tensors& arguments);
  /// Takes the arguments away, so that the plan may update in place those that nothing else holds.
  Arrays run(const Plan& plan, Arrays& arguments);

 private:
  void prepare(const Plan& plan);
  template <class Result>
  std::vector<Result> take_results();
  void run_steps();
  void run_step(const Step& step);
  void allocate_outputs(const Step& step);
  void run_kernel(const Step& step);
  void run_updates(const Step& step);
  void run_on_arrays(const Step& step);

  void hold(graph::Value value, const Array& array);
  void release(graph::Value value);
  Array array_of(graph::Value value) const;

  const Plan* plan_ = nullptr;
  std::uint64_t prepared_plan_ = 0;
  std::shared_ptr<void> arena_;
  std::size_t arena_bytes_ = 0;
  /// By value. Arena values have only an address.
  std::vector<void*> addresses_;
  Arrays arrays_;
  std::vector<void*> operands_;
  std::optional<graph::DeviceGuard> device_guard_;
};

/// Executors for calls that may come from several threads at once. Memory follows the largest plan
/// and the number of concurrent calls.
class ExecutorPool {
 public:
  /// An executor whose call throws is dropped, and with it whatever the call still held.
  template <class Call>
  auto with_one(const Call& call) const {
    std::unique_ptr<Executor> executor = take();
    auto results = call(*executor);
    const std::lock_guard lock(mutex_);
    idle_.push_back(std::move(executor));
    return results;
  }

 private:
  std::unique_ptr<Executor> take() const;

  mutable std::mutex mutex_;
  mutable std::vector<std::unique_ptr<Executor>> idle_;
};

}  // namespace tideflow
