#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "tideflow/nn/rnn.h"

namespace tideflow {

/// How the outputs of the directions become one. `none` leaves them in a list.
enum class MergeMode : std::uint8_t { concat, sum, mul, ave, none };

/// Its name, or None.
Nest to_option(MergeMode value);
void read_option(const Nest& option, MergeMode& value);

/// For any mode but `none`. Throws ShapeError if the shapes do not allow it.
Tensor merge_directions(MergeMode mode, const Tensors& directions);

struct BidirectionalOptions {
  MergeMode merge_mode = MergeMode::concat;
  /// By default it has a `clone` of the forward layer's cell. One that is given must go the other
  /// way, and agree in `return_sequences`, `return_state` and `stateful`.
  Ref<RNN> backward_layer{};
  /// See `LayerOptions`.
  std::string name{};
  std::optional<DType> dtype{};
  bool trainable = true;
};

/// Runs "forward_layer" and "backward_layer" over one sequence, and merges their outputs step by
/// step. In sequences that it returns, masked steps are zero.
///
/// It takes the arguments of an `RNN`. States, given or returned, are the forward layer's and then
/// the backward layer's, in one list.
class Bidirectional : public Layer {
 public:
  /// All the arguments in one struct, as its config has them.
  struct Options : BidirectionalOptions {
    explicit Options() = default;
    Fields fields();

    Ref<RNN> layer;
  };

  explicit Bidirectional(const Ref<RNN>& layer, const BidirectionalOptions& options = {});
  explicit Bidirectional(const Options& options) : Bidirectional(options.layer, options) {}

  /// Calls the layer, and gives its output and the list of its last states.
  CellResult run(const Nest& sequences, const SequenceArguments& arguments = {});

  RNN& forward_layer() const { return forward_; }
  RNN& backward_layer() const { return backward_; }
  Variables states() const;
  /// Throws StateError unless the layers are stateful.
  void reset_state();

  Config config() const override;
  bool takes_mask() const override { return true; }
  Nest compute_mask(const Nest& inputs, const Nest& mask) const override;

 protected:
  void on_build(const InputSpecs& inputs) override;
  Nest call(const Nest& inputs, const CallArguments& arguments) override;

 private:
  MergeMode merge_mode_;
  std::optional<DType> given_dtype_;
  RNN& forward_;
  RNN& backward_;
};

}  // namespace tideflow
