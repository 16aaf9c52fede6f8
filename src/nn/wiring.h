// The calls that lead from a model's inputs to its outputs.
#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "runtime/deferred.h"
#include "tideflow/nn/layer.h"

namespace tideflow {

/// It does not own the layers that it calls.
struct Wiring {
  /// An output of a step.
  struct Source {
    std::size_t step = 0;
    std::size_t output = 0;
  };
  struct Step {
    std::shared_ptr<const DeferredCall> call;
    std::vector<Source> sources{};
    std::size_t part = 0;
    /// Which of its part's steps this is.
    std::size_t turn = 0;
    /// The last step that needs its outputs.
    std::size_t last_use = 0;
  };
  /// A layer with all its calls, or one call of an op.
  struct Part {
    /// Null for an op.
    Layer* layer = nullptr;
    /// Unique here. It differs from the layer's only if two models had named their layers alike.
    std::string name{};
    std::vector<std::size_t> steps{};
  };
  /// The inputs or the outputs.
  struct End {
    Nest blanks;
    std::vector<Port> ports;
    std::vector<Source> sources;

    Nest tensors() const { return tensors_at(blanks, ports); }
  };

  /// Names the layers that have no name. Throws ValueError as `Network`'s constructor does.
  Wiring(const Nest& input_tensors, const Nest& output_tensors);

  const Part& part_behind(const Source& source) const { return parts[steps[source.step].part]; }

  /// `given` as one tensor for each input. Throws ValueError if its structure does not fit.
  Tensors in_order(const Nest& given) const;
  /// The same, with each of the dtype and the rank of its input.
  Tensors conform(const Nest& given) const;
  using CallLayer = std::function<Nest(Layer& layer, const Nest& inputs, const Config& keywords)>;
  /// Repeats the steps on one tensor for each input, and returns the outputs in their structure.
  Nest run(const Tensors& arguments, const CallLayer& call_layer) const;

  End inputs;
  End outputs;
  /// One for each input, and then the calls in the order in which they were made.
  std::vector<Step> steps;
  /// In Keras's order.
  std::vector<Part> parts;
  /// The `InputLayer`s, until a model takes them over. Those of inputs that lie inside another
  /// model are made here.
  std::vector<Ref<Layer>> input_layers;
};

/// Whether it is an op that only fetches a mask or computes a size, which a user never wrote.
bool is_bookkeeping(const DeferredCall& call);

/// The positions of the tensors in `nest.flatten()`, with each dict in the order of its keys.
std::vector<std::size_t> in_key_order(const Nest& nest);

/// Hands out the names of one model's layers: "dense", "dense_1".
class LayerNames {
 public:
  /// Takes the name of a layer that has joined already.
  void note(const Layer& layer);
  /// Takes a name that the user chose. Throws ValueError if it is taken.
  void reserve(const Layer& layer);
  /// A name for the layer in this model, which becomes its own if it has none.
  std::string choose(Layer& layer);
  std::string choose(const std::string& wanted);

 private:
  std::set<std::string> taken_;
  std::set<std::string> reserved_;
  std::map<std::string, int> turns_;
};

}  // namespace tideflow
