// One call of `learn`: resuming, and the work that comes round every so many steps.
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "agents/agent_state.h"
#include "agents/checks.h"
#include "agents/counters.h"
#include "agents/folder_lock.h"
#include "agents/report.h"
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
  if (options.export_path && is_directory(*options.export_path, ignored)) {
    fail<ValueError>(kLearn, "`export_path` must name a file, but \"{}\" is a folder.",
                     options.export_path->string());
  }
}

bool is_absent(const std::filesystem::path& file) {
  std::error_code ignored;  // Writing reports it.
  return !exists(file, ignored);
}

}  // namespace

class Agent::Run {
 public:
  Run(Agent& agent, const LearnOptions& options, std::int64_t steps)
      : agent_(agent), state_(*agent.state_), options_(options) {
    State::LastRun last = std::exchange(state_.last_run, {});
    if (last.step != agent.step()) last = {};
    start_ = agent.step() - (last.checkpoint_dir == options.checkpoint_dir ? last.steps_ahead : 0);
    goal_ = start_ + std::min(steps, std::numeric_limits<std::int64_t>::max() - start_);
    if (options.checkpoint_dir) {
      lock_.emplace(*options.checkpoint_dir);
      manager_.emplace(checkpoint_of(agent), *options.checkpoint_dir,
                       CheckpointManagerOptions{.max_to_keep = options.checkpoints_to_keep});
      resume();
    }
    if (last.log_dir == options.log_dir && last.step == agent.step() && last.process == getpid()) {
      writer_ = last.writer;
    }
    if (options.log_dir && !writer_) {
      writer_.emplace(*options.log_dir, summary::WriterOptions{.first_step = agent.step() + 1});
    }
  }

  LearnResult learn() {
    Report report({state_.step, start_, goal_, writer_, options_.log_every, bar_options(),
                   [&] { return agent_.levels(); }});
    const Report::Scope summaries(report);
    for (Actor* actor : state_.actors) actor->resume();
    while (agent_.step() < goal_) {
      agent_.advance(next_stop(), report);
      for (Actor* actor : state_.actors) actor->pause();
      require_finite_weights();
      if (is_due(policy_period())) review_policy(report);
      // Last, so that a run that resumes has done all that was due.
      if (is_due(checkpoint_period())) {
        report.flush();
        manager_->save(agent_.step());
      }
    }
    if (options_.export_path && is_absent(*options_.export_path)) review_policy(report);
    LearnResult result = report.finish();
    state_.last_run = {agent_.step(),           getpid(),
                       options_.log_dir,        writer_,
                       options_.checkpoint_dir, agent_.step() - goal_};
    if (result.steps > 0 && agent_.updates() == 0) {
      warn(fmt::format(
          "No update was made, so the policy is untrained: the run ended at step {}, {}.",
          agent_.step(), agent_.reason_for_no_update()));
    }
    return result;
  }

 private:
  using Period = std::optional<std::int64_t>;

  Period checkpoint_period() const {
    return manager_ ? Period(options_.checkpoint_every) : Period();
  }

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

  void resume() {
    const std::optional<std::filesystem::path> latest = manager_->latest_checkpoint();
    if (!latest) return;
    const auto [step, seed] = step_and_seed_in(*latest);
    if (seed != agent_.seed() && (state_.was_given_seed || agent_.step() > 0)) {
      fail<ValueError>(
          kLearn,
          "\"{}\" is from a run with the seed {}, but this one has {}. Give each run a "
          "folder of its own.",
          latest->string(), seed, agent_.seed());
    }
    if (step <= agent_.step()) return;
    manager_->restore_or_initialize();
    if (const std::optional<ProgressBarOptions> bar = bar_options(); bar && bar->write) {
      bar->write(fmt::format("Restored step {} from {}{}\n", step, latest->string(),
                             step >= goal_ ? ", so the steps that were asked for are done" : ""));
    }
  }

  std::pair<std::int64_t, std::int64_t> step_and_seed_in(const std::filesystem::path& file) const {
    StateDict saved;
    try {
      saved = load_checkpoint(file);
    } catch (const DataLossError& error) {
      throw DataLossError(fmt::format("{} Delete it to resume from any before it.", error.what()));
    }
    const auto number = [&](const std::string& key) {
      if (saved.contains(key)) return Tensor(saved.at(key)).item<std::int64_t>();
      fail<ValueError>(kLearn, "\"{}\" is not the checkpoint of an agent.", file.string());
    };
    return {number("agent/step"), number("agent/seed")};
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
    if (!options_.eval_every) return agent_.export_policy(*options_.export_path);
    report.add_evaluation(state_.evaluate(agent_, options_.eval_episodes,
                                          {.max_episode_steps = options_.eval_max_episode_steps}));
    if (!options_.export_path) return;
    const double score = report.result().evaluations.at(agent_.step());
    if (score < number_in<double>(state_.best_return) && !is_absent(*options_.export_path)) return;
    agent_.export_policy(*options_.export_path);
    set_number(state_.best_return, score);
  }

  Agent& agent_;
  State& state_;
  const LearnOptions& options_;
  std::int64_t start_ = 0;
  std::int64_t goal_ = 0;
  std::optional<FolderLock> lock_;
  std::optional<CheckpointManager> manager_;
  std::optional<summary::Writer> writer_;
};

LearnResult Agent::learn(std::int64_t steps, const LearnOptions& options) {
  require_at_least(kLearn, "steps", steps, 0);
  check_learn_options(options);
  const State::Busy busy(*state_, kLearn);
  return Run(*this, options, steps).learn();
}

}  // namespace tideflow::agents
