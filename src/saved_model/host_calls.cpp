// A host function is made again by tracing the public function that made it, with all its checks.
#include "saved_model/host_calls.h"

#include <algorithm>
#include <map>

#include "graph/primitives.h"
#include "nn/lookup_calls.h"
#include "ops/random_keys.h"
#include "runtime/apply.h"
#include "runtime/trace.h"
#include "summary/settings.h"
#include "tideflow/data/lookup.h"
#include "tideflow/data/strings.h"
#include "tideflow/data/substrings.h"
#include "tideflow/io/image.h"
#include "tideflow/ops/assertions.h"
#include "tideflow/ops/printing.h"
#include "tideflow/ops/shapes.h"

namespace tideflow::saved_model {
namespace {

using graph::Attrs;
using Caller = void (*)(const Tensors& x, const Attrs& recipe);

FormatOptions format_in(const Attrs& recipe) {
  return {recipe.integer("summarize"), recipe.text("placeholder")};
}

const std::map<std::string_view, Caller>& callers() {
  static const std::map<std::string_view, Caller> table = {
      {"next_random_key", [](const Tensors&, const Attrs& r) { take_random_key(r); }},
      {"lookup",
       [](const Tensors& x, const Attrs& r) {
         lookup::Vocabulary(Tensor(r.array("tokens"))).find(x.at(0));
       }},
      {"count",
       [](const Tensors& x, const Attrs& r) { count_indices(x.at(0), r.integer("depth")); }},
      {"require_known_tokens",
       [](const Tensors& x, const Attrs&) { require_known_tokens(x.at(0), x.at(1)); }},
      {"lower", [](const Tensors& x, const Attrs&) { strings::lower(x.at(0)); }},
      {"upper", [](const Tensors& x, const Attrs&) { strings::upper(x.at(0)); }},
      {"strip", [](const Tensors& x, const Attrs&) { strings::strip(x.at(0)); }},
      {"length", [](const Tensors& x, const Attrs&) { strings::length(x.at(0)); }},
      {"regex_replace",
       [](const Tensors& x, const Attrs& r) {
         strings::regex_replace(x.at(0), r.text("pattern"), r.text("rewrite"), r.flag("global"));
       }},
      {"regex_full_match",
       [](const Tensors& x, const Attrs& r) {
         strings::regex_full_match(x.at(0), r.text("pattern"));
       }},
      {"reduce_join",
       [](const Tensors& x, const Attrs& r) {
         strings::reduce_join(x.at(0), -1, r.text("separator"));
       }},
      {"split",
       [](const Tensors& x, const Attrs& r) {
         strings::split(squeeze(x.at(0), {-1}), r.text("separator"), r.integer("maxsplit"));
       }},
      {"characters",
       [](const Tensors& x, const Attrs&) { strings::characters(squeeze(x.at(0), {-1})); }},
      {"ngrams",
       [](const Tensors& x, const Attrs& r) { strings::ngrams(x.at(0), r.ints("lengths")); }},
      {"to_number",
       [](const Tensors& x, const Attrs& r) { strings::to_number(x.at(0), r.dtype("dtype")); }},
      {"as_string", [](const Tensors& x,
                       const Attrs& r) { strings::as_string(x.at(0), r.integer("precision")); }},
      {"to_hash_bucket_fast",
       [](const Tensors& x, const Attrs& r) {
         strings::to_hash_bucket_fast(x.at(0), r.integer("buckets"));
       }},
      {"format", [](const Tensors& x,
                    const Attrs& r) { format_tensors(r.text("pattern"), x, format_in(r)); }},
      {"print",
       [](const Tensors& x, const Attrs& r) {
         print_text(x.at(0), {.end = r.text("end"), .to_stdout = r.flag("to_stdout")});
       }},
      {"assert",
       [](const Tensors& x, const Attrs& r) {
         const Tensor& condition = x.at(0);
         debugging::assert_true(condition, r.text("pattern"), {x.begin() + 1, x.end()},
                                format_in(r));
       }},
      {"substr",
       [](const Tensors& x, const Attrs&) { strings::substr(x.at(0), x.at(1), x.at(2)); }},
      {"decode_image",
       [](const Tensors& x, const Attrs& r) {
         io::decode_image(x.at(0), {r.integer("channels"), r.dtype("dtype"), r.integer("ratio"),
                                    r.flag("fancy_upscaling"), r.flag("accurate_dct")});
       }},
  };
  return table;
}

}  // namespace

std::shared_ptr<graph::Resource> host_function_from(const std::string& name, const Attrs& recipe,
                                                    const graph::Specs& arguments) {
  Trace trace;
  Tensors symbols;
  for (const TensorSpec& spec : arguments) symbols.push_back(trace.add_parameter(spec));
  if (const auto caller = callers().find(name); caller != callers().end()) {
    caller->second(symbols, recipe);
  } else if (!summary::call_from_recipe(name, recipe, symbols)) {
    throw ValueError(fmt::format("it calls \"{}\", which only a newer Tideflow has.", name));
  }
  const graph::Graph& graph = trace.graph();
  const auto fits = [&](graph::Value input, const TensorSpec& spec) {
    return graph.spec(input).covers(spec);
  };
  for (const graph::Node& node : graph.nodes()) {
    if (node.op == &graph::kHostCall && std::ranges::equal(node.inputs, arguments, fits)) {
      return node.attrs.resource("function");
    }
  }
  throw ValueError(fmt::format("\"{}\" does not fit its arguments.", name));
}

}  // namespace tideflow::saved_model
