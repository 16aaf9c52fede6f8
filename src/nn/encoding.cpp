#include "tideflow/nn/encoding.h"

#include <algorithm>
#include <array>
#include <numeric>

#include "nn/named_arguments.h"
#include "nn/option_checks.h"
#include "runtime/apply.h"
#include "tideflow/ops/creation.h"
#include "tideflow/ops/indexing.h"
#include "tideflow/ops/math.h"
#include "tideflow/ops/reductions.h"
#include "tideflow/ops/segments.h"
#include "tideflow/ops/shapes.h"

namespace tideflow {
namespace {

constexpr std::string_view kCategoryEncoding = "CategoryEncoding";

/// `labels` as int64. Looking them up makes a compiled function check their range too.
Tensor checked_categories(const Tensor& labels, const Dim& count) {
  return gather(range(count, int64), cast(labels, int64));
}

Tensor category_counts(const Tensor& tokens, const Tensor& weights, std::int64_t count) {
  if (tokens.rank() < 2) return unsorted_segment_sum(weights, tokens, count);
  const Dim rows = dim(tokens, 0);
  const Tensor bins = tokens + expand_dims(range(rows, int64) * count, 1);
  return reshape(unsorted_segment_sum(weights, bins, rows * Dim(count)), {rows, count});
}

}  // namespace

Tensor to_categorical(const Tensor& labels, std::optional<std::int64_t> num_classes, DType dtype) {
  return composed("to_categorical", [&] {
    const bool is_column = labels.rank() > 1 && labels.shape()[-1] == 1;
    const Tensor classes = cast(is_column ? squeeze(labels, {-1}) : labels, int64);
    const Dim count = num_classes ? Dim(*num_classes) : Dim(maximum(reduce_max(classes), -1) + 1);
    return one_hot(checked_categories(classes, count), count, {.dtype = dtype});
  });
}

Nest to_option(CategoryMode value) {
  return to_option(std::array{"one_hot", "multi_hot", "count"}.at(static_cast<std::size_t>(value)));
}

void read_option(const Nest& option, CategoryMode& value) {
  constexpr std::array kModes = {CategoryMode::one_hot, CategoryMode::multi_hot,
                                 CategoryMode::count, CategoryMode::multi_hot};
  value = kModes.at(read_choice(option, {"one_hot", "multi_hot", "count", "binary"}));
}

Fields CategoryEncodingOptions::fields() {
  return {required("num_tokens", num_tokens),
          {"output_mode", output_mode},
          Field::only("sparse", to_option(false))};
}

CategoryEncoding::CategoryEncoding(CategoryEncodingOptions options)
    : StockLayer(std::move(options)) {
  require_count(kCategoryEncoding, "num_tokens", this->options().num_tokens);
}

Nest CategoryEncoding::call(const Nest& inputs, const CallArguments& arguments) {
  CallArguments others = arguments;
  const Tensor weights = take_tensor_argument(kCategoryEncoding, others, "count_weights");
  reject_named(others);
  const std::int64_t count = options().num_tokens;
  const CategoryMode mode = options().output_mode;
  return composed(kCategoryEncoding, [&] {
    Tensor x;
    read_option(inputs, x);  // Plain lists of numbers will do too.
    if (weights.defined() && mode != CategoryMode::count) {
      throw ValueError("count_weights needs the output_mode \"count\".");
    }
    const Tensor tokens = x.rank() == 0 ? expand_dims(x, 0) : x;
    if (mode == CategoryMode::one_hot) return to_categorical(tokens, count, dtype());
    if (x.rank() > 2) {
      throw ShapeError(fmt::format("it counts [tokens] or [batch, tokens], not {}.", x.spec()));
    }
    const Tensor each = weights.defined() ? cast(weights, dtype()) : ones_like(tokens, dtype());
    const Tensor counts = category_counts(checked_categories(tokens, count), each, count);
    return mode == CategoryMode::count ? counts : minimum(counts, 1);
  });
}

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
