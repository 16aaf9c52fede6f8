#include "control/two_runs.h"

#include <algorithm>
#include <memory>
#include <utility>

#include "compiler/regions.h"
#include "compiler/rewrite.h"
#include "graph/branch.h"
#include "graph/loop.h"
#include "graph/primitives.h"
#include "ops/pass_ops.h"
#include "runtime/variable_state.h"

namespace tideflow {
namespace {

using graph::Graph;
using graph::Node;
using graph::Value;
using graph::Values;

/// The nodes that the results depend on. An update's read of its variable is seldom among them, and
/// noting it would cost a copy of the variable.
std::vector<bool> nodes_behind_results(const Graph& graph) {
  std::vector<bool> values(graph.value_count());
  for (const Value result : graph.results()) values[result] = true;
  std::vector<bool> nodes(graph.nodes().size());
  for (std::size_t i = nodes.size(); i-- > 0;) {
    const Node& node = graph.nodes()[i];
    nodes[i] = std::any_of(node.outputs.begin(), node.outputs.end(),
                           [&](Value output) { return values[output]; });
    if (!nodes[i] || node.op == &graph::kHostCall) continue;
    for (const Value input : node.inputs) values[input] = true;
  }
  return nodes;
}

graph::Region as_region(Graph graph) { return std::make_shared<const Graph>(std::move(graph)); }

/// `body` with parameters of these specs, among which its own are at `places`.
graph::Region with_parameters(const Graph& body, const graph::Specs& specs,
                              const std::vector<std::size_t>& places) {
  Graph out;
  for (const TensorSpec& spec : specs) out.add_parameter(spec);
  Values arguments;
  for (const std::size_t place : places) arguments.push_back(out.parameters()[place]);
  out.set_results(compiler::inline_graph(out, body, arguments));
  return as_region(std::move(out));
}

void append_places(std::vector<std::size_t>& places, std::size_t first, std::size_t count) {
  for (std::size_t i = 0; i < count; ++i) places.push_back(first + i);
}

class RunSplitter {
 public:
  explicit RunSplitter(const Graph& graph) : first_(graph), second_(graph) {
    first_.copy_parameters();
    second_.copy_parameters();
    const std::vector<bool> is_needed = nodes_behind_results(graph);
    for (std::size_t i = 0; i < is_needed.size(); ++i) {
      const Node& node = graph.nodes()[i];
      if (!is_needed[i]) {
        first_.copy(node);
      } else if (node.is(graph::names::kLoop)) {
        split_loop(node);
      } else if (node.is(graph::names::kBranch)) {
        split_branch(node);
      } else {
        split_op(node);
      }
    }
  }

  TwoRuns finish() {
    TwoRuns runs{first_.finish(), second_.finish(), std::move(sources_)};
    Values results = runs.first.results();
    results.insert(results.end(), notes_.begin(), notes_.end());
    runs.first.set_results(std::move(results));
    return runs;
  }

 private:
  /// Hands a value of the first run to the second.
  Value note(Value value, Variable source = {}) {
    notes_.push_back(value);
    sources_.push_back(std::move(source));
    return second_.out().add_parameter(first_.out().spec(value));
  }

  /// Adds `node` with other inputs and attributes, and returns any outputs that it gains.
  static Values add_widened(compiler::Rewriter& run, const Node& node, Values inputs,
                            graph::Attrs attrs) {
    Values outputs = run.out().add(*node.op, std::move(inputs), std::move(attrs), node.scope);
    const auto gained = outputs.begin() + std::ssize(node.outputs);
    run.bind(node.outputs, {outputs.begin(), gained});
    return {gained, outputs.end()};
  }

  void split_op(const Node& node) {
    first_.copy(node);
    const bool is_read = node.op == &graph::kReadVariable;
    if (!is_read && node.op != &graph::kHostCall) return second_.copy(node);
    Values noted = first_.mapped(node.outputs);
    for (Value& value : noted)
      value = note(value, is_read ? variable_from(node.attrs) : Variable());
    second_.bind(node.outputs, noted);
  }

