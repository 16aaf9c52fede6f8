// Sharing out the examples of one data set among simulated clients. Every example goes to exactly
// one client, and the result depends only on the arguments. Each throws ValueError if the clients
// cannot all get some.
#pragma once

#include <cstdint>
#include <vector>

#include "tideflow/runtime/tensor.h"

namespace tideflow::federated {

/// The numbers of each client's examples, in rising order.
using Partition = std::vector<Ints>;

/// At random, in parts that differ by at most one example.
Partition iid_partition(std::int64_t examples, std::int64_t clients, std::int64_t seed = 0);

// `labels` are class numbers, [examples] or [examples, 1].

/// Sorts by label, cuts into shards and deals them at random, so that a client sees few classes.
Partition shard_partition(const Tensor& labels, std::int64_t clients,
                          std::int64_t shards_per_client = 2, std::int64_t seed = 0);

/// Shares out each class in proportions from a symmetric Dirichlet distribution. A small `alpha`
/// gives a class to few clients, and a large one to all alike. A client that would have nothing
/// takes an example from the largest.
Partition dirichlet_partition(const Tensor& labels, std::int64_t clients, double alpha,
                              std::int64_t seed = 0);

}  // namespace tideflow::federated
