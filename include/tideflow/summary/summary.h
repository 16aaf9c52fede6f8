// Logs that TensorBoard reads.
#pragma once

#include <concepts>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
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
  /// Undefined if there is no step.
  Tensor value() const { return variable_.defined() ? variable_.value() : tensor_; }

 private:
  Tensor tensor_;
  Variable variable_;
};

struct WriterOptions {
  /// The file is flushed by a summary that finds this many others waiting...
  int max_queue = 10;
  /// ...or that comes this long after the last flush.
  int flush_millis = 120'000;
  /// TensorBoard drops the points that earlier launches logged at this step or later, so that a
  /// resumed run shows one curve. By default it is the step of this writer's first summary.
  std::optional<std::int64_t> first_step{};
};

class WriterScope;

/// An open event file. Copies are the same writer, any thread may use it, and the last copy closes
/// the file.
class Writer {
 public:
  class File;

  /// Starts a new file in `directory`, which is created if need be. Give each writer its own.
  explicit Writer(const std::filesystem::path& directory, const WriterOptions& options = {});

  /// Of the event file.
  const std::filesystem::path& path() const;

  /// Makes this the thread's writer while the result lives. Without a step, the enclosing scope's
  /// holds.
  [[nodiscard]] WriterScope as_default(Step step = {}) const;
  /// The same, until the enclosing `WriterScope` or else the thread ends.
  void set_as_default(Step step = {}) const;

  /// Writes a point now, under exactly this tag. Throws StateError if the writer is closed.
  void write_scalar(std::string_view tag, float value, std::int64_t step) const;
  /// Lets TensorBoard see all summaries so far. In a compiled function it happens at each call.
  void flush() const;
  /// Flushes. Closing again does nothing.
  void close() const;

 private:
  std::shared_ptr<File> file_;
};

inline Writer create_file_writer(const std::filesystem::path& directory,
                                 const WriterOptions& options = {}) {
  return Writer(directory, options);
}

/// See `Writer::as_default`. Scopes end in the reverse order of their creation, and then flush.
class WriterScope {
 public:
  explicit WriterScope(const Writer& writer, Step step = {});
  ~WriterScope();
  WriterScope(const WriterScope&) = delete;
  WriterScope& operator=(const WriterScope&) = delete;

 private:
  struct Saved;
  std::unique_ptr<Saved> outer_;
};

/// Sets the thread's default step, until the enclosing `WriterScope` ends.
void set_step(Step step);

/// Logs a numeric scalar, as float32, under `tag` after the name scope.
///
/// A compiled function logs at each call, to the caller's default writer unless the function opens
/// a `WriterScope` itself. With no writer there is one warning. Throws ShapeError unless `value` is
/// a scalar, and ValueError if there is neither a `step` nor a default step.
void scalar(std::string_view tag, const Tensor& value, const Tensor& step = {});

/// Flushes the default writer, if there is one.
void flush();

}  // namespace tideflow::summary