  void split_loop(const Node& node) {
    const graph::Loop loop = graph::Loop::of(node.attrs);
    TwoRuns body = two_runs_of(*loop.body);
    graph::Loop noting = loop;
    noting.first_residual = std::min(loop.first_residual, loop.body->results().size());
    noting.body = as_region(std::move(body.first));
    const Values stacks = add_widened(first_, node, first_.mapped(node.inputs), noting.attrs());

    graph::Loop again = loop;
    const Values operands = second_.mapped(node.inputs);
    graph::LoopInputs<Value> inputs = loop.split(operands);
    Values steps(operands.begin() + std::ssize(loop.body->parameters()), operands.end());
    if (loop.conditional && !stacks.empty()) {
      // The notes say how many steps there were.
      again.conditional = false;
      again.steps = graph::kDynamic;
      steps = {
          note(first_.out().add(graph::kDimension, {stacks[0]}, {{"axis", std::int64_t{0}}})[0])};
      for (Value& rows : inputs.sliced) rows = cut_to(rows, steps);
    }
    for (const Value stack : stacks) inputs.sliced.push_back(cut_to(note(stack), steps));
    again.sliced = inputs.sliced.size();
    again.body = with_notes_sliced(body.second, loop, stacks.size());
    Values all = inputs.joined();
    all.insert(all.end(), steps.begin(), steps.end());
    add_widened(second_, node, std::move(all), again.attrs());
  }

  /// An outer loop pads the notes of an inner one to the most steps that it ever took.
  Value cut_to(Value rows, const Values& steps) {
    if (steps.empty()) return rows;
    return second_.out().add(kResize, {rows, steps[0]}, {{"rows", Ints{graph::kDynamic}}})[0];
  }

  static graph::Region with_notes_sliced(const Graph& body, const graph::Loop& loop,
                                         std::size_t notes) {
    const std::size_t before = loop.carries + loop.sliced;
    std::vector<std::size_t> places;
    append_places(places, 0, before);
    append_places(places, before + notes, loop.body->parameters().size() - before);
    append_places(places, before, notes);
    graph::Specs specs(places.size());
    for (std::size_t i = 0; i < places.size(); ++i) {
      specs[places[i]] = body.spec(body.parameters()[i]);
    }
    return with_parameters(body, specs, places);
  }

  void split_branch(const Node& node) {
    graph::Branch noting = graph::Branch::of(node.attrs);
    graph::Branch again = noting;
    std::vector<TwoRuns> arms;
    auto next_output = std::ssize(node.outputs);
    for (graph::Branch::Arm& arm : noting.arms) {
      TwoRuns& runs = arms.emplace_back(two_runs_of(*arm.body));
      arm.body = as_region(std::move(runs.first));
      while (arm.outputs.size() < arm.body->results().size()) arm.outputs.push_back(next_output++);
    }
    const Values notes = add_widened(first_, node, first_.mapped(node.inputs), noting.attrs());

    Values inputs = second_.mapped(node.inputs);
    for (const Value value : notes) inputs.push_back(note(value));
    graph::Specs specs;
    for (std::size_t i = 1; i < inputs.size(); ++i) specs.push_back(second_.out().spec(inputs[i]));
    const std::size_t operands = node.inputs.size() - 1;
    for (std::size_t i = 0, next_note = operands; i < arms.size(); ++i) {
      std::vector<std::size_t> places;
      append_places(places, 0, operands);
      append_places(places, next_note, arms[i].sources.size());
      next_note += arms[i].sources.size();
      again.arms[i].body = with_parameters(arms[i].second, specs, places);
    }
    add_widened(second_, node, std::move(inputs), again.attrs());
  }

  compiler::Rewriter first_;
  compiler::Rewriter second_;
  /// Values of the first run.
  Values notes_;
  Variables sources_;
};

}  // namespace

TwoRuns two_runs_of(const Graph& graph) { return RunSplitter(graph).finish(); }

}  // namespace tideflow
