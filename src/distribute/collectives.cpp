#include "distribute/collectives.h"

#include <utility>

#include "distribute/running_replica.h"
#include "ops/definition.h"
#include "runtime/tensor_impl.h"
#include "tideflow/ops/creation.h"
#include "tideflow/ops/indexing.h"
#include "tideflow/ops/math.h"
#include "tideflow/ops/reductions.h"
#include "tideflow/ops/shapes.h"

namespace tideflow::distribute {
namespace {

using graph::VariableAccess;

Specs first_input_only(const Signature& s) { return {s.input(0)}; }

/// (total, own) -> total. Each replica's use of the total depends on every replica's part.
const OpDef kSumOfReplicas = {
    .name = "sum_of_replicas",
    .kind = OpKind::view,
    .infer = first_input_only,
    .gradient = [](const Backward& b) -> Gradients {
      return {Tensor(), sum_over_replicas("differentiating a sum", {b.upstream()})[0]};
    },
};

/// (whole, own, start) {axis} -> whole
const OpDef kJoinOfReplicas = {
    .name = "join_of_replicas",
    .kind = OpKind::view,
    .infer = first_input_only,
    .gradient = [](const Backward& b) -> Gradients {
      Dims begin = Ints(b.input(1).rank(), 0);
      begin[b.attrs().integer("axis")] = b.input(2);
      const Tensor whole = sum_over_replicas("differentiating a join", {b.upstream()})[0];
      return {Tensor(), slice(whole, begin, dims(b.input(1)))};
    },
};

/// (value, carrier) -> value
const OpDef kGradientTo = {
    .name = "gradient_to",
    .kind = OpKind::view,
    .infer = first_input_only,
    .gradient = [](const Backward& b) -> Gradients { return {Tensor(), b.upstream()}; },
};

Tensors column_of(const std::vector<Arrays>& all, std::size_t index) {
  Tensors column;
  for (const Arrays& said : all) {
    if (said.size() != all[0].size()) {
      throw ValueError(
          fmt::format("One replica gives {} tensors, but another {}.", all[0].size(), said.size()));
    }
    column.emplace_back(said[index]);
  }
  return column;
}

Tensor replica_number(const char* name, std::int64_t (*read)(const RunningReplica&)) {
  const auto body = [read](const Arrays&) {
    return Arrays{scalar_array(read(RunningReplica::present()))};
  };
  return call_host({name, {{{}, int64}}, VariableAccess::reads, body}, {})[0];
}

Tensor join_over_replicas(const Tensor& own, std::int64_t given_axis) {
  const std::int64_t axis = normalize_axis(given_axis, own.rank());
  const int count = thread_state().replication.count;
  if (count == 1) return own;
  const auto [whole, sizes] = exchanged_parts(exchange_among_replicas, count, own, axis);
  const Tensor start = reduce_sum(where(range(Tensor(count)) < replica_id(), sizes, 0));
  return apply(kJoinOfReplicas, {whole, own, start}, {{"axis", axis}});
}

}  // namespace

std::vector<Arrays> exchange_among_replicas(std::string_view purpose, const Arrays& own) {
  return RunningReplica::present().exchange(purpose, own);
}

Tensors exchanged_sums(const Exchange& exchange, const std::string& purpose, const Tensors& own) {
  Specs specs;
  for (const Tensor& part : own) specs.push_back(part.spec());
  const auto body = [=](const Arrays& given) {
    const std::vector<Arrays> all = exchange(purpose, given);
    Arrays sums;
    while (sums.size() < given.size()) {
      sums.push_back(
          composed("all_reduce", [&] { return add_n(column_of(all, sums.size())).array(); }));
    }
    return sums;
  };
  return call_host({"all_reduce", specs, VariableAccess::reads, body}, own);
}

Joined exchanged_parts(const Exchange& exchange, int members, const Tensor& own,
                       std::int64_t axis) {
  Ints shape = own.shape().sizes();
  shape[normalize_axis(axis, own.rank())] = kUnknown;
  const auto body = [=](const Arrays& given) {
    const Tensors parts = column_of(exchange("gathering a tensor", given), 0);
    const Tensor whole = composed("all_gather", [&] { return concat(parts, axis); });
    Ints sizes;
    for (const Tensor& part : parts) sizes.push_back(part.shape()[axis]);
    return Arrays{whole.array(), constant(sizes).array()};
  };
  const Tensors results = call_host(
      {"all_gather", {{shape, own.dtype()}, {{members}, int64}}, VariableAccess::reads, body},
      {own});
  return {results[0], results[1]};
}

bool is_replicated() { return thread_state().replication.count > 1; }

Tensors sum_over_replicas(const std::string& purpose, const Tensors& own) {
  if (!is_replicated()) return own;
  Tensors sums = exchanged_sums(exchange_among_replicas, purpose, own);
  for (std::size_t i = 0; i < own.size(); ++i) sums[i] = apply(kSumOfReplicas, {sums[i], own[i]});
  return sums;
}

RowCounts replica_row_counts() {
  return {replica_number("replica_rows", [](const RunningReplica& r) { return r.rows().count; }),
          replica_number("batch_rows", [](const RunningReplica& r) { return r.rows().of_all; })};
}

Tensor with_gradient_to(const Tensor& carrier, const Tensor& value) {
  return apply(kGradientTo, {value, carrier});
}

void combine_variables() {
  if (!is_replicated()) return;
  const auto body = [](const Arrays&) {
    if (RunningReplica* replica = RunningReplica::find()) replica->settle("reading a metric");
    return Arrays();
  };
  call_host({"combine_variables", {}, VariableAccess::writes, body}, {});
}

void agree_on_variables(const std::function<Variables()>& list) {
  if (!is_replicated()) return;
  const auto body = [variables = list()](const Arrays&) {
    if (RunningReplica* replica = RunningReplica::find()) replica->agree_on(variables);
    return Arrays();
  };
  call_host({"agree_on_variables", {}, VariableAccess::reads, body}, {});
}

Tensor replica_id() {
  if (!is_replicated()) return scalar(0, int32);
  return cast(
      replica_number("replica_id", [](const RunningReplica& r) -> std::int64_t { return r.id(); }),
      int32);
}

Nest all_reduce(ReduceOp op, const Nest& value) {
  Nest sums =
      value.with_tensors(sum_over_replicas("in all_reduce", value.map(without_literal).flatten()));
  if (op == ReduceOp::sum) return sums;
  return sums.map([](const Tensor& sum) { return sum / thread_state().replication.count; });
}

Nest all_gather(const Nest& value, std::int64_t axis) {
  return value.map([&](const Tensor& own) {
    if (own.rank() == 0)
      fail<ShapeError>("all_gather", "scalars cannot be joined. Give them an axis.");
    return join_over_replicas(own, axis);
  });
}

}  // namespace tideflow::distribute
