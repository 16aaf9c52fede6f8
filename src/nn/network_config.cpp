#include "tideflow/nn/network_config.h"

#include <map>
#include <optional>

#include "nn/deferred_calls.h"
#include "nn/keras_ops.h"
#include "nn/op_config.h"
#include "nn/wiring.h"
#include "runtime/apply.h"
#include "runtime/nest_items.h"
#include "tideflow/nn/input.h"

namespace tideflow {
namespace {

constexpr const char* kTensorClass = "__keras_tensor__";
constexpr const char* kConstantClass = "__constant__";
constexpr const char* kOpClass = "Operation";

/// `nest`, with the outermost parts for which `replace` gives something replaced by that.
Nest with_parts_replaced(const Nest& nest,
                         const std::function<std::optional<Nest>(const Nest&)>& replace) {
  if (std::optional<Nest> replacement = replace(nest)) return *std::move(replacement);
  if (nest.items().empty()) return nest;
  std::vector<Nest> items;
  for (const Nest& item : nest.items()) items.push_back(with_parts_replaced(item, replace));
  return with_items(nest, std::move(items));
}

bool has_class(const Nest& nest, const char* class_name) {
  const Nest* found = nest.find("class_name");
  return found != nullptr && found->has_structure_of(to_option(class_name));
}

bool is_functional_model(const Layer* layer) {
  const auto* network = dynamic_cast<const Network*>(layer);
  return network != nullptr && network->is_functional();
}

std::shared_ptr<const Wiring> functional_wiring(const Network& model) {
  if (model.is_functional()) return model.wiring();
  throw StateError(fmt::format("\"{}\" was not made from inputs and outputs.", model.name()));
}

/// Where a model lists its ends, Keras numbers the calls of an inner functional model from 1.
std::int64_t first_turn(const Layer* layer, bool is_end) {
  return is_end && is_functional_model(layer) ? 1 : 0;
}

Nest history_of(const Wiring& wiring, const Wiring::Source& source, bool is_end) {
  const Wiring::Part& part = wiring.part_behind(source);
  const auto turn = static_cast<std::int64_t>(wiring.steps[source.step].turn);
  return Nest::list({to_option(part.name), to_option(turn + first_turn(part.layer, is_end)),
                     to_option(static_cast<std::int64_t>(source.output))});
}

Nest describe_end(const Wiring& wiring, const Wiring::End& end) {
  auto source = end.sources.begin();
  return with_parts_replaced(end.blanks, [&](const Nest& nest) -> std::optional<Nest> {
    if (nest.kind() != Nest::Kind::tensor) return std::nullopt;
    return history_of(wiring, *source++, true);
  });
}

Nest describe_step(const Wiring& wiring, const Wiring::Step& step) {
  auto source = step.sources.begin();
  const Nest all =
      with_parts_replaced(step.call->arguments, [&](const Nest& nest) -> std::optional<Nest> {
        if (nest.kind() != Nest::Kind::tensor) return std::nullopt;
        const Tensor& x = nest.tensor();
        if (!is_blank(x)) return to_option(ClassConfig{kConstantClass, describe_constant(x)});
        const Config config = Nest::dict({{"shape", to_option(x.shape())},
                                          {"dtype", to_option(x.dtype())},
                                          {"keras_history", history_of(wiring, *source++, false)}});
        return to_option(ClassConfig{kTensorClass, config});
      });
  if (step.call->op != nullptr) return Nest::dict({{"args", all}, {"kwargs", Nest::dict({})}});
  return Nest::dict({{"args", Nest::list({all.at(0)})}, {"kwargs", all.at(1)}});
}

Nest call_kept(const Ref<Layer>& layer, const std::vector<Nest>& positional, const Config& named,
               const RepeatCall& call) {
  if (call) return call(*layer, positional, named);
  if (positional.size() != 1) {
    fail<ValueError>(layer->name(), "a config gives it {} positional arguments, but C++ takes one.",
                     positional.size());
  }
  return chain(positional[0], layer, from_keywords(named));
}

/// Makes the calls of a config, each as soon as its inputs exist.
class CallReader {
 public:
  CallReader(const Config& config, const std::function<Ref<Layer>(const Config&)>& make,
             const RepeatCall& call)
      : call_(call) {
    std::vector<Entry*> pending;
    for (const Config& described : config.at("layers").items()) {
      std::string name;
      read_option(described.at("name"), name);
      const auto [place, is_new] = entries_.try_emplace(name, Entry{described});
      if (!is_new) fail<ValueError>("from_config", "two layers are named \"{}\".", name);
      Entry& entry = place->second;
      if (!has_class(described, kOpClass)) entry.layer = make(described);
      if (dynamic_cast<InputLayer*>(entry.layer.get()) != nullptr) {
        entry.results.push_back(entry.layer->output().flatten());
      }
      pending.push_back(&entry);
    }
    for (bool is_growing = true; is_growing;) {
      is_growing = false;
      for (Entry* entry : pending) {
        while (make_next_call(*entry)) is_growing = true;
      }
    }
  }

  Nest end(const Nest& histories) const {
    return with_parts_replaced(histories, [&](const Nest& nest) -> std::optional<Nest> {
      const bool is_history = nest.kind() == Nest::Kind::list && nest.items().size() == 3 &&
                              std::holds_alternative<std::string>(nest.at(0).static_value());
      if (!is_history) return std::nullopt;
      if (Tensor x = tensor_at(nest, true); x.defined()) return x;
      fail<ValueError>("from_config", "no calls lead from the inputs to {}.", to_string(nest));
    });
  }

