#include "tideflow/runtime/function.h"

#include <algorithm>
#include <atomic>
#include <mutex>

#include "graph/branch.h"
#include "runtime/apply.h"
#include "runtime/concrete.h"
#include "runtime/open_graph.h"
#include "runtime/replica.h"
#include "runtime/retracing.h"
#include "runtime/tensor_impl.h"
#include "tideflow/runtime/context.h"
#include "tideflow/runtime/example_matching.h"
#include "tideflow/runtime/mask.h"
#include "tideflow/runtime/traces.h"

namespace tideflow {
namespace {

using graph::Specs;

// Each trace keeps its plans and an arena, so a function that never stops tracing forgets old ones.
constexpr std::size_t kMostTraces = 64;

bool is_same_kind_of_call(const Nest& a, const Nest& b) {
  return a.has_structure_of(b) && masks_of(a).has_structure_of(masks_of(b));
}

bool covers(const Specs& specs, const Tensors& tensors) {
  return std::equal(specs.begin(), specs.end(), tensors.begin(), tensors.end(),
                    [](const TensorSpec& spec, const Tensor& x) { return spec.covers(x.spec()); });
}

/// Makes the sizes of `specs` unknown where those of `other` differ, if nothing else differs.
void generalize(Specs& specs, const Specs& other) {
  const auto is_alike = [](const TensorSpec& a, const TensorSpec& b) {
    return a.dtype == b.dtype && a.shape.rank() == b.shape.rank();
  };
  if (!std::equal(specs.begin(), specs.end(), other.begin(), other.end(), is_alike)) return;
  for (std::size_t i = 0; i < specs.size(); ++i) specs[i] = graph::common_spec(specs[i], other[i]);
}

}  // namespace

class Function::Cache {
 public:
  Cache(Body body, FunctionOptions options)
      : body_(std::move(body)), options_(std::move(options)) {}

  /// The tensors among `arguments`, checked against the signature if there is one, and their masks.
  Tensors tensors_of(const Nest& arguments) const {
    Tensors tensors = arguments.flatten();
    if (options_.input_signature) conform(tensors, *options_.input_signature);
    return followed_by_masks(std::move(tensors), arguments);
  }

  /// Inside another trace the body simply joins it, so passes see the whole step.
  Nest inline_call(const Nest& arguments) const {
    Tensors tensors = tensors_of(arguments);
    for (Tensor& tensor : tensors) tensor = without_literal(tensor);
    return body_(with_tensors_and_masks(arguments, tensors));
  }

  std::shared_ptr<const Concrete> concrete_for(const Nest& arguments, const Tensors& tensors) {
    if (auto concrete = find(arguments, tensors)) return concrete;
    const std::lock_guard lock(tracing_);
    if (auto concrete = find(arguments, tensors)) return concrete;

    const EagerScope eager;
    const SharedState once;
    std::shared_ptr<const Concrete> concrete = trace(arguments, specs_for(arguments, tensors));
    remember(concrete);
    return concrete;
  }

  std::size_t trace_count() const { return trace_count_; }
  RetracingWatch& retracing() { return retracing_; }

 private:
  friend struct FunctionAccess;

  void conform(Tensors& tensors, const Specs& signature) const {
    if (tensors.size() != signature.size()) {
      fail<ValueError>(options_.name, "its input_signature has {} tensors, but the call has {}.",
                       signature.size(), tensors.size());
    }
    for (std::size_t i = 0; i < tensors.size(); ++i) {
      tensors[i] =
          composed(options_.name, [&] { return tensors[i].adapted_to(signature[i].dtype); });
      const TensorSpec& spec = tensors[i].spec();
      constexpr std::string_view kMismatch = "tensor {} is {}, but its input_signature says {}.";
      if (spec.dtype != signature[i].dtype) {
        fail<DTypeError>(options_.name, kMismatch, i, spec, signature[i]);
      }
      if (!spec.shape.is_compatible_with(signature[i].shape)) {
        fail<ShapeError>(options_.name, kMismatch, i, spec, signature[i]);
      }
    }
  }

  // Comparing and freeing host values may wait for an interpreter lock, so that happens on a
  // snapshot, with no lock of ours held.
  std::shared_ptr<const Concretes> snapshot() const {
    const std::lock_guard lock(listing_);
    return concretes_;
  }

  std::shared_ptr<const Concrete> find(const Nest& arguments, const Tensors& tensors) const {
    const std::shared_ptr<const Concretes> concretes = snapshot();
    for (const auto& concrete : *concretes) {
      if (covers(concrete->specs, tensors) && concrete->surroundings.are_present() &&
          is_same_kind_of_call(concrete->parameters, arguments)) {
        return concrete;
      }
    }
    return nullptr;
  }

