// Before: loop(h) { key = host_call(); mask = dropout_mask(key, 0.1); next h = where(mask, h, 0) }
// After:  keys = host_call(); masks = loop(keys) { dropout_mask(key, 0.1) }
//         loop(h, masks) { next h = where(mask, h, 0) }
//
// The one call takes the keys in the order in which the steps would have, so every draw keeps its
// bits. What is left of the loop has no effect, and treats the rows of a batch independently.

#include <algorithm>
#include <cstring>
#include <memory>
#include <unordered_map>
#include <utility>

#include "compiler/effects.h"
#include "compiler/loop_costs.h"
#include "compiler/loop_passes.h"
#include "compiler/open_loop.h"
#include "compiler/regions.h"
#include "graph/primitives.h"
#include "graph/resources.h"

namespace tideflow::compiler {
namespace {

using graph::HostFunction;
using graph::VariableAccess;

bool is_draw(const Node& node) {
  return node.op == &graph::kHostCall &&
         graph::host_function_of(node.attrs).access() == VariableAccess::draws;
}

bool may_touch_stream(const Node& node) {
  if (node.op == &graph::kReadVariable || node.op == &graph::kAssignVariable) {
    return may_be_stream(graph::variable_of(node.attrs));
  }
  return node.op == &graph::kHostCall &&
         graph::host_function_of(node.attrs).access() != VariableAccess::reads;
}

/// A function that makes the calls of all steps, and stacks each of their results.
std::shared_ptr<graph::Resource> repeat_draws(const std::vector<const Node*>& draws,
                                              std::int64_t steps, bool reversed) {
  std::vector<graph::Attrs> calls;
  graph::Specs specs;
  for (const Node* draw : draws) {
    calls.push_back(draw->attrs);
    for (const TensorSpec& key : graph::host_function_of(draw->attrs).results()) {
      specs.push_back(graph::stack_of(key, steps));
    }
  }
  auto take_all = [=](const Arrays& none) {
    Arrays stacks(specs.begin(), specs.end());
    for (std::int64_t step = 0; step < steps; ++step) {
      const auto row = static_cast<std::size_t>(reversed ? steps - 1 - step : step);
      auto stack = stacks.begin();
      for (const graph::Attrs& call : calls) {
        for (const Array& key : graph::host_function_of(call)(none)) {
          const std::size_t bytes = key.spec().bytes();
          std::memcpy(static_cast<std::byte*>((stack++)->mutable_data()) + row * bytes, key.data(),
                      bytes);
        }
      }
    }
    return stacks;
  };
  return std::make_shared<HostFunction>("next_random_keys", specs, VariableAccess::draws,
                                        std::move(take_all));
}

class DrawHoister {
 public:
  explicit DrawHoister(OpenLoop& loop)
      : loop_(loop), body_(loop.body()), room_(room_for_stacks(loop)) {}

  void run() {
    std::vector<const Node*> draws;
    Values keys;
    bool has_other_effects = false;
    for (const Node& node : body_.nodes()) {
      if (is_draw(node)) {
        draws.push_back(&node);
        keys.insert(keys.end(), node.outputs.begin(), node.outputs.end());
      } else if (any_within(node, may_touch_stream)) {
        return;
      } else {
        has_other_effects = has_other_effects || is_observable(node);
      }
    }
    if (draws.empty() || !take_room(keys)) return;

    const graph::Attrs attrs = {
        {"function", repeat_draws(draws, loop_.steps(), loop_.settings().reversed)}};
    const Values stacks = loop_.outer().add(graph::kHostCall, {}, attrs, loop_.scope());
    for (const Node* draw : draws) loop_.remove(*draw);
    for (std::size_t i = 0; i < keys.size(); ++i) key_stacks_[keys[i]] = stacks[i];
    read_rows(keys, stacks);

    // Such a loop cannot be split by rows anyway, and its errors must keep their place.
    if (has_other_effects) return;
    for (const Node& node : body_.nodes()) {
      if (needs_only_keys(node) && take_room(node.outputs)) run_ahead(node);
    }
  }

 private:
  bool take_room(const Values& values) {
    double bytes = 0;
    for (const Value value : values) bytes += stack_bytes(loop_, value);
    if (bytes > room_) return false;
    room_ -= bytes;
    return true;
  }

  void read_rows(const Values& values, const Values& stacks) {
    for (std::size_t i = 0; i < values.size(); ++i) {
      loop_.replace(values[i], loop_.add_input(OpenLoop::Role::sliced, stacks[i]));
      for (std::size_t k = loop_.settings().carries; k < body_.results().size(); ++k) {
        if (body_.results()[k] == values[i]) loop_.supply_output(k, stacks[i]);
      }
    }
  }

  bool needs_only_keys(const Node& node) const {
    bool has_key = false;
    for (const Value input : node.inputs) {
      if (key_stacks_.contains(input)) {
        has_key = true;
      } else if (!body_.constant(input) && !loop_.has_role(input, OpenLoop::Role::invariant)) {
        return false;
      }
    }
    return has_key && body_.is_static(node);
  }

  /// Gives the node a loop of its own, without carries.
  void run_ahead(Node node) {
    Graph body;
    Values inputs;
    graph::Loop ahead{.body = nullptr, .steps = loop_.steps()};
    const Values operands = node.inputs;
    for (const bool keys : {true, false}) {
      for (std::size_t i = 0; i < operands.size(); ++i) {
        if (key_stacks_.contains(operands[i]) != keys) continue;
        inputs.push_back(keys ? key_stacks_[operands[i]] : loop_.outside(operands[i]));
        node.inputs[i] = body.add_parameter(body_.spec(operands[i]));
      }
      if (keys) ahead.sliced = inputs.size();
    }
    body.set_results(add_like(body, node));
    ahead.body = std::make_shared<const Graph>(std::move(body));
    read_rows(node.outputs, loop_.outer().add(loop_.op(), inputs, ahead.attrs(), node.scope));
  }

  OpenLoop& loop_;
  const Graph& body_;
  double room_;
  std::unordered_map<Value, Value> key_stacks_;
};

}  // namespace

Graph hoist_draws(const Graph& graph) {
  return edit_loops(graph, [](OpenLoop& loop) {
    if (!loop.settings().conditional) DrawHoister(loop).run();
  });
}

}  // namespace tideflow::compiler
