// The arguments of the recurrent layers, in Keras's order.
#include <algorithm>

#include "tideflow/nn/rnn.h"

namespace tideflow {

Fields RNNOptions::fields() {
  return {{"return_sequences", return_sequences},
          {"return_state", return_state},
          {"go_backwards", go_backwards},
          {"stateful", stateful},
          {"unroll", unroll},
          {"zero_output_for_mask", zero_output_for_mask}};
}

Fields stock_rnn_fields(CellKind kind, CellOptions& cell, RNNOptions& layer) {
  Fields all = cell.fields_for(kind);
  for (const Field& field : layer.fields()) all.push_back(field);
  const auto named = [&](std::string_view name) {
    return std::find_if(all.begin(), all.end(),
                        [&](const Field& field) { return field.name == name; });
  };
  all.insert(named("kernel_constraint"), {"activity_regularizer", layer.activity_regularizer});
  if (kind != CellKind::lstm) {
    const auto late = named(kind == CellKind::gru ? "reset_after" : "seed");
    std::rotate(late, late + 1, named("zero_output_for_mask"));
  }
  return all;
}

}  // namespace tideflow
