#include "tideflow/data/strings.h"

#include <farmhash.h>
#include <fast_float/fast_float.h>
#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <charconv>
#include <memory>
#include <string_view>
#include <vector>

#include "runtime/apply.h"
#include "tideflow/ops/math.h"
#include "tideflow/ops/shapes.h"

namespace tideflow::strings {
namespace {

constexpr std::string_view kWhiteSpace = " \t\n\v\f\r";

using Pieces = std::vector<std::string>;

void require_strings(std::string_view op, const Tensor& text) {
  if (text.dtype() == DType::string) return;
  fail<DTypeError>(op, "it takes strings, but was given {}.", text.spec());
}

/// Applies `convert`, which maps an `In` to an element of any dtype. `recipe` has the settings that
/// it uses, for saved graphs.
template <class In = std::string, class Convert>
Tensor map_elements(const char* op, const Tensor& x, Convert convert,
                    const graph::Attrs& recipe = {}) {
  using Out = std::invoke_result_t<Convert, const In&>;
  if constexpr (std::is_same_v<In, std::string>) require_strings(op, x);
  const auto body = [convert = std::move(convert)](const Arrays& in) {
    Array out({in[0].shape(), dtype_of<Out>()});
    std::ranges::transform(in[0].values<In>(), out.mutable_values<Out>().begin(), convert);
    return Arrays{out};
  };
  return call_host({op, {{x.shape(), dtype_of<Out>()}}, graph::VariableAccess::reads, body, recipe},
                   {x})[0];
}

Tensor shift_letters(const char* op, const Tensor& text, char from, char to) {
  return map_elements(op, text, [=](std::string value) {
    for (char& c : value) {
      if (c >= from && c < from + 26) c = static_cast<char>(c - from + to);
    }
    return value;
  });
}

std::string_view without_leading_space(std::string_view text) {
  return text.substr(std::min(text.find_first_not_of(kWhiteSpace), text.size()));
}

std::string_view stripped(std::string_view text) {
  return without_leading_space(text.substr(0, text.find_last_not_of(kWhiteSpace) + 1));
}

std::shared_ptr<const RE2> compiled_pattern(std::string_view op, const std::string& pattern) {
  auto compiled = std::make_shared<const RE2>(pattern, RE2::Quiet);
  if (!compiled->ok()) fail<ValueError>(op, "the pattern is invalid: {}.", compiled->error());
  return compiled;
}

Pieces cut_at(std::string_view text, std::string_view separator, std::int64_t maxsplit) {
  const bool at_space = separator.empty();
  Pieces pieces;
  while (true) {
    if (at_space) text = without_leading_space(text);
    if (at_space && text.empty()) return pieces;
    const std::size_t end = std::ssize(pieces) == maxsplit ? std::string_view::npos
                            : at_space                     ? text.find_first_of(kWhiteSpace)
                                                           : text.find(separator);
    pieces.emplace_back(text.substr(0, end));
    if (end == std::string_view::npos) return pieces;
    text.remove_prefix(end + separator.size());
  }
}

Pieces cut_characters(std::string_view text) {
  const auto continues = [](char c) { return (static_cast<unsigned char>(c) & 0xC0U) == 0x80U; };
  Pieces pieces;
  while (!text.empty()) {
    pieces.emplace_back(text.begin(), std::find_if_not(text.begin() + 1, text.end(), continues));
    text.remove_prefix(pieces.back().size());
  }
  return pieces;
}

Shape with_last_axis(const Shape& shape, std::int64_t size) {
  Ints sizes = shape.sizes();
  sizes.push_back(size);
  return sizes;
}

Shape without_last_axis(const Shape& shape) { return Ints(shape.begin(), shape.end() - 1); }

std::span<const std::string> row_of(const Array& rows, std::int64_t index) {
  return rows.values<std::string>().subspan(index * rows.shape()[-1], rows.shape()[-1]);
}

/// Makes parts from each row along the last axis.
Parts cut_rows(const char* op, const Tensor& rows,
               std::function<Pieces(std::span<const std::string>)> cut,
               const graph::Attrs& recipe = {}) {
  require_strings(op, rows);
  const auto body = [cut = std::move(cut)](const Arrays& in) {
    const Shape batch = without_last_axis(in[0].shape());
    std::vector<Pieces> parts;
    Ints counts;
    for (std::int64_t i = 0; i < batch.size(); ++i) {
      counts.push_back(std::ssize(parts.emplace_back(cut(row_of(in[0], i)))));
    }
    const std::int64_t most = counts.empty() ? 0 : std::ranges::max(counts);
    Array padded({with_last_axis(batch, most), DType::string});
    for (std::int64_t i = 0; i < batch.size(); ++i) {
      std::ranges::move(parts[i], padded.mutable_values<std::string>().begin() + i * most);
    }
    return Arrays{padded, constant(counts, batch).array()};
  };
  const Shape batch = without_last_axis(rows.shape());
  const graph::Specs specs = {{with_last_axis(batch, kUnknown), DType::string}, {batch, int64}};
  const Tensors results =
      call_host({op, specs, graph::VariableAccess::reads, body, recipe}, {rows});
  return {results[0], results[1]};
}

template <class T>
T parsed_number(const std::string& text) {
  std::string_view digits = stripped(text);
  if (digits.starts_with('+') && !digits.starts_with("+-")) digits.remove_prefix(1);
  T value{};
  const char* end = digits.data() + digits.size();
  const auto is_whole = [&](const auto& result) {
    return result.ec == std::errc() && result.ptr == end;
  };
  if constexpr (std::is_floating_point_v<T>) {
    if (is_whole(fast_float::from_chars(digits.data(), end, value))) return value;
  } else {
    if (is_whole(std::from_chars(digits.data(), end, value))) return value;
  }
  throw ValueError(fmt::format("\"{}\" is not a number of type {}.", text, dtype_of<T>()));
}

}  // namespace

Tensor lower(const Tensor& text) { return shift_letters("lower", text, 'A', 'a'); }
Tensor upper(const Tensor& text) { return shift_letters("upper", text, 'a', 'A'); }

Tensor strip(const Tensor& text) {
  return map_elements("strip", text,
                      [](const std::string& value) { return std::string(stripped(value)); });
}

Tensor length(const Tensor& text) {
  return map_elements("length", text, [](const std::string& value) {
    return static_cast<std::int32_t>(value.size());
  });
}

Tensor regex_replace(const Tensor& text, const std::string& pattern, const std::string& rewrite,
                     bool replace_global) {
  const auto compiled = compiled_pattern("regex_replace", pattern);
  if (std::string error; !compiled->CheckRewriteString(rewrite, &error)) {
    fail<ValueError>("regex_replace", "the rewrite is invalid: {}", error);
  }
  return map_elements("regex_replace", text,
                      [=](std::string value) {
                        if (replace_global) {
                          RE2::GlobalReplace(&value, *compiled, rewrite);
                        } else {
                          RE2::Replace(&value, *compiled, rewrite);
                        }
                        return value;
                      },
                      {{"pattern", pattern}, {"rewrite", rewrite}, {"global", replace_global}});
}

Tensor regex_full_match(const Tensor& text, const std::string& pattern) {
  const auto compiled = compiled_pattern("regex_full_match", pattern);
  return map_elements("regex_full_match", text,
                      [=](const std::string& value) { return RE2::FullMatch(value, *compiled); },
                      {{"pattern", pattern}});
}

Tensor join(const Tensors& parts, const std::string& separator) {
  return composed("join", [&] {
    if (parts.empty()) throw ValueError("there is nothing to join.");
    const Dims sizes = dims(std::ranges::max(parts, {}, &Tensor::rank));
    Tensors alike;
    for (const Tensor& part : parts) alike.push_back(broadcast_to(part, sizes));
    return reduce_join(stack(alike, -1), -1, separator);
  });
}

Tensor reduce_join(const Tensor& text, std::optional<std::int64_t> axis,
                   const std::string& separator) {
  require_strings("reduce_join", text);
  const Tensor rows = composed(
      "reduce_join", [&] { return axis ? move_axis(text, *axis, -1) : reshape(text, {-1}); });
  const auto body = [=](const Arrays& in) {
    Array out({without_last_axis(in[0].shape()), DType::string});
    std::int64_t index = 0;
    for (std::string& joined : out.mutable_values<std::string>()) {
      joined = fmt::to_string(fmt::join(row_of(in[0], index++), separator));
    }
    return Arrays{out};
  };
  const graph::Specs specs = {{without_last_axis(rows.shape()), DType::string}};
  return call_host({"reduce_join", specs, graph::VariableAccess::reads, body,
                    graph::Attrs{{"separator", separator}}},
                   {rows})[0];
}

Parts split(const Tensor& text, const std::string& separator, std::int64_t maxsplit) {
  return cut_rows("split", expand_dims(text, -1),
                  [=](auto row) { return cut_at(row[0], separator, maxsplit); },
                  {{"separator", separator}, {"maxsplit", maxsplit}});
}

Parts characters(const Tensor& text) {
  return cut_rows("characters", expand_dims(text, -1),
                  [](auto row) { return cut_characters(row[0]); });
}

Parts ngrams(const Tensor& words, const Ints& lengths) {
  if (words.rank() == 0 || std::ranges::any_of(lengths, [](std::int64_t n) { return n < 1; })) {
    fail<ValueError>("ngrams", "it takes rows of words and lengths from 1, not {} and [{}].",
                     words.spec(), fmt::join(lengths, ", "));
  }
  return cut_rows("ngrams", words,
                  [=](auto row) {
                    std::int64_t count = std::ssize(row);
                    while (count > 0 && row[count - 1].empty()) --count;  // Padding.
                    Pieces runs;
                    for (const std::int64_t length : lengths) {
                      for (std::int64_t first = 0; first <= count - length; ++first) {
                        runs.push_back(fmt::to_string(fmt::join(row.subspan(first, length), " ")));
                      }
                    }
                    return runs;
                  },
                  {{"lengths", lengths}});
}

Tensor to_number(const Tensor& text, DType dtype) {
  constexpr const char* kOp = "to_number";
  const graph::Attrs recipe{{"dtype", dtype}};
  if (dtype == float32) return map_elements(kOp, text, parsed_number<float>, recipe);
  if (dtype == float64) return map_elements(kOp, text, parsed_number<double>, recipe);
  if (dtype == int32) return map_elements(kOp, text, parsed_number<std::int32_t>, recipe);
  if (dtype == int64) return map_elements(kOp, text, parsed_number<std::int64_t>, recipe);
  fail<DTypeError>(kOp, "it makes float32, float64, int32 or int64, not {}.", dtype);
}

Tensor as_string(const Tensor& x, std::int64_t precision) {
  constexpr const char* kOp = "as_string";
  constexpr std::int64_t kMostDecimals = 1074;  // Of the smallest float64.
  if (precision < 0 || precision > kMostDecimals) {
    fail<ValueError>(kOp, "precision must lie in [0, {}], but is {}.", kMostDecimals, precision);
  }
  if (x.dtype() == DType::string) return x;
  const graph::Attrs recipe{{"precision", precision}};
  if (x.dtype() == boolean) {
    return map_elements<bool>(kOp, x, [](bool value) { return fmt::to_string(value); }, recipe);
  }
  if (is_integer(x.dtype())) {
    return map_elements<std::int64_t>(
        kOp, cast(x, int64), [](std::int64_t value) { return std::to_string(value); }, recipe);
  }
  return map_elements<double>(
      kOp, cast(x, float64), [=](double value) { return fmt::format("{:.{}f}", value, precision); },
      recipe);
}

Tensor to_hash_bucket_fast(const Tensor& text, std::int64_t num_buckets) {
  constexpr const char* kOp = "to_hash_bucket_fast";
  if (num_buckets < 1) fail<ValueError>(kOp, "num_buckets is {}, below 1.", num_buckets);
  return map_elements(
      kOp, text,
      [=](const std::string& value) {
        return static_cast<std::int64_t>(util::Fingerprint64(value.data(), value.size()) %
                                         static_cast<std::uint64_t>(num_buckets));
      },
      {{"buckets", num_buckets}});
}

}  // namespace tideflow::strings
