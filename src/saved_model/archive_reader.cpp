// A graph is rebuilt node by node, so each op's shape rule checks it as it did when it was traced.
#include <fast_float/fast_float.h>

#include <algorithm>

#include "core/format.h"
#include "graph/primitives.h"
#include "io/bytes.h"
#include "runtime/variable_state.h"
#include "saved_model/archive.h"
#include "saved_model/host_calls.h"
#include "saved_model/op_names.h"
#include "saved_model/validation.h"
#include "tideflow/runtime/mask.h"

namespace tideflow::saved_model {
namespace {

// Far more than any model needs, and little enough for the stack.
constexpr int kDeepestNesting = 64;

void require_shallow(int depth) {
  if (depth > kDeepestNesting) throw ValueError("it is nested too deeply.");
}

const Json& list_at(const Json& json, const char* key) {
  const Json& list = json.at(key);
  if (!list.is_array()) throw ValueError(fmt::format("\"{}\" is not a list.", key));
  return list;
}

DType dtype_from(const Json& json) { return dtype_named(json.get<std::string>()); }

TensorSpec spec_from(const Json& json) {
  const auto sizes = json.at(1).get<Ints>();
  Ints known = sizes;
  std::erase(known, kUnknown);
  if (!io::claimed_bytes(known, 1)) {
    throw ValueError(fmt::format("no tensor has the shape {}.", to_string(sizes)));
  }
  return {sizes, dtype_from(json.at(0))};
}

double real_from(const Json& json) {
  const auto text = json.get<std::string>();
  double value = 0;
  const auto [end, error] = fast_float::from_chars(text.data(), text.data() + text.size(), value);
  if (error == std::errc() && end == text.data() + text.size()) return value;
  throw ValueError(fmt::format("\"{}\" is not a number.", text));
}

graph::Values values_from(const Json& list, const graph::Graph& graph) {
  graph::Values values;
  for (const Json& number : list) {
    if (!number.is_number_unsigned() || number.get<std::size_t>() >= graph.value_count()) {
      throw ValueError(fmt::format("it uses the value {}, which is not defined.", number.dump()));
    }
    values.push_back(number.get<graph::Value>());
  }
  return values;
}

graph::Specs specs_of(const graph::Graph& graph, const graph::Values& values) {
  graph::Specs specs;
  for (const graph::Value value : values) specs.push_back(graph.spec(value));
  return specs;
}

/// The specs of a nest may know more sizes than the graph's, as from `with_dims`.
void require_same_tensors(const Nest& nest, const graph::Specs& specs) {
  const auto fits = [](const Tensor& x, const TensorSpec& spec) {
    return x.dtype() == spec.dtype && x.shape().is_compatible_with(spec.shape);
  };
  if (std::ranges::equal(followed_by_masks(nest.flatten(), nest), specs, fits)) return;
  throw ValueError(fmt::format("its graph does not take or return {}.", to_string(nest)));
}

}  // namespace

SavedFunction ArchiveReader::function(const std::string& name, const Json& json) const {
  SavedFunction::Traces traces;
  for (const Json& entry : list_at(json, "traces")) {
    graph::Graph body = graph(entry.at("graph"), 0);
    Concrete trace{.parameters = nest(entry.at("parameters")),
                   .specs = specs_of(body, body.parameters()),
                   .results = nest(entry.at("results"))};
    require_same_tensors(trace.parameters, trace.specs);
    require_same_tensors(trace.results, specs_of(body, body.results()));
    trace.program = std::make_unique<const Program>(Traced{std::move(body), {}});
    traces.push_back(std::make_shared<const Concrete>(std::move(trace)));
  }
  if (traces.empty()) throw ValueError(fmt::format("\"{}\" has no graph.", name));
  return {name, std::move(traces), nest(json.at("notes"))};
}

Nest ArchiveReader::nest(const Json& json, int depth) const {
  require_shallow(depth);
  if (json.is_null()) return {};
  if (json.is_boolean()) return to_option(json.get<bool>());
  if (json.is_number()) return to_option(json.get<std::int64_t>());
  if (json.is_string()) return to_option(json.get<std::string>());
  if (json.is_array()) {
    std::vector<Nest> items;
    for (const Json& item : json) items.push_back(nest(item, depth + 1));
    return Nest::list(std::move(items));
  }
  if (json.contains("real")) return to_option(real_from(json.at("real")));
  if (json.contains("tensor")) {
    Tensor blank = blank_of(spec_from(json.at("tensor")));
    return json.contains("mask") ? with_mask(blank, blank_of(spec_from(json.at("mask")))) : blank;
  }
  std::vector<std::pair<std::string, Nest>> entries;
  for (const Json& key : list_at(json, "keys")) {
    entries.emplace_back(key.get<std::string>(),
                         nest(json.at("values").at(entries.size()), depth + 1));
  }
  return Nest::dict(std::move(entries));
}

graph::Graph ArchiveReader::graph(const Json& json, int depth) const {
  require_shallow(depth);
  graph::Graph graph;
  for (const Json& spec : list_at(json, "parameters")) graph.add_parameter(spec_from(spec));
  for (const Json& node : list_at(json, "nodes")) add_node(graph, node, depth);
  graph.set_results(values_from(list_at(json, "results"), graph));
  return graph;
}

void ArchiveReader::add_node(graph::Graph& graph, const Json& json, int depth) const {
  const auto name = json.at("op").get<std::string>();
  const graph::SavedOp* saved = op_named(name);
  if (saved == nullptr) {
    throw ValueError(fmt::format("it uses the op \"{}\", which only a newer Tideflow has.", name));
  }
  const graph::Values inputs = values_from(list_at(json, "inputs"), graph);
  const graph::Specs input_specs = specs_of(graph, inputs);
  graph::Attrs settings;
  if (saved->op == &graph::kHostCall) {
    const Json& function = json.at("attrs").at(0).at(2);
    settings.set("function",
                 host_function_from(function.at("name").get<std::string>(),
                                    attrs(function.at("recipe"), depth + 1), input_specs));
  } else {
    settings = attrs(json.at("attrs"), depth);
  }
  check_use(*saved, input_specs, settings);

  graph::Scope scope;
  if (json.contains("scope")) scope = std::make_shared<const std::string>(json.at("scope"));
  const graph::Specs inferred = specs_of(graph, graph.add(*saved->op, inputs, settings, scope));
  // A later version may work out more sizes.
  const auto fits = [](const TensorSpec& spec, const Json& said) {
    return spec_from(said).covers(spec);
  };
  const Json& outputs = list_at(json, "outputs");
  if (!std::equal(inferred.begin(), inferred.end(), outputs.begin(), outputs.end(), fits)) {
    throw ValueError(
        fmt::format("a \"{}\" does not give the outputs that are listed for it.", name));
  }
}

graph::Attrs ArchiveReader::attrs(const Json& json, int depth) const {
  graph::Attrs attrs;
  for (const Json& entry : json) {
    attrs.set(entry.at(0).get<std::string>(),
              attr(entry.at(1).get<std::string>(), entry.at(2), depth));
  }
  return attrs;
}

graph::Attr ArchiveReader::attr(const std::string& type, const Json& json, int depth) const {
  if (type == "bool") return json.get<bool>();
  if (type == "int") return json.get<std::int64_t>();
  if (type == "real") return real_from(json);
  if (type == "text") return json.get<std::string>();
  if (type == "dtype") return dtype_from(json);
  if (type == "ints") return json.get<Ints>();
  if (type == "tensor") return constant(json);
  if (type == "graph") return std::make_shared<const graph::Graph>(graph(json, depth + 1));
  if (type != "variable") throw ValueError(fmt::format("no attribute has the type \"{}\".", type));
  return std::shared_ptr<graph::Resource>(variable_(json.get<std::string>()).state());
}

Array ArchiveReader::constant(const Json& json) const {
  const auto tensor_at = [&](const Json& key) {
    const auto found = tensors_.find(key.get<std::string>());
    if (found == tensors_.end())
      throw ValueError(fmt::format("it lacks the tensor {}.", key.dump()));
    return found->second;
  };
  if (json.is_string()) return tensor_at(json);
  const Array lengths = tensor_at(json.at("lengths"));
  const Array all_bytes = tensor_at(json.at("bytes"));
  std::string_view bytes = io::bytes_of(all_bytes);
  const std::span<const std::int64_t> counts = lengths.values<std::int64_t>();
  Array strings({lengths.shape(), DType::string});
  auto next = strings.mutable_values<std::string>().begin();
  for (const std::int64_t length : counts) {
    if (length < 0 || length > std::ssize(bytes)) throw ValueError("a string runs past its bytes.");
    *next++ = bytes.substr(0, length);
    bytes.remove_prefix(length);
  }
  return strings;
}

}  // namespace tideflow::saved_model
