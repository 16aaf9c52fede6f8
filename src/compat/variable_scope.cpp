#include "tideflow/compat/variable_scope.h"

#include <re2/re2.h>

#include <utility>

#include "compat/scope_state.h"
#include "runtime/apply.h"
#include "tideflow/compat/operations.h"

namespace tideflow::v1 {
namespace {

std::string& place_of_making() {
  thread_local std::string place;
  return place;
}

std::string path_in_scope(const std::string& name) {
  const std::string& outer = present_variable_scope()->name;
  return outer.empty() ? name : outer + "/" + name;
}

std::string unused_scope_name(const std::string& name) {
  const Graph::State& graph = Graph::State::current();
  const auto held = graph.lock();
  std::string candidate = name;
  for (int n = 1; graph.names.opened_scopes.contains(path_in_scope(candidate)); ++n) {
    candidate = fmt::format("{}_{}", name, n);
  }
  return candidate;
}

void require_like(const SharedVariable& shared, const GetVariableOptions& options) {
  const Variable& variable = shared.variable;
  const TensorSpec wanted{options.shape.value_or(variable.shape()),
                          options.dtype.value_or(variable.dtype())};
  if (wanted.covers(variable.spec())) return;
  throw ValueError(fmt::format(
      "Trying to share the variable \"{}\" as {}, but it is {}. It was first made at {}.",
      variable.name(), wanted, variable.spec(), shared.made_at));
}

/// Undefined if it is to be made.
Variable existing_variable(const std::string& path, const GetVariableOptions& options) {
  const Reuse reuse = present_variable_scope()->reuse;
  Graph::State& graph = Graph::State::current();
  const auto held = graph.lock();
  const auto found = graph.shared_variables.find(path);
  if (found == graph.shared_variables.end()) {
    if (reuse != Reuse::yes) return {};
    throw ValueError(fmt::format(
        "The variable \"{}\" does not exist, or was not made by get_variable, but its scope has "
        "reuse=True. Pass reuse=AUTO_REUSE to variable_scope to make it at its first use.",
        path));
  }
  SharedVariable& shared = found->second;
  if (!std::exchange(shared.is_unclaimed, false) && reuse == Reuse::inherit) {
    throw ValueError(fmt::format(
        "The variable \"{}\" already exists. It was first made at {}. To share it, pass reuse=True "
        "or reuse=AUTO_REUSE to variable_scope; for a new one, use another name or scope.",
        path, shared.made_at));
  }
  require_like(shared, options);
  return shared.variable;
}

Tensor first_value(const std::string& path, const GetVariableOptions& options,
                   const VariableScope& scope) {
  if (options.initial_value.defined()) {
    Tensor value = options.initial_value;
    if (options.dtype) value = value.adapted_to(*options.dtype);
    const TensorSpec wanted{options.shape.value_or(value.shape()),
                            options.dtype.value_or(value.dtype())};
    if (wanted.covers(value.spec())) return value;
    throw ValueError(fmt::format("The variable \"{}\" is to be {}, but its initial value is {}.",
                                 path, wanted, value.spec()));
  }
  if (!options.shape || !options.shape->is_known()) {
    throw ShapeError(fmt::format("The new variable \"{}\" needs a known shape, but has {}.", path,
                                 options.shape ? to_string(*options.shape) : "none"));
  }
  const TensorSpec spec{*options.shape, options.dtype.value_or(scope.dtype.value_or(float32))};
  const Initializer fallback = is_floating(spec.dtype) ? "glorot_uniform" : "zeros";
  return options.initializer.value_or(scope.initializer.value_or(fallback))(spec);
}

}  // namespace

VariableScope VariableScope::with(const VariableDefaults& changes) const {
  VariableScope scope = *this;
  if (changes.reuse != Reuse::inherit) scope.reuse = changes.reuse;
  if (changes.initializer) scope.initializer = changes.initializer;
  if (changes.regularizer) scope.regularizer = changes.regularizer;
  if (changes.dtype) scope.dtype = changes.dtype;
  return scope;
}

std::shared_ptr<VariableScope>& present_variable_scope() {
  thread_local auto scope = std::make_shared<VariableScope>();
  return scope;
}

const std::shared_ptr<VariableScope>& get_variable_scope() { return present_variable_scope(); }

struct InVariableScope::Saved {
  Saved(VariableScope scope, const std::string& label, bool is_reentered)
      : graph(get_default_graph()),
        path(scope.name),
        present(present_variable_scope(), std::make_shared<VariableScope>(std::move(scope))) {
    if (!label.empty()) name_scope.emplace(label);
    if (!is_reentered) present_variable_scope()->original_name_scope = scoped_name("");
    const auto held = graph.state().lock();
    std::set<std::string>& opened = graph.state().names.opened_scopes;
    if (is_reentered) opened_before = opened;
    opened.insert(path);
  }

