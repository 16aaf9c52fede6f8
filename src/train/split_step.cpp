#include "train/split_step.h"

#include <algorithm>
#include <utility>

#include "distribute/job.h"
#include "distribute/messages.h"
#include "distribute/mirroring.h"
#include "distribute/replica_nests.h"
#include "distribute/run.h"
#include "distribute/running_replica.h"
#include "distribute/split_step_notes.h"
#include "runtime/apply.h"
#include "tideflow/ops/math.h"
#include "train/example_rows.h"

namespace tideflow {
namespace {

using distribute::RunningReplica;

/// A tensor without elements, whose size a trace knows just when it knows those of the batch.
Tensor row_marker(std::int64_t rows) { return Tensor(Array({{rows, 0}, uint8})); }

/// What a replica's step gave, and for how many rows.
struct StepPart {
  Nest results;
  std::int64_t rows;
};

/// Metrics and losses are the same on all replicas. Any other float is taken for a mean over rows.
Nest combined_logs(const std::vector<StepPart>& parts) {
  std::vector<Tensors> values;
  values.reserve(parts.size());
  for (const StepPart& part : parts) values.push_back(part.results.flatten());
  std::size_t position = 0;
  return parts[0].results.map([&](const Tensor& first) {
    const std::size_t index = position++;
    const auto is_alike = [&](const Tensors& all) {
      return index < all.size() && all[index].spec() == first.spec();
    };
    const auto is_same = [&](const Tensors& all) {
      return identical(all[index].array(), first.array());
    };
    if (!is_floating(first.dtype()) || !std::ranges::all_of(values, is_alike) ||
        std::ranges::all_of(values, is_same)) {
      return first;
    }
    Tensors terms;
    std::int64_t rows = 0;
    for (std::size_t i = 0; i < parts.size(); ++i) {
      terms.push_back(multiply_no_nan(values[i][index], parts[i].rows));
      rows += parts[i].rows;
    }
    return divide_no_nan(add_n(terms), rows);
  });
}

/// A scalar is one for the whole batch.
Nest combined_predictions(const std::vector<StepPart>& parts) {
  std::vector<Nest> outputs;
  for (const StepPart& part : parts) {
    if (part.rows > 0 || outputs.empty()) outputs.push_back(part.results);
  }
  const Tensors first = outputs[0].flatten();
  auto like = first.begin();
  return join_examples(outputs).map([&](const Tensor& joined) {
    const Tensor& own = *like++;
    return own.rank() == 0 ? own : joined;
  });
}

std::vector<StepPart> parts_of_all_workers(distribute::Job& job, const StepPart& own) {
  Arrays message = {scalar_array(own.rows)};
  for (const Tensor& tensor : own.results.flatten()) message.push_back(tensor.array());
  std::vector<StepPart> parts;
  for (const Arrays& said : job.exchange("reporting a step", message)) {
    parts.push_back({own.results.with_tensors(Tensors(said.begin() + 1, said.end())),
                     distribute::number_in(said[0])});
  }
  return parts;
}

}  // namespace

Nest Model::SplitStep::operator()(Phase phase, const Function::Body& step, const Call& call,
                                  const Nest& batch, bool rows_vary) const {
  const int replicas = strategy_.num_replicas_in_sync();
  const bool is_distributed = distribute::holds_per_replica(batch);
  if (replicas == 1) {
    throw ValueError(
        fmt::format("The dataset is distributed, but \"{}\" was not made in the strategy's scope.",
                    model_.name()));
  }
  if (!is_distributed) distribute::compare_batches(strategy_.job(), batch);
  if (phase != Phase::predict && !model_.can_split_steps()) {
    return unsplit(step, call, is_distributed ? strategy_.gather(batch) : batch,
                   rows_vary || is_distributed);
  }

  const auto noted_step = [step](const Nest& arguments) {
    distribute::SplitStepNotes notes(dim(arguments.at(1), 0), dim(arguments.at(2), 0));
    return step(arguments.at(0));
  };
  std::vector<StepPart> parts(strategy_.num_local_replicas());
  const auto on_replica = [&](const Nest& own) {
    const ReplicaRows rows = RunningReplica::present().rows();
    const Nest arguments = Nest::list({own, row_marker(rows.count), row_marker(rows.of_all)});
    parts[thread_state().lane] = {
        call(noted_step, arguments, rows_vary || rows.of_all % replicas != 0), rows.count};
    return Nest();
  };
  distribute::run_replicas(strategy_, {.count = replicas, .has_whole_losses = true}, on_replica,
                           is_distributed ? batch : strategy_.distribute_batch(batch));
  if (distribute::Job* job = strategy_.job()) parts = parts_of_all_workers(*job, parts[0]);
  return phase == Phase::predict ? combined_predictions(parts) : combined_logs(parts);
}

Nest Model::SplitStep::unsplit(const Function::Body& step, const Call& call, const Nest& batch,
                               bool rows_vary) const {
  if (strategy_.job() != nullptr) {
    warn_once(fmt::format(
        "\"{}\" was loaded as graphs, which cannot be split, so every worker computes the whole "
        "batch. To share the work, build the model and call `load_weights`, or save it as .keras.",
        model_.name()));
  }
  return call(step, batch, rows_vary);
}

}  // namespace tideflow
