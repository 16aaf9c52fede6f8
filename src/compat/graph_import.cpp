#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "compat/graph_file.h"
#include "compat/late.h"
#include "compat/replay.h"
#include "compat/scope_state.h"
#include "io/bytes.h"
#include "runtime/apply.h"
#include "runtime/variable_state.h"
#include "tideflow/compat/operations.h"
#include "tideflow/ops/shapes.h"

namespace tideflow::v1 {
namespace {

using saved_model::Json;

constexpr std::string_view kImport = "import_graph_def";

/// Reads and checks everything, and only then adds to the graph.
class GraphImporter {
 public:
  GraphImporter(const GraphDef::Contents& contents, Graph::State& graph, std::string prefix)
      : contents_(contents), graph_(graph), prefix_(std::move(prefix)) {
    try {
      read();
    } catch (const std::exception& error) {
      forget_variables();
      fail<DataLossError>(kImport, "the graph is damaged: {}", error.what());
    }
  }

  /// "x" and "x:0" are alike here.
  graph::Value find(std::string_view name) {
    if (name.ends_with(":0")) name.remove_suffix(2);
    const auto found = std::ranges::find(source_.values, name, &ValueNotes::name);
    if (found != source_.values.end() && !name.empty()) return found - source_.values.begin();
    forget_variables();
    fail<ValueError>(kImport, "the graph has nothing named \"{}\".{}", name, omissions());
  }

  void replace(const std::string& name, const Tensor& tensor) {
    const graph::Value value = find(name);
    const TensorSpec& spec = source_.ir.spec(value);
    copies_[value] = tensor.adapted_to(spec.dtype);
    const TensorSpec& given = copies_[value].spec();
    if (given.dtype == spec.dtype &&
        (source_.values[value].has_open_rank || given.shape.is_compatible_with(spec.shape))) {
      return;
    }
    forget_variables();
    fail<ValueError>(kImport, "\"{}\" is {}, but `input_map` gives {}.", name, spec, given);
  }

  void add_ops() {
    std::vector<bool> is_replaced;
    for (const Tensor& copy : copies_) is_replaced.push_back(copy.defined());
    for (const graph::Value x : source_.ir.parameters()) {
      if (is_replaced[x]) continue;
      copies_[x] = graph_.add_placeholder(source_.ir.spec(x), source_.values[x].has_open_rank);
    }
    NodeIndices all(source_.ir.nodes().size());
    std::iota(all.begin(), all.end(), 0);
    copy_nodes(source_, all, copies_, [](const graph::Node& /*node*/) { throw; });
    for (graph::Value x = 0; x < copies_.size(); ++x) {
      const std::string& name = source_.values[x].name;
      if (name.empty() || is_replaced[x]) continue;
      graph_.give_name(copies_[x].impl().value, graph_.unique_name(prefix_ + name));
    }
    const auto held = graph_.lock();
    for (const auto& [key, made] : variables_) {
      VariableNotes& notes = graph_.variables.at(made.variable.state().get());
      notes = {made.variable, copy_of(made.snapshot), copy_of(made.initial_value),
               copy_of(made.initializer), made.starts_itself && made.initializer.has_value()};
    }
    if (const std::string note = omissions(); !note.empty()) warn(note.substr(1));
  }

  void add_collections() {
    for (const auto& [key, item] : collected_) {
      const auto* value = std::get_if<graph::Value>(&item);
      graph_.handle().add_to_collection(
          key, value != nullptr ? Nest(copies_[*value]) : Nest::of(std::get<Variable>(item)));
    }
  }

  const Tensor& at(graph::Value value) const { return copies_[value]; }

 private:
  struct Made {
    Variable variable;
    std::optional<graph::Value> snapshot{};
    std::optional<graph::Value> initial_value{};
    std::optional<graph::Value> initializer{};
    bool starts_itself = false;
  };

  void read() {
    const Json& json = contents_.description;
    for (const auto& [key, about] : json.at("variables").items()) make_variable(key, about);
    const saved_model::ArchiveReader reader(
        contents_.tensors, [&](const std::string& key) { return variables_.at(key).variable; });
    source_.ir = reader.graph(json.at("graph"));
    source_.after = json.at("after").get<std::vector<NodeIndices>>();
    bool is_ordered = source_.after.size() == source_.ir.nodes().size();
    for (std::size_t i = 0; i < source_.after.size(); ++i) {
      is_ordered =
          is_ordered && std::ranges::all_of(source_.after[i], [&](auto x) { return x < i; });
    }
    if (!is_ordered) throw ValueError("its control dependencies are out of order.");

    source_.values.resize(source_.ir.value_count());
    copies_.resize(source_.ir.value_count());
    for (std::size_t i = 0; const Json& note : json.at("values")) {
      source_.values[source_.ir.results().at(i++)] = {note.at(0), note.at(1), note.at(2)};
    }
    for (auto& [key, made] : variables_) {
      const Json& about = json.at("variables").at(key);
      made = {made.variable, value_at(about.at("snapshot")), value_at(about.at("initial_value")),
              value_at(about.at("initializer")), about.at("starts_itself")};
    }
    for (const auto& [key, items] : json.at("collections").items()) {
      for (const Json& item : items) {
        if (item.is_string()) {
          collected_.emplace_back(key, variables_.at(item).variable);
        } else {
          collected_.emplace_back(key, value_at(item).value());
        }
      }
    }
    left_out_ = json.at("left_out").get<std::vector<std::string>>();
  }