  /// Default names inside start over, so that entering again with reuse finds the same variables.
  ~Saved() {
    const auto held = graph.state().lock();
    std::set<std::string>& opened = graph.state().names.opened_scopes;
    if (opened_before) {
      opened = std::move(*opened_before);
    } else {
      std::erase_if(opened, [inside = path + "/"](const auto& x) { return x.starts_with(inside); });
    }
  }

  Graph graph;
  std::string path;
  Override<std::shared_ptr<VariableScope>> present;
  std::optional<UniqueNameScope> name_scope;
  std::optional<std::set<std::string>> opened_before;
};

InVariableScope::InVariableScope(const std::string& name, const VariableDefaults& changes) {
  VariableScope scope = present_variable_scope()->with(changes);
  if (!name.empty()) scope.name = path_in_scope(name);
  outer_ = std::make_unique<Saved>(std::move(scope), name, false);
}

InVariableScope::InVariableScope(const DefaultName& name, const VariableDefaults& changes) {
  VariableScope scope = present_variable_scope()->with(changes);
  scope.name = path_in_scope(unused_scope_name(name.name));
  outer_ = std::make_unique<Saved>(std::move(scope), name.name, false);
}

InVariableScope::InVariableScope(const VariableScope& scope, const VariableDefaults& changes,
                                 bool opens_name_scope) {
  const std::string label = opens_name_scope ? scope.name.substr(scope.name.rfind('/') + 1) : "";
  outer_ = std::make_unique<Saved>(scope.with(changes), label, true);
}

InVariableScope::~InVariableScope() = default;

MadeAt::MadeAt(std::string place) : outer_(std::exchange(place_of_making(), std::move(place))) {}

MadeAt::MadeAt(const std::source_location& caller)
    : MadeAt(place_of_making().empty() ? fmt::format("{}:{}", caller.file_name(), caller.line())
                                       : place_of_making()) {}

MadeAt::~MadeAt() { place_of_making() = std::move(outer_); }

Variable get_variable(const std::string& name, const GetVariableOptions& options,
                      const std::source_location& caller) {
  const std::string path = path_in_scope(name);
  if (Variable existing = existing_variable(path, options); existing.defined()) return existing;

  const MadeAt made_at(caller);
  const ImplicitGraph implicit;
  const VariableScope scope = *present_variable_scope();
  const auto initial_value = [&] { return first_value(path, options, scope); };
  Graph::State& graph = Graph::State::current();
  const bool is_eager = !is_inside_graph();
  const Override unscoped(thread_state().scope, graph::Scope());
  Variable variable =
      is_eager ? Variable(initial_value, {path, options.trainable})
               : variable_named(initial_value,
                                {graph.unique_name(path), options.trainable, options.collections});
  if (options.constraint) set_constraint(variable, options.constraint);
  {
    const auto held = graph.lock();
    graph.shared_variables.emplace(path, SharedVariable{variable, place_of_making()});
  }
  const Regularizer& regularizer = options.regularizer ? options.regularizer : scope.regularizer;
  if (regularizer && !is_eager) {
    const AtTopOf top(graph);
    graph.handle().add_to_collection(keys::kRegularizationLosses,
                                     named(regularizer(variable), path + "/Regularizer"));
  }
  return variable;
}

void Template::settle() {
  if (scope_) return;
  std::optional<InVariableScope> opened;
  if (is_exact_ || reuse_ != Reuse::inherit) {
    opened.emplace(name_);
  } else {
    opened.emplace(DefaultName{name_});
  }
  scope_ = *present_variable_scope();
}

void Template::settle_in(const VariableScope& scope) {
  if (!scope_) scope_ = scope;
}

void Template::operator()(const std::function<void()>& body) {
  settle();
  const InVariableScope inside(*scope_, {.reuse = was_called_ ? Reuse::yes : reuse_}, was_called_);
  std::optional<UniqueNameScope> first;
  if (!was_called_) first.emplace(scope_->original_name_scope);
  body();
  was_called_ = true;
}

Variables Template::variables() const {
  return scope_ ? global_variables(RE2::QuoteMeta(scope_->name + "/")) : Variables();
}

}  // namespace tideflow::v1
