#include "tideflow/federated/client_data.h"

#include <algorithm>
#include <memory>
#include <set>
#include <utility>

#include "data/randomness.h"
#include "runtime/apply.h"
#include "train/example_rows.h"

namespace tideflow::federated {
namespace {

constexpr std::string_view kClientData = "ClientData";

ClientData listed_clients(std::vector<Examples> clients) {
  const auto count = std::ssize(clients);
  return {count, [clients = std::move(clients)](std::int64_t client) { return clients[client]; }};
}

ClientData partitioned_clients(const Batch& all, Partition partition) {
  const std::int64_t rows = count_examples(all);
  for (std::size_t client = 0; client < partition.size(); ++client) {
    for (const std::int64_t row : partition[client]) {
      if (row >= 0 && row < rows) continue;
      fail<IndexError>(kClientData, "client {} has the example {}, but there are {}.", client, row,
                       rows);
    }
  }
  const auto shared = std::make_shared<const Partition>(std::move(partition));
  return {std::ssize(*shared), [all, shared](std::int64_t client) {
            const Tensor own = constant((*shared)[client]);
            return Examples(gather_examples(all.x, own), gather_examples(all.y, own),
                            gather_examples(all.sample_weight, own));
          }};
}

}  // namespace

ClientData::ClientData(std::int64_t clients, Load load) : size_(clients), load_(std::move(load)) {
  if (size_ < 1)
    fail<ValueError>(kClientData, "there must be a client, but the count is {}.", size_);
}

ClientData::ClientData(std::vector<Examples> clients)
    : ClientData(listed_clients(std::move(clients))) {}

ClientData::ClientData(const Batch& all, Partition partition)
    : ClientData(partitioned_clients(all, std::move(partition))) {}

Examples ClientData::examples(std::int64_t client) const {
  if (client >= 0 && client < size_) return load_(client);
  fail<IndexError>(kClientData, "there is no client {} among {}.", client, size_);
}

// Floyd's method takes no longer for a million clients than for the few that it picks.
Ints sample_clients(std::int64_t clients, std::int64_t count, std::int64_t seed,
                    std::int64_t round) {
  if (count < 1 || count > clients)
    fail<ValueError>("sample_clients", "cannot pick {} of {} clients.", count, clients);
  const std::int64_t of_round = data::draw_at(seed, round);
  std::set<std::int64_t> picked;
  for (std::int64_t last = clients - count; last < clients; ++last) {
    const auto drawn = static_cast<std::int64_t>(
        static_cast<std::uint64_t>(data::draw_at(of_round, last)) % (last + 1));
    if (!picked.insert(drawn).second) picked.insert(last);
  }
  return {picked.begin(), picked.end()};
}

}  // namespace tideflow::federated