  void make_variable(const std::string& key, const Json& about) {
    const std::string name = prefix_ + about.at("name").get<std::string>();
    const bool trainable = about.at("trainable");
    Variable variable;
    if (const auto value = contents_.tensors.find(key); value != contents_.tensors.end()) {
      variable = Variable([&] { return Tensor(value->second); }, {name, trainable});
      const auto held = graph_.lock();
      graph_.variables.emplace(variable.state().get(), VariableNotes{variable});
    } else {
      const Ints sizes = about.at("shape");
      if (!io::claimed_bytes(sizes, sizeof(double))) throw ValueError("a variable is too large.");
      const DType dtype = dtype_named(about.at("dtype").get<std::string>());
      variable = declare_variable(graph_, name, {sizes, dtype}, trainable);
    }
    variables_.emplace(key, Made{variable});
  }

  void forget_variables() {
    const auto held = graph_.lock();
    for (const auto& [key, made] : variables_) graph_.variables.erase(made.variable.state().get());
  }

  std::optional<graph::Value> value_at(const Json& number) const {
    if (number.is_null()) return std::nullopt;
    return source_.ir.results().at(number.get<std::size_t>());
  }

  Tensor copy_of(std::optional<graph::Value> value) const {
    return value ? copies_[*value] : Tensor();
  }

  std::string omissions() const {
    if (left_out_.empty()) return {};
    return fmt::format(" These could not be saved with the graph, nor could what needs them: {}.",
                       fmt::join(left_out_, ", "));
  }

  const GraphDef::Contents& contents_;
  Graph::State& graph_;
  std::string prefix_;
  Snapshot source_;
  Tensors copies_;
  std::map<std::string, Made> variables_;
  std::vector<std::pair<std::string, std::variant<graph::Value, Variable>>> collected_;
  std::vector<std::string> left_out_;
};

}  // namespace

void copy_nodes(const Snapshot& source, const NodeIndices& nodes, Tensors& values,
                const std::function<void(const graph::Node&)>& on_failure) {
  Graph::State& graph = Graph::State::current();
  Replay replay(source, nodes);
  for (graph::Value x = 0; x < values.size(); ++x) {
    if (values[x].defined()) replay.give(x, values[x]);
  }
  const NodeIndices around = ordering().graph == graph.id() ? ordering().after : NodeIndices();
  // What each node has become. A value that is given stands for its node.
  std::vector<std::optional<NodeIndices>> became(source.ir.nodes().size());
  for (const std::size_t index : nodes) {
    const graph::Node& node = source.ir.nodes()[index];
    const bool is_ready =
        std::ranges::all_of(node.inputs, [&](graph::Value x) { return replay.at(x).defined(); }) &&
        std::ranges::all_of(source.after[index], [&](auto x) { return became[x].has_value(); });
    if (!is_ready) continue;
    Ordering order{.graph = graph.id(), .after = around, .chains = true};
    for (const std::size_t earlier : source.after[index]) {
      order.after.insert(order.after.end(), became[earlier]->begin(), became[earlier]->end());
    }
    const Override ordered(ordering(), std::move(order));
    const std::size_t first = graph.node_count();
    try {
      if (node.outputs.size() == 1 && source.values[node.outputs[0]].is_operation) {
        replay.give(node.outputs[0], graph.add_operation());
      } else {
        replay.run(index);
      }
    } catch (const Error&) {
      on_failure(node);
      continue;
    }
    for (const graph::Value output : node.outputs) {
      if (values[output].defined()) continue;
      // Each value needs one of its own, to bear its name.
      const Tensor& made = replay.at(output);
      const bool is_older = graph.has(made) && graph.producers_of({made}) < NodeIndices{first};
      values[output] = is_older ? identity(made) : graph.adopt(made);
      if (!made.sparse_rows()) replay.give(output, values[output]);
    }
    became[index].emplace(graph.node_count() - first);
    std::iota(became[index]->begin(), became[index]->end(), first);
  }
}

Tensors import_graph_def(const GraphDef& graph_def, const ImportOptions& options) {
  const ImplicitGraph implicit;
  if (!is_building_graph()) fail<StateError>(kImport, "call it in a graph, outside its loops.");
  Graph::State& graph = Graph::State::current();
  const std::string prefix =
      options.name.empty() ? scoped_name("") : graph.unique_name(scoped_name(options.name)) + "/";
  const Override unscoped(thread_state().scope, graph::Scope());

  GraphImporter importer(graph_def.contents(), graph, prefix);
  for (const auto& [name, tensor] : options.input_map) importer.replace(name, tensor);
  graph::Values wanted;
  for (const std::string& name : options.return_elements) wanted.push_back(importer.find(name));
  importer.add_ops();
  if (options.restores_collections) importer.add_collections();

  Tensors elements;
  for (const std::string& name : options.return_elements) {
    const Tensor element = graph.adopt(importer.at(wanted[elements.size()]));
    elements.push_back(name.ends_with(":0") ? element : operation_of(element));
  }
  return elements;
}

}  // namespace tideflow::v1
