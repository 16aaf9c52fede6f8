#include "data/user_function.h"

#include <algorithm>
#include <utility>

#include "data/elements.h"
#include "data/randomness.h"
#include "runtime/apply.h"
#include "runtime/program.h"
#include "tideflow/ops/random.h"
#include "tideflow/runtime/context.h"

namespace tideflow::data {
namespace {

bool may_call_host(const graph::Graph& graph) {
  return std::any_of(graph.nodes().begin(), graph.nodes().end(), [](const graph::Node& node) {
    return node.op->effect == graph::Effect::calls_host || node.op->effect == graph::Effect::nested;
  });
}

}  // namespace

void ElementFunction::require_items(const Nest& element, std::size_t count) {
  if (element.kind() == Nest::Kind::list && element.items().size() == count) return;
  throw ValueError(fmt::format("A function of {} arguments cannot take the element {}.", count,
                               to_string(element)));
}

UserFunction::UserFunction(ElementFunction function, const Dataset& input)
    : function_(std::move(function)), input_(input), randomness_(input.source().randomness()) {
  try {
    trace();
  } catch (const Error&) {
    // If the fault is the function's and not the trace's, real elements will show it again.
    tracing_error_ = std::current_exception();
  }
  if (program_) may_draw_ = may_call_host(program_->graph());
  if (may_draw_) randomness_ = with_random_stage(std::move(randomness_));
}

UserFunction::~UserFunction() = default;

void UserFunction::trace() {
  Trace trace;
  const Nest& spec = input_.element_spec();
  const Nest result = as_element(
      function_(spec.map([&](const Tensor& x) { return trace.add_parameter(x.spec()); })));
  // Datasets are no values of a graph, so for them the trace serves only to find the spec.
  if (!holds_datasets(spec) && !holds_datasets(result)) {
    program_ = std::make_unique<const Program>(trace.finish(result.flatten()));
  }
  traced_result_ = spec_of(result);
}

Nest UserFunction::operator()(const Nest& element, const Pass& pass, std::int64_t position) const {
  if (!may_draw_) return call(element);
  const RandomScope draws{RandomStream(draw_at(pass.seed, position))};
  return call(element);
}

Nest UserFunction::call(const Nest& element) const {
  if (!program_ || !traced_result_) return as_element(function_(element));
  Tensors arguments = element.flatten();
  if (deserves_plan(arguments)) return traced_result_->with_tensors((*program_)(arguments));
  arguments.insert(arguments.end(), program_->captures().begin(), program_->captures().end());
  return traced_result_->with_tensors(replay(program_->graph(), arguments));
}

/// Sentences and photographs come in so many shapes that a plan for each would seldom be reused,
/// and making one costs more than running the ops singly.
bool UserFunction::deserves_plan(const Tensors& arguments) const {
  constexpr std::size_t kMostPlans = 16;
  const auto fits = [&](const graph::Specs& specs) {
    return std::equal(arguments.begin(), arguments.end(), specs.begin(),
                      [](const Tensor& x, const TensorSpec& spec) { return x.spec() == spec; });
  };
  const std::scoped_lock lock(mutex_);
  if (std::any_of(planned_.begin(), planned_.end(), fits)) return true;
  if (planned_.size() == kMostPlans) return false;
  graph::Specs& specs = planned_.emplace_back();
  for (const Tensor& x : arguments) specs.push_back(x.spec());
  return true;
}

Nest UserFunction::first_result(std::string_view op) const {
  const EagerScope eager;
  const Override uncounted(thread_state().variables_created, std::size_t{0});
  const std::optional<Nest> first = input().open({})->next();
  if (first) return (*this)(*first, {}, 0);
  if (tracing_error_) std::rethrow_exception(tracing_error_);
  fail<StateError>(op, "the dataset is empty, so the function's results cannot be found.");
}

}  // namespace tideflow::data
