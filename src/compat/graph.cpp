#include "tideflow/compat/graph.h"

#include <re2/re2.h>

#include <algorithm>
#include <utility>

#include "compat/graph_state.h"
#include "runtime/apply.h"
#include "runtime/variable_state.h"
#include "tideflow/compat/operations.h"

namespace tideflow::v1 {
namespace {

/// Nothing for an item that has no name.
std::optional<std::string> name_of_item(const Nest& item) {
  if (const auto* variable = std::get_if<Variable>(&item.static_value())) {
    return variable->name() + ":0";
  }
  if (item.kind() != Nest::Kind::tensor || !graph_of(item.tensor())) return std::nullopt;
  return name_of(item.tensor());
}

std::optional<Graph> graph_behind(const std::weak_ptr<OpenGraph>& graph) {
  auto state = std::static_pointer_cast<Graph::State>(graph.lock());
  if (!state) return std::nullopt;
  return Graph(std::move(state));
}

}  // namespace

Graph::Graph() : state_(std::make_shared<State>()) {}

GraphScope Graph::as_default() const { return GraphScope(*this); }

Tensor Graph::find(std::string_view name) const {
  const bool wants_tensor = name.ends_with(":0");
  const auto held = state_->lock();
  const auto found = state_->by_name.find(name.substr(0, name.size() - (wants_tensor ? 2 : 0)));
  if (found == state_->by_name.end()) {
    throw IndexError(fmt::format(
        "The graph has nothing named \"{}\". Only placeholders, variables and the ops that were "
        "given a name can be found.",
        name));
  }
  return wants_tensor ? state_->symbol(found->second, {}) : state_->operation_of(found->second);
}

std::vector<Operation> Graph::operations() const {
  const auto held = state_->lock();
  graph::Values values;
  for (const auto& [name, value] : state_->by_name) values.push_back(value);
  std::ranges::sort(values);
  std::vector<Operation> all;
  for (const graph::Value value : values) all.push_back(state_->operation_of(value));
  return all;
}

void Graph::add_to_collection(std::string_view key, Nest item) const {
  const auto held = state_->lock();
  state_->collections[std::string(key)].push_back(std::move(item));
}

std::vector<Nest> Graph::collection(std::string_view key, const std::string& scope) const {
  const auto held = state_->lock();
  const auto found = state_->collections.find(key);
  if (found == state_->collections.end()) return {};
  std::vector<Nest> items = found->second;
  if (scope.empty()) return items;

  const RE2 pattern(scope, RE2::Quiet);
  if (!pattern.ok()) {
    fail<ValueError>("get_collection", "the scope \"{}\" is not a regular expression: {}.", scope,
                     pattern.error());
  }
  std::erase_if(items, [&](const Nest& item) {
    const std::optional<std::string> name = name_of_item(item);
    return !name || !pattern.Match(*name, 0, name->size(), RE2::ANCHOR_START, nullptr, 0);
  });
  return items;
}

void Graph::clear_collection(std::string_view key) const {
  std::vector<Nest> dropped;  // Freed after the lock: a host's values may call into it.
  const auto held = state_->lock();
  if (auto entry = state_->collections.extract(std::string(key)))
    dropped = std::move(entry.mapped());
}

std::vector<std::string> Graph::collection_keys() const {
  const auto held = state_->lock();
  std::vector<std::string> keys;
  for (const auto& [key, items] : state_->collections) keys.push_back(key);
  return keys;
}

void Graph::finalize() const {
  const auto held = state_->lock();
  state_->is_finalized = true;
}

bool Graph::finalized() const {
  const auto held = state_->lock();
  return state_->is_finalized;
}

std::optional<std::int64_t> Graph::seed() const { return state_->seed; }

void Graph::set_seed(std::optional<std::int64_t> seed) const { state_->seed = seed; }

std::optional<Graph> graph_of(const Tensor& tensor) { return graph_behind(tensor.impl().graph); }

std::optional<Graph> graph_of(const Variable& variable) {
  return graph_behind(variable.state()->graph);
}

UniqueNameScope::UniqueNameScope(std::string_view name) : outer_(thread_state().scope) {
  const std::string path = name.empty() || name.ends_with('/')
                               ? std::string(name.substr(0, name.size() - 1))
                               : Graph::State::current().unique_name(scoped_name(name));
  thread_state().scope = path.empty() ? nullptr : std::make_shared<const std::string>(path);
}

UniqueNameScope::~UniqueNameScope() { thread_state().scope = std::move(outer_); }

}  // namespace tideflow::v1
