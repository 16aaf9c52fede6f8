#include "runtime/parallel_kernel.h"

#include <atomic>
#include <utility>
#include <vector>

#include "core/interrupt.h"
#include "core/memory.h"
#include "cpu/threads.h"
#include "graph/parallel.h"
#include "runtime/sealed_graph.h"

namespace tideflow {
namespace {

/// A shard's kernel, and where its own operands and scratch begin.
struct BoundShard {
  graph::Kernel kernel{};
  std::size_t input = 0;
  std::size_t output = 0;
  std::size_t scratch = 0;
};

void run_shards(const std::vector<BoundShard>& shards, const graph::KernelArgs& args) {
  std::atomic<bool> has_failed = false;
  cpu::run_workers(static_cast<int>(shards.size()), [&](int worker) {
    if (has_failed) return;
    const BoundShard& shard = shards[worker];
    const CancellationScope scope(has_failed);
    try {
      shard.kernel.run(
          {args.inputs + shard.input, args.outputs + shard.output, args.scratch + shard.scratch});
    } catch (const Cancelled&) {
      return;  // The shard that failed has the error.
    } catch (...) {
      has_failed = true;
      throw;
    }
  });
}

}  // namespace

graph::Kernel bind_parallel(const graph::Node& node, const graph::Device& device) {
  // Prefetchers run ahead to the end of a page, and would take lines from the next shard's core.
  constexpr std::size_t kPageBytes = 4096;
  const cpu::ThreadShare single_threaded(1);
  std::vector<BoundShard> shards;
  BoundShard next;
  for (const graph::Region& region : graph::shards_of(node.attrs)) {
    shards.push_back({bind_sealed(*region, device), next.input, next.output, next.scratch});
    next.input += region->parameters().size();
    next.output += region->results().size();
    next.scratch += align_up(shards.back().kernel.scratch_bytes) + kPageBytes;
  }
  return {.run = [shards = std::move(shards)](const auto& args) { run_shards(shards, args); },
          .scratch_bytes = next.scratch};
}

}  // namespace tideflow
