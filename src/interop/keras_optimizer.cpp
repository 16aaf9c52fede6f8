// An optimizer's variables in the orders in which the versions of Keras list them.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "interop/keras_weights.h"
#include "tideflow/nn/adaptive_optimizers.h"
#include "tideflow/ops/math.h"

namespace tideflow::keras {
namespace {

enum class Generation : std::uint8_t { keras3, keras2, oldest };

/// An optimizer's members, by what they are.
class OptimizerState {
 public:
  explicit OptimizerState(const Optimizer& optimizer) : optimizer_(optimizer) {
    for (const Member& member : optimizer.members()) {
      if (const auto* slot = std::get_if<Slot>(&member.value)) {
        if (std::ranges::count(slot_names_, member.name) == 0) slot_names_.push_back(member.name);
        slots_[{slot->owner.state().get(), member.name}] = slot->value;
      } else if (const auto* variable = std::get_if<Variable>(&member.value)) {
        if (member.name == "accumulated_steps") accumulated_ = *variable;
        if (member.name == "accumulated_steps" || member.name == "iterations" ||
            member.name == "learning_rate")
          continue;
        if (std::ranges::none_of(others_,
                                 [&](const Variable& other) { return other.is(*variable); }))
          others_.push_back(*variable);
      }
    }
  }

  /// Those that it was built for, or else those of `weights` for which it was restored.
  Variables trained(Variables weights) const {
    if (optimizer_.built()) return optimizer_.trained_variables();
    std::erase_if(weights, [&](const Variable& weight) {
      return slot_names_.empty() || !slots_.contains({weight.state().get(), slot_names_[0]});
    });
    return weights;
  }

  Variables listed(const Variables& trained, Generation generation) const {
    Variables list = {optimizer_.iterations()};
    if (generation == Generation::keras3 && optimizer_.has_learning_rate_variable())
      list.push_back(optimizer_.learning_rate());
    if (trained.empty()) return list;
    if (generation == Generation::oldest) list.insert(list.end(), others_.begin(), others_.end());
    for (const std::vector<std::string>& names : slot_groups(generation)) {
      for (const Variable& weight : trained) {
        for (const std::string& name : names)
          list.push_back(slots_.at({weight.state().get(), name}));
      }
    }
    const bool omits_others =
        generation == Generation::oldest || (generation == Generation::keras2 && is<Nadam>());
    if (!omits_others) list.insert(list.end(), others_.begin(), others_.end());
    return list;
  }

  /// Keras counts the calls that only accumulate, and Adagrad's sums start at their initial value.
  Tensor for_keras(const Variable& variable) const {
    if (variable.is(optimizer_.iterations()) && accumulated_.defined())
      return variable * calls_per_step() + accumulated_;
    return offset_of(variable) != 0 ? variable + offset_of(variable) : variable.value();
  }

  void assign(const Variable& variable, const Array& value) const {
    const Tensor given(value.converted(variable.dtype()));
    if (variable.is(optimizer_.iterations()) && accumulated_.defined()) {
      accumulated_.assign(given % calls_per_step());
      return variable.assign(floordiv(given, calls_per_step()));
    }
    variable.assign(offset_of(variable) != 0 ? maximum(given - offset_of(variable), 0) : given);
  }

  /// Keras 2 does not save the product of Nadam's momenta, which follows from the steps taken.
  void recompute_momentum_product() const {
    const auto* nadam = dynamic_cast<const Nadam*>(&optimizer_);
    if (nadam == nullptr) return;
    const auto steps = optimizer_.iterations().value().item<std::int64_t>();
    double product = 1;
    for (std::int64_t step = 1; step <= steps && product > std::numeric_limits<float>::min();
         ++step) {
      product *= nadam->options().beta_1 * (1 - 0.5 * std::pow(0.96, step));
    }
    others_.at(0).assign(product);
  }

 private:
  template <class T>
  bool is() const {
    return dynamic_cast<const T*>(&optimizer_) != nullptr;
  }

  /// The slots of one group alternate, variable by variable.
  std::vector<std::vector<std::string>> slot_groups(Generation generation) const {
    const std::vector<std::string> order = {"average",
                                            "gradient_accumulator",
                                            is<RMSprop>() ? "velocity" : "momentum",
                                            is<RMSprop>() ? "momentum" : "velocity",
                                            "norm",
                                            "accumulated_grad",
                                            "accumulated_delta_var"};
    std::vector<std::string> names = slot_names_;
    std::ranges::stable_sort(
        names, {}, [&](const std::string& name) { return std::ranges::find(order, name); });
    std::vector<std::vector<std::string>> groups;
    for (const std::string& name : names) {
      const bool is_second =
          name == "velocity" || name == "norm" || name == "accumulated_delta_var";
      const bool alternates =
          is_second && generation != Generation::oldest && !is<RMSprop>() && !groups.empty();
      (alternates ? groups.back() : groups.emplace_back()).push_back(name);
    }
    return groups;
  }

  std::int64_t calls_per_step() const {
    std::int64_t calls = 1;
    read_option(optimizer_.config().at("gradient_accumulation_steps"), calls);
    return calls;
  }

  double offset_of(const Variable& variable) const {
    const auto* adagrad = dynamic_cast<const Adagrad*>(&optimizer_);
    return adagrad != nullptr && variable.name().ends_with("/accumulator")
               ? adagrad->options().initial_accumulator_value
               : 0;
  }

  const Optimizer& optimizer_;
  std::vector<std::string> slot_names_;
  std::map<std::pair<const void*, std::string>, Variable> slots_;
  Variable accumulated_;
  Variables others_;
};

}  // namespace

Arrays optimizer_values(const Optimizer& optimizer, const Variables& weights) {
  const OptimizerState state(optimizer);
  Arrays values;
  for (const Variable& variable : state.listed(state.trained(weights), Generation::keras3)) {
    values.push_back(state.for_keras(variable).array());
  }
  return values;
}

void read_optimizer(const OptimizerValues& saved, Optimizer& optimizer, const Variables& trainable,
                    WeightsAssignment& assignment) {
  const auto has_rank = [](const Array& value) { return value.shape().rank() > 0; };
  const bool has_slots = saved.values.size() > 2 || std::ranges::any_of(saved.values, has_rank);
  if (has_slots && !trainable.empty()) optimizer.build(trainable);
  const OptimizerState state(optimizer);
  const Variables trained = has_slots ? state.trained({}) : Variables();
  for (const Generation generation : {Generation::keras3, Generation::keras2, Generation::oldest}) {
    if (saved.is_oldest != (generation == Generation::oldest)) continue;
    const Variables variables = state.listed(trained, generation);
    Arrays values = saved.values;
    // Keras 2's SGD keeps momenta even if it has no use for them.
    const bool has_idle_slots = generation == Generation::keras2 &&
                                dynamic_cast<SGD*>(&optimizer) != nullptr && variables.size() == 1;
    if (has_idle_slots && values.size() == trained.size() + 1) values.resize(1);
    if (!std::ranges::equal(variables, values, WeightsAssignment::fits)) continue;
    if (!has_slots && state.listed(state.trained({}), generation).size() != variables.size()) break;
    return assignment.add([=] {
      for (std::size_t i = 0; i < values.size(); ++i) state.assign(variables[i], values[i]);
      if (generation == Generation::keras2) state.recompute_momentum_product();
    });
  }
  if (!has_slots) return;
  assignment.remark(fmt::format(
      "the optimizer \"{}\" starts afresh, since it {}.", optimizer.name(),
      optimizer.built() ? "has other variables than the one that was saved" : "is not built yet"));
}

}  // namespace tideflow::keras
