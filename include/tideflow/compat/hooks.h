// What a `MonitoredSession` calls around each run.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "tideflow/compat/saver.h"
#include "tideflow/compat/summary.h"
#include "tideflow/core/error.h"

namespace tideflow::v1::train {

struct RunArguments {
  /// None for nothing.
  Nest fetches{};
  Feeds feeds{};
};

struct RunContext {
  Session session;
  /// What the caller asked for.
  RunArguments original;
  /// A hook sets it to end the loop after this run.
  bool stop_requested = false;
};

class SessionRunHook {
 public:
  virtual ~SessionRunHook() = default;

  /// In the graph, before there is a session.
  virtual void begin() {}
  virtual void after_create_session(const Session& /*session*/) {}
  /// What to add to the run.
  virtual RunArguments before_run(RunContext& /*context*/) { return {}; }
  /// `results` are those of its own fetches.
  virtual void after_run(RunContext& /*context*/, const Nest& /*results*/) {}
  /// Not called if the loop ends by an error.
  virtual void end(const Session& /*session*/) {}
};
using Hook = std::shared_ptr<SessionRunHook>;
using Hooks = std::vector<Hook>;

/// Is due the first time that it is asked, and then after so many steps or seconds.
class Timer {
 public:
  /// Throws ValueError unless exactly one is given, and makes sense.
  Timer(std::optional<std::int64_t> every_steps, std::optional<double> every_seconds);

  bool is_due(std::int64_t step) const;
  /// Returns the seconds and the steps since the last time, if there was one.
  std::optional<std::pair<double, std::int64_t>> note(std::int64_t step);
  std::optional<std::int64_t> last_step() const { return last_step_; }

 private:
  std::optional<std::int64_t> every_steps_;
  std::optional<double> every_seconds_;
  std::optional<std::int64_t> last_step_;
  double last_time_ = 0;
};

/// Takes a line of progress. An empty one writes to standard error.
using Log = std::function<void(const std::string& line)>;

/// Thrown by `nan_tensor_hook`.
struct NanLossError : NumericsError {
  using NumericsError::NumericsError;
};

// Those that count steps throw StateError from `begin` if the graph has no global step.

/// Stops `num_steps` after the start, or at `last_step`. Exactly one is given.
Hook stop_at_step_hook(std::optional<std::int64_t> num_steps,
                       std::optional<std::int64_t> last_step);
/// Unless it `fails`, it warns and stops.
Hook nan_tensor_hook(const Tensor& loss, bool fails = true);
/// Logs a dict of tensors, variables or names. The timer counts runs.
Hook logging_tensor_hook(const Nest& tensors, std::optional<Timer> timer, bool at_end = false,
                         const std::function<void(const Nest& values)>& show = {});
/// "loss = 0.25, step = 100", for such a dict of values.
std::string describe_values(const Nest& values);
/// Logs "global_step/sec".
Hook step_counter_hook(const Timer& timer, std::optional<summary::FileWriter> writer, Log log = {});
/// `summaries` is asked in `begin`, and may give none.
Hook summary_saver_hook(const Timer& timer, const summary::FileWriter& writer,
                        std::function<Tensors()> summaries);

class CheckpointSaverListener {
 public:
  virtual ~CheckpointSaverListener() = default;

  virtual void begin() {}
  virtual void before_save(const Session& /*session*/, std::int64_t /*step*/) {}
  /// True stops training.
  virtual bool after_save(const Session& /*session*/, std::int64_t /*step*/) { return false; }
  virtual void end(const Session& /*session*/, std::int64_t /*step*/) {}
};
using Listeners = std::vector<std::shared_ptr<CheckpointSaverListener>>;

/// Saves at the start, whenever the timer is due, and at the end.
class CheckpointSaverHook : public SessionRunHook {
 public:
  /// `saver` is asked once there is a session. By default it is one for all global variables.
  CheckpointSaverHook(std::filesystem::path prefix, const Timer& timer,
                      std::function<Saver()> saver = {}, Listeners listeners = {});

  void add_listeners(const Listeners& more);

  void begin() override;
  void after_create_session(const Session& session) override;
  void after_run(RunContext& context, const Nest& results) override;
  void end(const Session& session) override;

 private:
  bool save(const Session& session, std::int64_t step);

  std::filesystem::path prefix_;
  Timer timer_;
  std::function<Saver()> find_saver_;
  std::optional<Saver> saver_;
  Listeners listeners_;
  Variable step_;
};

}  // namespace tideflow::v1::train
