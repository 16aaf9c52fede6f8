#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "tideflow/federated/partitions.h"
#include "tideflow/train/examples.h"

namespace tideflow::federated {

/// The examples of the clients 0 to `size() - 1`: tensors, or a dataset of batches.
class ClientData {
 public:
  using Load = std::function<Examples(std::int64_t client)>;

  /// `load` is called each time that a client runs, on any thread. Throws ValueError unless there
  /// is a client.
  ClientData(std::int64_t clients, Load load);
  explicit ClientData(std::vector<Examples> clients);
  /// A client's rows are copied only while it runs. Throws IndexError for a row that `all` lacks.
  ClientData(const Batch& all, Partition partition);

  std::int64_t size() const { return size_; }
  /// Throws IndexError if there is no such client.
  Examples examples(std::int64_t client) const;

 private:
  std::int64_t size_;
  Load load_;
};

/// `count` different clients of so many, in rising order. They depend only on the arguments.
Ints sample_clients(std::int64_t clients, std::int64_t count, std::int64_t seed,
                    std::int64_t round);

}  // namespace tideflow::federated
