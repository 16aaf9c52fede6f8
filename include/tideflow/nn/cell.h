#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "tideflow/nn/layer.h"
#include "tideflow/ops/random.h"
#include "tideflow/runtime/dims.h"

namespace tideflow {

/// What one step of a cell gives. Each is any nest of [batch, ...] tensors.
struct CellResult {
  Nest output;
  Nest state;
};

/// One step of a recurrent layer. `RNN` runs any cell over a sequence, as fast as a stock one.
///
///     struct Gated : tf::Cell {
///       tf::Dense& gate = add("gate", tf::Dense({.units = 64, .activation = tf::sigmoid}));
///       tf::Dense& value = add("value", tf::Dense({.units = 64, .activation = tf::tanh}));
///
///       tf::Nest initial_state(const tf::Dim& batch, tf::DType dtype) override {
///         return tf::zeros({batch, 64}, dtype);
///       }
///       tf::CellResult step(const tf::Nest& x, const tf::Nest& h,
///                           const tf::CallArguments&) override {
///         const tf::Tensor both = tf::concat({x, h}, -1);
///         const tf::Tensor next = h.tensor() + gate(both) * (value(both) - h.tensor());
///         return {next, next};
///       }
///     };
class Cell : public Layer {
 public:
  using Layer::Layer;

  /// Builds the cell if need be, from `inputs` alone, and takes one step.
  CellResult operator()(const Nest& inputs, const Nest& state, const CallArguments& arguments = {});

  /// The state before the first step.
  virtual Nest initial_state(const Dim& batch, DType dtype) = 0;

  /// The state to start from when a caller gives one. By default that is `given` in the containers
  /// and dtypes of the initial state, and it throws ShapeError if a shape differs.
  virtual Nest fit_state(const Nest& given, const Dim& batch);

  /// What stands for this cell in the config of a layer around it. An adapter gives what it adapts.
  virtual Layer& as_argument() { return *this; }

  /// `state` with `replace` applied to the parts that dropout may touch. By default those are all
  /// its floats, but an LSTM keeps its memory out.
  virtual Nest map_hidden(const Nest& state,
                          const std::function<Tensor(const Tensor&)>& replace) const;

 protected:
  /// The state that it returns has the structure, dtypes and shapes of the one that it is given.
  virtual CellResult step(const Nest& inputs, const Nest& state,
                          const CallArguments& arguments) = 0;

  /// As a layer, a cell takes its state as the argument "states", by default the initial one, and
  /// returns [output, state].
  Nest call(const Nest& inputs, const CallArguments& arguments) override;

  /// A cell that uses `sequence_dropout` says here what its masks are drawn from.
  virtual std::optional<RandomSource> mask_source() const { return std::nullopt; }
  /// Dropout whose mask stays the same throughout a `SequenceScope`. A cell tells its masks apart
  /// by `which`. Outside any scope each step draws anew.
  Tensor sequence_dropout(const Tensor& x, double rate, std::int64_t which) const;

 private:
  friend class SequenceScope;
};

Nest to_option(const Ref<Cell>& value);

/// All the arguments of a layer around a cell, in one struct, as its config has them.
template <class OwnOptions>
struct WithCell : OwnOptions {
  explicit WithCell() = default;
  WithCell(Cell& cell, const OwnOptions& options) : OwnOptions(options), cell(cell) {}

  Fields fields() {
    Fields all = OwnOptions::fields();
    all.insert(all.begin(), required("cell", cell));
    return all;
  }

  Ref<Cell> cell;
};

/// Marks one sequence. While it lives, each cell in `cells`, which is a cell or any module that
/// holds some, keeps its dropout masks. Make one before a loop of your own that steps a cell.
class SequenceScope {
 public:
  /// It draws only in training, which an enclosing layer call may have set.
  explicit SequenceScope(const Module& cells, const CallArguments& arguments = {});
  ~SequenceScope();
  SequenceScope(const SequenceScope&) = delete;
  SequenceScope& operator=(const SequenceScope&) = delete;

 private:
  friend class Cell;

  std::vector<std::pair<const Cell*, Tensor>> keys_;
  const SequenceScope* outer_;
};

/// The tensors of `state` in the containers of `like`, which may differ as a tuple does from a
/// list, or `h` from `[h]`. Dicts are matched by key. Throws ValueError if they do not pair up.
Nest arranged_like(const Nest& like, const Nest& state);

/// Each tensor of `next` where `mask`, which covers its leading axes, is true, and its twin in
/// `before` elsewhere. A tensor that is in both stays as it is.
Nest where_rows(const Tensor& mask, const Nest& next, const Nest& before);

}  // namespace tideflow
