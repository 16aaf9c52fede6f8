#include "checkpoint/tensorflow_optimizers.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "tideflow/core/error.h"
#include "tideflow/ops/math.h"
#include "tideflow/runtime/config.h"

namespace tideflow {
namespace {

struct SlotNames {
  std::string_view own;
  /// In the object graph, and as Keras's list.
  std::string_view older;
  std::string_view list;
};
constexpr auto kSlotNames = std::to_array<SlotNames>({
    {"momentum", "m", "_momentums"},
    {"momentum", "momentum", "momentums"},
    {"momentum", "", "_m"},
    {"velocity", "v", "_velocities"},
    {"velocity", "rms", ""},
    {"velocity_hat", "vhat", "_velocity_hats"},
    {"norm", "", "_u"},
    {"average_gradient", "mg", "_average_gradients"},
    {"accumulator", "accumulator", "_accumulators"},
    {"accumulated_grad", "accum_grad", "_accumulated_grads"},
    {"accumulated_delta_var", "accum_var", "_accumulated_delta_vars"},
    {"average", "", "_model_variables_moving_average"},
    {"gradient_accumulator", "", "_accumulated_gradients"},
});

/// The older optimizers keep these in variables. Tideflow's take them only as arguments.
constexpr auto kSavedSettings =
    std::to_array<std::string_view>({"beta_1", "beta_2", "decay", "momentum", "rho"});
/// What tf-keras last got from a schedule.
constexpr std::string_view kScheduledRate = "_current_learning_rate";

const SlotNames* find_slot_names(std::string_view SlotNames::* column, std::string_view name) {
  const auto* found = std::ranges::find(kSlotNames, name, column);
  return found != kSlotNames.end() && !name.empty() ? found : nullptr;
}

class OptimizerTranslation {
 public:
  OptimizerTranslation(const ObjectMatch::Place& place, Translation& translation)
      : place_(place),
        translation_(translation),
        objects_(translation.objects),
        object_(objects_[place.object]),
        config_(place.module != nullptr ? place.module->config() : Nest()) {}

  void run() {
    const bool is_adamax = place_.module != nullptr && place_.module->class_name() == "Adamax";
    for (const auto& [name, owner, variable] : object_.slots) {
      const SlotNames* names = find_slot_names(&SlotNames::older, name);
      const std::string_view own = names != nullptr ? names->own : name;
      add_slot(is_adamax && name == "v" ? "norm" : own, key_of(owner), variable);
    }
    for (const auto& [name, child] : object_.children) {
      if (const SlotNames* names = find_slot_names(&SlotNames::list, name)) {
        add_slot_list(names->own, objects_[child]);
      } else if (is_slot_list_or_setting(name) && !objects_[child].key.empty()) {
        compare_setting(name, Tensor(translation_.take(child)).item<double>());
      }
    }
    split_step_count();
  }

 private:
  std::optional<double> setting(std::string_view name) const {
    std::optional<double> value;
    if (const Nest* option = config_.find(name)) read_option(*option, value);
    return value;
  }

  void compare_setting(const std::string& name, double saved) const {
    const double own = setting(name).value_or(0);
    if (place_.module == nullptr || name == kScheduledRate || std::abs(own - saved) < 1e-6) return;
    warn(fmt::format("\"{}\" was saved with {}={:g}, but keeps its own {:g}.",
                     place_.module->name(), name, saved, own));
  }

  /// Keras counts every call, and Tideflow the updates and the calls since.
  void split_step_count() const {
    const auto steps =
        static_cast<std::int64_t>(setting("gradient_accumulation_steps").value_or(0));
    const auto count = translation_.state.find(place_.prefix + "iterations");
    if (steps == 0 || count == translation_.state.end()) return;
    const auto calls = Tensor(count->second).item<std::int64_t>();
    count->second = scalar_array(calls / steps);
    translation_.state[place_.prefix + "accumulated_steps"] = scalar_array(calls % steps);
  }

  std::string key_of(std::size_t variable) const {
    const auto found = translation_.match.keys.find(variable);
    return found != translation_.match.keys.end() ? found->second : "";
  }

