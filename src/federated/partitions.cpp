#include "tideflow/federated/partitions.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numbers>
#include <numeric>

#include "data/randomness.h"
#include "runtime/apply.h"
#include "tideflow/ops/math.h"
#include "tideflow/ops/random.h"

namespace tideflow::federated {
namespace {

void require_enough(std::string_view op, std::int64_t examples, std::int64_t parts,
                    std::string_view kind) {
  if (parts >= 1 && parts <= examples) return;
  fail<ValueError>(op, "{} examples cannot be shared among {} {}.", examples, parts, kind);
}

Ints shuffled(const Ints& numbers, std::int64_t seed, std::int64_t use) {
  return random::stateless_shuffle(constant(numbers), constant({seed, use}))
      .to_vector<std::int64_t>();
}

Ints counting_to(std::int64_t count) {
  Ints numbers(count);
  std::iota(numbers.begin(), numbers.end(), 0);
  return numbers;
}

/// The examples of each class, in random order.
std::vector<Ints> examples_by_class(std::string_view op, const Tensor& labels, std::int64_t seed) {
  if (labels.rank() != 1 && (labels.rank() != 2 || labels.shape()[1] != 1)) {
    fail<ShapeError>(op, "it needs one class number for each example, but the labels are {}.",
                     labels.spec());
  }
  const std::vector<double> numbers =
      composed(op, [&] { return cast(labels, float64).to_vector<double>(); });
  std::map<double, Ints> classes;
  for (const std::int64_t example : shuffled(counting_to(std::ssize(numbers)), seed, 0)) {
    const double label = numbers[example];
    if (std::trunc(label) != label) fail<ValueError>(op, "the label {} is no class number.", label);
    classes[label].push_back(example);
  }
  std::vector<Ints> examples;
  examples.reserve(classes.size());
  for (auto& [label, own] : classes) examples.push_back(std::move(own));
  return examples;
}

/// Adds to `client` the `index`-th of `parts` even stretches of `examples`.
void add_stretch(Ints& client, const Ints& examples, std::int64_t index, std::int64_t parts) {
  const auto edge = [&](std::int64_t part) {
    return examples.begin() + std::ssize(examples) * part / parts;
  };
  client.insert(client.end(), edge(index), edge(index + 1));
}

Partition in_rising_order(Partition partition) {
  for (Ints& client : partition) std::ranges::sort(client);
  return partition;
}

/// The standard library's distributions differ between its implementations, and a seed should mean
/// one partition everywhere.
class GammaDraws {
 public:
  explicit GammaDraws(std::int64_t seed) : seed_(seed) {}

  /// By Marsaglia and Tsang's method. For a small `shape` only the logarithm is above zero.
  double next_logarithm(double shape) {
    const double d = shape + 2.0 / 3;
    while (true) {
      const double radius = std::sqrt(-2 * std::log(unit()));
      const double normal = radius * std::cos(2 * std::numbers::pi * unit());
      const double v = std::pow(1 + normal / std::sqrt(9 * d), 3);
      if (v <= 0 || std::log(unit()) >= normal * normal / 2 + d * (1 - v + std::log(v))) continue;
      return std::log(d * v) + std::log(unit()) / shape;
    }
  }

 private:
  /// In (0, 1].
  double unit() {
    return static_cast<double>((static_cast<std::uint64_t>(data::draw_at(seed_, count_++)) >> 11U) +
                               1) *
           0x1p-53;
  }

  std::int64_t seed_;
  std::int64_t count_ = 0;
};

/// The running totals of one draw from the distribution, up to a common factor.
std::vector<double> dirichlet_totals(GammaDraws& draws, std::int64_t clients, double alpha) {
  std::vector<double> totals(clients);
  for (double& logarithm : totals) logarithm = draws.next_logarithm(alpha);
  const double peak = std::ranges::max(totals);
  double total = 0;
  for (double& entry : totals) entry = total += entry == peak ? 1 : std::exp(entry - peak);
  return totals;
}

}  // namespace

Partition iid_partition(std::int64_t examples, std::int64_t clients, std::int64_t seed) {
  require_enough("iid_partition", examples, clients, "clients");
  const Ints order = shuffled(counting_to(examples), seed, 0);
  Partition partition(clients);
  for (std::int64_t client = 0; client < clients; ++client)
    add_stretch(partition[client], order, client, clients);
  return in_rising_order(std::move(partition));
}

Partition shard_partition(const Tensor& labels, std::int64_t clients,
                          std::int64_t shards_per_client, std::int64_t seed) {
  constexpr std::string_view kOp = "shard_partition";
  Ints sorted;
  for (const Ints& own : examples_by_class(kOp, labels, seed))
    sorted.insert(sorted.end(), own.begin(), own.end());
  require_enough(kOp, std::ssize(sorted), clients, "clients");
  require_enough(kOp, std::ssize(sorted), shards_per_client, "shards of one client");
  const std::int64_t shards = clients * shards_per_client;
  require_enough(kOp, std::ssize(sorted), shards, "shards");
  const Ints order = shuffled(counting_to(shards), seed, 1);
  Partition partition(clients);
  for (std::int64_t turn = 0; turn < shards; ++turn)
    add_stretch(partition[turn % clients], sorted, order[turn], shards);
  return in_rising_order(std::move(partition));
}

Partition dirichlet_partition(const Tensor& labels, std::int64_t clients, double alpha,
                              std::int64_t seed) {
  constexpr std::string_view kOp = "dirichlet_partition";
  const std::vector<Ints> classes = examples_by_class(kOp, labels, seed);
  require_enough(kOp, labels.shape()[0], clients, "clients");
  if (!(alpha > 0 && std::isfinite(alpha)))
    fail<ValueError>(kOp, "`alpha` must be positive and finite, but is {}.", alpha);
  GammaDraws draws(seed);
  Partition partition(clients);
  for (const Ints& examples : classes) {
    const std::vector<double> totals = dirichlet_totals(draws, clients, alpha);
    auto first = examples.begin();
    for (std::int64_t client = 0; client < clients; ++client) {
      const auto last = examples.begin() + std::llround(totals[client] / totals.back() *
                                                        static_cast<double>(examples.size()));
      partition[client].insert(partition[client].end(), std::exchange(first, last), last);
    }
  }
  for (Ints& client : partition) {
    if (!client.empty()) continue;
    Ints& largest = *std::ranges::max_element(partition, {}, &Ints::size);
    client.push_back(largest.back());
    largest.pop_back();
  }
  return in_rising_order(std::move(partition));
}

}  // namespace tideflow::federated
