// Layers that turn tokens into numbers, by a vocabulary that is given or learnt with `adapt`.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "tideflow/data/dataset.h"
#include "tideflow/data/lookup.h"
#include "tideflow/nn/stock_layer.h"

namespace tideflow {

enum class TokenEncoding : std::uint8_t {
  /// Each token's int64 position. Keras calls it "int".
  index,
  /// A new last axis, which replaces one of size 1.
  one_hot,
  /// These three turn the last axis into one entry for each token of the vocabulary.
  multi_hot,
  count,
  tf_idf,
};
Nest to_option(TokenEncoding value);
void read_option(const Nest& option, TokenEncoding& value);

/// The whole vocabulary is the mask token (only for `index`), the unknown token once for each of
/// `num_oov_indices`, and then the tokens.
struct LookupOptions {
  Fields fields();

  /// Limits the whole vocabulary. `adapt` keeps the most frequent tokens.
  std::optional<std::int64_t> max_tokens{};
  /// Unknown tokens are hashed among these. With none, one throws ValueError.
  std::int64_t num_oov_indices = 1;
  /// It becomes 0, or in the other encodings is left out.
  Tensor mask_token{};
  /// By default "[UNK]" or -1.
  Tensor oov_token{};
  /// With or without those special tokens. One string is the path of a file with a token a line.
  Tensor vocabulary{};
  /// For `tf_idf`, one for each entry of `vocabulary`.
  Tensor idf_weights{};
  /// Maps positions to tokens instead.
  bool invert = false;
  TokenEncoding output_mode = TokenEncoding::index;
  /// Makes the encoded axis `max_tokens` long.
  bool pad_to_max_tokens = false;
  /// See `LayerOptions`.
  std::string name{};
  std::optional<DType> dtype{};
};

/// What `StringLookup` and `IntegerLookup` share. Running it before there is a vocabulary throws
/// StateError, but a model can be built around it if the size of its output is known. Functions
/// that were already traced keep the vocabulary that they saw.
class IndexLookup : public StockLayer<LookupOptions> {
 public:
  /// Learns the vocabulary, most frequent first. For `tf_idf` each row is a document, and so is
  /// each element of a vector.
  void adapt(const Tensor& tokens);
  void adapt(const data::Dataset& batches);
  /// Throws ValueError if a token repeats, a special one is out of place, or there are too many.
  void set_vocabulary(const Tensor& tokens, const Tensor& idf_weights = {});

  Tensor get_vocabulary(bool include_special_tokens = true) const;
  std::int64_t vocabulary_size() const { return get_vocabulary().shape()[0]; }
  /// With the present vocabulary.
  Config config() const override;

 protected:
  IndexLookup(LookupOptions options, DType token_dtype);
  Nest call(const Nest& inputs, const CallArguments& arguments) override;

 private:
  Tensor as_tokens(const Tensor& x) const;
  Tensor special_tokens() const;
  /// Those that a vocabulary must not use. An undefined one reserves nothing.
  Tensors reserved_tokens() const;
  Tensor call_before_vocabulary(const Tensor& x) const;
  /// -1 for a mask token that is left out.
  Tensor indices_of(const Tensor& tokens) const;
  Tensor encode(const Tensor& indices) const;

  DType token_dtype_;
  Tensor mask_token_;
  Tensor oov_token_;
  /// Without the special tokens.
  std::optional<lookup::Vocabulary> vocabulary_;
  /// With them.
  Tensor idf_weights_;
};

class StringLookup : public IndexLookup {
 public:
  explicit StringLookup(LookupOptions options = {})
      : IndexLookup(std::move(options), DType::string) {}
};

class IntegerLookup : public IndexLookup {
 public:
  explicit IntegerLookup(LookupOptions options = {}) : IndexLookup(std::move(options), int64) {}
};

}  // namespace tideflow
