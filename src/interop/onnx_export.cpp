// From a layer or a function to one trace, and from that to a file.
#include <algorithm>

#include "checkpoint/checkpoint_file.h"
#include "interop/onnx_translator.h"
#include "nn/known_arguments.h"
#include "runtime/apply.h"
#include "runtime/concrete.h"
#include "runtime/variable_state.h"
#include "saved_model/probing.h"
#include "tideflow/interop/onnx.h"
#include "tideflow/runtime/context.h"
#include "tideflow/train/sequential.h"

namespace tideflow {
namespace {

constexpr std::string_view kExportOnnx = "export_onnx";
using PortNames = std::vector<std::string>;

/// For each tensor, the keys that lead to it. Empty if it is in no dict.
void add_dict_paths(const Nest& nest, const std::string& path, PortNames& names) {
  if (nest.items().empty()) names.resize(names.size() + nest.flatten().size(), path);
  for (std::size_t i = 0; i < nest.items().size(); ++i) {
    const bool is_dict = nest.kind() == Nest::Kind::dict;
    const std::string step = is_dict ? nest.keys()[i] : std::to_string(i);
    add_dict_paths(nest.items()[i],
                   path.empty() ? (is_dict ? step : "") : fmt::format("{}_{}", path, step), names);
  }
}

/// `role` is "input" or "output", and `usual` is what a model calls them.
PortNames port_names(std::string_view role, const Nest& nest, const PortNames& given,
                     const PortNames& usual) {
  PortNames names;
  add_dict_paths(nest, "", names);
  if (!given.empty() && given.size() != names.size()) {
    fail<ValueError>(kExportOnnx, "there are {} names for {} {}s.", given.size(), names.size(),
                     role);
  }
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (!given.empty() && !given[i].empty()) {
      if (std::ranges::count(given, given[i]) > 1)
        fail<ValueError>(kExportOnnx, "two {}s are named \"{}\".", role, given[i]);
      names[i] = given[i];
    } else if (names[i].empty()) {
      names[i] = usual.size() == names.size() ? usual[i] : fmt::format("{}_{}", role, i);
    }
  }
  return names;
}

PortNames usual_input_names(const Network* network) {
  const auto* stack = dynamic_cast<const Sequential*>(network);
  if (stack != nullptr && stack->input_layer()) return {stack->input_layer()->name()};
  return network != nullptr ? network->input_names() : PortNames();
}

/// `owner` is null for a function.
void write_trace_as_onnx(const Concrete& trace, const std::string& name, const Layer* owner,
                         const io::Path& path, const OnnxOptions& options) {
  if (options.opset_version < onnx::kFirstOpset || options.opset_version > onnx::kLastOpset) {
    fail<ValueError>(kExportOnnx, "`opset_version` must be from {} to {}, but is {}.",
                     onnx::kFirstOpset, onnx::kLastOpset, options.opset_version);
  }
  const EagerScope eager;
  const auto* network = dynamic_cast<const Network*>(owner);
  PortNames inputs =
      port_names("input", trace.parameters, options.input_names, usual_input_names(network));
  PortNames outputs = port_names("output", trace.results, options.output_names,
                                 network != nullptr ? network->output_names() : PortNames());
  if (outputs.empty()) fail<ValueError>(kExportOnnx, "\"{}\" returns no tensor.", name);
  inputs.resize(trace.specs.size(), "mask");

  onnx::Translator::Keys keys;
  if (owner != nullptr) {
    for (const auto& [key, variable] : owner->named_variables())
      keys.emplace(variable.state().get(), key);
  }
  onnx::Builder builder;
  onnx::Terms arguments;
  for (std::size_t i = 0; i < inputs.size(); ++i)
    arguments.push_back(builder.input(inputs[i], trace.specs[i]));
  for (std::string& output : outputs) output = builder.unique_name(output);
  for (const Tensor& capture : trace.program->captures())
    arguments.push_back(builder.constant(capture.array()));

  const graph::Graph graph = onnx::inference_part(trace.program->graph(), outputs.size());
  const onnx::Terms results = onnx::Translator(builder, keys).translate(graph, arguments);
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    if (results[i].name.empty() || results[i].dtype == DType::string) {
      fail<ValueError>(kExportOnnx, "the output \"{}\" is text or a random key.", outputs[i]);
    }
    builder.output(outputs[i], results[i], graph.spec(graph.results()[i]));
  }
  io::write_onnx(path, std::move(builder).finish(name), options.opset_version);
}

