// Finds the calls between inputs and outputs, and orders and names their layers. No walk recurses,
// because a model may be thousands of calls deep.
#include "nn/wiring.h"

#include <algorithm>
#include <numeric>
#include <unordered_map>
#include <utility>

#include "nn/layer_state.h"
#include "runtime/apply.h"
#include "tideflow/nn/input.h"

namespace tideflow {
namespace {

constexpr std::string_view kModel = "Model";

Wiring::End end_of(const Nest& tensors, const char* role) {
  Wiring::End end;
  const std::function<void(const Nest&)> collect = [&](const Nest& nest) {
    if (nest.kind() == Nest::Kind::tensor && is_deferred(nest.tensor())) {
      end.ports.push_back(nest.tensor().impl().deferred->port);
    } else if (nest.items().empty()) {
      fail<ValueError>(kModel, "its {} must be tensors that come from an `Input`, but hold {}.",
                       role, to_string(nest));
    }
    for (const Nest& item : nest.items()) collect(item);
  };
  collect(tensors);
  end.blanks = tensors.map(blank_like);
  return end;
}

Layer* living_layer(const DeferredCall& call) {
  if (!call.layer) return nullptr;
  if (auto* layer = dynamic_cast<Layer*>(call.layer->module)) return layer;
  fail<ValueError>(kModel,
                   "the layer \"{}\" no longer exists. Keep it until the model is made; in C++, "
                   "hand a temporary over with `x >> layer` and do not call it directly.",
                   call.layer->last_name);
}

/// Fills in the steps, their sources, and those of both ends.
class StepFinder {
 public:
  explicit StepFinder(Wiring& wiring) : wiring_(wiring) {
    const Tensors blanks = wiring.inputs.blanks.flatten();
    for (const Port& port : wiring.inputs.ports) add_input(port, blanks[wiring.steps.size()]);
    add_calls();
    for (Wiring::Step& step : wiring.steps) {
      for (const Port& port : step.call->sources) step.sources.push_back(source_at(port));
    }
    for (Wiring::End* end : {&wiring.inputs, &wiring.outputs}) {
      for (const Port& port : end->ports) end->sources.push_back(source_at(port));
    }
  }

 private:
  void add_input(const Port& port, const Tensor& blank) {
    const bool is_origin = port.call->sources.empty();
    const Ref<Layer> layer =
        is_origin ? Ref<Layer>(*living_layer(*port.call)) : InputLayer::of(blank.spec());
    if (!inputs_.emplace(std::pair(port.call.get(), port.index), wiring_.steps.size()).second) {
      fail<ValueError>(kModel, "the input \"{}\" is listed twice.", layer->name());
    }
    wiring_.steps.push_back({LayerAccess::state(*layer).first_call});
    wiring_.input_layers.push_back(layer);
  }

  void add_calls() {
    std::vector<Port> pending = wiring_.outputs.ports;
    while (!pending.empty()) {
      const Port port = std::move(pending.back());
      pending.pop_back();
      if (inputs_.contains({port.call.get(), port.index})) continue;
      if (!calls_.emplace(port.call.get(), 0).second) continue;
      if (port.call->sources.empty()) {
        fail<ValueError>(kModel,
                         "the graph is disconnected: its outputs need the input \"{}\" ({}), which "
                         "is not among its inputs.",
                         port.call->layer->last_name, port.call->outputs.tensor().spec());
      }
      wiring_.steps.push_back({port.call});
      pending.insert(pending.end(), port.call->sources.begin(), port.call->sources.end());
    }
    std::vector<Wiring::Step>& steps = wiring_.steps;
    std::sort(steps.begin() + std::ssize(inputs_), steps.end(),
              [](const auto& a, const auto& b) { return a.call->id < b.call->id; });
    for (std::size_t i = inputs_.size(); i < steps.size(); ++i) calls_[steps[i].call.get()] = i;
  }

  Wiring::Source source_at(const Port& port) const {
    const auto input = inputs_.find({port.call.get(), port.index});
    if (input != inputs_.end()) return {input->second, 0};
    return {calls_.at(port.call.get()), port.index};
  }

