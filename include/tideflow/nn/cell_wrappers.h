// Cells that are made of other cells. A temporary cell moves in, and any other is shared.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string>
#include <vector>

#include "tideflow/nn/cell.h"

namespace tideflow {

/// Feeds each cell's output to the next, within one step. Its state is the list of theirs, and
/// their keys are "cells/0", "cells/1" and so on.
///
///     tf::RNN deep(tf::StackedRNNCells{tf::LSTMCell({.units = 64}), tf::GRUCell({.units = 32})});
class StackedRNNCells : public Cell {
 public:
  /// All the arguments in one struct, as its config has them.
  struct Options : LayerOptions {
    explicit Options() = default;
    Fields fields() { return {required("cells", cells)}; }

    std::vector<Ref<Cell>> cells;
  };

  explicit StackedRNNCells(const Options& options) : StackedRNNCells(options.cells, options) {}
  StackedRNNCells(std::initializer_list<Ref<Cell>> cells) : StackedRNNCells(cells, {}) {}
  /// Throws ValueError if there are none. Warns if one cell comes twice, because its levels then
  /// share their weights.
  StackedRNNCells(const std::vector<Ref<Cell>>& cells, const LayerOptions& options);

  std::vector<Ref<Cell>> cells() const;

  Nest initial_state(const Dim& batch, DType dtype) override;
  Nest fit_state(const Nest& given, const Dim& batch) override;
  Config config() const override;
  Nest map_hidden(const Nest& state,
                  const std::function<Tensor(const Tensor&)>& replace) const override;

 protected:
  void on_build(const InputSpecs& inputs) override;
  CellResult step(const Nest& inputs, const Nest& state, const CallArguments& arguments) override;

 private:
  /// The states of the levels, in order.
  std::vector<Nest> levels_of(const Nest& state) const;

  std::vector<Cell*> cells_;
};

struct DropoutWrapperOptions {
  Fields fields();

  /// The share that is dropped of the cell's inputs, of its outputs, and of the state that it hands
  /// to the next step (see `Cell::map_hidden`). Each lies in [0, 1).
  double input_dropout = 0;
  double output_dropout = 0;
  double state_dropout = 0;
  /// Keeps each mask for a whole sequence. Otherwise every step draws anew.
  bool per_sequence = false;
  /// An op-level seed: see `RandomSource`.
  std::optional<std::int64_t> seed{};
  /// See `LayerOptions`.
  std::string name{};
  std::optional<DType> dtype{};
};

/// Adds dropout to the floats around any cell, whose key is "cell". Outside training it does
/// nothing.
class DropoutWrapper : public Cell {
 public:
  using Options = WithCell<DropoutWrapperOptions>;

  DropoutWrapper(const Ref<Cell>& cell, DropoutWrapperOptions options);
  explicit DropoutWrapper(const Options& options) : DropoutWrapper(options.cell, options) {}

  Cell& cell() const { return cell_; }
  const DropoutWrapperOptions& options() const { return options_; }

  Nest initial_state(const Dim& batch, DType dtype) override;
  Nest fit_state(const Nest& given, const Dim& batch) override;
  Config config() const override;
  Nest map_hidden(const Nest& state,
                  const std::function<Tensor(const Tensor&)>& replace) const override;

 protected:
  void on_build(const InputSpecs& inputs) override { cell_.build_own_weights(inputs); }
  CellResult step(const Nest& inputs, const Nest& state, const CallArguments& arguments) override;
  std::optional<RandomSource> mask_source() const override;

 private:
  DropoutWrapperOptions options_;
  Cell& cell_;
};

}  // namespace tideflow
