#include "compat/session_state.h"

#include <utility>

#include "runtime/apply.h"
#include "runtime/variable_state.h"

namespace tideflow::v1 {

PresentRun*& PresentRun::on_thread() {
  thread_local PresentRun* run = nullptr;
  return run;
}

PresentRun& PresentRun::required(std::string_view op) {
  if (on_thread() == nullptr) fail<StateError>(op, "only a session can run it.");
  return *on_thread();
}

Session::State::Turn::Turn(State& session) : residence_(session.graph.state().residence) {
  for (const PresentRun* run = PresentRun::on_thread(); run != nullptr; run = run->outer) {
    if (&run->session == &session || run->session.graph != session.graph) continue;
    throw StateError("A session cannot run inside a run of another session of the same graph.");
  }
  std::unique_lock lock(residence_.mutex);
  residence_.vacated.wait(lock,
                          [&] { return residence_.session == &session || residence_.runs == 0; });
  const std::scoped_lock own(session.mutex_);
  if (session.is_closed_) throw StateError("The session is closed.");
  if (residence_.session != &session) {
    if (auto* previous = static_cast<State*>(residence_.session)) {
      for (auto& [variable, value] : previous->contents_.values) value = variable->load();
    }
    for (auto& [variable, value] : session.contents_.values) {
      variable->store(std::exchange(value, {}));
    }
    residence_.session = &session;
  }
  ++residence_.runs;
}

Session::State::Turn::~Turn() {
  const std::scoped_lock lock(residence_.mutex);
  if (--residence_.runs == 0) residence_.vacated.notify_all();
}

bool Session::State::is_initialized(const Variable& variable) const {
  if (graph_of(variable) != graph) return true;
  const std::scoped_lock lock(mutex_);
  return contents_.values.contains(variable.state());
}

void Session::State::mark_initialized(const Variable& variable) {
  if (graph_of(variable) != graph) return;
  const std::scoped_lock lock(mutex_);
  contents_.values.try_emplace(variable.state());
}

std::shared_ptr<const CompiledRun> Session::State::compiled(const graph::Values& fetches,
                                                            const graph::Values& fed,
                                                            const std::vector<int>& fed_ranks) {
  std::vector<std::int64_t> key = {std::ssize(fetches)};
  key.insert(key.end(), fetches.begin(), fetches.end());
  key.insert(key.end(), fed.begin(), fed.end());
  key.insert(key.end(), fed_ranks.begin(), fed_ranks.end());
  {
    const std::scoped_lock lock(mutex_);
    if (const auto found = contents_.runs.find(key); found != contents_.runs.end()) {
      return found->second;
    }
  }
  const auto run = std::make_shared<const CompiledRun>(graph.state(), fetches, fed, fed_ranks);
  const std::scoped_lock lock(mutex_);
  return contents_.runs.try_emplace(std::move(key), run).first->second;
}

void Session::State::forget_compiled() {
  decltype(contents_.runs) dropped;
  const std::scoped_lock lock(mutex_);
  dropped.swap(contents_.runs);
}

std::shared_ptr<DefaultStreams> Session::State::streams() {
  const std::scoped_lock lock(mutex_);
  if (!streams_ || seed_ != graph.seed()) {
    seed_ = graph.seed();
    streams_ = make_default_streams(seed_);
  }
  return streams_;
}

void Session::State::close() {
  Contents dropped;  // Freed after the locks: an iterator may wait for its thread.
  Residence& residence = graph.state().residence;
  const std::scoped_lock lock(residence.mutex, mutex_);
  if (residence.session == this) residence.session = nullptr;
  is_closed_ = true;
  std::swap(dropped, contents_);
}

std::shared_ptr<void> Session::State::local(const void* key) const {
  const std::scoped_lock lock(mutex_);
  const auto found = contents_.locals.find(key);
  return found == contents_.locals.end() ? nullptr : found->second;
}

void Session::State::set_local(const void* key, std::shared_ptr<void> value) {
  const std::scoped_lock lock(mutex_);
  contents_.locals[key].swap(value);
}

}  // namespace tideflow::v1
