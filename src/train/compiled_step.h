#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <string>

#include "tideflow/nn/layer.h"
#include "tideflow/runtime/function.h"

namespace tideflow {

/// The traces of one of a model's steps, which hold for as long as its layers stay as they are.
///
/// Sizes are known in a trace until they are expected or seen to vary. If the step then cannot be
/// traced without them, as when it reads `x.shape[0]`, it is traced once for each shape.
class CompiledStep {
 public:
  explicit CompiledStep(std::string name) : name_(std::move(name)) {}

  /// `rows_vary` says that other batches may have another number of rows.
  Nest operator()(Layer& model, const Function::Body& step, const Nest& batch, bool rows_vary);
  /// Has the next call look at the model, for changes that nothing reported.
  void doubt() { checked_revision_ = 0; }
  void forget();

 private:
  struct Traces;

  std::shared_ptr<const Traces> valid_traces(const Layer& model);
  Function trace(Layer& model, const Function::Body& step, const Nest& batch, bool rows_vary);
  void publish(std::shared_ptr<const Traces> traces);

  std::string name_;
  std::recursive_mutex tracing_;
  /// Guards only the pointer: walking a model or comparing nests may wait for a host's lock.
  std::mutex listing_;
  std::shared_ptr<const Traces> traces_;
  std::atomic<std::uint64_t> checked_revision_ = 0;
};

}  // namespace tideflow
