#include "agents/networks.h"

#include <algorithm>
#include <exception>
#include <utility>

#include "agents/checks.h"
#include "agents/counters.h"
#include "agents/space_impl.h"
#include "tideflow/ops/creation.h"
#include "tideflow/ops/math.h"
#include "tideflow/ops/reductions.h"
#include "tideflow/ops/shapes.h"
#include "tideflow/runtime/context.h"
#include "tideflow/train/sequential.h"

namespace tideflow::agents {
namespace {

bool is_default(const Role* role) { return !role->source.layer() && !role->source.maker(); }

Tensor call_network(Layer& network, const Tensor& observations, const Tensor& actions,
                    bool training) {
  Nest inputs = cast(observations, float32);
  if (actions.defined()) {
    const bool takes_one = dynamic_cast<const Sequential*>(&network) != nullptr;
    inputs = takes_one ? Nest(concat({as_rows(inputs), actions}, 1)) : Tensors{inputs, actions};
  }
  const Nest outputs = network(inputs, {.training = training});
  if (outputs.flatten().size() != 1) {
    throw ValueError(fmt::format("it must return one tensor, but gives {}.", to_string(outputs)));
  }
  return cast(outputs.flatten()[0], float32);
}

void warn_of_squashing(const Layer& network, const std::string& role) {
  const auto* model = dynamic_cast<const Model*>(&network);
  const Layer* last = model != nullptr ? nullptr : &network;
  if (const auto* stack = dynamic_cast<const Sequential*>(model);
      stack && !stack->layers().empty()) {
    last = stack->layers().back().get();
  } else if (model != nullptr && model->is_functional()) {
    last = layer_behind(model->output().flatten()[0]);
  }
  if (last == nullptr) return;
  const Config config = last->config();
  const Nest* activation = config.find("activation");
  const auto* named = activation ? std::get_if<std::string>(&activation->static_value()) : nullptr;
  const std::string name = named != nullptr ? *named : snake_case(last->class_name());
  if (name != "tanh" && name != "softmax" && name != "sigmoid") return;
  warn(fmt::format("The {} ends in {}, but the agent expects outputs of any size. Leave that out.",
                   role, name));
}

/// One call of this is one call to `losses`, which then counts each weight once.
class ActorAndCritic : public Layer {
 public:
  ActorAndCritic(Layer& actor, Layer& critic)
      : actor_(add("actor", actor)), critic_(add("critic", critic)) {}

 protected:
  Nest call(const Nest& observations, const CallArguments& /*arguments*/) override {
    return Tensors{outputs_of(actor_, observations, /*training=*/true),
                   values_of(critic_, observations, {}, /*training=*/true)};
  }

 private:
  Layer& actor_;
  Layer& critic_;
};

}  // namespace

NetworkBuilder::NetworkBuilder(std::string_view who, Agent& agent,
                               std::initializer_list<const Role*> roles, const Ints& units,
                               const Ints& usual_units, ActivationFunction activation)
    : who_(who),
      agent_(agent),
      design_{agent.observation_space(), units, std::move(activation)},
      for_initial_values_(RandomStream(seed_for(agent.seed(), Purpose::networks))) {
  if (units != usual_units && std::ranges::none_of(roles, is_default)) {
    fail<ValueError>(who, "`hidden_units` is for the default networks, but you gave your own.");
  }
  for (const std::int64_t count : units) require_at_least(who, "hidden_units", count);
}

Layer& NetworkBuilder::add(const std::string& key, const Role& role) {
  NetworkDesign design = design_;
  design.outputs = role.outputs;
  design.head = role.head;
  if (is_default(&role)) return add_built(key, role, DefaultNetwork(std::move(design)));
  Layer& network =
      add_built(key, role, role.source.layer() ? role.source.layer() : role.source.maker()());
  if (role.head != Head::value) warn_of_squashing(network, role.name);
  return network;
}

Layer& NetworkBuilder::add_another(const std::string& key, const Role& role, Layer& first) {
  const auto cloned = [&] {
    try {
      return first.clone();
    } catch (const std::exception& error) {
      fail<ValueError>(who_,
                       "it needs a second `{}`, but yours cannot be cloned. Give a function that "
                       "makes one instead. The cause: {}",
                       role.name, error.what());
    }
  };
  Layer& second = add_built(key, role, role.source.maker() ? role.source.maker()() : cloned());
  const Variables taken = first.trainable_variables();
  for (const Variable& variable : second.variables()) {
    if (!contains(taken, variable)) continue;
    fail<ValueError>(who_,
                     "it needs a second `{}` with weights of its own, but got \"{}\" again. Give a "
                     "function that makes all its layers anew.",
                     role.name, variable.name());
  }
  if (role.source.maker()) return second;
  const std::map<std::string, Variable> copies = weights_by_path(second);
  for (const auto& [path, original] : weights_by_path(first)) {
    if (original.trainable() || !copies.contains(path)) continue;
    copies.at(path).assign(original);
    copies.at(path).set_trainable(false);
  }
  return second;
}

Layer& NetworkBuilder::add_built(const std::string& key, const Role& role,
                                 const Ref<Layer>& network) {
  const std::string whose = fmt::format("{}'s `{}`", who_, role.name);
  if (!network) fail<ValueError>(whose, "its function returned no network.");
  agent_.add(key, network);
  // Two rows tell a batch of values from one value, and one from a scalar.
  constexpr std::int64_t kRows = 2;
  const EagerScope eager;
  Dims shape = stored_spec(design_.observations).shape;
  shape.insert(shape.begin(), kRows);
  const Tensor actions = role.action_size > 0 ? zeros({kRows, role.action_size}) : Tensor();
  const Shape given =
      composed(whose, [&] { return call_network(*network, zeros(shape), actions, false); }).shape();
  network->clear_losses();
  if (given != Shape{kRows, role.outputs} && (role.outputs > 1 || given != Shape{kRows})) {
    fail<ShapeError>(whose, "for a batch of {} and actions of {} it must give {}, but gives {}.",
                     kRows, to_string(agent_.action_space()), Shape{kRows, role.outputs}, given);
  }
  if (network->trainable_variables().empty()) fail<ValueError>(whose, "it has nothing to train.");
  return *network;
}

Tensor outputs_of(Layer& network, const Tensor& observations, bool training) {
  return as_rows(call_network(network, observations, {}, training));
}

Tensor values_of(Layer& critic, const Tensor& observations, const Tensor& actions, bool training) {
  return reshape(call_network(critic, observations, actions, training), {dim(observations, 0)});
}

Tensor with_penalties(Tensor loss, Layer& network) {
  for (const Tensor& penalty : network.losses()) loss += cast(reduce_sum(penalty), float32);
  network.clear_losses();
  return loss;
}

ActorCriticOutputs call_together(Layer& actor, Layer& critic, const Tensor& observations) {
  ActorAndCritic both(actor, critic);
  const Nest results = both(Nest(observations));
  return {results.at(0), results.at(1), with_penalties(0.0, both)};
}

std::map<std::string, Variable> weights_by_path(const Module& network) {
  const Variables weights = network.variables();
  std::map<std::string, Variable> by_path = network.named_variables();
  std::erase_if(by_path, [&](const auto& entry) { return !contains(weights, entry.second); });
  return by_path;
}

Variables trainable_in(std::initializer_list<const Layer*> networks) {
  Variables all;
  for (const Layer* network : networks) {
    for (const Variable& variable : network->trainable_variables()) {
      if (!contains(all, variable)) all.push_back(variable);
    }
  }
  return all;
}

}  // namespace tideflow::agents
