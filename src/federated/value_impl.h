#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <string>
#include <string_view>

#include "cpu/threads.h"
#include "distribute/job.h"
#include "tideflow/federated/values.h"

namespace tideflow::federated {

struct Value::Impl {
  /// Of the client at this position in `clients`, which this process must hold.
  Nest read(std::size_t position) const;
  /// Whether it is at the clients, and may differ between them.
  bool is_per_client() const { return !clients.empty(); }

  Placement placement = Placement::server;
  /// Those that were dropped keep their position.
  Ints clients{};
  /// By position.
  std::map<std::size_t, std::string> failures{};
  /// If it is set, each worker holds only its `positions_of_worker`.
  distribute::Job* job = nullptr;
  /// Large tensors may be left in a `ResultStore`.
  std::function<Nest(std::size_t position)> stored;
};

/// With each variable's present value in its place, so that no later assignment changes it.
Nest with_variables_read(const Nest& nest);

/// Workers have runs of clients, so that a sum can pass from one to the next in the clients' order.
cpu::Range positions_of_worker(std::size_t clients, const distribute::Job* job);

/// For values that go together: their clients, their failures and who holds them. Throws ValueError
/// unless those that differ by client are for the same clients.
Value::Impl joint_layout(std::string_view op, const std::vector<Value>& values);

}  // namespace tideflow::federated
