#include "saved_model/tracing.h"

#include <algorithm>
#include <exception>
#include <utility>

#include "nn/known_arguments.h"
#include "runtime/apply.h"
#include "runtime/concrete.h"
#include "saved_model/probing.h"
#include "tideflow/nn/rnn.h"
#include "train/model_training.h"

namespace tideflow::saved_model {
namespace {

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
