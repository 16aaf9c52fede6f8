// Between a model's variables and the arrays of Keras's files.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "interop/keras_archive.h"
#include "interop/weights_assignment.h"
#include "tideflow/train/model.h"

namespace tideflow::keras {

/// Keras orders a functional model's layers by their depth, to which one of its ops may add less
/// than the several that it is here. So a model that is read from a config keeps the order there.
struct LayerOrder {
  static LayerOrder of(const Archive& archive);

  std::vector<Ref<Layer>> layers_of(const Network& model) const;
  /// `module.variables()`, in that order.
  Variables variables_of(const Module& module) const;

  std::map<const Module*, std::vector<Ref<Layer>>> listed{};
  /// Layers that were trainable inside a frozen model, which froze them again as it was made.
  std::vector<Ref<Layer>> thawed{};
  /// Keras 2 lists the layers in a dict by their keys. This tells for which attributes that holds.
  bool (*sorts_dict)(const std::string& attribute) = [](const std::string&) { return false; };
};

/// Those that it holds itself, trainable ones first.
Variables own_variables(const Module& module);
/// Its children that have or may have weights, and its optimizers. Those in lists have slashes in
/// their names. Adapters are looked through.
std::vector<std::pair<std::string, Ref<Module>>> weighted_parts(const Module& module);
/// Hands out the names in a list: "dense", "dense_1".
std::string next_list_name(const std::string& class_name, std::map<std::string, int>& turns);

// Keras 3's layout, in which a path is made of attributes and classes.

void write_by_path(const Model& model, bool with_optimizers, io::Hdf5Tree& tree);
/// As in Keras, an optimizer that is not built yet gets its state only if `builds_optimizer`.
void read_by_path(const Archive& archive, Model& model, const LayerOrder& order,
                  bool builds_optimizer, WeightsAssignment& assignment);

// The legacy layout, with a group for each layer. `group` is empty or ends in a slash.

void write_by_layer(const Model& model, const std::string& group, io::Hdf5Tree& tree);
void read_by_layer(const Archive& archive, Model& model, const LayerOrder& order, bool by_name,
                   WeightsAssignment& assignment);
void write_legacy_optimizer(const Model& model, io::Hdf5Tree& tree);
void read_legacy_optimizer(const Archive& archive, Model& model, const LayerOrder& order,
                           WeightsAssignment& assignment);

// An optimizer's state, which is a list in either layout.

/// `weights` are the model's, for an optimizer that was restored but has not taken a step.
Arrays optimizer_values(const Optimizer& optimizer, const Variables& weights);
struct OptimizerValues {
  Arrays values;
  /// Whether it is from one of Keras 2's legacy optimizers.
  bool is_oldest = false;
};
/// If there is state for `trainable`, an optimizer that is not built yet is built for them. Values
/// that do not fit are passed over with a warning, as in Keras.
void read_optimizer(const OptimizerValues& saved, Optimizer& optimizer, const Variables& trainable,
                    WeightsAssignment& assignment);

/// Each weight's path as Keras names it, such as "lstm/lstm_cell/kernel", in the order of
/// `variables()`. It starts below `module`.
std::vector<std::pair<std::string, Variable>> variable_paths(const Module& module);
/// For a file of named arrays and nothing else.
void read_plain(const StateDict& arrays, Model& model, WeightsAssignment& assignment);

/// The arguments "vocabulary" and "idf_weights" of the layer at this path, if it learnt them.
Config saved_vocabulary(const Archive& archive, const std::string& prefix,
                        const std::string& class_name);
/// Gives them to the layers that have none.
void read_vocabularies(const Archive& archive, const Model& model);

}  // namespace tideflow::keras
