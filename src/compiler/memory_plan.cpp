#include "compiler/memory_plan.h"

#include <algorithm>
#include <limits>
#include <set>
#include <unordered_map>

#include "compiler/arena_layout.h"
#include "compiler/effects.h"
#include "graph/primitives.h"

namespace tideflow::compiler {
namespace {

using graph::Graph;
using graph::Kernel;
using graph::Node;
using graph::Value;

constexpr std::size_t kForever = std::numeric_limits<std::size_t>::max();

bool is_static_view(const Graph& graph, const Node& node) {
  return node.op->kind == graph::OpKind::view && graph.is_static(node);
}

class Planner {
 public:
  Planner(const Graph& graph, std::span<const Kernel> kernels)
      : graph_(graph),
        kernels_(kernels),
        first_use_(graph.value_count(), kForever),
        last_use_(graph.value_count()) {
    plan_.values.resize(graph.value_count());
    plan_.nodes.resize(graph.nodes().size());
  }

  MemoryPlan run(Boundary boundary) {
    place_values();
    find_uses();
    if (boundary == Boundary::addresses) {
      place_at_results();
    } else {
      find_updates();
      find_uses();  // Again, because an assignment that is done in place is no longer a use.
      count_boundary();
      find_reuses();
    }
    lay_out();
    return std::move(plan_);
  }

 private:
  const Node& node(std::size_t index) const { return graph_.nodes()[index]; }
  std::size_t index_of(const Node& node) const { return &node - graph_.nodes().data(); }
  Value storage(Value value) const { return plan_.values[value].storage; }
  Placement& placement(Value value) { return plan_.values[storage(value)].placement; }

  void place_values() {
    for (Value value = 0; value < graph_.value_count(); ++value)
      plan_.values[value].storage = value;
    for (const Node& node : graph_.nodes()) {
      if (is_static_view(graph_, node)) {
        for (std::size_t i = 0; i < node.outputs.size(); ++i) {
          plan_.values[node.outputs[i]].storage = storage(node.inputs[i]);
        }
      } else if (runs_bound_kernel(graph_, node)) {
        for (const Value output : node.outputs) {
          const bool is_string = graph_.spec(output).dtype == DType::string;
          placement(output) = is_string ? Placement::counted : Placement::arena;
        }
      } else if (node.op != &graph::kConstant) {
        for (const Value input : node.inputs) keep_out_of_arena(input);
        for (const Value output : node.outputs) placement(output) = Placement::counted;
      }
    }
  }

  void keep_out_of_arena(Value value) {
    if (placement(value) == Placement::arena) placement(value) = Placement::counted;
  }

  void count_boundary() {
    for (const Value parameter : graph_.parameters()) placement(parameter) = Placement::counted;
    for (const Value result : graph_.results()) keep_out_of_arena(result);
  }

  void find_uses() {
    for (const Node& node : graph_.nodes()) {
      if (plan_.nodes[index_of(node)].is_done_in_place || is_static_view(graph_, node)) continue;
      for (const Value input : node.inputs) {
        first_use_[storage(input)] = std::min(first_use_[storage(input)], index_of(node));
        last_use_[storage(input)] = index_of(node);
      }
      for (const Value output : node.outputs) last_use_[output] = index_of(node);
    }
    for (const Value result : graph_.results()) last_use_[storage(result)] = kForever;
  }

  /// An input of node `index` that dies there, whose buffer `output` may take, and that `accept`s.
  template <class Accept>
  std::optional<Value> overwritable_input(std::size_t index, Value output, const Accept& accept) {
    const graph::Values& inputs = node(index).inputs;
    for (const Kernel::Overwrite pair : kernels_[index].overwrites) {
      const Value input = storage(inputs[pair.input]);
      const auto is_input = [&](Value other) { return storage(other) == input; };
      if (node(index).outputs[pair.output] == output && last_use_[input] == index &&
          graph_.spec(input).bytes() == graph_.spec(output).bytes() &&
          std::count_if(inputs.begin(), inputs.end(), is_input) == 1 && accept(input)) {
        return input;
      }
    }
    return std::nullopt;
  }

