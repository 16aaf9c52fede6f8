#include "tideflow/nn/encoding.h"

#include <array>

#include "nn/named_arguments.h"
#include "runtime/apply.h"
#include "runtime/option_checks.h"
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

}  // namespace tideflow
