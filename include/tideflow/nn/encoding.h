// From class numbers and sequences of any length to dense tensors.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "tideflow/nn/stock_layer.h"

namespace tideflow {

/// Adds a last axis of `num_classes`, by default the largest label + 1, that is 1 at each label. A
/// last axis of size 1 is replaced. Throws IndexError for a label outside [0, num_classes).
Tensor to_categorical(const Tensor& labels, std::optional<std::int64_t> num_classes = {},
                      DType dtype = float32);

enum class CategoryMode : std::uint8_t { one_hot, multi_hot, count };
Nest to_option(CategoryMode value);
void read_option(const Nest& option, CategoryMode& value);

struct CategoryEncodingOptions {
  Fields fields();

  /// At least 1.
  std::int64_t num_tokens = 0;
  CategoryMode output_mode = CategoryMode::multi_hot;
  /// See `LayerOptions`.
  std::string name{};
  std::optional<DType> dtype{};
};

/// `one_hot` is `to_categorical`. The other modes map [tokens] or [batch, tokens] to [num_tokens]
/// or [batch, num_tokens]: whether each occurs, or how often. With `count`, the argument
/// "count_weights" says what each token adds. One outside [0, num_tokens) throws IndexError.
class CategoryEncoding : public StockLayer<CategoryEncodingOptions> {
 public:
  explicit CategoryEncoding(CategoryEncodingOptions options);

 protected:
  Nest call(const Nest& inputs, const CallArguments& arguments) override;
};

/// Where a sequence is padded or cut.
enum class SequenceEnd : std::uint8_t { pre, post };
Nest to_option(SequenceEnd value);
void read_option(const Nest& option, SequenceEnd& value);

struct PadSequencesOptions {
  Fields fields();

  /// By default the greatest length.
  std::optional<std::int64_t> maxlen{};
  SequenceEnd padding = SequenceEnd::pre;
  SequenceEnd truncating = SequenceEnd::pre;
  /// A scalar, or one step. Zero by default.
  Tensor value{};
};

/// Maps sequences [length, ...] of one dtype to [sequences, maxlen, ...]. Throws ValueError if
/// there are none, and ShapeError if their steps differ in shape.
Tensor pad_sequences(const Tensors& sequences, const PadSequencesOptions& options = {});

/// For data that no tensor holds: the int64 [sequences, maxlen] positions from which
/// `pad_sequences` gathers. 0 is the padding, and the steps of all sequences count on from 1.
Tensor padded_positions(const Ints& lengths, const PadSequencesOptions& options);

}  // namespace tideflow
