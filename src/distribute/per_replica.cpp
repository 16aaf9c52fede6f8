#include "tideflow/distribute/per_replica.h"

#include <algorithm>
#include <memory>

#include "data/nest_leaves.h"
#include "distribute/replica_nests.h"
#include "runtime/apply.h"
#include "runtime/nest_items.h"

namespace tideflow::distribute {
namespace {

struct PerReplicaLeaf final : HostValue {
  explicit PerReplicaLeaf(Nest list) : list(std::move(list)) {}

  bool equals(const HostValue& other) const override {
    const auto* leaf = dynamic_cast<const PerReplicaLeaf*>(&other);
    return leaf != nullptr && leaf->list.has_structure_of(list);
  }
  std::string describe() const override { return "PerReplica" + to_string(list); }
  Tensors tensors() const override { return list.flatten(); }
  std::shared_ptr<const HostValue> with_tensors(const Tensors& tensors) const override {
    return std::make_shared<PerReplicaLeaf>(list.with_tensors(tensors));
  }

  Nest list;
};

}  // namespace

Nest PerReplica::to_nest() const {
  return Nest::of(std::make_shared<const PerReplicaLeaf>(Nest::list(values_)));
}

bool PerReplica::is_per_replica(const Nest& nest) {
  return data::host_value_as<PerReplicaLeaf>(nest) != nullptr;
}

PerReplica PerReplica::from_nest(const Nest& nest) {
  if (const auto* leaf = data::host_value_as<PerReplicaLeaf>(nest))
    return PerReplica(leaf->list.items());
  throw DTypeError(fmt::format("Expected a PerReplica, but got {}.", to_string(nest)));
}

bool holds_per_replica(const Nest& nest) {
  return PerReplica::is_per_replica(nest) || std::ranges::any_of(nest.items(), holds_per_replica);
}

std::vector<Nest> parts_for_replicas(const Nest& nest, int replicas) {
  std::vector<Nest> parts;
  while (std::ssize(parts) < replicas) {
    parts.push_back(data::map_leaves(nest, [&](const Nest& leaf) {
      const auto* values = data::host_value_as<PerReplicaLeaf>(leaf);
      if (values == nullptr) return leaf;
      if (std::ssize(values->list.items()) == replicas) return values->list.at(parts.size());
      throw ValueError(fmt::format(
          "A PerReplica has {} values, but the strategy has {} replicas in this process.",
          values->list.items().size(), replicas));
    }));
  }
  return parts;
}

Nest as_per_replica(const std::vector<Nest>& parts) {
  const Nest& first = parts.front();
  const auto is_alike = [&](const Nest& part) {
    return part.kind() == first.kind() && part.keys() == first.keys() &&
           part.items().size() == first.items().size();
  };
  if (!is_container(first) || !std::ranges::all_of(parts, is_alike)) {
    const auto is_same = [&](const Nest& part) { return part.has_structure_of(first); };
    return first.flatten().empty() && std::ranges::all_of(parts, is_same)
               ? first
               : PerReplica(parts).to_nest();
  }
  std::vector<Nest> items;
  while (items.size() < first.items().size()) {
    std::vector<Nest> column;
    column.reserve(parts.size());
    for (const Nest& part : parts) column.push_back(part.at(items.size()));
    items.push_back(as_per_replica(column));
  }
  return with_items(first, std::move(items));
}

Tensor first_with_rows(const Nest& nest) {
  for (const Tensor& tensor : nest.flatten()) {
    if (tensor.rank() > 0) return tensor;
  }
  return {};
}

}  // namespace tideflow::distribute
