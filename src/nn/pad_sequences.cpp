// Sequences of any length as one tensor.
#include <algorithm>
#include <numeric>

#include "runtime/apply.h"
#include "tideflow/nn/encoding.h"
#include "tideflow/ops/creation.h"
#include "tideflow/ops/indexing.h"
#include "tideflow/ops/shapes.h"

namespace tideflow {

Nest to_option(SequenceEnd value) { return to_option(value == SequenceEnd::pre ? "pre" : "post"); }

void read_option(const Nest& option, SequenceEnd& value) {
  value = static_cast<SequenceEnd>(read_choice(option, {"pre", "post"}));
}

Fields PadSequencesOptions::fields() {
  return {{"maxlen", maxlen}, {"padding", padding}, {"truncating", truncating}, {"value", value}};
}

Tensor padded_positions(const Ints& lengths, const PadSequencesOptions& options) {
  const auto [shortest, longest] = std::minmax_element(lengths.begin(), lengths.end());
  const std::int64_t width = options.maxlen.value_or(lengths.empty() ? 0 : *longest);
  if (width < 0 || (!lengths.empty() && *shortest < 0)) {
    fail<ValueError>("pad_sequences", "neither maxlen nor a length can be negative.");
  }
  Array positions({{std::ssize(lengths), width}, int64});
  auto row = positions.mutable_values<std::int64_t>().begin();
  std::int64_t start = 1;
  for (const std::int64_t length : lengths) {
    const std::int64_t kept = std::min(length, width);
    const auto first = options.padding == SequenceEnd::pre ? row + (width - kept) : row;
    row = std::fill_n(row, width, 0);
    std::iota(first, first + kept,
              options.truncating == SequenceEnd::pre ? start + length - kept : start);
    start += length;
  }
  return Tensor(std::move(positions));
}

Tensor pad_sequences(const Tensors& sequences, const PadSequencesOptions& options) {
  return composed("pad_sequences", [&] {
    if (sequences.empty()) throw ValueError("it needs at least one sequence.");
    Ints lengths;
    for (const Tensor& sequence : sequences) lengths.push_back(dim(sequence, 0).value());
    const DType dtype = sequences.front().dtype();
    Dims step = dims(sequences.front());
    step.front() = 1;
    Tensors steps = {options.value.defined() ? broadcast_to(options.value.adapted_to(dtype), step)
                                             : zeros(step, dtype)};
    steps.insert(steps.end(), sequences.begin(), sequences.end());
    return gather(concat(steps, 0), padded_positions(lengths, options));
  });
}

}  // namespace tideflow
