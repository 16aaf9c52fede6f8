#include "tideflow/nn/text_vectorization.h"

#include <algorithm>

#include "nn/layer_state.h"
#include "runtime/apply.h"
#include "tideflow/data/strings.h"
#include "tideflow/ops/indexing.h"
#include "tideflow/ops/shapes.h"

namespace tideflow {
namespace {

Tensor without_punctuation(const Tensor& text) {
  return strings::regex_replace(text, "[[:punct:]]", "");
}

TensorFunction::Body standardization_named(const Nest& name) {
  switch (read_choice(name, {"lower", "strip_punctuation", "lower_and_strip_punctuation"})) {
    case 0: return strings::lower;
    case 1: return without_punctuation;
    default: return [](const Tensor& text) { return without_punctuation(strings::lower(text)); };
  }
}

Ints ngram_lengths_from(const Nest& ngrams) {
  constexpr std::int64_t kLongest = 1000;
  Ints lengths;
  if (!ngrams.is_none()) read_option(ngrams, lengths);
  if (std::ranges::any_of(lengths, [](std::int64_t n) { return n < 1 || n > kLongest; })) {
    fail<ValueError>("TextVectorization", "ngrams must lie in [1, {}], but is {}.", kLongest,
                     to_string(ngrams));
  }
  while (ngrams.kind() == Nest::Kind::static_value && !lengths.empty() && lengths.front() > 1) {
    lengths.insert(lengths.begin(), lengths.front() - 1);
  }
  return lengths;
}

LookupOptions lookup_options_from(const TextVectorizationOptions& options) {
  return {.max_tokens = options.max_tokens,
          .mask_token = constant<std::string>({""}, {}),
          .vocabulary = options.vocabulary,
          .idf_weights = options.idf_weights,
          .output_mode = options.output_mode,
          .pad_to_max_tokens = options.pad_to_max_tokens};
}

}  // namespace

Standardization::Standardization(const char* name)
    : TensorFunction(standardization_named(to_option(name)), to_option(name)) {}

void read_option(const Nest& option, Standardization& value) {
  if (option.is_none() || object_of(option)) {
    return read_option(option, static_cast<TensorFunction&>(value));
  }
  value = {standardization_named(option), option};
}

Fields TextVectorizationOptions::fields() {
  return {{"max_tokens", max_tokens},
          {"standardize", standardize},
          {"split", split},
          {"ngrams", ngrams},
          {"output_mode", output_mode},
          {"output_sequence_length", output_sequence_length},
          {"pad_to_max_tokens", pad_to_max_tokens},
          {"vocabulary", vocabulary},
          {"idf_weights", idf_weights},
          Field::only("sparse", to_option(false)),
          Field::only("ragged", to_option(false)),
          Field::only("encoding", to_option("utf-8"))};
}

TextVectorization::TextVectorization(TextVectorizationOptions options)
    : StockLayer(std::move(options)),
      ngram_lengths_(ngram_lengths_from(this->options().ngrams)),
      lookup_(lookup_options_from(this->options())) {
  const Options& own = this->options();
  if (own.split && own.split != "whitespace" && own.split != "character") {
    fail<ValueError>("TextVectorization", R"(split is "whitespace" or "character", not "{}".)",
                     *own.split);
  }
  if (own.output_sequence_length &&
      (*own.output_sequence_length < 1 || own.output_mode != TokenEncoding::index)) {
    fail<ValueError>(
        "TextVectorization",
        "output_sequence_length must be at least 1, and needs the output_mode \"int\".");
  }
}

Tensor TextVectorization::tokens_of(const Tensor& texts) const {
  Tensor tokens = options().standardize(texts);
  if (options().split) {
    if (tokens.rank() > 1 && tokens.shape()[-1] != 1) {
      fail<ShapeError>("TextVectorization", "it splits [batch] or [batch, 1], but was given {}.",
                       texts.spec());
    }
    const Tensor whole = tokens.rank() > 1 ? squeeze(tokens, {-1}) : tokens;
    tokens = (options().split == "character" ? strings::characters(whole) : strings::split(whole))
                 .padded;
  }
  return ngram_lengths_.empty() ? tokens : strings::ngrams(tokens, ngram_lengths_).padded;
}

void TextVectorization::adapt(const Tensor& texts) {
  // Tokens are padded to the longest text of a batch, so a batch must not be the whole corpus.
  constexpr std::int64_t kBatchSize = 256;
  adapt(texts.rank() > 0 ? data::Dataset::from_tensor_slices(texts).batch(kBatchSize)
                         : data::Dataset::from_tensors(texts));
}

void TextVectorization::adapt(const data::Dataset& batches) {
  lookup_.adapt(batches.map([this](const Nest& texts) { return Nest(tokens_of(texts)); }));
  LayerAccess::note_change(*this);
}

void TextVectorization::set_vocabulary(const Tensor& tokens, const Tensor& idf_weights) {
  lookup_.set_vocabulary(tokens, idf_weights);
  LayerAccess::note_change(*this);
}

Tensor TextVectorization::get_vocabulary(bool include_special_tokens) const {
  return lookup_.get_vocabulary(include_special_tokens);
}

Config TextVectorization::config() const {
  const Config inner = lookup_.config();
  return merged(StockLayer::config(), Nest::dict({{"vocabulary", inner.at("vocabulary")},
                                                  {"idf_weights", inner.at("idf_weights")}}));
}

Nest TextVectorization::call(const Nest& inputs, const CallArguments& arguments) {
  reject_named(arguments);
  Tensor texts;
  read_option(inputs, texts);  // Plain lists of strings will do too.
  Tensor encoded = lookup_(tokens_of(texts));
  const std::optional<std::int64_t> length = options().output_sequence_length;
  if (!length) return encoded;
  std::vector<PadWidth> widths(encoded.rank() - 1, {0, 0});
  widths.push_back({0, *length});
  Dims sizes = dims(encoded);
  sizes.back() = *length;
  return slice(pad(encoded, widths), Ints(encoded.rank(), 0), sizes);
}

}  // namespace tideflow
