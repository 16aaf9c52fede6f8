#include "runtime/rerun.h"

#include <deque>
#include <unordered_map>
#include <utility>

#include "compiler/observers.h"
#include "compiler/passes.h"
#include "compiler/regions.h"
#include "compiler/rewrite.h"
#include "graph/branch.h"
#include "runtime/variable_state.h"

namespace tideflow {
namespace {

using MaybeValues = std::optional<graph::Values>;

bool is_repeated_call(const graph::Node& node) {
  return node.op == &graph::kHostCall && graph::observer_of(node) == nullptr;
}

graph::Values add_host_call(graph::Graph& out, const graph::Node& like, graph::Values inputs,
                            graph::HostFunction::Body body) {
  const graph::HostFunction& old = graph::host_function_of(like.attrs);
  const std::shared_ptr<graph::Resource> function = std::make_shared<graph::HostFunction>(
      old.name(), old.results(), old.access(), std::move(body));
  return out.add(graph::kHostCall, std::move(inputs), {{"function", function}}, like.scope);
}

/// Drops the assignments that no read follows. Those to integer scalars stay, because any of them
/// may be a summary's step.
graph::Graph without_final_assignments(const graph::Graph& graph) {
  std::unordered_map<const graph::Resource*, std::size_t> last_read;
  for (std::size_t i = 0; i < graph.nodes().size(); ++i) {
    compiler::for_each_node(graph.nodes()[i], [&](const graph::Node& node) {
      if (node.op == &graph::kReadVariable) last_read[&graph::variable_of(node.attrs)] = i;
    });
  }
  std::size_t position = 0;
  const graph::Graph fewer = compiler::remove_dead_code(
      compiler::rewrite(graph, [&](graph::Graph&, const graph::Node& node) -> MaybeValues {
        const std::size_t here = position++;
        if (node.op != &graph::kAssignVariable) return std::nullopt;
        const graph::VariableResource& variable = graph::variable_of(node.attrs);
        const bool may_be_step =
            is_integer(variable.spec().dtype) && variable.spec().shape.rank() == 0;
        return may_be_step || last_read[&variable] > here ? MaybeValues() : graph::Values();
      }));
  return fewer.nodes().size() < graph.nodes().size() ? without_final_assignments(fewer) : fewer;
}

}  // namespace

struct Rerun::Record {
  struct Call {
    Arrays results;
    /// If the function may have assigned them.
    Arrays variables;
  };

  std::unordered_map<const graph::Resource*, std::deque<Call>> calls;
  /// Set for the second run.
  const Rerun* repeated_by = nullptr;
};

thread_local Rerun::Record* Rerun::record = nullptr;

Rerun::Rerun(const graph::Graph& quiet, const Traced& observed)
    : second_({repeating(observed.graph), observed.captures}, Program::kAsItIs),
      first_({recording(quiet), observed.captures}, Program::kAsItIs) {}

graph::Graph Rerun::recording(const graph::Graph& quiet) const {
  return compiler::rewrite_everywhere(
      quiet, [&](graph::Graph& out, const graph::Node& node) -> MaybeValues {
        if (!is_repeated_call(node)) return std::nullopt;
        return add_host_call(out, node, node.inputs, [this, attrs = node.attrs](const Arrays& in) {
          const graph::HostFunction& function = graph::host_function_of(attrs);
          Record::Call call{.results = function(in)};
          if (function.access() == graph::VariableAccess::writes) call.variables = load_originals();
          return record->calls[&function].emplace_back(std::move(call)).results;
        });
      });
}

graph::Graph Rerun::repeating(const graph::Graph& observed) {
  const auto told = [&](graph::Graph& out, const graph::Node& node) -> MaybeValues {
    // The first run has made the checks.
    if (node.op->effect == graph::Effect::asserts && node.outputs.empty()) return graph::Values();
    if (!is_repeated_call(node)) return std::nullopt;
    return add_host_call(out, node, {}, [this, attrs = node.attrs](const Arrays&) {
      const graph::HostFunction& function = graph::host_function_of(attrs);
      std::deque<Record::Call>& calls = record->calls[&function];
      Arrays results;
      if (calls.empty()) {  // Other rounding can make a loop go on for longer.
        for (const TensorSpec& spec : function.results())
          results.push_back(graph::absent_value(spec));
        return results;
      }
      store_copies(calls.front().variables);
      results = std::move(calls.front().results);
      calls.pop_front();
      return results;
    });
  };
  const auto on_copies = [&](graph::Graph& out, const graph::Node& node) -> MaybeValues {
    if (node.op != &graph::kReadVariable && node.op != &graph::kAssignVariable) return std::nullopt;
    const Storage original = variable_from(node.attrs).state();
    Storage& copy = copies_[original];
    if (!copy) copy = std::make_shared<Variable::State>(original->name(), original->load(), false);
    return out.add(*node.op, node.inputs, {{"variable", std::shared_ptr<graph::Resource>(copy)}},
                   node.scope);
  };
  graph::Graph graph = compiler::rewrite_everywhere(observed, told);
  graph.set_results({});
  return compiler::guard_observers(
      compiler::rewrite_everywhere(without_final_assignments(graph), on_copies));
}

Arrays Rerun::load_originals() const {
  Arrays values;
  for (const auto& [original, copy] : copies_) values.push_back(original->load());
  return values;
}

void Rerun::store_copies(const Arrays& values) const {
  auto entry = copies_.begin();
  for (const Array& value : values) (entry++)->second->store(value);
}

Tensors Rerun::run(const Tensors& arguments) const {
  Record own;
  const Override recorded(record, &own);
  const Arrays before = load_originals();
  Tensors results = first_.run(arguments);

  const std::scoped_lock lock(mutex_);
  store_copies(before);
  own.repeated_by = this;
  second_.run(arguments);
  return results;
}

Tensor Rerun::present_value(const Variable& variable) {
  if (record == nullptr || record->repeated_by == nullptr) return variable.value();
  const auto& copies = record->repeated_by->copies_;
  const auto found = copies.find(variable.state());
  return found != copies.end() ? Tensor(found->second->load()) : variable.value();
}

}  // namespace tideflow
