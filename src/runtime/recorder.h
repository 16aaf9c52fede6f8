// What the runtime knows of gradient tapes.
#pragma once

#include <memory>
#include <span>

#include "runtime/backward.h"
#include "tideflow/runtime/variable.h"

namespace tideflow {

class Program;

class Recorder {
 public:
  virtual ~Recorder() = default;

  /// Called before each read of a variable, so that the recorder may start to watch it.
  virtual void will_read(const Variable& variable) = 0;
  virtual bool watches(const Tensor& tensor) const = 0;
  /// Called for each differentiable op with an input that the recorder watches.
  virtual void record(const std::shared_ptr<const Record>& record) = 0;
  /// Runs a compiled call that has a watched input, and shows it to every recorder as one op.
  virtual Tensors call(const Program& program, const Tensors& arguments) = 0;
};

/// The recorders of this thread. A recorder sees only the trace in which it was started.
void start_recorder(const std::shared_ptr<Recorder>& recorder);
void stop_recorder(const Recorder& recorder);

/// A recorder that watches one of `tensors`, or null.
Recorder* find_watcher(std::span<const Tensor> tensors);
inline bool is_watched(const Tensor& tensor) { return find_watcher({&tensor, 1}) != nullptr; }

void announce_read(const Variable& variable);
/// Shows `record` to each recorder that watches one of its inputs.
void announce(Record record);

}  // namespace tideflow
