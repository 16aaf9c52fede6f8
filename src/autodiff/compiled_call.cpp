#include "autodiff/compiled_call.h"

#include <algorithm>
#include <map>
#include <mutex>
#include <unordered_map>
#include <utility>

#include "autodiff/pull_back.h"
#include "runtime/program.h"
#include "tideflow/ops/creation.h"

namespace tideflow {
namespace {

using graph::Value;
using graph::Values;
using Mask = std::vector<bool>;

/// Only a name for records: a call inside a trace is inlined, so it never becomes a node.
const graph::OpDef kCall = {.name = "call"};

/// Keeps what `make` gives for each mask. Two threads may both make it; one result is kept.
template <class T>
class ByMask {
 public:
  template <class Make>
  std::shared_ptr<T> get(const Mask& mask, const Make& make) {
    std::unique_lock lock(mutex_);
    if (const auto found = made_.find(mask); found != made_.end()) return found->second;
    lock.unlock();
    std::shared_ptr<T> made = make();
    lock.lock();
    return made_.try_emplace(mask, std::move(made)).first->second;
  }

 private:
  std::mutex mutex_;
  std::map<Mask, std::shared_ptr<T>> made_;
};

/// The program with its residuals as further results. A second derivative sends gradients to those
/// too, which may need yet more of them, so they grow until that adds none.
Traced with_residuals(const Program& program, const Mask& wanted) {
  graph::Graph graph = with_nested_residuals(program.graph());
  Values results = graph.results();
  Mask is_result(graph.value_count());
  for (const Value result : results) is_result[result] = true;

  for (std::size_t seen = 0; seen < results.size();) {
    seen = results.size();
    Values seeded = results;
    std::erase_if(seeded, [&](Value value) { return !is_floating(graph.spec(value).dtype); });
    for (const Value residual : pull_back(graph, program.variables(), seeded, wanted).residuals) {
      if (!is_result[residual]) results.push_back(residual);
      is_result[residual] = true;
    }
  }
  graph.set_results(std::move(results));
  return {std::move(graph), program.captures()};
}

/// A program, differentiated with respect to some of its sources.
class Derivative {
 public:
  Derivative(const Program& program, Mask wanted)
      : wanted_(std::move(wanted)), forward_(with_residuals(program, wanted_)) {}

  const Program& forward() const { return forward_; }

  Gradients gradient(const Backward& b) {
    Mask is_seeded;
    for (std::size_t i = 0; i < b.output_count(); ++i) is_seeded.push_back(b.upstream(i).defined());
    const std::shared_ptr<const Reverse> reverse =
        reverses_.get(is_seeded, [&] { return make_reverse(is_seeded); });
    Tensors arguments;
    for (std::size_t i = 0; i < b.output_count(); ++i) {
      if (!reverse->is_seeded[i]) continue;
      arguments.push_back(is_seeded[i] ? b.upstream(i) : zeros_like(b.output(i)));
    }
    for (const std::size_t output : reverse->residual_outputs)
      arguments.push_back(b.output(output));

    const Tensors found = reverse->program(arguments);
    Gradients gradients;
    auto next = found.begin();
    for (const bool is_connected : reverse->connected) {
      gradients.push_back(is_connected ? *next++ : Tensor());
    }
    return gradients;
  }

 private:
  struct Reverse {
    Reverse(Pullback& pullback, Mask is_seeded)
        : program({std::move(pullback.graph), {}}),
          is_seeded(std::move(is_seeded)),
          connected(std::move(pullback.connected)) {}

    Program program;
    Mask is_seeded;
    Mask connected;
    std::vector<std::size_t> residual_outputs;
  };

  std::shared_ptr<const Reverse> make_reverse(const Mask& is_seeded) const {
    const Values& results = forward_.graph().results();
    Values seeded;
    std::unordered_map<Value, std::size_t> output_of;
    for (std::size_t i = 0; i < results.size(); ++i) {
      if (is_seeded[i]) seeded.push_back(results[i]);
      output_of.emplace(results[i], i);
    }
    Pullback pullback = pull_back(forward_.graph(), forward_.variables(), seeded, wanted_);
    // A rule that gets fewer gradients may ask for other values, to make zeros of their shapes. The
    // residuals were chosen for a gradient at every result, so then it gets those.
    const auto is_kept = [&](Value residual) { return output_of.contains(residual); };
    Mask all;
    for (const Value result : results)
      all.push_back(is_floating(forward_.graph().spec(result).dtype));
    if (is_seeded != all && !std::ranges::all_of(pullback.residuals, is_kept))
      return make_reverse(all);

    const auto reverse = std::make_shared<Reverse>(pullback, is_seeded);
    for (const Value residual : pullback.residuals) {
      reverse->residual_outputs.push_back(output_of.at(residual));
    }
    return reverse;
  }

  Mask wanted_;
  Program forward_;
  /// By which outputs have a gradient.
  ByMask<const Reverse> reverses_;
};

/// By which sources are watched.
struct Derivatives : Program::Derived, ByMask<Derivative> {};

}  // namespace

Tensors record_compiled_call(const Program& program, const Tensors& arguments) {
  Tensors sources = program.sources(arguments);
  Mask wanted;
  for (const Tensor& source : sources) wanted.push_back(is_watched(source));
  const std::shared_ptr<Derivative> derivative = program.derived<Derivatives>().get(
      wanted, [&] { return std::make_shared<Derivative>(program, wanted); });

  Tensors outputs = derivative->forward().run(arguments);
  announce({.op = &kCall,
            .inputs = std::move(sources),
            .scope = thread_state().scope,
            .outputs = outputs,
            .gradient = [derivative](const Backward& b) { return derivative->gradient(b); }});
  outputs.resize(program.graph().results().size());
  return outputs;
}

}  // namespace tideflow
