// Programs name a graph's variables directly, so the variables hold the values of one session at a
// time. The others keep theirs aside, and swap them in before they run.
#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <unordered_map>
#include <vector>

#include "compat/compiled_run.h"
#include "ops/random_keys.h"
#include "tideflow/compat/session.h"
#include "tideflow/core/error.h"

namespace tideflow::v1 {

class Session::State {
 public:
  explicit State(Graph graph) : graph(std::move(graph)) {}
  ~State() { close(); }
  State(const State&) = delete;
  State& operator=(const State&) = delete;

  /// While it lives, the variables hold this session's values.
  class Turn {
   public:
    explicit Turn(State& session);
    ~Turn();
    Turn(const Turn&) = delete;
    Turn& operator=(const Turn&) = delete;

   private:
    Residence& residence_;
  };

  /// True of any variable that the graph does not own.
  bool is_initialized(const Variable& variable) const;
  void mark_initialized(const Variable& variable);
  std::shared_ptr<const CompiledRun> compiled(const graph::Values& fetches,
                                              const graph::Values& fed,
                                              const std::vector<int>& fed_ranks);
  void forget_compiled();
  /// They start again when the graph's seed changes.
  std::shared_ptr<DefaultStreams> streams();
  void close();

  /// What a host function keeps for each session, such as an iterator's place. Null at first.
  std::shared_ptr<void> local(const void* key) const;
  void set_local(const void* key, std::shared_ptr<void> value);

  const Graph graph;

 private:
  struct Contents {
    /// The initialised variables. Their values are here only during another session's turn.
    std::unordered_map<std::shared_ptr<Variable::State>, Array> values;
    std::map<std::vector<std::int64_t>, std::shared_ptr<const CompiledRun>> runs;
    std::unordered_map<const void*, std::shared_ptr<void>> locals;
  };

  mutable std::mutex mutex_;
  bool is_closed_ = false;
  Contents contents_;
  std::shared_ptr<DefaultStreams> streams_;
  std::optional<std::int64_t> seed_;
};

/// The run that a host function is part of.
struct PresentRun {
  /// Null outside any.
  static PresentRun*& on_thread();
  /// Throws StateError, led by `op`, outside any.
  static PresentRun& required(std::string_view op);

  Session::State& session;
  const CompiledRun& compiled;
  PresentRun* outer;
  /// The values that summaries inside loops have seen, by tag.
  std::map<std::string, Arrays> observed{};
  /// What each `py_func` has returned, for the next attempt at this run.
  std::map<const void*, Tensors>* returned = nullptr;
};

/// A `py_func` has learnt the ranks of its results, and the run was compiled for others.
struct RanksChanged : ShapeError {
  using ShapeError::ShapeError;
};
inline constexpr std::string_view kPyFunc = "py_func";

}  // namespace tideflow::v1
