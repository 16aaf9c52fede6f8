#include "tideflow/compat/monitored_session.h"

#include <fmt/format.h>

#include <utility>

#include "runtime/apply.h"
#include "tideflow/compat/variables.h"
#include "tideflow/data/iterator.h"

namespace tideflow::v1::train {

void Scaffold::finalize() {
  if (!init_op.defined()) init_op = global_variables_initializer();
  if (!local_init_op.defined()) local_init_op = local_variables_initializer();
  if (!summary_op.defined()) summary_op = summary::merge_all();
  if (!saver && !global_variables().empty()) saver.emplace();
}

MonitoredSession::MonitoredSession(const std::shared_ptr<Scaffold>& scaffold, Hooks hooks,
                                   const std::optional<std::filesystem::path>& checkpoint)
    : hooks_(std::move(hooks)) {
  const ImplicitGraph implicit;
  for (const Hook& hook : hooks_) hook->begin();
  scaffold->finalize();
  if (checkpoint && scaffold->saver) {
    scaffold->saver->restore(session_, *checkpoint);
  } else {
    session_.run(scaffold->init_op, scaffold->init_feeds);
    if (scaffold->init_fn) scaffold->init_fn(*scaffold, session_);
  }
  session_.run(scaffold->local_init_op);
  const Tensor missing = session_.run(report_uninitialized_variables(global_variables()));
  if (missing.shape().size() > 0) {
    throw StateError(fmt::format("The scaffold leaves these variables without a value: {}.",
                                 fmt::join(missing.values<std::string>(), ", ")));
  }
  for (const Hook& hook : hooks_) hook->after_create_session(session_);
}

Nest MonitoredSession::run(const Nest& fetches, const Feeds& feeds) {
  if (should_stop_) throw StateError("The session was run after should_stop() became true.");
  RunContext context{session_, {fetches, feeds}};
  std::vector<Nest> all = {fetches};
  std::vector<bool> has_asked;
  Feeds all_feeds = feeds;
  for (const Hook& hook : hooks_) {
    RunArguments more = hook->before_run(context);
    has_asked.push_back(!more.fetches.is_none());
    if (has_asked.back()) all.push_back(std::move(more.fetches));
    all_feeds.insert(all_feeds.end(), more.feeds.begin(), more.feeds.end());
  }
  Nest results;
  try {
    results = session_.run(Nest::list(std::move(all)), all_feeds);
  } catch (const data::OutOfRangeError&) {
    should_stop_ = true;
    throw;
  }
  for (std::size_t i = 0, next = 1; i < hooks_.size(); ++i) {
    hooks_[i]->after_run(context, has_asked[i] ? results.at(next++) : Nest());
  }
  should_stop_ = context.stop_requested;
  return results.at(0);
}

void MonitoredSession::close() {
  should_stop_ = true;
  for (const Hook& hook : std::exchange(hooks_, {})) hook->end(session_);
  session_.close();
}

MonitoredSession monitored_training_session(const TrainingSessionOptions& options) {
  const std::shared_ptr<Scaffold>& scaffold = options.scaffold;
  Hooks hooks = options.hooks;
  if (const auto& folder = options.summary_dir ? options.summary_dir : options.checkpoint_dir;
      folder && (options.save_summaries || options.log_step_count)) {
    const summary::FileWriter writer(*folder);
    writer.add_graph(get_default_graph());
    if (options.log_step_count) {
      hooks.push_back(step_counter_hook(*options.log_step_count, writer, options.log));
    }
    if (options.save_summaries) {
      hooks.push_back(summary_saver_hook(*options.save_summaries, writer, [scaffold] {
        return Nest(scaffold->summary_op).flatten();
      }));
    }
  }

  std::shared_ptr<CheckpointSaverHook> saving;
  for (const Hook& hook : hooks) {
    if (!saving) saving = std::dynamic_pointer_cast<CheckpointSaverHook>(hook);
  }
  if (!saving && options.checkpoint_dir && options.save_checkpoints) {
    // The scaffold has none if there is nothing to save, and `Saver` then says so.
    const auto saver = [scaffold] { return scaffold->saver ? *scaffold->saver : Saver(); };
    saving = std::make_shared<CheckpointSaverHook>(*options.checkpoint_dir / "model.ckpt",
                                                   *options.save_checkpoints, saver);
    hooks.push_back(saving);
  }
  if (saving) {
    saving->add_listeners(options.listeners);
  } else if (!options.listeners.empty()) {
    throw ValueError("There are listeners to checkpoints, but no checkpoints are saved.");
  }
  return {scaffold, std::move(hooks),
          options.checkpoint_dir ? latest_checkpoint(*options.checkpoint_dir) : std::nullopt};
}

}  // namespace tideflow::v1::train
