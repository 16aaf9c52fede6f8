#include "runtime/profiler.h"

#include <algorithm>
#include <string>
#include <utility>

#include "core/format.h"
#include "graph/primitives.h"
#include "graph/resources.h"

namespace tideflow {
namespace {

thread_local Profiler* present_profiler = nullptr;

/// A fused kernel goes by its first few ops.
std::string label_of(const graph::Node& node) {
  if (node.op == &graph::kHostCall) return graph::host_function_of(node.attrs).name();
  if (node.op != &graph::kFused) return std::string(node.op->name);
  constexpr std::size_t kMostNamed = 4;
  const std::vector<graph::Node>& members = node.attrs.region("body")->nodes();
  std::string label;
  for (std::size_t i = 0; i < std::min(members.size(), kMostNamed); ++i) {
    label += fmt::format("{}{}", i > 0 ? "+" : "", members[i].op->name);
  }
  return members.size() > kMostNamed ? fmt::format("{}+{} more", label, members.size() - kMostNamed)
                                     : label;
}

}  // namespace

Profiler::Profiler() : outer_(std::exchange(present_profiler, this)) {}

Profiler::~Profiler() { present_profiler = outer_; }

Profiler* Profiler::present() { return present_profiler; }

void Profiler::start(const graph::Graph& graph, const graph::Node& node) {
  const auto [entry, is_first] = step_of_.try_emplace(&node, steps_.size());
  if (is_first) {
    std::string outputs;
    for (const graph::Value output : node.outputs) {
      outputs += (outputs.empty() ? "" : ", ") + to_string(graph.spec(output));
    }
    steps_.push_back({label_of(node), std::string(graph::path_of(node.scope)), outputs});
  }
  charge();
  running_.push_back(entry->second);
}

void Profiler::stop() {
  charge();
  running_.pop_back();
}

void Profiler::charge() {
  const Clock::time_point now = Clock::now();
  const std::chrono::duration<double> elapsed = now - std::exchange(last_charge_, now);
  if (!running_.empty()) steps_[running_.back()].seconds += elapsed.count();
}

}  // namespace tideflow