  /// Whether the node changes only part of what it overwrites, so that working in place saves it a
  /// copy.
  static bool updates_part(const Node& node) {
    return node.op->kind == graph::OpKind::general && node.op != &graph::kFused;
  }

  void find_reuses() {
    for (const Node& node : graph_.nodes()) {
      MemoryPlan::ForNode& planned = plan_.nodes[index_of(node)];
      if (!planned.updates.empty()) continue;
      for (const Value output : node.outputs) {
        if (placement(output) != Placement::counted && !updates_part(node)) continue;
        const auto is_free = [&](Value input) {
          const Node* producer = graph_.producer(input);
          return placement(input) == Placement::counted &&
                 graph_.spec(input).dtype == graph_.spec(output).dtype &&
                 (producer == nullptr || producer->op != &graph::kReadVariable) &&
                 std::none_of(planned.reuses.begin(), planned.reuses.end(),
                              [&](const Reuse& reuse) { return reuse.input == input; });
        };
        if (const std::optional<Value> input =
                overwritable_input(index_of(node), output, is_free)) {
          placement(output) = Placement::counted;
          planned.reuses.push_back({output, *input});
        }
      }
    }
  }

  /// Kernels write results where they belong. So does the whole chain of updates that leads to one.
  void place_at_results() {
    const auto is_in_arena = [&](Value value) { return placement(value) == Placement::arena; };
    for (std::size_t result = 0; result < graph_.results().size(); ++result) {
      std::optional<Value> first_written;
      std::optional<Value> value = storage(graph_.results()[result]);
      while (value && is_in_arena(*value)) {
        plan_.values[*value] = {*value, Placement::result, result};
        first_written = value;
        const Node& producer = *graph_.producer(*value);
        if (!updates_part(producer)) break;
        value = overwritable_input(index_of(producer), *value, is_in_arena);
      }
      for (std::size_t i = 0; i < graph_.parameters().size(); ++i) {
        if (can_share(graph_.parameters()[i], graph_.results()[result], first_written)) {
          plan_.overwrites.push_back({i, result});
        }
      }
    }
  }

  /// Without `first_written`, the result is copied to its place after the last node.
  bool can_share(Value parameter, Value result, std::optional<Value> first_written) {
    if (graph_.spec(parameter).bytes() != graph_.spec(result).bytes()) return false;
    if (!first_written) return parameter == storage(result) || last_use_[parameter] != kForever;
    const std::size_t writer = index_of(*graph_.producer(*first_written));
    return last_use_[parameter] < writer ||
           overwritable_input(
               writer, *first_written, [&](Value input) { return input == parameter; });
  }

  /// The latest read or assignment of a variable.
  struct Access {
    std::size_t node = 0;
    /// The storage of the value that it read or assigned.
    std::optional<Value> value;
  };

  void find_updates() {
    std::size_t last_barrier = 0;
    std::unordered_map<const graph::Resource*, Access> accesses;
    for (const Node& node : graph_.nodes()) {
      if (is_barrier(graph_, node)) last_barrier = index_of(node);
      if (clobbers_variables(node)) clobbers_.insert(index_of(node));
      const bool assigns = node.op == &graph::kAssignVariable;
      if (!assigns && node.op != &graph::kReadVariable) continue;
      Access& access = accesses[&graph::variable_of(node.attrs)];
      if (assigns) try_in_place(node, std::max(last_barrier, access.node), access.value);
      access = {index_of(node), storage(assigns ? node.inputs[0] : node.outputs[0])};
    }
  }

