#include "tideflow/compat/hooks.h"

#include <fmt/format.h>

#include <cmath>
#include <cstdio>
#include <utility>

#include "compat/hook_parts.h"
#include "runtime/apply.h"
#include "summary/point.h"
#include "tideflow/compat/variables.h"

namespace tideflow::v1::train {
namespace {

using tideflow::summary::seconds_since_1970;

/// A hook that follows the global step.
class StepHook : public SessionRunHook {
 public:
  explicit StepHook(const char* name) : name_(name) {}
  void begin() override { step_ = required_global_step(name_); }

 protected:
  std::int64_t step_in(const Session& session) const { return value_of_step(session, step_); }

 private:
  const char* name_;
  Variable step_;
};

class StopHook final : public StepHook {
 public:
  StopHook(std::optional<std::int64_t> num_steps, std::optional<std::int64_t> last_step)
      : StepHook("StopAtStepHook"), num_steps_(num_steps), last_step_(last_step.value_or(0)) {}

  void after_create_session(const Session& session) override {
    if (num_steps_) last_step_ = step_in(session) + *num_steps_;
  }
  void after_run(RunContext& context, const Nest& /*results*/) override {
    if (step_in(context.session) >= last_step_) context.stop_requested = true;
  }

 private:
  std::optional<std::int64_t> num_steps_;
  std::int64_t last_step_;
};

class NanHook final : public SessionRunHook {
 public:
  NanHook(Tensor loss, bool fails) : loss_(std::move(loss)), fails_(fails) {}

  RunArguments before_run(RunContext& /*context*/) override { return {loss_}; }
  void after_run(RunContext& context, const Nest& results) override {
    if (!std::isnan(results.tensor().item<double>())) return;
    constexpr const char* kMessage = "NaN loss during training.";
    if (fails_) throw NanLossError(kMessage);
    warn(kMessage);
    context.stop_requested = true;
  }

 private:
  Tensor loss_;
  bool fails_;
};

class LoggingHook final : public SessionRunHook {
 public:
  LoggingHook(Nest tensors, std::optional<Timer> timer, bool at_end,
              std::function<void(const Nest&)> show)
      : tensors_(std::move(tensors)),
        fresh_timer_(timer),
        at_end_(at_end),
        show_(std::move(show)) {}

  void begin() override {
    timer_ = fresh_timer_;
    runs_ = 0;
  }
  RunArguments before_run(RunContext& /*context*/) override {
    return {timer_ && timer_->is_due(runs_) ? tensors_ : Nest()};
  }
  void after_run(RunContext& /*context*/, const Nest& results) override {
    if (!results.is_none()) {
      timer_->note(runs_);
      show_(results);
    }
    ++runs_;
  }
  void end(const Session& session) override {
    if (at_end_) show_(session.run(tensors_));
  }

 private:
  Nest tensors_;
  std::optional<Timer> fresh_timer_;
  std::optional<Timer> timer_;
  bool at_end_;
  std::function<void(const Nest&)> show_;
  std::int64_t runs_ = 0;
};

class CounterHook final : public StepHook {
 public:
  CounterHook(const Timer& timer, std::optional<summary::FileWriter> writer, Log log)
      : StepHook("StepCounterHook"),
        timer_(timer),
        writer_(std::move(writer)),
        log_(std::move(log)) {}

  void after_run(RunContext& context, const Nest& /*results*/) override {
    const std::int64_t step = step_in(context.session);
    const auto elapsed = timer_.is_due(step) ? timer_.note(step) : std::nullopt;
    if (!elapsed) return;
    const auto rate = static_cast<float>(static_cast<double>(elapsed->second) / elapsed->first);
    if (writer_) writer_->add_summary(io::Summary{{{"global_step/sec", rate}}}, step);
    write_line(log_, fmt::format("global_step/sec: {:g}", rate));
  }

 private:
  Timer timer_;
  std::optional<summary::FileWriter> writer_;
  Log log_;
};

class SummaryHook final : public StepHook {
 public:
  SummaryHook(const Timer& timer, summary::FileWriter writer, std::function<Tensors()> find)
      : StepHook("SummarySaverHook"),
        timer_(timer),
        writer_(std::move(writer)),
        find_(std::move(find)) {}

  void after_create_session(const Session& session) override {
    summaries_ = find_();
    next_step_ = step_in(session) + 1;
    writer_.mark_start(next_step_);
  }
  RunArguments before_run(RunContext& /*context*/) override {
    return {timer_.is_due(next_step_) ? summaries_ : Nest()};
  }
  void after_run(RunContext& context, const Nest& results) override {
    const std::int64_t step = step_in(context.session);
    if (!results.is_none()) timer_.note(step);
    for (const Tensor& summary : results.flatten()) {
      writer_.add_summary(summary.item<std::string>(), step);
    }
    next_step_ = step + 1;
  }
  void end(const Session& /*session*/) override { writer_.flush(); }

