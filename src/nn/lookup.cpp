#include "tideflow/nn/lookup.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <tuple>
#include <unordered_map>

#include "nn/enum_names.h"
#include "nn/layer_state.h"
#include "nn/lookup_calls.h"
#include "runtime/apply.h"
#include "tideflow/data/strings.h"
#include "tideflow/ops/creation.h"
#include "tideflow/ops/indexing.h"
#include "tideflow/ops/math.h"
#include "tideflow/ops/reductions.h"
#include "tideflow/ops/shapes.h"
#include "tideflow/runtime/context.h"

namespace tideflow {
namespace {

constexpr std::array kEncodingNames = {"int", "one_hot", "multi_hot", "count", "tf_idf"};

struct TokenRanking {
  /// Most frequent first.
  Tensor tokens;
  Tensor inverse_frequencies;
};

/// Counts the tokens of all batches but the `special` ones, and keeps at most `limit`.
template <class Token>
TokenRanking rank_tokens(const data::Dataset& batches, const Tensors& special, std::size_t limit) {
  struct Tally {
    std::int64_t count = 0;
    std::int64_t documents = 0;
    std::int64_t last_document = -1;
  };
  std::unordered_map<Token, Tally> tallies;
  std::int64_t documents = 0;
  for (const Nest& batch : batches) {
    const Tensor& tokens = batch.tensor();
    const std::int64_t length = tokens.rank() > 1 ? tokens.shape()[-1] : 1;
    std::int64_t position = 0;
    for (const Token& token : tokens.values<Token>()) {
      Tally& tally = tallies[token];
      const std::int64_t document = documents + position++ / length;
      ++tally.count;
      if (std::exchange(tally.last_document, document) != document) ++tally.documents;
    }
    documents += tokens.rank() > 1
                     ? Shape(Ints(tokens.shape().begin(), tokens.shape().end() - 1)).size()
                     : tokens.shape().size();
  }
  for (const Tensor& token : special) {
    if (token.defined()) tallies.erase(token.item<Token>());
  }
  std::vector<std::tuple<std::int64_t, Token, std::int64_t>> ranked;
  ranked.reserve(tallies.size());
  for (const auto& [token, tally] : tallies)
    ranked.emplace_back(tally.count, token, tally.documents);
  std::ranges::sort(ranked, std::greater());
  ranked.resize(std::min(ranked.size(), limit));
  std::vector<Token> tokens;
  std::vector<float> weights;
  for (const auto& [count, token, found_in] : ranked) {
    tokens.push_back(token);
    weights.push_back(std::log1p(static_cast<float>(documents) / static_cast<float>(1 + found_in)));
  }
  return {constant(tokens), constant(weights)};
}

}  // namespace

Nest to_option(TokenEncoding value) { return enum_option(value, kEncodingNames); }

void read_option(const Nest& option, TokenEncoding& value) {
  value = read_enum<TokenEncoding>(option, kEncodingNames);
}

Fields LookupOptions::fields() {
  return {{"max_tokens", max_tokens},
          {"num_oov_indices", num_oov_indices},
          {"mask_token", mask_token},
          {"oov_token", oov_token},
          {"vocabulary", vocabulary},
          {"idf_weights", idf_weights},
          {"invert", invert},
          {"output_mode", output_mode},
          {"pad_to_max_tokens", pad_to_max_tokens},
          Field::only("sparse", to_option(false)),
          Field::only("encoding", to_option("utf-8")),
          Field::only("vocabulary_dtype", to_option("int64"))};
}

IndexLookup::IndexLookup(LookupOptions options, DType token_dtype)
    : StockLayer(std::move(options)), token_dtype_(token_dtype) {
  const EagerScope eager;
  const LookupOptions& own = this->options();
  const auto refuse_if = [](bool is_wrong, std::string_view message) {
    if (is_wrong) fail<ValueError>("lookup", "{}", message);
  };
  refuse_if(own.num_oov_indices < 0, "num_oov_indices must not be negative.");
  refuse_if(own.pad_to_max_tokens && !own.max_tokens, "pad_to_max_tokens needs max_tokens.");
  refuse_if(own.invert && own.output_mode != TokenEncoding::index,
            "invert needs the output_mode \"int\".");
  refuse_if(own.idf_weights.defined() && !own.vocabulary.defined(),
            "idf_weights need a vocabulary.");
  const Tensor usual = token_dtype == int64 ? Tensor(-1) : constant<std::string>({"[UNK]"}, {});
  oov_token_ = reshape(as_tokens(own.oov_token.defined() ? own.oov_token : usual), {});
  if (own.mask_token.defined()) mask_token_ = reshape(as_tokens(own.mask_token), {});
  refuse_if(own.max_tokens && *own.max_tokens <= special_tokens().shape()[0],
            "max_tokens must leave room beside the mask and the unknown tokens.");
  if (own.vocabulary.defined()) set_vocabulary(own.vocabulary, own.idf_weights);
}

Tensor IndexLookup::as_tokens(const Tensor& x) const {
  if (x.dtype() == token_dtype_) return x;
  if (token_dtype_ == int64 && is_numeric(x.dtype())) return cast(x, int64);
  fail<DTypeError>("lookup", "it takes tokens of type {}, but was given {}.", token_dtype_,
                   x.spec());
}

Tensor IndexLookup::special_tokens() const {
  Tensor unknown = fill({options().num_oov_indices}, oov_token_);
  if (!mask_token_.defined() || options().output_mode != TokenEncoding::index) return unknown;
  return concat({expand_dims(mask_token_, 0), unknown}, 0);
}

Tensors IndexLookup::reserved_tokens() const {
  return {mask_token_, options().num_oov_indices > 0 ? oov_token_ : Tensor()};
}

void IndexLookup::set_vocabulary(const Tensor& tokens, const Tensor& idf_weights) {
  const EagerScope eager;
  const bool is_path = tokens.rank() == 0 && tokens.dtype() == DType::string;
  const Tensor given =
      as_tokens(is_path ? lookup::read_tokens(tokens.item<std::string>(), token_dtype_) : tokens);
  if (given.rank() != 1)
    fail<ShapeError>("lookup", "a vocabulary is a vector, not {}.", given.spec());
  const Tensor special = special_tokens();
  const std::int64_t reserved = special.shape()[0];
  const bool has_special = identical(given[Slice{0, reserved}].array(), special.array());
  const lookup::Vocabulary vocabulary(has_special ? given[Slice{reserved}] : given);

  for (const Tensor& token : reserved_tokens()) {
    if (!token.defined() || vocabulary.find(token).item<std::int64_t>() < 0) continue;
    fail<ValueError>("lookup", "{} is reserved. A vocabulary starts with {}, or has none of those.",
                     to_string(token.array()), to_string(special.array()));
  }
  if (const auto limit = options().max_tokens; limit && reserved + vocabulary.size() > *limit) {
    fail<ValueError>("lookup", "the vocabulary has {} entries, but max_tokens is {}.",
                     reserved + vocabulary.size(), *limit);
  }
  const bool is_weighted = options().output_mode == TokenEncoding::tf_idf;
  if (is_weighted != idf_weights.defined() ||
      (is_weighted && idf_weights.shape() != given.shape())) {
    fail<ValueError>("lookup",
                     "idf_weights go with the output_mode \"tf_idf\", one for each token.");
  }
  if (is_weighted) {
    const Tensor weights = cast(idf_weights, float32);
    idf_weights_ =
        has_special ? weights : concat({fill({reserved}, reduce_mean(weights)), weights}, 0);
  }
  vocabulary_ = vocabulary;
  LayerAccess::note_change(*this);
}

void IndexLookup::adapt(const Tensor& tokens) { adapt(data::Dataset::from_tensors(tokens)); }

void IndexLookup::adapt(const data::Dataset& batches) {
  const EagerScope eager;
  const auto rank = token_dtype_ == int64 ? rank_tokens<std::int64_t> : rank_tokens<std::string>;
  const auto limit = options().max_tokens.value_or(std::numeric_limits<std::int64_t>::max());
  const TokenRanking ranking =
      rank(batches.map([this](const Nest& batch) { return Nest(as_tokens(batch)); }),
           reserved_tokens(), limit - special_tokens().shape()[0]);
  const bool is_weighted = options().output_mode == TokenEncoding::tf_idf;
  set_vocabulary(ranking.tokens, is_weighted ? ranking.inverse_frequencies : Tensor());
}

Tensor IndexLookup::get_vocabulary(bool include_special_tokens) const {
  const EagerScope eager;
  Tensor tokens = vocabulary_ ? vocabulary_->tokens() : Tensor(Array({{0}, token_dtype_}));
  return include_special_tokens ? concat({special_tokens(), tokens}, 0) : tokens;
}

Config IndexLookup::config() const {
  const auto plain = [](const Tensor& x) { return x.defined() ? plain_option(x) : Nest(); };
  return merged(StockLayer::config(),
                Nest::dict({{"mask_token", plain(mask_token_)},
                            {"oov_token", plain(oov_token_)},
                            {"vocabulary", plain(vocabulary_ ? get_vocabulary() : Tensor())},
                            {"idf_weights", plain(idf_weights_)}}));
}

Tensor IndexLookup::indices_of(const Tensor& tokens) const {
  const Tensor positions = vocabulary_.value().find(tokens);
  const std::int64_t buckets = options().num_oov_indices;
  const std::int64_t reserved = vocabulary_size() - vocabulary_.value().size();
  const Tensor is_mask = mask_token_.defined() ? tokens == mask_token_ : Tensor(false);
  if (buckets == 0) require_known_tokens(tokens, (positions >= 0) | is_mask);
  const Tensor bucket = buckets <= 1            ? scalar(0, int64)
                        : token_dtype_ == int64 ? tokens % buckets
                                                : strings::to_hash_bucket_fast(tokens, buckets);
  const Tensor indices = where(positions >= 0, positions, bucket - buckets) + reserved;
  return where(is_mask, options().output_mode == TokenEncoding::index ? 0 : -1, indices);
}

Tensor IndexLookup::encode(const Tensor& indices) const {
  const TokenEncoding mode = options().output_mode;
  const std::int64_t size = vocabulary_size();
  const std::int64_t depth =
      options().pad_to_max_tokens ? options().max_tokens.value_or(size) : size;
  Tensor rows = indices.rank() == 0 ? expand_dims(indices, 0) : indices;
  if (mode == TokenEncoding::one_hot && (rows.rank() == 1 || rows.shape()[-1] != 1)) {
    rows = expand_dims(rows, -1);
  }
  Tensor counts = count_indices(rows, depth);
  if (mode != TokenEncoding::tf_idf)
    return mode == TokenEncoding::count ? counts : minimum(counts, 1);
  const Tensor weighed = cast(counts, float32);
  return vocabulary_ ? weighed * pad(idf_weights_, {{0, depth - size}}) : weighed;
}

Tensor IndexLookup::call_before_vocabulary(const Tensor& x) const {
  const auto refuse = [](const Arrays&) -> Arrays {
    fail<StateError>("lookup", "there is no vocabulary yet. Give one, or call `adapt`.");
  };
  const bool is_encoded = options().output_mode != TokenEncoding::index;
  if (!x.is_symbolic() || (is_encoded && !options().pad_to_max_tokens)) refuse({});
  const TensorSpec spec{x.shape(), options().invert ? token_dtype_ : int64};
  const Tensor found = call_host({"lookup", {spec}, graph::VariableAccess::reads, refuse}, {x})[0];
  return is_encoded ? encode(found) : found;
}

Nest IndexLookup::call(const Nest& inputs, const CallArguments& arguments) {
  reject_named(arguments);
  Tensor x;
  read_option(inputs, x);  // Plain lists of tokens will do too.
  if (!vocabulary_) return call_before_vocabulary(x);
  if (options().invert) {
    const std::int64_t size = vocabulary_size();
    const Tensor tokens = concat({get_vocabulary(), expand_dims(oov_token_, 0)}, 0);
    const Tensor positions = cast(x, int64);
    return gather(tokens, where((positions >= 0) & (positions < size), positions, size));
  }
  const Tensor indices = indices_of(as_tokens(x));
  return options().output_mode == TokenEncoding::index ? indices : encode(indices);
}

}  // namespace tideflow
