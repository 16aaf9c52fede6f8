// `tf.strings`.

#include "tideflow/data/strings.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>

#include "bindings.h"
#include "tideflow/data/substrings.h"

namespace tideflow::python {
namespace {

std::pair<Tensor, Tensor> padded_and_counts(const strings::Parts& parts) {
  return {parts.padded, parts.counts};
}

}  // namespace

void bind_strings(nb::module_ m) {
  for (const UnaryOp& op : {UnaryOp{"lower", strings::lower, "With ASCII letters in lower case."},
                            {"upper", strings::upper, "With ASCII letters in upper case."},
                            {"strip", strings::strip, "Without white space at either end."},
                            {"length", strings::length, "In bytes."}}) {
    def_op(m, op.name, op.function, op.doc, "input"_a);
  }
  def_op(m, "regex_replace", strings::regex_replace, "Replaces the matches of an RE2 pattern.",
         "input"_a, "pattern"_a, "rewrite"_a, "replace_global"_a = true);
  def_op(m, "regex_full_match", strings::regex_full_match, "Whether each whole string matches.",
         "input"_a, "pattern"_a);
  def_op(m, "join", strings::join, "Joins matching elements.", "inputs"_a, "separator"_a = "");
  def_op(
      m, "reduce_join",
      +[](const Tensor& text, OptionalInt axis, bool keepdims, const std::string& separator) {
        require_default(!keepdims, "keepdims");
        return strings::reduce_join(text, axis, separator);
      },
      "Joins along an axis, or everything.", "inputs"_a, "axis"_a = nb::none(),
      "keepdims"_a = false, "separator"_a = "");
  def_op(
      m, "_split",
      +[](const Tensor& text, const std::string& separator, std::int64_t maxsplit) {
        return padded_and_counts(strings::split(text, separator, maxsplit));
      },
      "The padded parts, and their counts.", "input"_a, "sep"_a, "maxsplit"_a);
  def_op(
      m, "_characters",
      +[](const Tensor& text) { return padded_and_counts(strings::characters(text)); },
      "The padded characters, and their counts.", "input"_a);
  def_op(m, "substr", strings::substr, "Up to `len` bytes of each string, from `pos` on.",
         "input"_a, "pos"_a, "len"_a);
  def_op(m, "to_number", strings::to_number, "Parses numbers.", "input"_a,
         "out_type"_a = "float32");
  def_op(
      m, "as_string",
      +[](const Tensor& x, std::int64_t precision) {
        return precision == -1 ? strings::as_string(x) : strings::as_string(x, precision);
      },
      "Numbers as text. Floats have `precision` decimals, or six.", "input"_a, "precision"_a = -1);
  def_op(m, "to_hash_bucket_fast", strings::to_hash_bucket_fast,
         "A hash in [0, num_buckets), the same as TensorFlow's.", "input"_a, "num_buckets"_a);
}

}  // namespace tideflow::python
