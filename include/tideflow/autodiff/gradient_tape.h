#pragma once

#include <cstdint>
#include <memory>

#include "tideflow/runtime/tensor.h"
#include "tideflow/runtime/variable.h"

namespace tideflow {

struct TapeOptions {
  /// Allows more than one call of `gradient`.
  bool persistent = false;
  /// Watches every trainable variable that is read, also while its layer is frozen.
  bool watch_accessed_variables = true;
};

/// The gradient with respect to a source that the target does not depend on.
enum class Unconnected : std::uint8_t { none, zero };

struct GradientOptions {
  /// The gradient of each target. Undefined or absent ones are all ones.
  Tensors output_gradients{};
  /// `none` gives an undefined tensor.
  Unconnected unconnected_gradients = Unconnected::none;
  /// Lets a tape that is not persistent be asked once more.
  bool keep_records = false;
};

/// Records the ops on this thread that depend on what it watches, from its construction on, and
/// differentiates them. Nest tapes for higher derivatives. It works alike in a compiled function.
///
///     tf::GradientTape tape;
///     tf::Tensor loss = tf::reduce_mean(tf::square(model(x) - y));
///     tf::Tensors gradients = tape.gradient(loss, model.trainable_variables());
class GradientTape {
 public:
  explicit GradientTape(TapeOptions options = {});
  ~GradientTape();
  GradientTape(const GradientTape&) = delete;
  GradientTape& operator=(const GradientTape&) = delete;

  /// Throws DTypeError unless the source is floating-point.
  void watch(const Tensor& source);
  void watch(const Variable& source);
  /// In the order in which they were first watched.
  const Variables& watched_variables() const;

  void stop_recording();
  void start_recording();
  bool is_recording() const;
  /// Forgets all that was watched and recorded.
  void reset();

  /// The gradients of the sum of `targets`, one per source; see `as_source` for mixing tensors and
  /// variables. Unless the tape is persistent it stops, frees what it holds, and throws StateError
  /// if it is asked again.
  Tensors gradient(const Tensors& targets, const Tensors& sources,
                   const GradientOptions& options = {});
  Tensors gradient(const Tensor& target, const Tensors& sources,
                   const GradientOptions& options = {});
  Tensors gradient(const Tensor& target, const Variables& sources,
                   const GradientOptions& options = {});
  Tensor gradient(const Tensor& target, const Tensor& source, const GradientOptions& options = {});
  Tensor gradient(const Tensor& target, const Variable& source,
                  const GradientOptions& options = {});

 private:
  struct Recording;
  std::shared_ptr<Recording> recording_;
};

/// Stands for `variable` among the sources of `GradientTape::gradient`. It has no value.
Tensor as_source(const Variable& variable);

}  // namespace tideflow