  void remember(const std::shared_ptr<const Concrete>& concrete) {
    const std::shared_ptr<const Concretes> before = snapshot();
    auto after = std::make_shared<Concretes>(Concretes{concrete});
    std::copy_if(before->begin(), before->end(), std::back_inserter(*after),
                 [](const auto& old) { return !has_expired(old->parameters); });
    if (!before->empty()) {
      retracing_.count_retrace(options_.name, before->front()->parameters, concrete->parameters);
    }
    if (after->size() > kMostTraces) after->pop_back();
    const std::lock_guard lock(listing_);
    concretes_ = std::move(after);
  }

  Specs specs_for(const Nest& arguments, const Tensors& tensors) const {
    Specs specs;
    if (options_.input_signature) {
      specs = *options_.input_signature;
      for (const Tensor& mask : masks_of(arguments).flatten()) {
        specs.push_back({Ints(mask.rank(), kUnknown), mask.dtype()});
      }
      return specs;
    }
    for (const Tensor& tensor : tensors) specs.push_back(tensor.spec());
    if (!options_.reduce_retracing) return specs;
    const std::shared_ptr<const Concretes> concretes = snapshot();
    for (const auto& concrete : *concretes) {
      if (is_same_kind_of_call(concrete->parameters, arguments)) generalize(specs, concrete->specs);
    }
    return specs;
  }

  /// A body that creates variables is traced again, for what it does once they exist. If it creates
  /// more, it would do so at every eager call, and no graph can do that.
  std::shared_ptr<const Concrete> trace(const Nest& arguments, const Specs& specs) {
    for (int attempt = 0; attempt < 2; ++attempt) {
      const std::size_t created_before = thread_state().variables_created;
      std::shared_ptr<const Concrete> concrete = trace_once(arguments, specs);
      if (thread_state().variables_created == created_before) return concrete;
    }
    fail<TracingError>(options_.name,
                       "it creates a variable each time that it runs. Create variables, layers and "
                       "optimizers outside a compiled function, or only on its first call.");
  }

  std::shared_ptr<const Concrete> trace_once(const Nest& arguments, const Specs& specs) {
    Trace trace;
    Tensors symbols;
    for (const TensorSpec& spec : specs) symbols.push_back(trace.add_parameter(spec));
    Nest parameters = with_tensors_and_masks(arguments, symbols);
    ++trace_count_;
    Nest results = body_(parameters);
    auto program = std::make_unique<const Program>(finish_with_masks(trace, results));
    return std::make_shared<const Concrete>(
        Concrete{std::move(parameters), specs, std::move(results), std::move(program)});
  }

  Body body_;
  FunctionOptions options_;
  std::recursive_mutex tracing_;
  mutable std::mutex listing_;
  std::shared_ptr<const Concretes> concretes_ = std::make_shared<const Concretes>();
  std::atomic<std::size_t> trace_count_ = 0;
  RetracingWatch retracing_;
};

Function::Function(Body body, FunctionOptions options)
    : cache_(std::make_shared<Cache>(std::move(body), std::move(options))) {}

Nest Function::operator()(const Nest& arguments) const {
  // A matching must see the body's ops, which a compiled call would hide.
  if (!executing_eagerly() || ExampleMatching::current() != nullptr) {
    return OpenGraph::keeping_effects([&] { return cache_->inline_call(arguments); });
  }
  if (std::shared_ptr<OpenGraph> graph = graph_to_join_for(arguments)) {
    const GraphEntry entry(std::move(graph));
    return (*this)(arguments);
  }
  cache_->retracing().count_call();
  const Tensors tensors = cache_->tensors_of(arguments);
  const auto concrete = cache_->concrete_for(arguments, tensors);
  return with_tensors_and_masks(concrete->results, (*concrete->program)(tensors));
}

std::string Function::graph(const Nest& arguments) const {
  return to_string(
      cache_->concrete_for(arguments, cache_->tensors_of(arguments))->program->graph());
}

std::string Function::optimized_graph(const Nest& arguments) const {
  const Tensors tensors = cache_->tensors_of(arguments);
  return to_string(cache_->concrete_for(arguments, tensors)->program->plan_for(tensors)->graph);
}

Profile Function::profile(const Nest& arguments, int calls) const {
  if (calls < 1) fail<ValueError>("profile", "calls must be at least 1, but is {}.", calls);
  const Tensors tensors = cache_->tensors_of(arguments);
  return cache_->concrete_for(arguments, tensors)->program->profile(tensors, calls);
}

std::size_t Function::trace_count() const { return cache_->trace_count(); }

Concretes FunctionAccess::traces(const Function& function) {
  Concretes traces = *function.cache_->snapshot();
  std::erase_if(traces,
                [](const auto& trace) { return trace->surroundings.replication.count > 1; });
  return traces;
}

std::shared_ptr<const Concrete> FunctionAccess::trace_for(const Function& function,
                                                          const Nest& arguments) {
  return function.cache_->concrete_for(arguments, function.cache_->tensors_of(arguments));
}

const FunctionOptions& FunctionAccess::options(const Function& function) {
  return function.cache_->options_;
}

RetracingWatch& FunctionAccess::retracing(const Function& function) {
  return function.cache_->retracing();
}

}  // namespace tideflow
