#include <algorithm>
#include <utility>

#include "ops/rows.h"
#include "runtime/apply.h"
#include "runtime/concrete.h"
#include "tideflow/ops/math.h"
#include "tideflow/ops/reductions.h"
#include "tideflow/ops/shapes.h"
#include "tideflow/runtime/mask.h"
#include "tideflow/saved_model/loaded.h"

namespace tideflow::saved_model {
namespace {

/// What may be done to the arguments to make them fit. Each includes those before.
enum class Leniency : std::uint8_t { none, converts, makes_integers, drops_masks };

/// Pairs the arguments of a call with the parameters of a trace.
class Binding {
 public:
  Binding(const Nest& parameters, const Nest& arguments, Leniency leniency)
      : leniency_(leniency), fits_(bind(parameters, arguments)) {}

  bool fits() const { return fits_; }

  /// As the graph takes them.
  Tensors tensors() const {
    Tensors all;
    for (const auto& [parameter, argument] : pairs_) all.push_back(converted(argument, parameter));
    for (const auto& [parameter, argument] : pairs_) {
      if (mask_of(parameter).defined()) all.push_back(mask_of(argument));
    }
    return all;
  }

 private:
  bool may_convert() const { return leniency_ >= Leniency::converts; }

  bool bind(const Nest& parameter, const Nest& argument) {
    const auto is_single = [](const Nest& nest) {
      return nest.kind() == Nest::Kind::list && nest.items().size() == 1 &&
             nest.at(0).kind() == Nest::Kind::tensor;
    };
    if (parameter.kind() == Nest::Kind::tensor) {
      if (argument.kind() == Nest::Kind::tensor) return bind_tensor(parameter, argument);
      if (!may_convert()) return false;
      return is_single(argument) ? bind(parameter, argument.at(0))
                                 : bind_plain(parameter, argument);
    }
    if (may_convert() && is_single(parameter) && argument.kind() == Nest::Kind::tensor) {
      return bind(parameter.at(0), argument);
    }
    if (parameter.kind() == Nest::Kind::static_value) return parameter.has_structure_of(argument);
    if (parameter.kind() != argument.kind()) return false;
    if (parameter.items().size() != argument.items().size()) return false;
    for (std::size_t i = 0; i < parameter.items().size(); ++i) {
      const Nest* item = parameter.kind() == Nest::Kind::dict ? argument.find(parameter.keys()[i])
                                                              : &argument.items()[i];
      if (item == nullptr || !bind(parameter.items()[i], *item)) return false;
    }
    return true;
  }

  /// Numbers and strings, or lists of them.
  bool bind_plain(const Tensor& parameter, const Nest& argument) {
    Tensor tensor;
    try {
      read_option(argument, tensor);
    } catch (const ValueError&) {
      return false;
    }
    return tensor.defined() && bind_tensor(parameter, tensor);
  }

  bool bind_tensor(const Tensor& parameter, const Tensor& argument) {
    pairs_.emplace_back(parameter, argument);
    const Tensor mask = mask_of(parameter);
    const Tensor given_mask = mask_of(argument);
    if (mask.defined() && !(given_mask.defined() && mask.spec().dtype == given_mask.dtype() &&
                            mask.shape().is_compatible_with(given_mask.shape()))) {
      return false;
    }
    if (mask.defined() != given_mask.defined() && leniency_ < Leniency::drops_masks) return false;
    if (is_floating(argument.dtype()) && !is_floating(parameter.dtype()) &&
        leniency_ < Leniency::makes_integers)
      return false;
    if (!may_convert()) {
      return parameter.dtype() == argument.dtype() &&
             parameter.shape().is_compatible_with(argument.shape());
    }
    Ints sizes = argument.shape().sizes();
    if (argument.rank() + 1 == parameter.rank() && argument.rank() > 0) sizes.push_back(1);
    if (argument.rank() == parameter.rank() + 1 && sizes.back() == 1) sizes.pop_back();
    return (parameter.dtype() == DType::string) == (argument.dtype() == DType::string) &&
           parameter.shape().is_compatible_with(sizes);
  }

  static Tensor converted(Tensor x, const Tensor& parameter) {
    if (x.rank() < parameter.rank()) x = expand_dims(x, -1);
    if (x.rank() > parameter.rank()) x = squeeze(x, {-1});
    if (!parameter.spec().covers({x.shape(), parameter.dtype()})) {
      Dims sizes = dims(x);
      for (int axis = 0; axis < x.rank(); ++axis) {
        if (parameter.shape()[axis] != kUnknown) sizes[axis] = parameter.shape()[axis];
      }
      x = ensure_shape(x, sizes);
    }
    if (x.dtype() == parameter.dtype()) return x;
    Tensor result = cast(x, parameter.dtype());
    if (!is_floating(parameter.dtype())) {
      check_true(
          reduce_all(cast(result, x.dtype()) == x),
          fmt::format("the graph was saved for {}, which cannot hold the {} that it is given.",
                      parameter.dtype(), x.dtype()));
    }
    return result;
  }

  Leniency leniency_;
  std::vector<std::pair<Tensor, Tensor>> pairs_;
  bool fits_;
};

}  // namespace

SavedFunction::SavedFunction(std::string name, Traces traces, Config notes)
    : name_(std::move(name)), traces_(std::move(traces)), notes_(std::move(notes)) {}

Nest SavedFunction::operator()(const std::vector<Nest>& arguments) const {
  const Nest given = Nest::list(arguments);
  using enum Leniency;
  for (const Leniency leniency : {none, converts, makes_integers, drops_masks}) {
    for (const auto& trace : traces_) {
      const Binding binding(trace->parameters, given, leniency);
      if (!binding.fits()) continue;
      return with_tensors_and_masks(trace->results, (*trace->program)(binding.tensors()));
    }
  }
  std::string options;
  for (const Nest& signature : signatures()) {
    options += fmt::format("\n  {}{}", to_string(signature),
                           masks_of(signature).is_none() ? "" : ", with masks");
  }
  fail<ValueError>(name_, "it was given {}, but was saved only for:{}", to_string(given), options);
}

std::vector<Nest> SavedFunction::signatures() const {
  std::vector<Nest> all;
  all.reserve(traces_.size());
  for (const auto& trace : traces_) all.push_back(trace->parameters);
  return all;
}

}  // namespace tideflow::saved_model
