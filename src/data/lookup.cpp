#include "tideflow/data/lookup.h"

#include <algorithm>
#include <string>
#include <unordered_map>
#include <vector>

#include "runtime/apply.h"
#include "tideflow/data/strings.h"
#include "tideflow/io/text.h"
#include "tideflow/ops/indexing.h"
#include "tideflow/ops/math.h"
#include "tideflow/ops/shapes.h"

namespace tideflow::lookup {
namespace {

constexpr std::string_view kLookup = "lookup";

template <class Key>
using PositionMap = std::unordered_map<Key, std::int64_t>;

template <class Key>
PositionMap<Key> positions_in(const Tensor& tokens) {
  PositionMap<Key> positions;
  for (const Key& token : tokens.values<Key>()) {
    if (positions.try_emplace(token, std::ssize(positions)).second) continue;
    fail<ValueError>(kLookup, "\"{}\" is in the vocabulary twice.", token);
  }
  return positions;
}

template <class Key>
Array find_all(const PositionMap<Key>& positions, const Array& keys) {
  Array found({keys.shape(), int64});
  std::ranges::transform(keys.values<Key>(), found.mutable_values<std::int64_t>().begin(),
                         [&](const Key& key) {
                           const auto entry = positions.find(key);
                           return entry != positions.end() ? entry->second : -1;
                         });
  return found;
}

Tensor as_keys(const Tensor& x) {
  if (x.dtype() == DType::string) return x;
  if (!is_integer(x.dtype())) {
    fail<DTypeError>(kLookup, "keys are strings or integers, not {}.", x.spec());
  }
  return cast(x, int64);
}

}  // namespace

struct Vocabulary::Positions {
  PositionMap<std::string> of_strings;
  PositionMap<std::int64_t> of_integers;
};

Vocabulary::Vocabulary(const Tensor& tokens) : tokens_(as_keys(tokens)) {
  if (tokens.rank() != 1) {
    fail<ShapeError>(kLookup, "a vocabulary is a vector, not {}.", tokens.spec());
  }
  positions_ = std::make_shared<const Positions>(
      tokens_.dtype() == int64 ? Positions{.of_integers = positions_in<std::int64_t>(tokens_)}
                               : Positions{.of_strings = positions_in<std::string>(tokens_)});
}

Tensor Vocabulary::find(const Tensor& keys) const {
  const Tensor wanted = as_keys(keys);
  if (wanted.dtype() != tokens_.dtype()) {
    fail<DTypeError>(kLookup, "the vocabulary holds {}, but the keys are {}.", tokens_.dtype(),
                     keys.spec());
  }
  const auto body = [positions = positions_](const Arrays& in) {
    return Arrays{in[0].dtype() == int64 ? find_all(positions->of_integers, in[0])
                                         : find_all(positions->of_strings, in[0])};
  };
  return call_host({"lookup",
                    {{keys.shape(), int64}},
                    graph::VariableAccess::reads,
                    body,
                    graph::Attrs{{"tokens", tokens_.array()}}},
                   {wanted})[0];
}

Table::Table(const Tensor& keys, const Tensor& values, const Tensor& default_value) : keys_(keys) {
  if (values.shape() != keys.shape() || default_value.rank() != 0) {
    fail<ShapeError>(kLookup, "the keys {} need as many values and one default, not {} and {}.",
                     keys.spec(), values.spec(), default_value.spec());
  }
  values_ = composed(kLookup, [&] {
    return concat({expand_dims(default_value.adapted_to(values.dtype()), 0), values}, 0);
  });
}

Table Table::with_buckets(const Tensor& keys, const Tensor& values, std::int64_t num_oov_buckets) {
  if (num_oov_buckets < 1) {
    fail<ValueError>(kLookup, "num_oov_buckets must be at least 1, but is {}.", num_oov_buckets);
  }
  Table table(keys, Tensor(values.array().converted(int64)), -1);
  table.buckets_ = num_oov_buckets;
  return table;
}

Tensor Table::lookup(const Tensor& keys) const {
  const Tensor positions = keys_.find(keys);
  Tensor found = gather(values_, positions + 1);
  if (buckets_ == 0) return found;
  const Tensor bucket = strings::to_hash_bucket_fast(strings::as_string(keys), buckets_);
  return where(positions >= 0, found, bucket + keys_.size());
}

Tensor read_tokens(const io::Path& path, DType dtype) {
  io::LineReader reader(path);
  std::vector<std::string> tokens;
  while (std::optional<std::string> line = reader.next()) tokens.push_back(*std::move(line));
  const Tensor lines = constant(tokens);
  return dtype == DType::string ? lines : strings::to_number(lines, dtype);
}

}  // namespace tideflow::lookup