Nest blanks_for(const InputSpecs& signature) {
  auto spec = signature.specs().begin();
  return signature.structure().map([&](const Tensor&) { return blank_of(*spec++); });
}

/// A lone tensor is the only argument.
Nest blank_arguments_for(const InputSpecs& signature) {
  const Nest blanks = blanks_for(signature);
  return blanks.kind() == Nest::Kind::list ? blanks : Nest::list({blanks});
}

saved_model::Body inference_call(Layer& layer) {
  return saved_model::forgetting_losses(layer, [&layer](const Nest& arguments) {
    return layer(arguments.at(0), {.training = false});
  });
}

}  // namespace

Nest inference_inputs(Layer& layer) {
  const auto unmasked = [](const Tensor& x) { return blank_of(x.spec()); };
  const auto* loaded = dynamic_cast<const saved_model::LoadedModel*>(&layer);
  if (loaded != nullptr) return loaded->input_signature().map(unmasked);
  const Nest known = known_arguments(layer);
  if (known.is_none()) {
    fail<StateError>("export",
                     "the inputs of \"{}\" are not known. Call it, or give an input_signature.",
                     layer.name());
  }
  if (!known.at(1).flatten().empty()) {
    fail<StateError>(
        "export",
        "\"{}\" was called with tensors beside its inputs. Export a function that calls it.",
        layer.name());
  }
  Nest inputs = known.at(0).map(unmasked);
  const auto* network = dynamic_cast<const Network*>(&layer);
  if (network != nullptr && network->is_functional()) return inputs;
  return saved_model::generalized(inference_call(layer), {inputs}, layer.name())[0];
}

void export_onnx(Layer& layer, const io::Path& path, const OnnxOptions& options) {
  const EagerWork now(kExportOnnx);
  const Nest inputs =
      options.input_signature ? blanks_for(*options.input_signature) : inference_inputs(layer);
  const auto trace = saved_model::trace_body(inference_call(layer), {inputs});
  write_trace_as_onnx(*trace, layer.name(), &layer, path, options);
}

void export_onnx(const Function& function, const io::Path& path, const OnnxOptions& options) {
  const EagerWork now(kExportOnnx);
  const FunctionOptions& own = FunctionAccess::options(function);
  Concretes traces = FunctionAccess::traces(function);
  if (options.input_signature) {
    // Through a new function, since this one would answer with any trace that covers the sizes.
    traces = {
        saved_model::trace_body(function, blank_arguments_for(*options.input_signature).items())};
  } else if (traces.empty() && own.input_signature) {
    Tensors blanks;
    for (const TensorSpec& spec : *own.input_signature) blanks.push_back(blank_of(spec));
    traces = {FunctionAccess::trace_for(function, blanks)};
  }
  if (traces.size() != 1) {
    fail<StateError>(kExportOnnx, "\"{}\" has {} traces, so it needs an input_signature.", own.name,
                     traces.size());
  }
  write_trace_as_onnx(*traces[0], own.name, nullptr, path, options);
}

void export_onnx(const saved_model::SavedFunction& function, const io::Path& path,
                 const OnnxOptions& options) {
  const EagerWork now(kExportOnnx);
  const auto call = [&](const Nest& arguments) { return function(arguments.items()); };
  if (options.input_signature) return export_onnx(Function(call), path, options);
  if (function.traces().size() != 1) {
    fail<StateError>(kExportOnnx,
                     "the function was saved with {} traces, so it needs an input_signature.",
                     function.traces().size());
  }
  write_trace_as_onnx(*function.traces()[0], "function", nullptr, path, options);
}

}  // namespace tideflow
