#include "tideflow/compat/summary.h"

#include <re2/re2.h>

#include <algorithm>

#include "compat/session_state.h"
#include "compat/summary_values.h"
#include "graph/observer.h"
#include "runtime/apply.h"
#include "tideflow/compat/operations.h"
#include "tideflow/ops/host.h"

namespace tideflow::v1::summary {
namespace {

const TensorSpec kSerialized{{}, DType::string};

Tensor string_scalar(const std::string& text) { return Tensor(scalar_array(text)); }

std::string gather_call(const Series& series) { return "summary of " + series.tag; }

/// A summary inside a loop or a branch. It notes its values in the run, if that will gather them.
struct InnerSummary final : graph::Observer {
  InnerSummary(const Series& series, std::vector<std::string> collections)
      : Observer({"inner summary",
                  {},
                  graph::VariableAccess::reads,
                  [series](const Arrays& arguments) {
                    if (arguments[0].values<std::int32_t>()[0] == 0 && is_gathered(series)) {
                      PresentRun::on_thread()->observed[series.tag].push_back(arguments[1].clone());
                    }
                    return Arrays();
                  }},
                 [series] { return is_gathered(series); }),
        series(series),
        collections(std::move(collections)) {}

  static bool is_gathered(const Series& series) {
    const PresentRun* run = PresentRun::on_thread();
    return run != nullptr && run->compiled.host_calls.contains(gather_call(series));
  }

  Series series;
  std::vector<std::string> collections;
};

std::string tag_for(const std::string& name, const Options& options) {
  if (options.is_exact_tag) return name;
  std::string clean = name;
  RE2::GlobalReplace(&clean, R"([^-/\pL\pN_.])", "_");
  clean.erase(0, clean.find_first_not_of('/'));
  const std::string lead = options.family.empty() ? "" : options.family + "/";
  return lead + Graph::State::current().unique_name(scoped_name(lead + clean));
}

Tensor add_summary_op(Kind kind, const std::string& name, const Tensor& value,
                      const Options& options) {
  const ImplicitGraph implicit(if_symbolic(value));
  const Series series{.kind = kind, .tag = tag_for(name, options), .limit = options.max_outputs};
  if ((value.dtype() == DType::string) != (kind == Kind::text)) {
    fail<DTypeError>("summary", "\"{}\" cannot be {}.", series.tag, value.spec());
  }
  const std::vector<std::string> collections =
      options.collections.value_or(std::vector{std::string(keys::kSummaries)});
  if (is_in_region()) {
    const std::shared_ptr<graph::Resource> observer =
        std::make_shared<InnerSummary>(series, collections);
    apply_multi(graph::kHostCall, {Tensor(0), value}, {{"function", observer}});
    return string_scalar("");
  }
  const auto encode = [series](const Tensors& data) {
    return Tensors{string_scalar(summarize(series, {data[0].array()}).serialize())};
  };
  const auto add_call = [encode](const Tensors& inputs) {
    return host_function("summary", encode, inputs, {kSerialized});
  };
  Tensor summary = named(for_any_rank(add_call, {value})[0], series.tag + "/");
  if (!is_building_graph()) return summary;
  for (const std::string& key : collections) get_default_graph().add_to_collection(key, summary);
  return summary;
}

/// For each summary inside a loop or a branch, an op that gives its values after that has run.
Tensors gather_inner_summaries(std::string_view key, const std::string& scope) {
  Graph::State& graph = Graph::State::current();
  const Snapshot snapshot = graph.snapshot();
  const RE2 pattern(scope, RE2::Quiet);
  std::map<std::string, std::pair<Series, NodeIndices>> found;
  for (std::size_t index = 0; index < snapshot.ir.nodes().size(); ++index) {
    for_each_within(snapshot.ir.nodes()[index], [&](const graph::Node& node) {
      const auto* inner = dynamic_cast<const InnerSummary*>(graph::observer_of(node));
      if (inner == nullptr || std::ranges::count(inner->collections, key) == 0) return;
      const std::string& tag = inner->series.tag;
      if (!pattern.Match(tag, 0, tag.size(), RE2::ANCHOR_START, nullptr, 0)) return;
      found.try_emplace(tag, inner->series, NodeIndices()).first->second.second.push_back(index);
    });
  }
  Tensors gathered;
  for (const auto& [tag, entry] : found) {
    const auto gather = [series = entry.first](const Tensors& /*none*/) {
      const Arrays& parts = PresentRun::required("summary").observed[series.tag];
      return Tensors{string_scalar(summarize(series, parts).serialize())};
    };
    const Override after(ordering(), Ordering{graph.id(), entry.second});
    gathered.push_back(host_function(gather_call(entry.first), gather, {}, {kSerialized})[0]);
  }
  return gathered;
}

}  // namespace

Tensor scalar(const std::string& name, const Tensor& value, const Options& options) {
  if (value.shape().is_known() && value.shape().size() != 1 && !has_open_rank(value)) {
    fail<ShapeError>("scalar", "\"{}\" must be a scalar, as from reduce_mean, but is {}.", name,
                     value.spec());
  }
  return add_summary_op(Kind::scalar, name, value, options);
}

Tensor histogram(const std::string& name, const Tensor& values, const Options& options) {
  return add_summary_op(Kind::histogram, name, values, options);
}

Tensor image(const std::string& name, const Tensor& images, const Options& options) {
  return add_summary_op(Kind::image, name, images, options);
}

Tensor text(const std::string& name, const Tensor& strings, const Options& options) {
  return add_summary_op(Kind::text, name, strings, options);
}

Tensor merge(const Tensors& summaries, std::string_view name) {
  for (const Tensor& summary : summaries) {
    if (summary.spec() == kSerialized) continue;
    fail<DTypeError>("merge", "a summary is a string scalar, but one is {}.", summary.spec());
  }
  const ImplicitGraph implicit(summaries);
  const auto join = [](const Tensors& parts) {
    std::string joined;
    for (const Tensor& part : parts) joined += part.values<std::string>()[0];
    return Tensors{string_scalar(joined)};
  };
  return named(host_function("summary", join, summaries, {kSerialized})[0], name);
}

Tensor merge_all(std::string_view key, const std::string& scope, std::string_view name) {
  const ImplicitGraph implicit;
  if (!is_building_graph()) fail<StateError>("merge_all", "call it in a graph, outside its loops.");
  Tensors summaries = Nest::list(get_default_graph().collection(key, scope)).flatten();
  for (Tensor& inner : gather_inner_summaries(key, scope)) summaries.push_back(std::move(inner));
  return summaries.empty() ? Tensor() : merge(summaries, name);
}

}  // namespace tideflow::v1::summary
