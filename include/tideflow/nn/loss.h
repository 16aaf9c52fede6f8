// What all losses share. The stock ones are in `losses.h`.
#pragma once

#include <concepts>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

#include "tideflow/nn/pair_function.h"
#include "tideflow/runtime/config.h"
#include "tideflow/runtime/module.h"

namespace tideflow {

/// What becomes of the weighted losses of a batch. A mean over nothing is 0.
enum class LossReduction : std::uint8_t {
  /// Their sum over the number that are not masked, whatever the weights add up to.
  sum_over_batch_size,
  /// The same.
  mean,
  /// Their sum over the sum of the weights.
  mean_with_sample_weight,
  sum,
  none,
};
Nest to_option(LossReduction value);
void read_option(const Nest& option, LossReduction& value);

struct LossOptions {
  LossReduction reduction = LossReduction::sum_over_batch_size;
  std::optional<std::string> name{};
  /// Of the arithmetic and the result; float32 by default.
  std::optional<DType> dtype{};

  Fields fields();
};

/// Weighs, masks and reduces the losses that a subclass's `call` gives for each example.
class Loss : public Module {
 public:
  using Options = LossOptions;

  /// Throws DTypeError unless the dtype is floating-point.
  explicit Loss(const LossOptions& options = {}, std::string_view default_name = "loss");

  /// Casts both to `dtype()`, and reduces what `call` returns. Labels [N] never broadcast against
  /// predictions [N, 1]. `sample_weight` is a scalar or has the leading axes of the losses, or
  /// ShapeError is thrown. Positions that `mask_of(y_pred)` or the losses' own mask excludes count
  /// for nothing.
  virtual Tensor operator()(const Tensor& y_true, const Tensor& y_pred,
                            const Tensor& sample_weight = {}) const;
  virtual Tensor call(const Tensor& y_true, const Tensor& y_pred) const = 0;
  /// The second half of a call. `sample_weight` and `mask` may be undefined.
  Tensor reduce(const Tensor& losses, const Tensor& sample_weight, const Tensor& mask) const;

  LossReduction reduction() const { return reduction_; }
  DType dtype() const { return dtype_; }
  Config config() const override;

 protected:
  /// Whether `call` takes integer labels as they are.
  virtual bool takes_class_numbers() const { return false; }
  bool is_part_of_parent() const override { return false; }

 private:
  LossReduction reduction_;
  DType dtype_;
};

/// The loss whose `call` is a function. If one of its arguments has an extra last axis of size 1,
/// the function sees both with the same rank.
class LossFunctionWrapper : public Loss {
 public:
  explicit LossFunctionWrapper(PairFunction fn, const LossOptions& options = {});

  Tensor call(const Tensor& y_true, const Tensor& y_pred) const override;
  Config config() const override;

 private:
  PairFunction fn_;
};

/// A loss as `compile` takes it: Keras's name for one, a function or an object.
class LossChoice {
 public:
  /// No loss.
  LossChoice() = default;
  /// Such as "mse" or "Huber". Throws ValueError, listing the names, for an unknown one.
  LossChoice(std::string name);
  LossChoice(const char* name) : LossChoice(std::string(name)) {}
  template <std::convertible_to<PairFunction> F>
  LossChoice(F function, std::string name = "loss")
      : name_(std::move(name)), function_(std::move(function)) {}
  LossChoice(Ref<Loss> object) : object_(std::move(object)) {}
  template <class T>
    requires std::derived_from<std::remove_reference_t<T>, Loss>
  LossChoice(T&& object) : object_(Ref<std::remove_reference_t<T>>(std::forward<T>(object))) {}

  explicit operator bool() const { return object_ || !name_.empty(); }
  /// Null unless an object was given. It is the only `Ref` held, for `Module::visit_refs`.
  const Ref<Loss>& object() const { return object_; }

  /// The object, or a new loss. The shapes decide which one "crossentropy" or "ce" stands for.
  Ref<Loss> resolve(const Shape& y_true, const Shape& y_pred) const;

 private:
  std::string name_;
  PairFunction function_;
  Ref<Loss> object_;
};

}  // namespace tideflow
