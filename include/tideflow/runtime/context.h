// Settings that hold for a block of code. Each belongs to the thread that made it.
#pragma once

#include <memory>
#include <string>
#include <string_view>

namespace tideflow {

/// Appends `name` to the path that labels ops in errors, printed graphs and profiles, and that
/// leads the names of new variables and summaries.
class NameScope {
 public:
  explicit NameScope(std::string_view name);
  ~NameScope();
  NameScope(const NameScope&) = delete;
  NameScope& operator=(const NameScope&) = delete;

 private:
  std::shared_ptr<const std::string> outer_;
};

/// `name` after the present path: "model/dense/kernel".
std::string scoped_name(std::string_view name);

/// Runs ops at once and unrecorded, even inside a traced function or under a tape. This is
/// TensorFlow's `init_scope`.
class EagerScope {
 public:
  EagerScope();
  ~EagerScope();
  EagerScope(const EagerScope&) = delete;
  EagerScope& operator=(const EagerScope&) = delete;

 private:
  struct Saved;
  std::unique_ptr<Saved> saved_;
};

/// False while a function is being traced.
bool executing_eagerly();

/// Asks for a device, such as "/cpu:0", "/GPU:1" or "/device:GPU:0". Everything runs on the CPU: a
/// request for another device warns, once per name. Throws ValueError for a malformed name.
class DeviceScope {
 public:
  explicit DeviceScope(std::string_view name);
};

/// While on, the first op on this thread to give a NaN or an infinity throws NumericsError, naming
/// the op, its scope and the variable behind it. Compiled functions then run op by op.
void enable_check_numerics(bool enabled = true);

/// How many threads large work uses. The default is every core that the process may use, or
/// `OMP_NUM_THREADS`. Set it before calling compiled functions, whose plans keep their split.
int num_threads();
void set_num_threads(int count);

}  // namespace tideflow