  /// Moves the assignment up into its value's producer, unless that comes before `earliest`.
  void try_in_place(const Node& assignment, std::size_t earliest, std::optional<Value> present) {
    graph::VariableResource& variable = graph::variable_of(assignment.attrs);
    const Value output = storage(assignment.inputs[0]);
    const Node* producer = graph_.producer(output);
    if (producer == nullptr || index_of(*producer) < earliest ||
        producer->op->effect == graph::Effect::nested || !kernels_[index_of(*producer)].run ||
        variable.spec().dtype == DType::string) {
      return;
    }
    std::vector<InPlaceUpdate>& updates = plan_.nodes[index_of(*producer)].updates;
    const auto has_output = [&](const InPlaceUpdate& update) { return update.output == output; };
    if (std::any_of(updates.begin(), updates.end(), has_output)) return;

    const std::optional<Value> old_value = overwritable_input(
        index_of(*producer), output, [&](Value input) { return input == present; });
    // A kernel that throws promises to have left alone only the outputs that overwrite.
    if (can_throw(graph_, *producer) && !old_value) return;

    const bool includes_read = old_value && can_delay_read(*old_value, index_of(*producer));
    updates.push_back({&variable, output, old_value, includes_read});
    plan_.nodes[index_of(assignment)].is_done_in_place = true;
    if (includes_read) plan_.nodes[index_of(*graph_.producer(*old_value))].is_done_in_place = true;
  }

  /// Whether `value` is a read that only node `user` needs, and that would give the same there.
  bool can_delay_read(Value value, std::size_t user) const {
    const Node* read = graph_.producer(value);
    const auto clobber = clobbers_.lower_bound(read != nullptr ? index_of(*read) : 0);
    return read != nullptr && read->op == &graph::kReadVariable && first_use_[value] == user &&
           (clobber == clobbers_.end() || *clobber > user);
  }

  void lay_out() {
    std::vector<graph::Values> dying(graph_.nodes().size());
    for (Value value = 0; value < graph_.value_count(); ++value) {
      if (storage(value) != value || last_use_[value] == kForever) continue;
      if (placement(value) == Placement::arena) dying[last_use_[value]].push_back(value);
      // A parameter that nothing uses has no last node.
      const bool is_touched = first_use_[value] != kForever || graph_.producer(value) != nullptr;
      if (placement(value) == Placement::counted && is_touched) {
        plan_.nodes[last_use_[value]].releases.push_back(value);
      }
    }

    ArenaLayout arena;
    for (std::size_t index = 0; index < graph_.nodes().size(); ++index) {
      if (!runs_bound_kernel(graph_, node(index))) continue;
      graph::Values& freed = dying[index];
      for (const Value output : node(index).outputs) {
        if (placement(output) != Placement::arena) continue;
        // `erase` finds only arena values that no earlier output has taken.
        const std::optional<Value> input = overwritable_input(
            index, output, [&](Value candidate) { return std::erase(freed, candidate) > 0; });
        plan_.values[output].offset =
            input ? plan_.values[*input].offset : arena.take(graph_.spec(output).bytes());
      }
      const std::size_t scratch_bytes = kernels_[index].scratch_bytes;
      plan_.nodes[index].scratch_offset = arena.take(scratch_bytes);
      arena.give_back(plan_.nodes[index].scratch_offset, scratch_bytes);
      for (const Value value : freed) {
        arena.give_back(plan_.values[value].offset, graph_.spec(value).bytes());
      }
    }
    plan_.arena_bytes = arena.size();
  }

  const Graph& graph_;
  std::span<const Kernel> kernels_;
  MemoryPlan plan_;
  /// By storage: the indices of the first and the last node that need it.
  std::vector<std::size_t> first_use_;
  std::vector<std::size_t> last_use_;
  /// The nodes that may assign any variable.
  std::set<std::size_t> clobbers_;
};

}  // namespace

bool runs_bound_kernel(const Graph& graph, const Node& node) {
  return node.op != &graph::kConstant && node.op->kind != graph::OpKind::view &&
         is_sealed(graph, node);
}

MemoryPlan plan_memory(const Graph& graph, std::span<const Kernel> kernels, Boundary boundary) {
  return Planner(graph, kernels).run(boundary);
}

}  // namespace tideflow::compiler
