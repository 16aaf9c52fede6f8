// Fits a call's inputs to a functional model, and repeats its steps on them.
#include <fmt/format.h>

#include <algorithm>

#include "nn/wiring.h"
#include "runtime/apply.h"
#include "tideflow/ops/math.h"
#include "tideflow/ops/shapes.h"
#include "tideflow/runtime/mask.h"

namespace tideflow {
namespace {

/// Appends the tensors of `given` in the order of `wanted`, if the two have one structure. As in
/// Keras, a dict may have more entries, and lists may be nested otherwise.
bool match_inputs(const Nest& wanted, const Nest& given, Tensors& matched) {
  if (wanted.kind() == Nest::Kind::dict && given.kind() == Nest::Kind::dict) {
    return std::all_of(wanted.keys().begin(), wanted.keys().end(), [&](const std::string& key) {
      return given.find(key) != nullptr && match_inputs(wanted.at(key), given.at(key), matched);
    });
  }
  if (given.kind() == Nest::Kind::dict) return false;
  const bool are_alike = wanted.kind() == Nest::Kind::list && given.kind() == Nest::Kind::list &&
                         wanted.items().size() == given.items().size();
  if (are_alike) {
    for (std::size_t i = 0; i < wanted.items().size(); ++i) {
      if (!match_inputs(wanted.at(i), given.at(i), matched)) return false;
    }
    return true;
  }
  // A list stands for a dict only if both ways to order the keys agree.
  const std::vector<std::size_t> order = in_key_order(wanted);
  const Tensors tensors = given.flatten();
  matched.insert(matched.end(), tensors.begin(), tensors.end());
  return tensors.size() == order.size() && std::is_sorted(order.begin(), order.end());
}

Tensor conform_input(const Tensor& given, const TensorSpec& wanted, const std::string& name,
                     bool fixes_batch) {
  const int rank = wanted.shape.rank();
  Tensor x = given;
  if (x.rank() == rank + 1 && x.shape()[-1] == 1) {
    x = squeeze(x, {-1});
  } else if (x.rank() == rank - 1 && wanted.shape[-1] == 1) {
    x = expand_dims(x, -1);
  }
  Ints sizes = wanted.shape.sizes();
  if (!fixes_batch && rank > 0) sizes[0] = kUnknown;
  constexpr std::string_view kMismatch = "the model's input \"{}\" is {}, but was given {}.";
  if (!x.shape().is_compatible_with(sizes)) {
    fail<ShapeError>("inputs", kMismatch, name, wanted, given.spec());
  }
  if ((x.dtype() == DType::string) != (wanted.dtype == DType::string)) {
    fail<DTypeError>("inputs", kMismatch, name, wanted, given.spec());
  }
  if (x.dtype() != wanted.dtype) x = cast(x, wanted.dtype);
  if (!TensorSpec{sizes, wanted.dtype}.covers(x.spec())) x = ensure_shape(x, sizes);
  return mask_of(given).defined() ? with_mask(x, mask_of(given)) : x;
}

}  // namespace

Tensors Wiring::in_order(const Nest& given) const {
  const Nest& wanted = inputs.blanks;
  Tensors matched;
  if (match_inputs(wanted, given, matched)) return matched;

  matched.clear();
  std::vector<std::string> names;
  for (const Source& source : inputs.sources) {
    names.push_back(part_behind(source).name);
    const Nest* named = given.find(names.back());
    if (named != nullptr && named->kind() == Nest::Kind::tensor) matched.push_back(named->tensor());
  }
  if (matched.size() == names.size()) return matched;
  fail<ValueError>("inputs", "the model takes {}, named \"{}\", but was given {}.",
                   to_string(wanted), fmt::join(names, "\", \""), to_string(given));
}

Tensors Wiring::conform(const Nest& given) const {
  // Layers adapt to any batch, but an op has the sizes that were known built into it.
  const bool has_ops = std::any_of(parts.begin(), parts.end(),
                                   [](const Part& part) { return part.layer == nullptr; });
  Tensors tensors = in_order(given);
  for (std::size_t i = 0; i < tensors.size(); ++i) {
    tensors[i] = conform_input(tensors[i], steps[i].call->outputs.tensor().spec(),
                               parts[steps[i].part].name, has_ops);
  }
  return tensors;
}

Nest Wiring::run(const Tensors& arguments, const CallLayer& call_layer) const {
  std::vector<Tensors> values(steps.size());
  for (std::size_t i = 0; i < arguments.size(); ++i) values[i] = {arguments[i]};
  const auto filled = [&](const Nest& blanks, const std::vector<Source>& sources) {
    auto next = sources.begin();
    return blanks.map([&](const Tensor& x) {
      if (!is_blank(x)) return x;
      const Source& source = *next++;
      return values[source.step][source.output];
    });
  };

  for (std::size_t i = arguments.size(); i < steps.size(); ++i) {
    const Step& step = steps[i];
    const DeferredCall& call = *step.call;
    const Nest given = filled(call.arguments, step.sources);
    if (call.op != nullptr) {
      values[i] =
          repeat_op(*call.op, Tensors(given.items().begin(), given.items().end()), call.attrs);
    } else {
      values[i] = call_layer(*parts[step.part].layer, given.at(0), given.at(1)).flatten();
    }
    if (const std::size_t count = call.outputs.flatten().size(); values[i].size() != count) {
      fail<ValueError>(parts[step.part].name,
                       "it returned {} tensors, but {} when the model was made.", values[i].size(),
                       count);
    }
    for (const Source& source : step.sources) {
      if (steps[source.step].last_use == i) values[source.step].clear();
    }
  }
  return filled(outputs.blanks, outputs.sources);
}

}  // namespace tideflow
