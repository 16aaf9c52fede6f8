#include "tideflow/summary/writer.h"

#include "runtime/apply.h"
#include "runtime/rerun.h"
#include "summary/event_queue.h"
#include "summary/settings.h"
#include "tideflow/runtime/context.h"

namespace tideflow::summary {

Settings& ambient_settings() {
  thread_local Settings settings;
  return settings;
}

Settings& traced_settings() {
  thread_local Settings settings;
  return settings;
}

Settings& present_settings() {
  return executing_eagerly() ? ambient_settings() : traced_settings();
}

Tensor Step::value() const {
  return variable_.defined() ? Rerun::present_value(variable_) : tensor_;
}

Writer::Writer(const std::filesystem::path& directory, const WriterOptions& options) {
  constexpr std::string_view kOp = "create_file_writer";
  if (options.max_queue < 0 || options.flush_millis < 0) {
    fail<ValueError>(kOp, "max_queue and flush_millis cannot be negative.");
  }
  if (options.filename_suffix.find('/') != std::string::npos) {
    fail<ValueError>(kOp, "filename_suffix cannot hold a slash.");
  }
  queue_ = EventQueue::open(directory, options);
}

const std::filesystem::path& Writer::path() const { return queue_->path(); }

WriterScope Writer::as_default(Step step) const { return WriterScope(*this, std::move(step)); }

void Writer::set_as_default(Step step) const {
  if (step.defined()) set_step(std::move(step));
  // Outside a scope, nothing would end a traced setting.
  (traced_settings().writer ? traced_settings() : ambient_settings()).writer = *this;
}

void Writer::write_scalar(std::string_view tag, float value, std::int64_t step) const {
  queue_->push({std::make_shared<const Series>(Series{.tag = std::string(tag)}), step,
                seconds_since_1970(), value});
}

void Writer::flush() const { flush_when_run(*this); }
void Writer::close() const { queue_->close(); }
void flush() { flush_when_run(traced_settings().target()); }

struct SettingsScope::Saved {
  Settings& settings = present_settings();
  Settings values = settings;
};

SettingsScope::SettingsScope() : outer_(std::make_unique<Saved>()) {}
SettingsScope::~SettingsScope() { outer_->settings = std::move(outer_->values); }

void SettingsScope::keep_step() {
  if (&outer_->settings == &ambient_settings()) outer_->values.step = outer_->settings.step;
}

WriterScope::WriterScope(const Writer& writer, Step step)
    : writer_(writer), has_step_(step.defined()) {
  present_settings().writer = writer;
  if (step.defined()) set_step(std::move(step));
}

WriterScope::~WriterScope() {
  if (!has_step_) keep_step();
  // The points of a loop's steps, and those of replicas, must merge before they are written.
  const Trace* trace = thread_state().destination.trace;
  if ((trace != nullptr && trace->is_region()) || thread_state().replication.count > 1) return;
  try {
    writer_.flush();
  } catch (const Error& error) {
    warn(error.what());
  }
}

struct RecordIf::Saved {
  Override<Condition> condition;
};

RecordIf::RecordIf(const Tensor& condition) : RecordIf([condition] { return condition; }) {}
RecordIf::RecordIf(Condition condition)
    : outer_(new Saved{{present_settings().condition, std::move(condition)}}) {}
RecordIf::~RecordIf() = default;

Group::Group(std::string name, GroupOptions options)
    : name_(std::move(name)), options_(std::move(options)) {
  if (name_.empty()) fail<ValueError>("summary.Group", "the name is empty.");
  if (options_.every < 1) {
    fail<ValueError>("summary.Group", "`every` must be at least 1, but is {}.", options_.every);
  }
}

struct GroupScope::Saved {
  Override<std::optional<Group>> group;
};

GroupScope::GroupScope(const Group& group) : outer_(new Saved{{present_settings().group, group}}) {}
GroupScope::~GroupScope() = default;

}  // namespace tideflow::summary
