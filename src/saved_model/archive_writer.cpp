#include <algorithm>

#include "checkpoint/checkpoint_file.h"
#include "compiler/passes.h"
#include "core/format.h"
#include "graph/primitives.h"
#include "runtime/variable_state.h"
#include "saved_model/archive.h"
#include "saved_model/op_names.h"
#include "tideflow/runtime/mask.h"

namespace tideflow::saved_model {
namespace {

Json spec_as_json(const TensorSpec& spec) {
  return Json::array({name_of(spec.dtype), spec.shape.sizes()});
}

/// As text, because JSON has no infinity.
Json real_as_json(double value) { return fmt::format("{}", value); }

}  // namespace

ArchiveWriter::ArchiveWriter(const std::map<std::string, Variable>& keys) : variables_(keys) {
  for (const auto& [key, variable] : keys) keys_.emplace(variable.state().get(), key);
}

std::string ArchiveWriter::variable(const Variable& variable) {
  const std::string fresh = fmt::format("{}variables/{}", kModelPrefix, variables_.size());
  const std::string& key = keys_.try_emplace(variable.state().get(), fresh).first->second;
  variables_.emplace(key, variable);
  return key;
}

Json ArchiveWriter::function(const SavedFunction& function) {
  Json traces = Json::array();
  for (const auto& trace : function.traces()) {
    const Program& program = *trace->program;
    traces.push_back({{"parameters", nest(trace->parameters)},
                      {"results", nest(trace->results)},
                      {"graph", graph(compiler::remove_dead_code(program.graph()),
                                      program.captures(), trace->specs.size())}});
  }
  return {{"traces", traces}, {"notes", nest(function.notes())}};
}

Json ArchiveWriter::nest(const Nest& nest) {
  if (nest.kind() == Nest::Kind::tensor) {
    const Tensor mask = mask_of(nest.tensor());
    Json leaf = {{"tensor", spec_as_json(nest.tensor().spec())}};
    if (mask.defined()) leaf["mask"] = spec_as_json(mask.spec());
    return leaf;
  }
  if (nest.kind() != Nest::Kind::static_value) {
    Json items = Json::array();
    for (const Nest& item : nest.items()) items.push_back(this->nest(item));
    if (nest.kind() == Nest::Kind::list) return items;
    return {{"keys", nest.keys()}, {"values", items}};
  }
  const Nest::Static& value = nest.static_value();
  if (nest.is_none()) return nullptr;
  if (const auto* flag = std::get_if<bool>(&value)) return *flag;
  if (const auto* integer = std::get_if<std::int64_t>(&value)) return *integer;
  if (const auto* text = std::get_if<std::string>(&value)) return *text;
  if (const auto* real = std::get_if<double>(&value)) return {{"real", real_as_json(*real)}};
  throw ValueError(fmt::format("it takes or returns {}, which is neither a tensor nor plain data.",
                               to_string(nest)));
}

/// Values are numbered in order: the arguments, and then the outputs of the nodes. Captures become
/// constants.
Json ArchiveWriter::graph(const graph::Graph& graph, const Tensors& captures,
                          std::size_t arguments) {
  std::vector<std::size_t> numbers(graph.value_count());
  std::size_t count = 0;
  const auto define = [&](const graph::Values& values) {
    Json specs = Json::array();
    for (const graph::Value value : values) {
      numbers[value] = count++;
      specs.push_back(spec_as_json(graph.spec(value)));
    }
    return specs;
  };
  const auto use = [&](const graph::Values& values) {
    Json used = Json::array();
    for (const graph::Value value : values) used.push_back(numbers[value]);
    return used;
  };
  Json nodes = Json::array();
  const auto add = [&](const graph::Node& node) {
    const graph::SavedOp* saved = op_named(node.op->name);
    if (saved == nullptr || saved->op != node.op) {
      throw ValueError(
          fmt::format("it uses the op \"{}\", which no file can hold.", node.op->name));
    }
    Json entry = {
        {"op", node.op->name}, {"inputs", use(node.inputs)}, {"attrs", attrs(node.attrs)}};
    entry["outputs"] = define(node.outputs);
    if (node.scope) entry["scope"] = *node.scope;
    nodes.push_back(std::move(entry));
  };

  const graph::Values& parameters = graph.parameters();
  const Json specs =
      define({parameters.begin(), parameters.begin() + static_cast<std::ptrdiff_t>(arguments)});
  for (std::size_t i = 0; i < captures.size(); ++i) {
    add({&graph::kConstant, {}, {{"value", captures[i].array()}}, {}, {parameters[arguments + i]}});
  }
  std::ranges::for_each(graph.nodes(), add);
  return {{"parameters", specs}, {"nodes", nodes}, {"results", use(graph.results())}};
}

/// A list, since their order is that of a node's dynamic sizes.
Json ArchiveWriter::attrs(const graph::Attrs& attrs) {
  Json entries = Json::array();
  for (const auto& [name, value] : attrs.entries()) {
    Json entry = attr(value);
    entry.insert(entry.begin(), name);
    entries.push_back(std::move(entry));
  }
  return entries;
}

Json ArchiveWriter::attr(const graph::Attr& attr) {
  const auto typed = [](const char* type, const Json& value) { return Json::array({type, value}); };
  if (const auto* flag = std::get_if<bool>(&attr)) return typed("bool", *flag);
  if (const auto* integer = std::get_if<std::int64_t>(&attr)) return typed("int", *integer);
  if (const auto* real = std::get_if<double>(&attr)) return typed("real", real_as_json(*real));
  if (const auto* text = std::get_if<std::string>(&attr)) return typed("text", *text);
  if (const auto* dtype = std::get_if<DType>(&attr)) return typed("dtype", name_of(*dtype));
  if (const auto* ints = std::get_if<Ints>(&attr)) return typed("ints", *ints);
  if (const auto* array = std::get_if<Array>(&attr)) return typed("tensor", constant(*array));
  if (const auto* region = std::get_if<graph::Region>(&attr)) {
    return typed("graph", graph(**region, {}, (*region)->parameters().size()));
  }
  return resource(std::get<std::shared_ptr<graph::Resource>>(attr));
}

Json ArchiveWriter::resource(const std::shared_ptr<graph::Resource>& resource) {
  if (auto state = std::dynamic_pointer_cast<Variable::State>(resource)) {
    return Json::array({"variable", variable(Variable(std::move(state)))});
  }
  const auto& function = dynamic_cast<const graph::HostFunction&>(*resource);
  const std::optional<graph::Attrs>& recipe = function.recipe();
  if (!recipe) {
    throw ValueError(fmt::format(
        "it calls \"{}\", which is code outside the graph. Write that with ops.", function.name()));
  }
  return Json::array({"function", {{"name", function.name()}, {"recipe", attrs(*recipe)}}});
}

/// Strings are stored as their lengths, in their shape, and all their bytes.
Json ArchiveWriter::constant(const Array& array) {
  const std::size_t hash = graph::Attrs{{"value", array}}.hash();
  for (auto [entry, end] = stored_.equal_range(hash); entry != end; ++entry) {
    if (identical(entry->second.first, array)) return entry->second.second;
  }
  Json place;
  if (array.dtype() == DType::string) {
    Ints lengths;
    std::vector<std::uint8_t> bytes;
    for (const std::string& text : array.values<std::string>()) {
      lengths.push_back(std::ssize(text));
      bytes.insert(bytes.end(), text.begin(), text.end());
    }
    place = {{"lengths", constant(tideflow::constant(lengths, array.shape()).array())},
             {"bytes", constant(tideflow::constant(bytes).array())}};
  } else {
    const std::string key = fmt::format("{}constants/{}", kModelPrefix, constants_.size());
    constants_.emplace(key, array);
    place = key;
  }
  stored_.emplace(hash, std::pair(array, place));
  return place;
}

void require_savable(const SavedFunction& function) { ArchiveWriter({}).function(function); }

}  // namespace tideflow::saved_model
