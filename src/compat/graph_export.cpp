// From a graph to a `GraphDef`. It is first copied, which turns late code into ops.

#include <algorithm>
#include <numeric>
#include <set>

#include "compat/graph_file.h"
#include "compat/late.h"
#include "compat/replay.h"
#include "graph/primitives.h"
#include "runtime/apply.h"
#include "runtime/variable_state.h"
#include "tideflow/compat/variables.h"

namespace tideflow::v1 {
namespace {

using saved_model::Json;

struct ExportChoice {
  /// Without them, everything.
  std::optional<std::vector<std::string>> outputs{};
  /// Its values are built in, by the variables' names.
  const Session* session = nullptr;
};

/// The name of a function in the node that no file can hold, or else empty.
std::string unsavable_call(const graph::Node& node) {
  std::string name;
  for_each_within(node, [&](const graph::Node& part) {
    if (part.op != &graph::kHostCall) return;
    const graph::HostFunction& function = graph::host_function_of(part.attrs);
    if (!function.recipe()) name = function.name();
  });
  return name;
}

Array value_named(const Session& session, const std::string& name) {
  return session.run(session.graph().find(name + ":0")).array();
}

/// Copies what `outputs` need, or without them everything, but for what cannot be saved, whose
/// names go into `left_out`. Gives the copy of each value.
Tensors copy_into(const Graph& target, const Snapshot& source,
                  const std::optional<graph::Values>& outputs, std::set<std::string>& left_out) {
  graph::Values placeholders = source.ir.parameters();
  NodeIndices nodes(source.ir.nodes().size());
  std::iota(nodes.begin(), nodes.end(), 0);
  if (outputs) {
    const Needs needs(source, *outputs, {});
    nodes = needs.nodes;
    std::erase_if(placeholders, [&](graph::Value x) { return needs.fetch_for[x] == Needs::kNone; });
  }
  graph::Values late_inputs;
  std::erase_if(nodes, [&](std::size_t index) {
    const graph::Node& node = source.ir.nodes()[index];
    if (late_code_of(node) != nullptr)
      std::ranges::copy(node.inputs, std::back_inserter(late_inputs));
    const std::string call = unsavable_call(node);
    if (!call.empty()) left_out.insert(call);
    return !call.empty();
  });
  const Needs pinned(source, late_inputs, {});

  const GraphScope building = target.as_default();
  // Or else the variables would draw their ops back into their own graph.
  const Override no_joining(thread_state().destination.is_fixed, true);
  Tensors copies(source.ir.value_count());
  for (const graph::Value x : placeholders) {
    const bool is_open = source.values[x].has_open_rank && pinned.fetch_for[x] == Needs::kNone;
    copies[x] = target.state().add_placeholder(source.ir.spec(x), is_open);
  }
  copy_nodes(source, nodes, copies, [&](const graph::Node& /*node*/) {
    left_out.insert("an op on a placeholder without a shape");
  });
  return copies;
}

class GraphExporter {
 public:
  GraphExporter(const Graph& graph, const ExportChoice& choice)
      : graph_(graph), choice_(choice), source_(graph.state().snapshot()) {
    std::optional<graph::Values> outputs;
    if (choice.outputs) {
      outputs.emplace();
      for (const std::string& name : *choice.outputs) {
        outputs->push_back(graph.find(name.ends_with(":0") ? name : name + ":0").impl().value);
      }
    }
    const Graph expanded;
    copies_ = copy_into(expanded, source_, outputs, left_out_);
    // Late code may have added what cannot be saved.
    const Tensors again = copy_into(flat_, expanded.state().snapshot(), {}, left_out_);
    for (Tensor& copy : copies_) {
      if (copy.defined()) copy = again[copy.impl().value];
    }
  }