 private:
  Timer timer_;
  summary::FileWriter writer_;
  std::function<Tensors()> find_;
  Tensors summaries_;
  std::int64_t next_step_ = 0;
};

}  // namespace

Variable required_global_step(std::string_view hook) {
  Variable step = get_global_step();
  if (step.defined()) return step;
  fail<StateError>(hook, "the graph has no global step. Call get_or_create_global_step().");
}

std::int64_t value_of_step(const Session& session, const Variable& step) {
  return session.run(step).item<std::int64_t>();
}

void write_line(const Log& log, const std::string& line) {
  if (log) return log(line);
  fmt::print(stderr, "{}\n", line);
}

Timer::Timer(std::optional<std::int64_t> every_steps, std::optional<double> every_seconds)
    : every_steps_(every_steps), every_seconds_(every_seconds) {
  if (every_steps.has_value() == every_seconds.has_value()) {
    throw ValueError("Give either a number of steps or a number of seconds, and not both.");
  }
  if (every_steps.value_or(1) < 1 || !(every_seconds.value_or(0) >= 0)) {
    throw ValueError("The number of steps must be positive, and that of seconds not negative.");
  }
}

bool Timer::is_due(std::int64_t step) const {
  if (!last_step_) return true;
  if (*last_step_ == step) return false;
  return every_steps_ ? step >= *last_step_ + *every_steps_
                      : seconds_since_1970() >= last_time_ + *every_seconds_;
}

std::optional<std::pair<double, std::int64_t>> Timer::note(std::int64_t step) {
  const double then = std::exchange(last_time_, seconds_since_1970());
  const std::optional<std::int64_t> before = std::exchange(last_step_, step);
  if (!before) return std::nullopt;
  return std::pair(last_time_ - then, step - *before);
}

Hook stop_at_step_hook(std::optional<std::int64_t> num_steps,
                       std::optional<std::int64_t> last_step) {
  if (num_steps.has_value() == last_step.has_value()) {
    fail<ValueError>("StopAtStepHook", "give exactly one of num_steps and last_step.");
  }
  return std::make_shared<StopHook>(num_steps, last_step);
}

Hook nan_tensor_hook(const Tensor& loss, bool fails) {
  return std::make_shared<NanHook>(loss, fails);
}

std::string describe_values(const Nest& values) {
  std::vector<std::string> parts;
  for (const std::string& key : values.keys()) {
    const Nest& value = values.at(key);
    const bool is_tensor = value.kind() == Nest::Kind::tensor;
    parts.push_back(fmt::format("{} = {}", key,
                                is_tensor ? to_string(value.tensor().array()) : to_string(value)));
  }
  return fmt::format("{}", fmt::join(parts, ", "));
}

Hook logging_tensor_hook(const Nest& tensors, std::optional<Timer> timer, bool at_end,
                         const std::function<void(const Nest&)>& show) {
  if (!timer && !at_end) fail<ValueError>("LoggingTensorHook", "say when it is to log.");
  const auto by_default = [](const Nest& values) { write_line({}, describe_values(values)); };
  return std::make_shared<LoggingHook>(tensors, timer, at_end, show ? show : by_default);
}

Hook step_counter_hook(const Timer& timer, std::optional<summary::FileWriter> writer, Log log) {
  return std::make_shared<CounterHook>(timer, std::move(writer), std::move(log));
}

Hook summary_saver_hook(const Timer& timer, const summary::FileWriter& writer,
                        std::function<Tensors()> summaries) {
  return std::make_shared<SummaryHook>(timer, writer, std::move(summaries));
}

CheckpointSaverHook::CheckpointSaverHook(std::filesystem::path prefix, const Timer& timer,
                                         std::function<Saver()> saver, Listeners listeners)
    : prefix_(std::move(prefix)),
      timer_(timer),
      find_saver_(std::move(saver)),
      listeners_(std::move(listeners)) {}

void CheckpointSaverHook::add_listeners(const Listeners& more) {
  listeners_.insert(listeners_.end(), more.begin(), more.end());
}

void CheckpointSaverHook::begin() {
  step_ = required_global_step("CheckpointSaverHook");
  for (const auto& listener : listeners_) listener->begin();
}

void CheckpointSaverHook::after_create_session(const Session& session) {
  saver_ = find_saver_ ? find_saver_() : Saver();
  std::vector<std::filesystem::path> earlier = all_checkpoint_prefixes(prefix_.parent_path());
  std::erase_if(earlier, [lead = prefix_.filename().string() + "-"](const auto& other) {
    return !other.filename().string().starts_with(lead);
  });
  saver_->recover_last_checkpoints(earlier);
  save(session, value_of_step(session, step_));
}

void CheckpointSaverHook::after_run(RunContext& context, const Nest& /*results*/) {
  const std::int64_t step = value_of_step(context.session, step_);
  if (timer_.is_due(step) && save(context.session, step)) context.stop_requested = true;
}

void CheckpointSaverHook::end(const Session& session) {
  const std::int64_t step = value_of_step(session, step_);
  if (step != timer_.last_step()) save(session, step);
  for (const auto& listener : listeners_) listener->end(session, step);
}

bool CheckpointSaverHook::save(const Session& session, std::int64_t step) {
  timer_.note(step);
  for (const auto& listener : listeners_) listener->before_save(session, step);
  saver_->save(session, prefix_, {.global_step = step, .write_meta_graph = false});
  bool should_stop = false;
  for (const auto& listener : listeners_) should_stop |= listener->after_save(session, step);
  return should_stop;
}

}  // namespace tideflow::v1::train
