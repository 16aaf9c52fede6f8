#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "tideflow/nn/lookup.h"
#include "tideflow/nn/tensor_function.h"

namespace tideflow {

/// What is done to text before it is split: a function of strings, or nothing.
class Standardization : public TensorFunction {
 public:
  using TensorFunction::TensorFunction;
  Standardization() = default;
  /// "lower", "strip_punctuation" or "lower_and_strip_punctuation", all for ASCII only.
  Standardization(const char* name);
};
void read_option(const Nest& option, Standardization& value);

struct TextVectorizationOptions {
  Fields fields();

  /// These and the last three are as in `LookupOptions`. The mask token is "".
  std::optional<std::int64_t> max_tokens{};
  Standardization standardize = "lower_and_strip_punctuation";
  /// "whitespace", "character", or none if the input is tokens already.
  std::optional<std::string> split = "whitespace";
  /// A list of the lengths of the runs of words that count as tokens. One number n means 1 to n.
  Nest ngrams{};
  TokenEncoding output_mode = TokenEncoding::index;
  /// Pads or cuts each text's indices to this length. By default they are padded to the longest.
  std::optional<std::int64_t> output_sequence_length{};
  bool pad_to_max_tokens = false;
  Tensor vocabulary{};
  Tensor idf_weights{};
  /// See `LayerOptions`.
  std::string name{};
  std::optional<DType> dtype{};
};

/// Maps texts, [batch] or [batch, 1], to [batch, length] or [batch, vocabulary size]: it
/// standardises them, splits them and looks the tokens up.
class TextVectorization : public StockLayer<TextVectorizationOptions> {
 public:
  explicit TextVectorization(TextVectorizationOptions options = {});

  /// See `IndexLookup`.
  void adapt(const Tensor& texts);
  void adapt(const data::Dataset& batches);
  void set_vocabulary(const Tensor& tokens, const Tensor& idf_weights = {});
  Tensor get_vocabulary(bool include_special_tokens = true) const;
  std::int64_t vocabulary_size() const { return lookup_.vocabulary_size(); }
  Config config() const override;

 protected:
  Nest call(const Nest& inputs, const CallArguments& arguments) override;

 private:
  /// Padded with "".
  Tensor tokens_of(const Tensor& texts) const;

  Ints ngram_lengths_;
  /// It has no variables, so it is no part of the tree.
  StringLookup lookup_;
};

}  // namespace tideflow
