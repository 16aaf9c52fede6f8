#include "graph/parallel.h"

#include <string>

namespace tideflow::graph {

const OpDef kParallel = {
    .name = "parallel",
    .effect = Effect::nested,
    .infer =
        [](const Signature& use) {
          Specs outputs;
          for (const Region& shard : shards_of(use.attrs)) {
            for (const Value result : shard->results()) outputs.push_back(shard->spec(result));
          }
          return outputs;
        },
};

std::vector<Region> shards_of(const Attrs& attrs) {
  std::vector<Region> shards;
  for (const Attrs::Entry& entry : attrs.entries()) shards.push_back(std::get<Region>(entry.value));
  return shards;
}

Attrs parallel_attrs(const std::vector<Region>& shards) {
  Attrs attrs;
  for (std::size_t i = 0; i < shards.size(); ++i) attrs.set("shard" + std::to_string(i), shards[i]);
  return attrs;
}

}  // namespace tideflow::graph
