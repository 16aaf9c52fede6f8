// One call of `learn`: resuming, and the work that comes round every so many steps.
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "agents/agent_checkpoint.h"
#include "agents/agent_state.h"
#include "agents/checks.h"
#include "agents/counters.h"
#include "agents/folder_lock.h"
#include "agents/policy_file.h"
#include "agents/report.h"
#include "tideflow/io/file.h"
#include "tideflow/ops/math.h"
#include "tideflow/ops/reductions.h"

namespace tideflow::agents {
namespace {

constexpr std::string_view kLearn = "learn";
constexpr std::int64_t kDefaultExportPeriod = 10'000;

void check_learn_options(const LearnOptions& options) {
  require_at_least(kLearn, "log_every", options.log_every);
  require_at_least(kLearn, "checkpoint_every", options.checkpoint_every);
  require_at_least(kLearn, "checkpoints_to_keep", options.checkpoints_to_keep);
  require_at_least(kLearn, "eval_every", options.eval_every.value_or(1));
  require_at_least(kLearn, "eval_episodes", options.eval_episodes);
  require_at_least(kLearn, "eval_max_episode_steps", options.eval_max_episode_steps.value_or(1));
  require_at_least(kLearn, "export_every", options.export_every.value_or(1));
  if (options.export_every && !options.export_path) {
    fail<ValueError>(kLearn, "`export_every` needs an `export_path`.");
  }
  if (options.export_every && options.eval_every) {
    fail<ValueError>(
        kLearn,
        "with `eval_every` the policy is exported whenever it evaluates best, so leave "
        "out `export_every`.");
  }
  std::error_code ignored;
  if (const auto& path = options.export_path;
      path && (!path->has_filename() || is_directory(*path, ignored))) {
    fail<ValueError>(kLearn, "`export_path` must name a file, but \"{}\" is a folder.",
                     options.export_path->string());
  }
}

/// False if either is absent.
bool is_same_file(const std::filesystem::path& a, const std::filesystem::path& b) {
  std::error_code ignored;
  return equivalent(a, b, ignored);
}

}  // namespace

class Agent::Run {
 public:
  Run(Agent& agent, const LearnOptions& options, std::int64_t steps)
      : agent_(agent), state_(*agent.state_), options_(options) {
    if (state_.last_run.step != agent.step()) state_.last_run = {};
    start_ = agent.step() - state_.last_run.steps_ahead;
    goal_ = start_ + std::min(steps, std::numeric_limits<std::int64_t>::max() - start_);
    const bool has_resumed = options.checkpoint_dir && resume();
    if (goal_ > start_ && agent.step() >= goal_) {
      say(fmt::format("The agent was restored at step {}, so the steps up to {} are done.",
                      agent.step(), goal_));
    }
    // Whatever is wrong with these should show now, and not after the first period.
    if (options.export_path) prepare_export(has_resumed);
    if (options.eval_every) state_.prepare_evaluation();
    if (options.log_dir && goal_ > agent.step()) open_writer();
  }

  LearnResult learn() {
    Report report({state_.step, start_, goal_, writer_, options_.log_every, bar_options(),
                   [&] { return agent_.levels(); }});
    const Report::Scope summaries(report);
    while (agent_.step() < goal_) {
      advance(report);
      require_finite_weights();
      if (is_due(policy_period())) review_policy(report);
      // Last, so that a run that resumes has done all that was due.
      if (is_due(checkpoint_period())) {
        report.flush();
        save_agent(agent_, *options_.checkpoint_dir, options_.checkpoints_to_keep);
      }
    }
    if (options_.export_path && !has_exported_) review_policy(report);
    LearnResult result = report.finish();
    state_.last_run = {agent_.step(), getpid(), writer_, agent_.step() - goal_};
    if (result.steps > 0 && agent_.updates() == 0) {
      warn(fmt::format(
          "No update was made, so the policy is untrained: the run ended at step {}, {}.",
          agent_.step(), agent_.reason_for_no_update()));
    }
    return result;
  }

 private:
  using Period = std::optional<std::int64_t>;

  Period checkpoint_period() const { return lock_ ? Period(options_.checkpoint_every) : Period(); }

  Period policy_period() const {
    if (options_.eval_every || !options_.export_path) return options_.eval_every;
    return options_.export_every.value_or(kDefaultExportPeriod);
  }

  bool is_due(Period period) const {
    return period && (agent_.step() % *period == 0 || agent_.step() == goal_);
  }

  std::int64_t next_stop() const {
    const std::int64_t step = agent_.step();
    std::int64_t steps = goal_ - step;
    for (const Period period : {checkpoint_period(), policy_period()}) {
      if (period) steps = std::min(steps, *period - step % *period);
    }
    return step + steps;
  }