 private:
  struct Entry {
    Config described;
    Ref<Layer> layer{};
    /// Of each call so far.
    std::vector<Tensors> results{};
  };

  /// Undefined until its call was made.
  Tensor tensor_at(const Nest& history, bool is_end) const {
    std::string name;
    std::int64_t turn = 0;
    std::int64_t output = 0;
    read_option(history.at(0), name);
    read_option(history.at(1), turn);
    read_option(history.at(2), output);
    const auto entry = entries_.find(name);
    if (entry == entries_.end()) fail<ValueError>("from_config", "there is no layer \"{}\".", name);
    const std::vector<Tensors>& results = entry->second.results;
    if (turn < 0) fail<ValueError>("from_config", "\"{}\" has no call {}.", name, turn);
    turn -= std::min(turn, first_turn(entry->second.layer.get(), is_end));
    if (turn >= std::ssize(results)) return {};
    if (output < 0 || output >= std::ssize(results[turn])) {
      fail<ValueError>("from_config", "\"{}\" has no output {}.", name, output);
    }
    return results[turn][output];
  }

  bool make_next_call(Entry& entry) {
    const std::vector<Nest>& nodes = entry.described.at("inbound_nodes").items();
    if (entry.results.size() >= nodes.size()) return false;
    bool is_ready = true;
    const std::function<std::optional<Nest>(const Nest&)> revive =
        [&](const Nest& nest) -> std::optional<Nest> {
      if (has_class(nest, kConstantClass)) return constant_from(nest.at("config"));
      if (has_class(nest, "__tuple__")) {
        return with_parts_replaced(nest.at("config").at("value"), revive);
      }
      if (!has_class(nest, kTensorClass)) return std::nullopt;
      Tensor x = tensor_at(nest.at("config").at("keras_history"), false);
      is_ready = is_ready && x.defined();
      return x;
    };
    const Nest node = with_parts_replaced(nodes[entry.results.size()], revive);
    if (!is_ready) return false;
    const std::vector<Nest>& positional = node.at("args").items();
    if (const Nest* op = entry.layer ? nullptr : entry.described.at("config").find(kKerasOpKey)) {
      entry.results.push_back(call_keras_op(*op, positional, node.at("kwargs")).flatten());
      return true;
    }
    if (!entry.layer) {
      const Tensors inputs(positional.begin(), positional.end());
      entry.results.push_back(call_described_op(entry.described.at("config"), inputs));
      return true;
    }
    // Keras writes out the defaults that were not given.
    CallArguments arguments = from_keywords(node.at("kwargs"));
    std::erase_if(arguments.named, [](const auto& argument) {
      return argument.first.ends_with("mask") && argument.second.is_none();
    });
    entry.results.push_back(
        call_kept(entry.layer, positional, as_keywords(arguments), call_).flatten());
    return true;
  }

  const RepeatCall& call_;
  std::map<std::string, Entry> entries_;
};

}  // namespace

Config class_config(const Layer& layer) {
  const std::string name = is_functional_model(&layer) ? "Functional" : layer.class_name();
  return to_option(ClassConfig{name, layer.config()});
}

Config describe_calls(const Network& model, const DescribeLayer& describe) {
  const std::shared_ptr<const Wiring> wiring = functional_wiring(model);
  std::vector<Nest> entries;
  for (const Wiring::Part& part : wiring->parts) {
    const DeferredCall& first = *wiring->steps[part.steps[0]].call;
    std::vector<Nest> nodes;
    for (const std::size_t step : part.steps) {
      if (!first.sources.empty()) nodes.push_back(describe_step(*wiring, wiring->steps[step]));
    }
    const Config described = part.layer != nullptr
                                 ? describe(*part.layer)
                                 : to_option(ClassConfig{kOpClass, describe_op(first)});
    entries.push_back(merged(described, Nest::dict({{"name", to_option(part.name)},
                                                    {"inbound_nodes", Nest::list(nodes)}})));
  }
  return Nest::dict({{"layers", Nest::list(std::move(entries))},
                     {"input_layers", describe_end(*wiring, wiring->inputs)},
                     {"output_layers", describe_end(*wiring, wiring->outputs)}});
}

Ends repeat_calls(const Config& config, const std::function<Ref<Layer>(const Config& entry)>& make,
                  const RepeatCall& call) {
  const CallReader reader(config, make, call);
  return {reader.end(config.at("input_layers")), reader.end(config.at("output_layers"))};
}

Ends repeat_calls(const Network& model, const Nest& inputs,
                  const std::function<Ref<Layer>(Layer& layer)>& replace, const RepeatCall& call) {
  const std::shared_ptr<const Wiring> wiring = functional_wiring(model);
  Tensors tensors;
  if (inputs.is_none()) {
    for (const Wiring::Source& source : wiring->inputs.sources) {
      tensors.push_back(wiring->part_behind(source).layer->clone()->output());
    }
  } else {
    tensors = wiring->in_order(inputs);
  }
  std::map<const Layer*, Ref<Layer>> replacements;
  const Nest outputs = wiring->run(tensors, [&](Layer& layer, const Nest& x, const Config& named) {
    Ref<Layer>& replacement = replacements[&layer];
    if (!replacement) replacement = replace(layer);
    if (!replacement) fail<ValueError>("clone_model", "\"{}\" was given no copy.", layer.name());
    return call_kept(replacement, {x}, named, call);
  });
  return {wiring->inputs.blanks.with_tensors(tensors), outputs};
}

}  // namespace tideflow
