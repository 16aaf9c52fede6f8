#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "graph/resources.h"
#include "runtime/backward.h"
#include "tideflow/runtime/variable.h"

namespace tideflow {

class OpenGraph;

class Variable::State : public graph::VariableResource, public std::enable_shared_from_this<State> {
 public:
  State(const std::string& name, Array value, bool is_trainable);

  /// What a replica on a thread starts from. The caller has no copies of variables.
  Array value_on_replica(std::size_t replica);

  /// Stands for the variable on a tape: each read is recorded as a copy of it.
  const Tensor source;
  /// The name again, in a form that tensors can keep without keeping the variable.
  const std::shared_ptr<const std::string> shared_name;
  std::atomic<bool> trainable;
  /// Freezing does not change this.
  const bool was_made_trainable;
  Aggregation aggregation = Aggregation::first_replica;
  /// Whether it is a seed and a count: of the keys of a stream, or the passes over a dataset.
  bool counts_draws = false;
  /// Whether an optimizer updates it, and so does that alike on all replicas.
  std::atomic<bool> is_optimized = false;
  /// What each replica on a thread has left in it. These hold until the variable is assigned, which
  /// shows in that it no longer shares the buffer of the first.
  Arrays by_replica;
  /// The number by which all processes of a job know it, once they have agreed on its value.
  std::optional<std::int64_t> job_id;
  /// What optimizers apply after each update, if anything.
  std::function<Tensor(const Tensor&)> constraint;
  /// The graph that it was made for, if any. Each session of that has its own value.
  std::weak_ptr<OpenGraph> graph;
};

/// Of a `read_variable` or an `assign_variable`.
Variable variable_from(const graph::Attrs& attrs);

/// How a tape sees that reading `variable` gave `value`.
Record record_of_read(const Variable& variable, const Tensor& value);

}  // namespace tideflow
