#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>

#include "tideflow/nn/cell.h"
#include "tideflow/seq2seq/attention.h"

namespace tideflow::seq2seq {

/// As a nest it is a dict of these names.
struct AttentionWrapperState {
  Nest cell_state;
  /// Of the last step: [rows, size] and [rows, time]. Both start as zeros.
  Tensor attention;
  Tensor alignments;
  /// An `AttentionMemory`. No step changes it, so loops do not copy it, and beams share it.
  Nest attention_memory;

  Nest to_nest() const;
  /// Throws ValueError unless `matches(nest)`.
  static AttentionWrapperState from_nest(const Nest& nest);
  static bool matches(const Nest& nest);
};

struct AttentionWrapperOptions {
  /// If it is given, the attention is the cell's output and the context, joined and projected to
  /// this size without a bias. Otherwise it is the context.
  std::optional<std::int64_t> attention_layer_size{};
  /// Does that projection instead. Unless it is a `Dense`, give the size of its output too.
  Ref<Layer> attention_layer{};
  /// Whether the cell takes the last step's attention, joined to the end of its input.
  bool input_feeding = true;
  /// Whether the output is the attention, as Luong has it, or the cell's own, as Bahdanau has.
  bool output_attention = true;
  /// Makes the output the list [output, alignments], for `RNN` to stack. Decoders have no need of
  /// it: they always return the alignments.
  bool return_alignments = false;
  /// See `LayerOptions`.
  std::string name{};
  std::optional<DType> dtype{};
  bool trainable = true;
};

struct MemoryOptions {
  /// See `MemoryPadding`.
  Tensor lengths{};
  Tensor mask{};
  /// Of the wrapped cell, such as an encoder's last state. By default the cell's initial state.
  Nest cell_state{};
};

/// A cell that steps another, and then attends to a memory with that cell's output as the query.
/// The memory travels in the state. To attend to two, wrap a wrapper.
///
///     tf::seq2seq::AttentionWrapper cell(tf::LSTMCell({.units = 128}),
///                                        tf::seq2seq::LuongAttention({.units = 128}));
///     tf::Nest state = cell.initial_state_for(encoded, {.lengths = lengths});
class AttentionWrapper : public Cell {
 public:
  AttentionWrapper(const Ref<Cell>& cell, const Ref<AttentionMechanism>& attention_mechanism,
                   const AttentionWrapperOptions& options = {});

  Cell& cell() const { return cell_; }
  AttentionMechanism& attention_mechanism() const { return mechanism_; }
  /// Null if there is none.
  Layer* attention_layer() const { return attention_layer_; }

  /// The `AttentionWrapperState` before the first step over `memory`, [batch, time, depth].
  Nest initial_state_for(const Tensor& memory, const MemoryOptions& options = {});
  /// Throws StateError, because there is no state without a memory.
  Nest initial_state(const Dim& batch, DType dtype) override;
  Nest fit_state(const Nest& given, const Dim& batch) override;
  Config config() const override;
  /// Dropout may touch the attention, and what the wrapped cell lets it.
  Nest map_hidden(const Nest& state,
                  const std::function<Tensor(const Tensor&)>& replace) const override;

 protected:
  CellResult step(const Nest& inputs, const Nest& state, const CallArguments& arguments) override;

 private:
  Tensor attention_from(const Tensor& output, const Tensor& context) const;

  Cell& cell_;
  AttentionMechanism& mechanism_;
  Layer* attention_layer_ = nullptr;
  bool is_layer_given_;
  std::optional<std::int64_t> attention_size_;
  bool input_feeding_;
  bool output_attention_;
  bool return_alignments_;
};

}  // namespace tideflow::seq2seq
