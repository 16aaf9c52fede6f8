// A whole pass as one value. In a compiled function it is a host call, which runs at every call.
#include <memory>
#include <utility>

#include "core/interrupt.h"
#include "data/elements.h"
#include "data/host_elements.h"
#include "runtime/apply.h"
#include "tideflow/runtime/context.h"
#include "tideflow/runtime/function.h"

namespace tideflow::data {
namespace {

/// The reducer threw while it was traced, before it had any effect.
struct UntraceableReducer {};

Nest reduce_once(const ElementFunction& reducer, const Nest& arguments) {
  const auto same_dtype = [](const Tensor& before, const Tensor& after) {
    Tensor adapted = after.adapted_to(before.dtype());
    if (adapted.dtype() == before.dtype()) return adapted;
    fail<DTypeError>("reduce", "the function turns a state of {} into {}.", before.spec(),
                     after.spec());
  };
  return as_element(combine_tensors("reduce", arguments.at(0), reducer(arguments), same_dtype));
}

class Folding {
 public:
  Folding(Dataset dataset, const ElementFunction& reducer)
      : dataset_(std::move(dataset)),
        reducer_(reducer),
        compiled_(
            [reducer](const Nest& arguments) {
              try {
                return reduce_once(reducer, arguments);
              } catch (const Error&) {
                throw UntraceableReducer();
              }
            },
            {.name = "reduce", .reduce_retracing = true}) {}

  Nest operator()(Nest state) const {
    bool compiles = !holds_datasets(dataset_.element_spec());
    for (const Nest& element : dataset_) {
      poll_interrupt();
      const Nest arguments = Nest::list({std::exchange(state, {}), element});
      try {
        if (compiles) state = compiled_(arguments);
      } catch (const UntraceableReducer&) {
        compiles = false;
      }
      if (!compiles) state = reduce_once(reducer_, arguments);
    }
    return state;
  }

 private:
  Dataset dataset_;
  ElementFunction reducer_;
  Function compiled_;
};

Nest only_element_of(const Dataset& dataset) {
  Iterator iterator(dataset);
  std::optional<Nest> first = iterator.next();
  if (first && !iterator.next()) return std::move(*first);
  fail<ValueError>("get_single_element", "the dataset has {}.",
                   first ? "more than one element" : "no element");
}

}  // namespace

Nest Dataset::reduce(const Nest& initial_state, const ElementFunction& function) const {
  const Nest start = as_element(initial_state);
  const Folding fold(*this, function);
  if (executing_eagerly()) return fold(start);
  const Nest spec = spec_of(start);
  return element_from_host("reduce", spec, start.flatten(), [fold, spec](const Tensors& state) {
    return fold(spec.with_tensors(state));
  });
}

Nest Dataset::get_single_element() const {
  if (executing_eagerly()) return only_element_of(*this);
  return element_from_host(
      "get_single_element", element_spec(), {},
      [dataset = *this](const Tensors& /*none*/) { return only_element_of(dataset); });
}

}  // namespace tideflow::data
