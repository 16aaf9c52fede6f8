// Where summaries go, at which step, and whether they are recorded. Each setting belongs to the
// thread that made it.
#pragma once

#include <concepts>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <limits>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "tideflow/runtime/tensor.h"
#include "tideflow/runtime/variable.h"

namespace tideflow::summary {

/// The step of summaries that give none: a number, an integer scalar, or a variable, which is then
/// read for each summary.
class Step {
 public:
  Step() = default;
  template <std::integral T>
  Step(T step) : tensor_(step) {}
  Step(Tensor step) : tensor_(std::move(step)) {}
  Step(Variable step) : variable_(std::move(step)) {}

  bool defined() const { return tensor_.defined() || variable_.defined(); }
  bool is_symbolic() const { return tensor_.defined() && tensor_.is_symbolic(); }
  bool is_variable() const { return variable_.defined(); }
  /// Undefined if there is no step.
  Tensor value() const;

 private:
  Tensor tensor_;
  Variable variable_;
};

/// A `first_step` that leaves all earlier points as they are.
inline constexpr std::int64_t kVoidsNothing = std::numeric_limits<std::int64_t>::max();

struct WriterOptions {
  /// A thread of the writer's own writes once more than this many summaries wait, but at most ten
  /// times a second. With 0, each is written before its call returns.
  int max_queue = 10;
  /// It writes fewer after this long.
  int flush_millis = 120'000;
  /// TensorBoard drops the points that earlier launches logged at this step or later, so that a
  /// resumed run shows one curve. By default it is the step of this writer's first scalar or
  /// histogram, unless that only adds to what this process has logged in the folder.
  std::optional<std::int64_t> first_step{};
  /// Ends the name of the file.
  std::string filename_suffix{};
};

class EventQueue;
class WriterScope;

/// An open event file. Copies are the same writer, and any thread may use it. The last copy closes
/// the file, as does the end of the program, even by an exception. A failure to write in the
/// background throws FileError at the next use.
class Writer {
 public:
  /// Starts a new file in `directory`, which is created if need be. Give each writer its own.
  explicit Writer(const std::filesystem::path& directory, const WriterOptions& options = {});

  /// Of the event file.
  const std::filesystem::path& path() const;

  /// Makes this the thread's writer while the result lives. Without a step, the enclosing scope's
  /// holds.
  [[nodiscard]] WriterScope as_default(Step step = {}) const;
  /// The same, until the enclosing scope or else the thread ends.
  void set_as_default(Step step = {}) const;

  /// Logs a point under exactly this tag. Throws StateError if the writer is closed.
  void write_scalar(std::string_view tag, float value, std::int64_t step) const;
  /// Lets TensorBoard see all summaries so far. In a compiled function it happens at each call.
  void flush() const;
  /// Flushes. Closing again does nothing.
  void close() const;

  /// For the library's own use.
  EventQueue& queue() const { return *queue_; }

 private:
  std::shared_ptr<EventQueue> queue_;
};

inline Writer create_file_writer(const std::filesystem::path& directory,
                                 const WriterOptions& options = {}) {
  return Writer(directory, options);
}

/// Undoes all changes to the thread's settings as it ends. Scopes end in the reverse order of their
/// creation. One inside a compiled function belongs to its graph; all others are looked up at each
/// call.
class SettingsScope {
 public:
  SettingsScope();
  ~SettingsScope();
  SettingsScope(const SettingsScope&) = delete;
  SettingsScope& operator=(const SettingsScope&) = delete;

 protected:
  /// Lets the present step outlast the scope, unless it is a traced one.
  void keep_step();

 private:
  struct Saved;
  std::unique_ptr<Saved> outer_;
};

/// See `Writer::as_default`. It flushes as it ends.
class WriterScope : SettingsScope {
 public:
  explicit WriterScope(const Writer& writer, Step step = {});
  ~WriterScope();

 private:
  Writer writer_;
  bool has_step_;
};

/// Sets the thread's default step, until an enclosing `WriterScope` that gave one ends.
void set_step(Step step);
/// Undefined if there is none.
Tensor get_step();
/// Flushes the default writer, if there is one.
void flush();

/// While it lives, summaries are recorded only if the condition holds, and are otherwise not even
/// computed. It replaces the condition of an enclosing one.
///
///     const tf::summary::RecordIf sometimes([&] { return step % 100 == 0; });
class RecordIf {
 public:
  using Condition = std::function<Tensor()>;

  /// A bool scalar.
  explicit RecordIf(const Tensor& condition);
  /// It is called for each summary. Around a compiled function, that is before the call.
  explicit RecordIf(Condition condition);
  ~RecordIf();
  RecordIf(const RecordIf&) = delete;
  RecordIf& operator=(const RecordIf&) = delete;

 private:
  struct Saved;
  std::unique_ptr<Saved> outer_;
};

/// A bool scalar: whether there is a writer, and the condition holds.
Tensor should_record_summaries();

struct GroupOptions {
  /// Records only at the steps that this divides.
  std::int64_t every = 1;
  /// In place of the default writer.
  std::optional<Writer> writer{};
};

/// Summaries that share a name, which leads their tags, a rate and perhaps a run of their own.
///
///     const tf::summary::Group slow("activations", {.every = 100});
///     const tf::summary::GroupScope scope(slow);
class Group {
 public:
  /// Throws ValueError for an empty name, or unless `every` is positive.
  explicit Group(std::string name, GroupOptions options = {});

  const std::string& name() const { return name_; }
  const GroupOptions& options() const { return options_; }

 private:
  std::string name_;
  GroupOptions options_;
};

/// While it lives, summaries belong to the group, and to no enclosing one.
class GroupScope {
 public:
  explicit GroupScope(const Group& group);
  ~GroupScope();
  GroupScope(const GroupScope&) = delete;
  GroupScope& operator=(const GroupScope&) = delete;

 private:
  struct Saved;
  std::unique_ptr<Saved> outer_;
};

}  // namespace tideflow::summary
