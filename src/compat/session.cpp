#include "tideflow/compat/session.h"

#include <algorithm>

#include "compat/session_state.h"
#include "data/elements.h"
#include "runtime/apply.h"
#include "runtime/variable_state.h"
#include "tideflow/compat/operations.h"

namespace tideflow::v1 {
namespace {

std::vector<Session>& default_sessions() {
  thread_local std::vector<Session> sessions;
  return sessions;
}

graph::Value value_in(const Graph& graph, const Tensor& tensor, std::string_view verb) {
  if (graph.state().has(tensor)) return tensor.impl().value;
  throw ValueError(
      fmt::format("Cannot {} a {} ({}) that is not of the session's graph. It was made in another "
                  "graph, inside a loop or a branch, or eagerly.",
                  verb, tensor.spec(), describe_origin(tensor)));
}

Tensor fitted(const Feed& feed) {
  const Tensor value(feed.value.adapted_to(feed.target.dtype()).array());
  const auto mismatch = [&] {
    return fmt::format("Cannot feed a value of {} to \"{}\", which is {}.", value.spec(),
                       name_of(feed.target), feed.target.spec());
  };
  if (value.dtype() != feed.target.dtype()) throw DTypeError(mismatch());
  if (!feed.target.spec().covers(value.spec()) && !has_open_rank(feed.target)) {
    throw ShapeError(mismatch());
  }
  return value;
}

/// A leaf of the fetches as a tensor or a variable.
Nest resolved(const Graph& graph, const Nest& fetch) {
  if (const auto* name = std::get_if<std::string>(&fetch.static_value())) return graph.find(*name);
  if (fetch.kind() == Nest::Kind::tensor) return fetch;
  const auto* variable = std::get_if<Variable>(&fetch.static_value());
  if (variable == nullptr) {
    throw DTypeError(
        fmt::format("Cannot fetch {}. A fetch is a tensor, an operation, a variable or a name.",
                    to_string(fetch)));
  }
  if (graph_of(*variable).value_or(graph) != graph) {
    throw ValueError(fmt::format("Cannot fetch \"{}\", which is a variable of another graph.",
                                 variable->name()));
  }
  return fetch;
}

void refuse_none(const Nest& fetches) {
  if (fetches.is_none()) {
    throw DTypeError("Cannot fetch None. It may be the gradient of what nothing connects to.");
  }
  std::ranges::for_each(fetches.items(), refuse_none);
}

/// Constants from outside the graph are their own results.
bool needs_running(const Tensor& fetch) { return fetch.is_symbolic() || graph_of(fetch); }

void require_initialized(const Session& session, const Variable& variable) {
  const Session::State& state = session.state();
  if (state.is_initialized(variable)) return;
  const VariableNotes notes = *state.graph.state().notes(variable);
  // In a damaged graph, an initializer may read its own variable.
  thread_local Variables starting;
  const auto is_it = [&](const Variable& other) { return other.is(variable); };
  if (!notes.starts_itself || std::ranges::any_of(starting, is_it)) {
    throw StateError(fmt::format(
        "The variable \"{}\" is uninitialized in this session. Run global_variables_initializer(), "
        "made after all the variables and optimizers, or restore a checkpoint.",
        variable.name()));
  }
  Variables with_it = starting;
  with_it.push_back(variable);
  const Override under_way(starting, std::move(with_it));
  session.run(notes.initializer);
}

/// Starts over, without calling it again, when a `py_func` learns the ranks of its results.
template <class Compile>
Tensors run_compiled(const Session& session, const Compile& compile, const Tensors& arguments) {
  Session::State& state = session.state();
  for (std::map<const void*, Tensors> returned;;) {
    const std::shared_ptr<const CompiledRun> compiled = compile();
    for (const Variable& variable : compiled->reads) require_initialized(session, variable);
    PresentRun present{state, *compiled, PresentRun::on_thread(), {}, &returned};
    const Override running(PresentRun::on_thread(), &present);
    try {
      Tensors results = (*compiled->program)(arguments);
      for (const Variable& variable : compiled->initializes) state.mark_initialized(variable);
      return results;
    } catch (const RanksChanged&) {
      state.forget_compiled();
      if (!compiled->can_start_over) throw;
    }
  }
}

}  // namespace

Session::Session(const Graph& graph) : state_(std::make_shared<State>(graph)) {}

Nest Session::run(const Nest& fetches, const Feeds& feeds) const {
  const Graph& graph = state_->graph;
  const EagerScope eager;
  const Override top(thread_state().scope, graph::Scope());
  const Override at_work(thread_state().runs_session, true);
  refuse_none(fetches);
  const Nest leaves =
      data::map_leaves(fetches, [&](const Nest& fetch) { return resolved(graph, fetch); });
  graph::Values wanted;
  for (const Tensor& fetch : leaves.flatten()) {
    if (needs_running(fetch)) wanted.push_back(value_in(graph, fetch, "fetch"));
  }
  graph::Values fed;
  std::vector<int> ranks;
  Tensors arguments;
  for (const Feed& feed : feeds) {
    fed.push_back(value_in(graph, feed.target, "feed"));
    if (std::ranges::count(fed, fed.back()) > 1) {
      throw ValueError(fmt::format("\"{}\" is fed twice.", name_of(feed.target)));
    }
    arguments.push_back(fitted(feed));
    ranks.push_back(arguments.back().rank());
  }

  const State::Turn turn(*state_);
  const Override draws(borrowed_streams(), state_->streams());
  const Tensors results =
      run_compiled(*this, [&] { return state_->compiled(wanted, fed, ranks); }, arguments);

  auto next = results.begin();
  return data::map_leaves(leaves, [&](const Nest& fetch) -> Nest {
    if (const auto* variable = std::get_if<Variable>(&fetch.static_value())) {
      require_initialized(*this, *variable);
      return Tensor(variable->state()->load());
    }
    if (!needs_running(fetch.tensor())) return fetch;
    const Tensor& result = *next++;
    return is_operation(fetch.tensor()) ? Nest() : Nest(result);
  });
}

Tensor Session::run(const Tensor& fetch, const Feeds& feeds) const {
  return run(Tensors{fetch}, feeds)[0];
}

Tensor Session::run(const Variable& fetch, const Feeds& feeds) const {
  return run(Nest::of(fetch), feeds).tensor();
}

Tensors Session::run(const Tensors& fetches, const Feeds& feeds) const {
  const Nest fetched = run(Nest(fetches), feeds);
  Tensors results;
  for (const Nest& result : fetched.items()) {
    results.push_back(result.is_none() ? Tensor() : result.tensor());
  }
  return results;
}

void Session::load(const std::vector<std::pair<Variable, Array>>& values) const {
  for (const auto& [variable, value] : values) {
    resolved(state_->graph, Nest::of(variable));
    variable.state()->require_assignable(value.spec());
  }
  const State::Turn turn(*state_);
  for (const auto& [variable, value] : values) {
    variable.state()->store(value);
    state_->mark_initialized(variable);
  }
}

const Graph& Session::graph() const { return state_->graph; }

void Session::close() const { state_->close(); }

std::optional<Session> get_default_session() {
  if (default_sessions().empty()) return std::nullopt;
  return default_sessions().back();
}

void push_default_session(const Session& session) { default_sessions().push_back(session); }

void withdraw_default_session(const Session& session) {
  std::vector<Session>& sessions = default_sessions();
  const auto last = std::find(sessions.rbegin(), sessions.rend(), session);
  if (last != sessions.rend()) sessions.erase(std::next(last).base());
}

}  // namespace tideflow::v1