  std::optional<ProgressBarOptions> bar_options() const {
    if (!options_.verbose) return std::nullopt;
    ProgressBarOptions bar = options_.console ? options_.console() : standard_output();
    bar.label = agent_.class_name();
    bar.unit = "step";
    return bar;
  }

  void say(const std::string& line) const {
    if (const auto bar = bar_options(); bar && bar->write) bar->write(line + "\n");
  }

  /// Returns whether it has restored a checkpoint.
  bool resume() {
    lock_.emplace(*options_.checkpoint_dir);
    const auto latest = AgentCheckpoint::latest_in(*options_.checkpoint_dir);
    if (!latest) return false;
    const std::string file = latest->file().string();
    if (latest->seed() != agent_.seed() && (state_.was_given_seed || agent_.step() > 0)) {
      fail<ValueError>(
          kLearn,
          "\"{}\" is from a run with the seed {}, but this one has {}. Give each run a "
          "folder of its own.",
          file, latest->seed(), agent_.seed());
    }
    latest->require_fit(agent_);
    if (latest->step() <= agent_.step()) return false;
    if (const auto& chosen = state_.last_run.restored_from;
        chosen && is_same_file(chosen->parent_path(), *options_.checkpoint_dir)) {
      fail<ValueError>(
          kLearn,
          "you have restored step {}, but \"{}\" is later. To go back, delete the later "
          "checkpoints or save in another folder.",
          agent_.step(), file);
    }
    latest->restore(agent_);
    say(fmt::format("Restored step {} from {}", agent_.step(), file));
    return true;
  }

  void prepare_export(bool has_resumed) {
    const std::filesystem::path& path = *options_.export_path;
    const std::optional<Policy> exported =
        agent_.step() > 0 ? own_policy_at(path, agent_) : std::nullopt;
    has_exported_ = exported.has_value();
    if (!exported) {
      const std::filesystem::path trial =
          path.parent_path() / (".trial-" + path.filename().string());
      agent_.export_policy(trial);
      io::remove_unless_pinned(trial);
    } else if (has_resumed && exported->score() > number_in<double>(state_.best_return)) {
      // It was exported after the checkpoint.
      set_number(state_.best_return, *exported->score());
    }
  }

  void open_writer() {
    const State::LastRun& last = state_.last_run;
    const bool goes_on =
        last.writer && last.step == agent_.step() && last.process == getpid() &&
        is_same_file(last.writer->path(), *options_.log_dir / last.writer->path().filename());
    writer_ = goes_on ? *last.writer
                      : summary::Writer(*options_.log_dir, {.first_step = agent_.step() + 1});
  }

  void advance(Report& report) {
    const auto pause = [&] {
      for (Collector* collector : state_.collectors) collector->pause();
    };
    try {
      const bool is_new_run = report.result().steps == 0;
      for (Collector* collector : state_.collectors) collector->resume(is_new_run);
      agent_.advance(next_stop(), report);
    } catch (...) {
      pause();
      throw;
    }
    pause();
  }

  /// The last update may have spoiled them, although its loss was finite.
  void require_finite_weights() const {
    for (const Variable& weight : agent_.trainable_variables()) {
      if (reduce_all(is_finite(weight)).item<bool>()) continue;
      fail<NumericsError>(kLearn, "training has diverged: \"{}\" is no longer finite.",
                          weight.name());
    }
  }

  /// Evaluates it, exports it, or both.
  void review_policy(Report& report) {
    std::optional<double> score;
    if (options_.eval_every) {
      const EvaluationOptions limit{.max_episode_steps = options_.eval_max_episode_steps};
      score = report.add_evaluation(state_.evaluate(agent_, options_.eval_episodes, limit));
    }
    if (!options_.export_path) return;
    if (score && has_exported_ && *score < number_in<double>(state_.best_return)) return;
    write_policy(*options_.export_path, agent_, *state_.policy_network, *state_.greedy, score);
    has_exported_ = true;
    set_number(state_.best_return, score.value_or(-INFINITY));
  }

  Agent& agent_;
  State& state_;
  const LearnOptions& options_;
  std::int64_t start_ = 0;
  std::int64_t goal_ = 0;
  std::optional<FolderLock> lock_;
  /// Whether the file at `export_path` is this agent's.
  bool has_exported_ = false;
  std::optional<summary::Writer> writer_;
};

LearnResult Agent::learn(std::int64_t steps, const LearnOptions& options) {
  require_at_least(kLearn, "steps", steps, 0);
  check_learn_options(options);
  const State::Busy busy(*state_, kLearn);
  return Run(*this, options, steps).learn();
}

}  // namespace tideflow::agents