  std::shared_ptr<const GraphDef::Contents> contents() {
    Snapshot flat = flat_.state().snapshot();
    graph::Values all(flat.ir.value_count());
    std::iota(all.begin(), all.end(), 0);
    flat.ir.set_results(all);

    auto contents = std::make_shared<GraphDef::Contents>();
    Json& json = contents->description;
    json["collections"] = collections();
    json["graph"] = writer_.graph(flat.ir, {}, flat.ir.parameters().size());
    json["values"] = value_notes(flat);
    json["after"] = flat.after;
    json["left_out"] = left_out_;
    json["variables"] = Json::object();
    contents->tensors = writer_.constants();
    for (const auto& [key, variable] : writer_.variables()) {
      json["variables"][key] = describe(variable);
      if (graph_of(variable) != graph_) {
        contents->tensors.emplace(key, variable.state()->load());
      } else if (choice_.session != nullptr) {
        contents->tensors.emplace(key, value_named(*choice_.session, variable.name()));
      }
    }
    return contents;
  }

 private:
  /// Null if it was left out.
  Json number_of(const Tensor& tensor) const {
    if (!tensor.defined() || !graph_.state().has(tensor)) return nullptr;
    const Tensor& copy = copies_[tensor.impl().value];
    return copy.defined() ? Json(copy.impl().value) : Json();
  }

  Json value_notes(const Snapshot& flat) const {
    Json notes = Json::array();
    for (const ValueNotes& value : flat.values) notes.push_back({"", false, value.has_open_rank});
    const auto held = graph_.state().lock();
    for (graph::Value x = 0; x < copies_.size(); ++x) {
      if (!copies_[x].defined()) continue;
      Json& note = notes[copies_[x].impl().value];
      const ValueNotes& old = source_.values[x];
      if (!old.name.empty() && graph_.state().by_name.at(old.name) == x) note[0] = old.name;
      note[1] = old.is_operation;
    }
    return notes;
  }

  Json describe(const Variable& variable) const {
    const VariableNotes notes = graph_.state().notes(variable).value_or(VariableNotes{variable});
    return {{"name", variable.name()},
            {"trainable", variable.trainable() && choice_.session == nullptr},
            {"dtype", name_of(variable.dtype())},
            {"shape", variable.shape().sizes()},
            {"snapshot", number_of(notes.snapshot)},
            {"initial_value", number_of(notes.initial_value)},
            {"initializer", number_of(notes.initializer)},
            {"starts_itself", notes.starts_itself}};
  }

  Json collections() {
    Json all = Json::object();
    if (choice_.outputs) return all;
    for (const std::string& key : graph_.collection_keys()) {
      Json& items = all[key] = Json::array();
      for (const Nest& item : graph_.collection(key)) {
        if (const auto* variable = std::get_if<Variable>(&item.static_value())) {
          items.push_back(writer_.variable(*variable));
        } else if (item.kind() == Nest::Kind::tensor && !number_of(item.tensor()).is_null()) {
          items.push_back(number_of(item.tensor()));
        }
      }
    }
    return all;
  }

  const Graph& graph_;
  const ExportChoice& choice_;
  Snapshot source_;
  Graph flat_;
  Tensors copies_;
  std::set<std::string> left_out_;
  saved_model::ArchiveWriter writer_{{}};
};

GraphDef exported_again(const GraphDef& graph_def, const ExportChoice& choice) {
  const Graph graph;
  const GraphScope building = graph.as_default();
  auto whole = std::make_shared<GraphDef::Contents>(graph_def.contents());
  whole->description["left_out"] = Json::array();  // If an output needs those, it is not found.
  import_graph_def(GraphDef(whole), {.name = ""});
  return GraphDef(GraphExporter(graph, choice).contents());
}

}  // namespace

GraphDef::GraphDef(const Graph& graph) : GraphDef(GraphExporter(graph, {}).contents()) {}

GraphDef extract_sub_graph(const GraphDef& graph_def, const std::vector<std::string>& outputs) {
  return exported_again(graph_def, {outputs});
}

GraphDef convert_variables_to_constants(const Session& session, const GraphDef& graph_def,
                                        const std::vector<std::string>& outputs) {
  return exported_again(graph_def, {outputs, &session});
}

}  // namespace tideflow::v1