  Wiring& wiring_;
  std::map<std::pair<const DeferredCall*, std::size_t>, std::size_t> inputs_;
  std::unordered_map<const DeferredCall*, std::size_t> calls_;
};

void group_steps(Wiring& wiring) {
  std::unordered_map<const Layer*, std::size_t> part_of;
  for (std::size_t i = 0; i < wiring.steps.size(); ++i) {
    Wiring::Step& step = wiring.steps[i];
    Layer* layer = living_layer(*step.call);
    step.part = wiring.parts.size();
    if (layer != nullptr) step.part = part_of.emplace(layer, step.part).first->second;
    if (step.part == wiring.parts.size()) wiring.parts.push_back({layer});
    step.turn = wiring.parts[step.part].steps.size();
    wiring.parts[step.part].steps.push_back(i);
    for (const Wiring::Source& source : step.sources) wiring.steps[source.step].last_use = i;
  }
  for (const Wiring::Source& source : wiring.outputs.sources) {
    wiring.steps[source.step].last_use = wiring.steps.size();
  }
}

void name_parts(Wiring& wiring) {
  LayerNames names;
  std::vector<Wiring::Part*> layers;
  for (Wiring::Part& part : wiring.parts) {
    if (part.layer != nullptr) layers.push_back(&part);
  }
  // Inputs count in the order in which they were made, not in which they are listed.
  const auto age = [&](const Wiring::Part* part) { return wiring.steps[part->steps[0]].call->id; };
  std::sort(layers.begin(), layers.end(), [&](auto* a, auto* b) { return age(a) < age(b); });
  for (const Wiring::Part* part : layers) names.reserve(*part->layer);
  for (Wiring::Part* part : layers) part->name = names.choose(*part->layer);
  for (Wiring::Part& part : wiring.parts) {
    const graph::OpDef* op = wiring.steps[part.steps[0]].call->op;
    if (op != nullptr) part.name = names.choose(std::string(op->name));
  }
}

/// Keras's order, which decides that of the weights: by the longest way to an output, and then by
/// when a depth-first walk from the outputs arrives.
void sort_parts(Wiring& wiring) {
  std::vector<std::size_t> arrival(wiring.parts.size());
  std::vector<std::size_t> finished;
  std::vector<bool> is_seen(wiring.steps.size());
  std::vector<std::pair<std::size_t, std::size_t>> path;  // A step, and its next source.
  std::size_t clock = 0;
  const auto enter = [&](std::size_t step) {
    if (is_seen[step]) return;
    is_seen[step] = true;
    if (std::size_t& time = arrival[wiring.steps[step].part]; time == 0) time = ++clock;
    path.emplace_back(step, 0);
  };
  for (const std::size_t output : in_key_order(wiring.outputs.blanks)) {
    enter(wiring.outputs.sources[output].step);
    while (!path.empty()) {
      const auto [step, next] = path.back();
      if (next < wiring.steps[step].sources.size()) {
        ++path.back().second;
        enter(wiring.steps[step].sources[next].step);
      } else {
        finished.push_back(step);
        path.pop_back();
      }
    }
  }

  std::vector<std::size_t> step_depth(wiring.steps.size());
  std::vector<std::size_t> depth(wiring.parts.size());
  std::for_each(finished.rbegin(), finished.rend(), [&](std::size_t index) {
    const Wiring::Step& step = wiring.steps[index];
    depth[step.part] = std::max(depth[step.part], step_depth[index]);
    const std::size_t further = depth[step.part] + (is_bookkeeping(*step.call) ? 0 : 1);
    for (const Wiring::Source& source : step.sources) {
      step_depth[source.step] = std::max(step_depth[source.step], further);
    }
  });

  std::vector<std::size_t> order(wiring.parts.size());
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(), [&](std::size_t a, std::size_t b) {
    return depth[a] != depth[b] ? depth[a] > depth[b] : arrival[a] < arrival[b];
  });
  std::vector<Wiring::Part> sorted;
  for (const std::size_t part : order) {
    for (const std::size_t step : wiring.parts[part].steps) wiring.steps[step].part = sorted.size();
    sorted.push_back(std::move(wiring.parts[part]));
  }
  wiring.parts = std::move(sorted);
}

/// A copy of an unnamed layer is given the default name, which is still not the user's choice.
bool has_chosen_name(const Layer& layer) {
  if (!LayerAccess::state(layer).was_given_name) return false;
  const std::string name = layer.name();
  const std::string stem = LayerAccess::default_name(layer);
  return !name.starts_with(stem) || name.find_first_not_of("_0123456789", stem.size()) != name.npos;
}

}  // namespace

Wiring::Wiring(const Nest& input_tensors, const Nest& output_tensors)
    : inputs(end_of(input_tensors, "inputs")), outputs(end_of(output_tensors, "outputs")) {
  const StepFinder finder(*this);
  group_steps(*this);
  name_parts(*this);
  sort_parts(*this);
}

bool is_bookkeeping(const DeferredCall& call) {
  if (call.op == nullptr) return false;
  const Tensor first = call.outputs.at(0).tensor();
  return call.op == &kMaskOf || (first.rank() == 0 && is_integer(first.dtype()));
}

std::vector<std::size_t> in_key_order(const Nest& nest) {
  if (nest.kind() == Nest::Kind::tensor) return {0};
  std::vector<std::pair<std::string, std::vector<std::size_t>>> groups;
  std::size_t count = 0;
  for (const Nest& item : nest.items()) {
    std::vector<std::size_t> inner = in_key_order(item);
    for (std::size_t& position : inner) position += count;
    count += inner.size();
    groups.emplace_back(nest.keys().empty() ? "" : nest.keys()[groups.size()], std::move(inner));
  }
  std::sort(groups.begin(), groups.end());
  std::vector<std::size_t> order;
  for (const auto& [key, inner] : groups) order.insert(order.end(), inner.begin(), inner.end());
  return order;
}

void LayerNames::note(const Layer& layer) {
  taken_.insert(layer.name());
  if (has_chosen_name(layer)) reserved_.insert(layer.name());
}

void LayerNames::reserve(const Layer& layer) {
  if (!has_chosen_name(layer)) return;
  if (!reserved_.insert(layer.name()).second) {
    fail<ValueError>(kModel, "two of its layers are named \"{}\". Give each a name of its own.",
                     layer.name());
  }
  taken_.insert(layer.name());
}

std::string LayerNames::choose(Layer& layer) {
  if (has_chosen_name(layer)) return layer.name();
  std::string name = choose(layer.name());
  layer.suggest_name(name);
  return name;
}

std::string LayerNames::choose(const std::string& wanted) {
  std::string name = wanted;
  while (!taken_.insert(name).second) name = fmt::format("{}_{}", wanted, ++turns_[wanted]);
  return name;
}

}  // namespace tideflow
