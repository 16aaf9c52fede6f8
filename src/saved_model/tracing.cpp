#include "saved_model/tracing.h"

#include <algorithm>
#include <exception>
#include <utility>

#include "nn/known_arguments.h"
#include "nn/layer_state.h"
#include "runtime/apply.h"
#include "runtime/tensor_impl.h"
#include "saved_model/archive.h"
#include "tideflow/nn/batch_normalization.h"
#include "tideflow/nn/rnn.h"
#include "tideflow/runtime/mask.h"
#include "train/model_training.h"

namespace tideflow::saved_model {
namespace {

using Body = Function::Body;
using Arguments = std::vector<Nest>;

/// Null if the body refuses the arguments.
std::shared_ptr<const Concrete> try_trace(const Body& body, const Arguments& arguments) {
  try {
    return trace_body(body, arguments);
  } catch (const std::exception&) {
    return nullptr;
  }
}

/// Axes that may well stand for one length: the same axis and size in several tensors.
struct SharedAxis {
  int axis;
  std::int64_t size;
  /// Among the flattened tensors. Their masks go with them.
  std::vector<std::size_t> tensors;
};

Arguments resized(const Arguments& arguments, const SharedAxis& shared, std::int64_t size) {
  const auto with_size = [&](const Tensor& x) {
    Ints sizes = x.shape().sizes();
    if (shared.axis < x.rank() && sizes[shared.axis] == shared.size) sizes[shared.axis] = size;
    return blank_of({sizes, x.dtype()});
  };
  std::size_t position = 0;
  return Nest::list(arguments)
      .map([&](const Tensor& x) {
        if (std::ranges::count(shared.tensors, position++) == 0) return x;
        return with_mask(with_size(x), mask_of(x).defined() ? with_size(mask_of(x)) : Tensor());
      })
      .items();
}

std::vector<SharedAxis> shared_axes(const Arguments& arguments) {
  std::map<std::pair<int, std::int64_t>, std::vector<std::size_t>> found;
  const Tensors tensors = Nest::list(arguments).flatten();
  for (std::size_t i = 0; i < tensors.size(); ++i) {
    for (int axis = 0; axis < tensors[i].rank(); ++axis) {
      if (const std::int64_t size = tensors[i].shape()[axis]; size != kUnknown) {
        found[{axis, size}].push_back(i);
      }
    }
  }
  std::vector<SharedAxis> axes;
  axes.reserve(found.size());
  for (auto& [key, holders] : found) axes.push_back({key.first, key.second, std::move(holders)});
  return axes;
}

/// Code may take an unknown size otherwise than a known one, as when it drops an axis of size 1.
bool gives_what(const Concrete& general, const Concrete& particular) {
  const auto fits = [](const Tensor& x, const Tensor& y) {
    return x.dtype() == y.dtype() && x.shape().is_compatible_with(y.shape());
  };
  return std::ranges::equal(general.results.flatten(), particular.results.flatten(), fits);
}

/// Makes unknown each size that the body takes another value of, and can be traced without.
Arguments generalized(const Body& body, Arguments arguments, std::string_view name) {
  const std::shared_ptr<const Concrete> exact = trace_body(body, arguments);
  const auto try_to_free = [&](const SharedAxis& shared) {
    const auto doubled = try_trace(body, resized(arguments, shared, 2 * shared.size));
    if (!doubled) return false;
    Arguments freed = resized(arguments, shared, kUnknown);
    const auto trace = try_trace(body, freed);
    if (trace && gives_what(*trace, *exact) && gives_what(*trace, *doubled)) {
      arguments = std::move(freed);
    } else if (!name.empty() && (!trace || shared.size > 1)) {
      warn(fmt::format(
          "\"{}\" reads the size of axis {} as a number, so it is saved for the size {} only. Take "
          "it from `tf.shape`, or in C++ from `dim`.",
          name, shared.axis, shared.size));
    }
    return true;
  };
  for (const SharedAxis& shared : shared_axes(arguments)) {
    if (try_to_free(shared) || shared.tensors.size() == 1) continue;
    for (const std::size_t tensor : shared.tensors)
      try_to_free({shared.axis, shared.size, {tensor}});
  }
  return arguments;
}

/// For the first of the alternatives, and for those others that the body takes.
SavedFunction traced_for_all(const std::string& name, const Body& body,
                             const std::vector<Arguments>& alternatives) {
  SavedFunction::Traces traces = {trace_body(body, alternatives.front())};
  for (std::size_t i = 1; i < alternatives.size(); ++i) {
    if (auto trace = try_trace(body, alternatives[i])) traces.push_back(std::move(trace));
  }
  SavedFunction function(name, std::move(traces));
  require_savable(function);
  return function;
}

/// What the layers add during a trace has no value after it.
Body forgetting_losses(Layer& layer, Body body) {
  return [&layer, body = std::move(body)](const Nest& arguments) {
    try {
      Nest results = body(arguments);
      layer.clear_losses();
      return results;
    } catch (...) {
      layer.clear_losses();
      throw;
    }
  };
}

/// Without the penalties on weights, which come last and are saved with those.
Tensors added_losses(const Layer& layer) {
  Tensors losses = layer.losses();
  const auto drop_penalties = [&](const Module& module) {
    const auto* part = dynamic_cast<const Layer*>(&module);
    if (part == nullptr) return;
    for (const auto& [weight, regularizer] : LayerAccess::state(*part).regularized) {
      if (weight.trainable()) losses.pop_back();
    }
  };
  drop_penalties(layer);
  for (const Ref<Module>& part : layer.submodules()) drop_penalties(*part);
  return losses;
}

Body call_of(Layer& layer, std::optional<bool> training) {
  return forgetting_losses(layer, [&layer, training](const Nest& arguments) {
    CallArguments call{.training = training};
    for (const std::string& key : arguments.at(1).keys()) {
      call.named.emplace_back(key, arguments.at(1).at(key));
    }
    const Nest outputs = layer(arguments.at(0), call);
    std::vector<Nest> logits;
    for (const Tensor& output : outputs.flatten()) logits.emplace_back(output.impl().logits);
    return Nest::dict({{"outputs", outputs},
                       {"losses", added_losses(layer)},
                       {"logits", Nest::list(std::move(logits))}});
  });
}

bool is_same_graph(const SavedFunction& a, const SavedFunction& b) {
  return to_string(a.traces()[0]->program->graph()) == to_string(b.traces()[0]->program->graph());
}

/// The arguments as they are, with and without masks, and without the named ones.
std::vector<Arguments> ways_to_call(const Layer& layer, const Arguments& arguments) {
  const auto masked = [](const Tensor& x) {
    if (x.rank() < 3 || mask_of(x).defined()) return x;
    return with_mask(x, blank_of({Ints(x.shape().begin(), x.shape().end() - 1), boolean}));
  };
  const auto unmasked = [](const Tensor& x) { return with_mask(x, {}); };
  const Nest given = Nest::list(arguments);
  std::vector<Arguments> ways = {arguments};
  if (!masks_of(given).is_none()) {
    ways.push_back(given.map(unmasked).items());
  } else if (const Nest x = arguments[0].map(masked);
             !masks_of(x).is_none() &&
             (layer.takes_mask() || layer.supports_masking() || !layer.submodules().empty())) {
    ways.push_back({x, arguments[1]});
  }
  if (!arguments[1].items().empty()) ways.push_back({arguments[0], Nest::dict({})});
  return ways;
}

bool may_depend_on_freezing(const Module& module) {
  const auto does = [](const Module& part) {
    return dynamic_cast<const BatchNormalization*>(&part) != nullptr ||
           dynamic_cast<const SavedParts*>(&part) != nullptr;
  };
  return does(module) ||
         std::ranges::any_of(module.submodules(), [&](const auto& part) { return does(*part); });
}

void trace_call(Layer& layer, const Nest& first_call, bool is_root, Methods& methods) {
  const Override quietly(thread_state().tries_masks, true);
  const Arguments general =
      generalized(call_of(layer, false), first_call.items(), is_root ? layer.name() : "");
  std::vector<Arguments> ways = ways_to_call(layer, general);
  const auto traced = [&](std::optional<bool> training) {
    return traced_for_all(layer.name(), call_of(layer, training), ways);
  };
  const auto keep_if_other = [&](const char* name, const SavedFunction& method,
                                 const SavedFunction& usual) {
    if (!is_same_graph(method, usual)) methods.traced.emplace(name, method);
  };
  const SavedFunction infers = traced(false);
  const SavedFunction untold = traced(std::nullopt);
  if (!try_trace(call_of(layer, true), general)) ways = {first_call.items()};
  const SavedFunction trains = traced(true);
  if (may_depend_on_freezing(layer)) {
    for (const bool trainable : {true, false}) {
      const Override assumed(thread_state().assumes_trainable, std::optional(trainable));
      keep_if_other(trainable ? "call_thawed" : "call_frozen", traced(true), trains);
    }
  }
  keep_if_other("call_untold", untold, infers);
  methods.traced.emplace("call_training", trains);
  methods.traced.emplace("call", infers);
}

/// Before its first batch: the inputs, with targets that are like the outputs or are their classes.
Nest guessed_batch(const SavedFunction& call, const Body& step) {
  constexpr std::size_t kMostMixedOutputs = 6;
  // With unknown sizes a loss might take targets of the wrong kind, and the metrics would follow.
  constexpr std::int64_t kSomeSize = 7;
  const auto sized = [](const Tensor& x) {
    Ints sizes = x.shape().sizes();
    if (!sizes.empty() && sizes[0] == kUnknown) sizes[0] = kSomeSize;
    return blank_of({sizes, x.dtype()});
  };
  const Concrete& trace = *call.traces()[0];
  const Nest inputs = trace.parameters.at(0).map(sized);
  const Nest outputs = trace.results.at("outputs").map(sized);
  const std::size_t count = std::min(outputs.flatten().size(), kMostMixedOutputs);
  for (std::size_t classes = 0; classes < (std::size_t{1} << count); ++classes) {
    std::size_t position = 0;
    const Nest targets = outputs.map([&](const Tensor& y) {
      const bool is_class =
          ((classes >> std::min(position++, count - 1)) & 1U) != 0 && y.rank() > 0;
      return blank_of(is_class ? TensorSpec{Ints(y.shape().begin(), y.shape().end() - 1), int64}
                               : y.spec());
    });
    Nest batch = Batch{inputs, targets}.pack();
    if (try_trace(step, {batch})) return batch;
  }
  return Batch{inputs}.pack();
}

/// The same with weights in their other usual forms, and with fractions for targets.
std::vector<Batch> other_batches(const Batch& seen) {
  if (seen.y.is_none()) return {};
  const auto weights = [](int rank) { return blank_of({Ints(rank, kUnknown), float32}); };
  const auto is_stepped = [](const Tensor& y) {
    return y.rank() > 2 || (y.rank() == 2 && is_integer(y.dtype()));
  };
  std::vector<Batch> others = {
      {seen.x, seen.y, seen.sample_weight.is_none() ? Nest(weights(1)) : Nest()}};
  if (seen.y.kind() != Nest::Kind::tensor) {
    others.push_back({seen.x, seen.y, seen.y.map([&](const Tensor&) { return weights(1); })});
  } else if (is_stepped(seen.y)) {
    others.push_back({seen.x, seen.y, weights(2)});
  }
  if (std::ranges::any_of(seen.y.flatten(), is_integer, &Tensor::dtype)) {
    const auto real = [](const Tensor& y) {
      return is_integer(y.dtype()) ? blank_of({y.shape(), float32}) : y;
    };
    const std::vector<Batch> whole = others;
    others.push_back({seen.x, seen.y.map(real), seen.sample_weight});
    for (const Batch& other : whole)
      others.push_back({other.x, other.y.map(real), other.sample_weight});
  }
  return others;
}

/// The step takes the shortest form of a batch, and hands on the form that the model has seen.
SavedFunction traced_step(Model& model, Nest (Model::*step)(const Nest&), const Nest& seen,
                          bool is_root) {
  const Nest packed = Batch::unpack(seen).pack();
  const Body body = forgetting_losses(model, [&, step](const Nest& arguments) {
    const Nest& data = arguments.at(0);
    return (model.*step)(data.has_structure_of(packed) ? seen.with_tensors(data.flatten()) : data);
  });
  const Arguments general = generalized(body, {packed}, is_root ? model.name() : "");
  std::vector<Arguments> alternatives = {general};
  for (const Batch& other : other_batches(Batch::unpack(general[0])))
    alternatives.push_back({other.pack()});
  return traced_for_all(model.name(), body, alternatives);
}

/// Runs `work`, and if that fails notes why the method is missing.
template <class Work>
void or_excuse(Methods& methods, const std::string& name, const Work& work) {
  try {
    work();
  } catch (const std::exception& error) {
    methods.excuses[name] = error.what();
  }
}

void trace_steps(Model& model, bool is_root, Methods& methods) {
  Nest trained_on = ModelAccess::training(model).last_batch(Phase::train);
  Nest tested_on = ModelAccess::training(model).last_batch(Phase::test);
  if (trained_on.is_none()) trained_on = tested_on;
  if (const auto call = methods.traced.find("call");
      trained_on.is_none() && call != methods.traced.end()) {
    trained_on = guessed_batch(call->second, forgetting_losses(model, [&](const Nest& arguments) {
                                 return model.train_step(arguments.at(0));
                               }));
  }
  or_excuse(methods, "train_step", [&] {
    if (trained_on.is_none()) throw StateError("It has seen no batch.");
    const SavedFunction step = traced_step(model, &Model::train_step, trained_on, is_root);
    const auto result = [&](const Nest&) { return model.get_metrics_result(); };
    const auto reset = [&](const Nest&) {
      model.reset_metrics();
      return Nest();
    };
    methods.traced.emplace("get_metrics_result", traced_for_all(model.name(), result, {{}}));
    methods.traced.emplace("reset_metrics", traced_for_all(model.name(), reset, {{}}));
    methods.traced.emplace("train_step", step);
  });
  if (!methods.traced.contains("train_step")) {
    return warn(
        fmt::format("\"{}\" is saved without its training step, so it will load uncompiled. {}",
                    model.name(), methods.excuses.at("train_step")));
  }
  or_excuse(methods, "test_step", [&] {
    const Nest& batch = tested_on.is_none() ? trained_on : tested_on;
    methods.traced.emplace("test_step", traced_step(model, &Model::test_step, batch, false));
  });
}

/// Only if it does more than call the model.
void trace_prediction(Model& model, Methods& methods) {
  const Nest inputs = methods.traced.at("call").signatures()[0].at(0);
  const Arguments batch = {Batch{inputs}.pack()};
  const auto traced = [&](const Body& body) {
    return traced_for_all(model.name(), forgetting_losses(model, body), {batch});
  };
  const SavedFunction own =
      traced([&](const Nest& data) { return model.predict_step(data.at(0)); });
  const SavedFunction usual =
      traced([&](const Nest& data) { return model.Model::predict_step(data.at(0)); });
  if (!is_same_graph(own, usual)) methods.traced.emplace("predict_step", own);
}

}  // namespace

std::shared_ptr<const Concrete> trace_body(const Body& body, const Arguments& arguments) {
  return FunctionAccess::trace_for(Function(body), Nest::list(arguments));
}

Methods trace_methods(Module& module, bool is_root) {
  Methods methods;
  if (const auto* metric = dynamic_cast<const Metric*>(&module)) {
    or_excuse(methods, "result", [&] {
      const auto result = [&](const Nest&) { return metric->result(); };
      methods.traced.emplace("result", traced_for_all(metric->name(), result, {{}}));
    });
  }
  auto* layer = dynamic_cast<Layer*>(&module);
  const Nest first_call = layer != nullptr ? known_arguments(*layer) : Nest();
  if (!first_call.is_none() && is_root) {
    composed(fmt::format("Saving \"{}\"", layer->name()),
             [&] { trace_call(*layer, first_call, true, methods); });
  } else if (!first_call.is_none()) {
    or_excuse(methods, "call", [&] { trace_call(*layer, first_call, false, methods); });
  }
  if (auto* rnn = dynamic_cast<RNN*>(&module);
      rnn != nullptr && rnn->options().stateful && rnn->built()) {
    const auto reset = [&](const Nest&) {
      rnn->reset_state();
      return Nest();
    };
    or_excuse(methods, "reset_state", [&] {
      methods.functions.emplace("reset_state", traced_for_all(rnn->name(), reset, {{}}));
    });
  }
  auto* model = dynamic_cast<Model*>(&module);
  if (model == nullptr) return methods;
  or_excuse(methods, "predict_step", [&] { trace_prediction(*model, methods); });
  if (model->compiled()) trace_steps(*model, is_root, methods);
  return methods;
}

}  // namespace tideflow::saved_model