  void add_slot(std::string_view name, const std::string& owner, std::size_t variable) {
    if (owner.empty() || objects_[variable].key.empty() || !key_of(variable).empty()) return;
    Tensor value(translation_.take(variable));
    // tf-keras's SGD has the slot even if it has no momentum.
    if (name == "momentum" && setting("momentum") == 0.0) return;
    // Tideflow's Adagrad leaves the initial value out of its sum.
    if (const auto initial = setting("initial_accumulator_value"); initial && name == "accumulator")
      value = maximum(value - *initial, 0);
    translation_.state[fmt::format("{}slots/{}/{}", place_.prefix, name, owner)] = value.array();
  }

  void add_slot_list(std::string_view name, const io::SavedObject& list) {
    // As in TensorFlow, an optimizer that is built takes them in the order of its variables.
    Variables built;
    if (place_.module != nullptr) built = translation_.tree.slot_owners(*place_.module);
    if (built.size() != list.children.size()) built.clear();
    for (std::size_t i = 0; i < list.children.size(); ++i) {
      const auto& [position, variable] = list.children[i];
      const std::vector<std::size_t> owners = possible_owners(position, objects_[variable]);
      std::string owner = owners.size() == 1 ? key_of(owners[0]) : "";
      if (owner.empty() && !built.empty()) {
        owner = translation_.tree.key(built[i]);
        // Keras 3 saves some weights only as those that its optimizer trains.
        if (owners.size() == 1 && !owner.empty())
          translation_.state.emplace(owner, translation_.take(owners[0]));
      } else if (owners.size() > 1 && place_.module != nullptr) {
        throw ValueError(
            fmt::format("Several variables were saved as \"{}\", so their slots can be told apart "
                        "only by their "
                        "order. Call `build(variables)` on \"{}\" first.",
                        objects_[owners[0]].variable_name, place_.module->name()));
      }
      add_slot(name, owner, variable);
    }
  }

  /// Keras 3 lists them. tf-keras only names a slot after its owner: "Adam/m/dense/kernel".
  std::vector<std::size_t> possible_owners(const std::string& position,
                                           const io::SavedObject& slot) const {
    if (const auto trained = object_.child("_trainable_variables")) {
      const auto owner = objects_[*trained].child(position);
      return owner ? std::vector{*owner} : std::vector<std::size_t>();
    }
    std::set<std::size_t> owners;
    for (std::string_view name = slot.variable_name; owners.empty() && !name.empty();) {
      name.remove_prefix(std::min(name.find('/'), name.size() - 1) + 1);
      for (const auto& [variable, key] : translation_.match.keys) {
        if (objects_[variable].variable_name == name &&
            shape_of(objects_[variable]) == shape_of(slot))
          owners.insert(variable);
      }
    }
    return {owners.begin(), owners.end()};
  }

  Shape shape_of(const io::SavedObject& variable) const {
    const auto found = translation_.saved.find(variable.key);
    return found != translation_.saved.end() ? found->second.shape() : Shape{kUnknown};
  }

  const ObjectMatch::Place& place_;
  Translation& translation_;
  const SavedObjects& objects_;
  const io::SavedObject& object_;
  Config config_;
};

}  // namespace

bool is_saved_optimizer(const io::SavedObject& object) {
  return object.child("_iterations") || !object.slots.empty() ||
         (object.child("iter") && object.child("decay"));
}

bool is_slot_list_or_setting(std::string_view name) {
  return find_slot_names(&SlotNames::list, name) != nullptr || name == kScheduledRate ||
         std::ranges::find(kSavedSettings, name) != kSavedSettings.end();
}

const Array& Translation::take(std::size_t object) {
  const std::string& key = objects[object].key;
  const auto found = saved.find(key);
  if (found == saved.end()) {
    throw DataLossError(fmt::format("It has no value that Tideflow can read for \"{}\".", key));
  }
  taken.insert(key);
  return found->second;
}

void add_optimizer_state(const ObjectMatch::Place& optimizer, Translation& translation) {
  OptimizerTranslation(optimizer, translation).run();
}

}  // namespace tideflow
