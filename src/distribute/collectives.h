// Sums and joins of tensors over replicas or workers, as host calls. No gradient flows through the
// `exchanged_` ones: `sum_over_replicas` and `all_gather` add that.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "tideflow/distribute/replica.h"
#include "tideflow/runtime/variable.h"

namespace tideflow::distribute {

/// As `Job::exchange`.
using Exchange = std::function<std::vector<Arrays>(std::string_view purpose, const Arrays& own)>;

/// That of whichever replica runs the graph.
std::vector<Arrays> exchange_among_replicas(std::string_view purpose, const Arrays& own);

/// Added in the order of the members, so that all get the same bits.
Tensors exchanged_sums(const Exchange& exchange, const std::string& purpose, const Tensors& own);

struct Joined {
  Tensor whole;
  /// An int64 vector: each member's size along the axis.
  Tensor sizes;
};
Joined exchanged_parts(const Exchange& exchange, int members, const Tensor& own, std::int64_t axis);

/// Whether the code that is being run or traced is one of several replicas.
bool is_replicated();

/// `all_reduce` by sum, under another purpose.
Tensors sum_over_replicas(const std::string& purpose, const Tensors& own);

/// int64 scalars: how many rows this replica has, and how many all have.
struct RowCounts {
  Tensor own;
  Tensor of_all;
};
RowCounts replica_row_counts();

/// `value`, whose gradient goes to `carrier`, unchanged.
Tensor with_gradient_to(const Tensor& carrier, const Tensor& value);

/// See `RunningReplica::agree_on`. Outside replicas it does nothing.
void agree_on_variables(const std::function<Variables()>& list);

}  // namespace tideflow::distribute
