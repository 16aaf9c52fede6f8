#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>

#include "tideflow/compat/hooks.h"

namespace tideflow::v1::train {

/// How a graph's session starts, saves and logs. What is left out gets its default from `finalize`.
struct Scaffold {
  /// Run, with `init_feeds`, and followed by `init_fn`, unless a checkpoint is restored.
  Operation init_op{};
  Feeds init_feeds{};
  std::function<void(const Scaffold&, const Session&)> init_fn{};
  /// Run either way.
  Operation local_init_op{};
  /// Undefined if the graph has no summaries.
  Tensor summary_op{};
  /// Nothing if it has no variables.
  std::optional<Saver> saver{};

  void finalize();
};

/// A session of the default graph that is ready when it is made, and calls hooks.
///
///     train::MonitoredSession session(scaffold, {train::stop_at_step_hook({}, 1000)});
///     while (!session.should_stop()) session.run(train_op);
///     session.close();
class MonitoredSession {
 public:
  /// It finalizes the scaffold, after the hooks' `begin`, and restores `checkpoint` if there is
  /// one. Throws StateError if that leaves a global variable without a value.
  MonitoredSession(const std::shared_ptr<Scaffold>& scaffold, Hooks hooks,
                   const std::optional<std::filesystem::path>& checkpoint = {});

  /// As `Session::run`. The end of an iterator throws, and is then a reason to stop. Throws
  /// StateError once it should stop.
  Nest run(const Nest& fetches, const Feeds& feeds = {});
  bool should_stop() const { return should_stop_; }
  /// Ends the hooks, and closes the session. The destructor does not end them.
  void close();

  /// Its runs are unseen by the hooks.
  const Session& raw_session() const { return session_; }

 private:
  Hooks hooks_;
  Session session_;
  bool should_stop_ = false;
};

struct TrainingSessionOptions {
  /// Where it resumes from, and saves to.
  std::optional<std::filesystem::path> checkpoint_dir{};
  /// By default the same.
  std::optional<std::filesystem::path> summary_dir{};
  std::shared_ptr<Scaffold> scaffold = std::make_shared<Scaffold>();
  Hooks hooks{};
  /// Without a timer, that is not done. A `CheckpointSaverHook` in `hooks` replaces the first.
  std::optional<Timer> save_checkpoints = Timer({}, 600);
  std::optional<Timer> save_summaries = Timer(100, {});
  std::optional<Timer> log_step_count = Timer(100, {});
  Listeners listeners{};
  Log log{};
};
MonitoredSession monitored_training_session(const TrainingSessionOptions& options = {});

}  // namespace tideflow::v1::train
