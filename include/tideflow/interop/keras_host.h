// How a host language's classes and functions get into Keras's files, and out of them.
#pragma once

#include <string>

#include "tideflow/train/model.h"

namespace tideflow {

/// Makes the objects that a file describes. Configs are plain data in Keras 3's form, whichever
/// version wrote the file.
class KerasHost {
 public:
  virtual ~KerasHost() = default;

  /// Whether it has a class or a function of this name, which is none of the stock ones.
  virtual bool knows(const std::string& name) const = 0;
  /// From its class and its config.
  virtual Ref<Model> make_model(const Config& described) const = 0;
  /// `arguments` are those of `compile`.
  virtual void compile(Model& model, const Config& arguments) const = 0;
};

/// Gives the serialised form of one of the host's objects. It gives None for any other, and for a
/// module of a stock class. It throws ValueError for one that has no config.
using DescribeHostObject = Config (*)(const Nest& object);
/// For the whole process, since a callback saves a model without the host's help.
void set_host_describer(DescribeHostObject describe);

/// What `compile` was given, as a dict by the names of its parameters. Optimizers, losses, metrics
/// and functions are `Object`s or names. None unless the model is compiled.
Config compile_arguments(const Model& model);

}  // namespace tideflow
