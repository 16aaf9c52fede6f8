#include "saved_model/probing.h"

#include <algorithm>
#include <exception>
#include <utility>

#include "compiler/regions.h"
#include "graph/primitives.h"
#include "runtime/apply.h"
#include "saved_model/archive.h"
#include "tideflow/runtime/mask.h"

namespace tideflow::saved_model {
namespace {

/// Axes that may well stand for one length: the same axis and size in several tensors.
struct SharedAxis {
  int axis;
  std::int64_t size;
  /// Among the flattened tensors. Their masks go with them.
  std::vector<std::size_t> tensors;
};

Arguments resized(const Arguments& arguments, const SharedAxis& shared, std::int64_t size) {
  const auto with_size = [&](const Tensor& x) {
    Ints sizes = x.shape().sizes();
    if (shared.axis < x.rank() && sizes[shared.axis] == shared.size) sizes[shared.axis] = size;
    return blank_of({sizes, x.dtype()});
  };
  std::size_t position = 0;
  return Nest::list(arguments)
      .map([&](const Tensor& x) {
        if (std::ranges::count(shared.tensors, position++) == 0) return x;
        return with_mask(with_size(x), mask_of(x).defined() ? with_size(mask_of(x)) : Tensor());
      })
      .items();
}

std::vector<SharedAxis> shared_axes(const Arguments& arguments) {
  std::map<std::pair<int, std::int64_t>, std::vector<std::size_t>> found;
  const Tensors tensors = Nest::list(arguments).flatten();
  for (std::size_t i = 0; i < tensors.size(); ++i) {
    for (int axis = 0; axis < tensors[i].rank(); ++axis) {
      if (const std::int64_t size = tensors[i].shape()[axis]; size != kUnknown) {
        found[{axis, size}].push_back(i);
      }
    }
  }
  std::vector<SharedAxis> axes;
  axes.reserve(found.size());
  for (auto& [key, holders] : found) axes.push_back({key.first, key.second, std::move(holders)});
  return axes;
}

/// Code may take an unknown size otherwise than a known one, as when it drops an axis of size 1.
bool gives_what(const Concrete& general, const Concrete& particular) {
  const auto fits = [](const Tensor& x, const Tensor& y) {
    return x.dtype() == y.dtype() && x.shape().is_compatible_with(y.shape());
  };
  return std::ranges::equal(general.results.flatten(), particular.results.flatten(), fits);
}

}  // namespace

std::shared_ptr<const Concrete> trace_body(const Body& body, const Arguments& arguments) {
  return FunctionAccess::trace_for(Function(body), Nest::list(arguments));
}

std::shared_ptr<const Concrete> try_trace(const Body& body, const Arguments& arguments) {
  try {
    return trace_body(body, arguments);
  } catch (const std::exception&) {
    return nullptr;
  }
}

SavedFunction traced_for_all(const std::string& name, const Body& body,
                             const std::vector<Arguments>& alternatives) {
  SavedFunction::Traces traces = {trace_body(body, alternatives.front())};
  for (std::size_t i = 1; i < alternatives.size(); ++i) {
    if (auto trace = try_trace(body, alternatives[i])) traces.push_back(std::move(trace));
  }
  SavedFunction function(name, std::move(traces));
  require_savable(function);
  return function;
}

Arguments generalized(const Body& body, Arguments arguments, std::string_view name) {
  const std::shared_ptr<const Concrete> exact = trace_body(body, arguments);
  const auto try_to_free = [&](const SharedAxis& shared) {
    const auto doubled = try_trace(body, resized(arguments, shared, 2 * shared.size));
    if (!doubled) return false;
    Arguments freed = resized(arguments, shared, kUnknown);
    const auto trace = try_trace(body, freed);
    if (trace && gives_what(*trace, *exact) && gives_what(*trace, *doubled)) {
      arguments = std::move(freed);
    } else if (!name.empty() && (!trace || shared.size > 1)) {
      warn(fmt::format(
          "\"{}\" reads the size of axis {} as a number, so it is saved for the size {} only. Take "
          "it from `tf.shape`, or in C++ from `dim`.",
          name, shared.axis, shared.size));
    }
    return true;
  };
  for (const SharedAxis& shared : shared_axes(arguments)) {
    if (try_to_free(shared) || shared.tensors.size() == 1) continue;
    for (const std::size_t tensor : shared.tensors)
      try_to_free({shared.axis, shared.size, {tensor}});
  }
  return arguments;
}

Body forgetting_losses(Layer& layer, Body body) {
  return [&layer, body = std::move(body)](const Nest& arguments) {
    try {
      Nest results = body(arguments);
      layer.clear_losses();
      return results;
    } catch (...) {
      layer.clear_losses();
      throw;
    }
  };
}

bool is_same_graph(const SavedFunction& a, const SavedFunction& b) {
  const Program& first = *a.traces()[0]->program;
  const Program& second = *b.traces()[0]->program;
  // Printing leaves out the values of large constants.
  const auto constants_of = [](const Program& program) {
    Arrays values;
    for (const Tensor& capture : program.captures()) {
      if (!capture.is_symbolic()) values.push_back(capture.array());
    }
    compiler::for_each_node(program.graph(), [&](const graph::Node& node) {
      if (node.op == &graph::kConstant) values.push_back(node.attrs.array("value"));
    });
    return values;
  };
  return to_string(first.graph()) == to_string(second.graph()) &&
         std::ranges::equal(constants_of(first), constants_of(second), identical);
}

}  // namespace tideflow::saved_model
